"""The minimum cut, against scipy's maximum flow."""

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import maximum_flow

from coupled_depth import labeling as ml
from coupled_depth.labeling.engine import maxflow
from coupled_depth.labeling.engine.graph import adjacency, lay_out
from coupled_depth.labeling.engine.moves import MoveMaker


@pytest.mark.parametrize("blocks", [1, 2, 5])
@pytest.mark.parametrize("n", [5, 12, 300, 3000])
def test_the_cut_costs_what_the_maximum_flow_carries(n, blocks, monkeypatch):
    grow = maxflow.grow_trees  # in tiny steps, so that every search is often resumed
    monkeypatch.setattr(maxflow, "grow_trees", lambda g, block, _: grow(g, block, 7))
    rng = np.random.default_rng(n)
    for spread in rng.integers(1, 40, 20):
        pairs = rng.integers(n, size=(3 * n, 2), dtype=np.uint32)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        capacity, excess = (
            rng.integers(5, size=pairs.shape),
            rng.integers(-spread, spread + 1, n),
        )
        bounds = [n * k // blocks for k in range(blocks + 1)]
        g = maxflow.network(
            adjacency(pairs, n), bounds, 1.0 * excess, 1.0 * capacity.ravel()
        )
        maxflow.max_flow(g, maxflow.border_nodes(g))
        tails = np.r_[pairs.ravel(), np.where(excess > 0, n, range(n))]
        heads = np.r_[pairs[:, ::-1].ravel(), np.where(excess > 0, range(n), n + 1)]
        sizes = np.int32(np.r_[capacity.ravel(), abs(excess)])
        graph = coo_array((sizes, (np.int32(tails), np.int32(heads))), (n + 2, n + 2))
        taken = np.r_[g.parent != maxflow.FREE, True, False]
        cut = sizes[taken[tails] & ~taken[heads]].sum()
        assert cut == maximum_flow(graph.tocsr(), n, n + 1).flow_value


def test_reused_flows_stay_on_their_edges_in_another_order():
    rng = np.random.default_rng(0)
    problem = ml.Problem.grid(rng.uniform(0, 9, (12, 9, 3)), ml.potts(3), 4)
    first, second = (MoveMaker(problem, graph=lay_out(problem, k)) for k in (2, 5))
    first.improve(np.zeros(108, int), range(3))
    second.reuse_flows(first)

    def by_ends(moves):
        g, flows = moves.parts[0], np.zeros((3, 108, 108))
        flows[:, *g.row[g.edges].T] = moves.state.flows
        return flows - flows.mT

    assert by_ends(first).any() and np.array_equal(by_ends(first), by_ends(second))
