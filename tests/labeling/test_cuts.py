"""The minimum cut, against scipy's maximum flow."""

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import maximum_flow

from coupled_depth.labeling.engine.maxflow import (
    FREE,
    grow,
    join,
    mark_seam,
    network,
    plant,
)


@pytest.mark.parametrize("blocks", [1, 2, 5])
@pytest.mark.parametrize("n", [5, 12, 300, 3000])
def test_the_cut_costs_what_the_maximum_flow_carries(n, blocks):
    rng = np.random.default_rng(n)
    for spread in rng.integers(1, 40, 20):
        pairs = rng.integers(n, size=(3 * n, 2), dtype=np.uint32)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        capacity, excess = (
            rng.integers(5, size=pairs.shape),
            rng.integers(-spread, spread + 1, n),
        )
        g = network(pairs, [n * k // blocks for k in range(blocks + 1)])
        g.excess[:], g.residual[:] = excess, capacity.ravel()
        mark_seam(g, seam := np.zeros(n, bool))
        for block in range(blocks + 1):
            if block < blocks:
                plant(g, block)
            else:
                join(g, np.uint32(np.flatnonzero(seam)))
            while grow(g, block, 7):
                pass
        tails = np.r_[pairs.ravel(), np.where(excess > 0, n, range(n))]
        heads = np.r_[pairs[:, ::-1].ravel(), np.where(excess > 0, range(n), n + 1)]
        sizes = np.int32(np.r_[capacity.ravel(), abs(excess)])
        graph = coo_array((sizes, (np.int32(tails), np.int32(heads))), (n + 2, n + 2))
        taken = np.r_[g.parent != FREE, True, False]
        cut = sizes[taken[tails] & ~taken[heads]].sum()
        assert cut == maximum_flow(graph.tocsr(), n, n + 1).flow_value
