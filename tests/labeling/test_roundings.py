"""The three roundings: their marginals, their joints, and their factors."""

from functools import partial

import numpy as np
import pytest
from labeling_cases import KINDS, random_distance
from labeling_lp_cases import hard_problem

from coupled_depth import labeling as ml
from coupled_depth.labeling.rounding.complete_rounding import complete_joint
from coupled_depth.labeling.rounding.hierarchical_rounding import tree_joint
from coupled_depth.labeling.rounding.interval_rounding import interval_joint
from coupled_depth.labeling.rounding.label_trees import clusters

TREE = ((4, 0, 2), (1, (5, 3)))
ROUNDINGS = {
    "complete": (ml.complete_rounding, complete_joint),
    "length 1": (
        lambda y, rng: ml.interval_rounding(y, 1, rng),
        lambda p, q: interval_joint(p, q, 1),
    ),
    "length 3": (
        lambda y, rng: ml.interval_rounding(y, 3, rng),
        lambda p, q: interval_joint(p, q, 3),
    ),
    "tree": (
        lambda y, rng: ml.hierarchical_rounding(y, TREE, rng),
        lambda p, q: tree_joint(p, q, TREE),
    ),
}
each_rounding = pytest.mark.parametrize("name", ROUNDINGS)


def marginals(rng, *shape):
    y = rng.random((*shape, 6))
    y[(rng.random(y.shape) < 0.3) & (y < y.max(-1, keepdims=True))] = 0
    return y / y.sum(-1, keepdims=True)


def tree_factor(d, tree):
    "Hierarchical rounding's proved factor: twice the diameters on the worst path."
    nodes = [labels for labels, _ in clusters(tree)]
    factors = []
    for i, j in zip(*np.triu_indices(len(d), 1)):
        meeting = min((v for v in nodes if i in v and j in v), key=len)
        path = [meeting, *(v for v in nodes if (i in v) != (j in v))]
        factors.append(2 * sum(d[np.ix_(v, v)].max() for v in path) / d[i, j])
    return max(factors)


def promises(d):
    "For each rounding and its move: the joint, its factor, the move and its bound."
    t = ml.submodular_overestimate(d).distortion
    yield complete_joint, t, ml.complete_move, t
    for k in range(1, len(d)):
        bound = ml.interval_bound(d, k)
        move = partial(ml.interval_move, length=k)
        yield partial(interval_joint, length=k), bound, move, bound
    for tree in (TREE, ml.label_tree(d)):
        joint = partial(tree_joint, tree=tree)
        move = partial(ml.hierarchical_move, tree=tree)
        yield joint, tree_factor(d, tree), move, ml.hierarchical_bound(d, tree)


@each_rounding
def test_draws_keep_the_marginals_and_follow_the_joint(name):
    rng, (rounding, joint) = np.random.default_rng(0), ROUNDINGS[name]
    y = marginals(rng, 8)
    draws = np.eye(6)[[rounding(y, rng) for _ in range(3000)]]
    assert np.abs(draws.mean(0) - y).max() < 0.035 and not draws[:, y == 0].any()
    for a in range(7):
        counted, exact = draws[:, a].T @ draws[:, a + 1] / 3000, joint(y[a], y[a + 1])
        assert np.abs(counted - exact).max() < 0.03
        assert np.allclose([exact.sum(1), exact.sum(0)], y[a : a + 2])


@pytest.mark.parametrize("length", [None, 2])
def test_other_choices_among_children_keep_the_marginals(length):
    rng = np.random.default_rng(1)
    y = marginals(rng, 8)
    draws = [ml.hierarchical_rounding(y, TREE, rng, length) for _ in range(2000)]
    assert np.abs(np.eye(6)[draws].mean(0) - y).max() < 0.04


@pytest.mark.parametrize("kind", KINDS)
def test_an_edge_never_loses_more_than_the_factor(kind):
    rng = np.random.default_rng(2)
    for _ in range(3):
        d = random_distance(rng, 6, kind)
        edge = ml.Problem(np.zeros((2, 6)), [(0, 1)], 1, d)
        for joint, factor, _, bound in promises(d):
            for apart in [1, 0.3, 0.001] * 8:
                common, (p, q) = marginals(rng), marginals(rng, 2) ** 8
                p, q = (apart * x / x.sum() + (1 - apart) * common for x in (p, q))
                cost, relaxed = (joint(p, q) * d).sum(), ml.lp_cost(edge, [p, q])
                assert cost <= factor * relaxed + 1e-12
                # For a tree this is no theorem, but is observed on these small ones.
                assert cost <= bound * relaxed + 1e-12


def test_rounding_and_move_keep_the_same_promise_against_the_relaxation():
    for seed in range(12):
        p = hard_problem(seed, "any distance", n=7)
        p = ml.Problem(p.unary.clip(0, 20), p.edges, p.weights, p.distance)
        lp = ml.relax(p, gap=1e-6)
        y, own = lp.marginals, (p.unary * lp.marginals).sum()
        for joint, factor, move, bound in promises(p.distance):
            paid = [(joint(y[a], y[b]) * p.distance).sum() for a, b in p.edges]
            rounded = own + p.weights @ paid
            assert lp.lower_bound <= rounded <= own + factor * (lp.value - own) + 1e-9
            promise = own + bound * (lp.value - own) + 1e-9
            assert lp.lower_bound <= move(p).energy <= promise
            assert rounded <= promise  # for a tree, only observed


@each_rounding
def test_shape_seed_and_input(name):
    rounding, rng = ROUNDINGS[name][0], np.random.default_rng(3)
    y = np.asfortranarray(marginals(rng, 4, 5))
    before, labels = y.copy(), rounding(y, 0)
    assert labels.shape == (4, 5) and np.array_equal(y, before)
    assert np.array_equal(rounding(y.tolist(), 0), labels)
    assert not np.array_equal(rounding(y, 1), labels)
    assert np.array_equal(rounding(np.eye(6, dtype=np.float16)[labels], 5), labels)
    twins = rounding(np.tile(y[0, 0], (50, 1)), 0)
    assert len(set(twins)) == 1


def test_one_label():
    y = np.ones((3, 1))
    for labels in (
        ml.complete_rounding(y),
        ml.interval_rounding(y, 4),
        ml.hierarchical_rounding(y, ml.label_tree([[0]])),
    ):
        assert labels.tolist() == [0, 0, 0]


def test_bad_input_is_named():
    y = np.full((2, 4), 0.25)
    with pytest.raises(ValueError, match="length is 0"):
        ml.interval_rounding(y, 0)
    with pytest.raises(ValueError, match="lacks label 3"):
        ml.hierarchical_rounding(y, [[0, 1], 2])
    with pytest.raises(ValueError, match=r"marginals\[0\] adds up to 0"):
        ml.complete_rounding(0 * y)


@pytest.mark.parametrize("r", [2, 8])
def test_on_a_wide_tree_the_rounding_has_a_factor_of_its_own(r):
    tree = tuple(map(tuple, np.arange(256).reshape(16, 16).tolist()))
    d = ml.hst_distance(tree, r)
    p, q = 0.9999 / 256 + 1e-4 * np.eye(256)[[0, 16]]
    factor = (tree_joint(p, q, tree) * d).sum() / (1e-4 * d[0, 16])
    assert ml.hierarchical_bound(d, tree) < factor <= 2 + 4 / r


def test_the_proved_factor_of_two_levels_is_the_one_by_hand():
    tree = ((0, 1, 2), (3, 4, 5))
    assert tree_factor(ml.hst_distance(tree, 8), tree) == 2 + 4 / 8
