"""Overestimates, trees, and the complete, interval and hierarchical moves."""

import itertools

import numpy as np
import pytest
from labeling_cases import (
    KINDS,
    combinations,
    energies,
    optimum,
    promised,
    random_distance,
    random_problem,
)
from scipy.optimize import linprog

from coupled_depth import labeling as ml
from coupled_depth.examples.middlebury import middlebury
from coupled_depth.labeling.rounding.equivalence import worst_case
from coupled_depth.labeling.rounding.label_trees import leaves, tree_distance


def least_distortion(d):
    "The LP, written out constraint by constraint."
    unit = np.eye(d.size + 1)
    entry, t = unit[:-1].reshape(*d.shape, -1), unit[-1]
    rows = [entry[i, j] - d[i, j] * t for i, j in np.ndindex(d.shape)]
    for i, j in np.ndindex(len(d) - 1, d.shape[1] - 1):
        rows.append(
            entry[i, j] + entry[i + 1, j + 1] - entry[i, j + 1] - entry[i + 1, j]
        )
    bounds = [(low, None) for low in [*d.flat, 0]]
    return linprog(t, rows, np.zeros(len(rows)), bounds=bounds).fun


@pytest.mark.parametrize("kind", [*KINDS, "any table"])
def test_the_overestimate_is_submodular_and_has_the_least_distortion(kind):
    rng = np.random.default_rng(0)
    for h in range(2, 12):
        d = (
            rng.uniform(1, 9, (h, 4))
            if kind == "any table"
            else random_distance(rng, h, kind)
        )
        for scale in (1e-9, 1, 1e12):
            above, t = ml.submodular_overestimate(scale * d)
            assert ml.is_submodular(above) and t == pytest.approx(least_distortion(d))
            assert (scale * d <= above).all() and (
                above <= t * scale * d * (1 + 1e-12)
            ).all()


@pytest.mark.parametrize("kind", KINDS)
def test_256_labels_need_no_programme(kind, monkeypatch):
    monkeypatch.delattr("scipy.optimize.linprog")
    d = random_distance(np.random.default_rng(0), 256, kind)
    above, t = ml.submodular_overestimate(d)
    assert ml.is_submodular(above) and (d <= above).all()
    assert (above <= t * d * (1 + 1e-12)).all()
    assert kind != "linear" or t == pytest.approx(255 / d.max())


def test_labels_at_distance_zero_have_no_finite_distortion():
    d = ml.truncated_quadratic(3)[[0, 1, 2, 0]][:, [0, 1, 2, 0]]
    above, t = ml.submodular_overestimate(d)
    assert t == np.inf and ml.is_submodular(above) and (above >= d).all()
    assert not above.trace() and ml.interval_bound(d, 1) == np.inf
    with pytest.raises(ValueError, match="no finite distortion"):
        worst_case(d)


@pytest.mark.parametrize("kind", KINDS)
def test_the_worst_case_loses_the_distortion_when_uncrossed(kind):
    rng = np.random.default_rng(1)
    for h in range(2, 10):
        alpha = worst_case(d := random_distance(rng, h, kind))
        first, second = alpha.sum(1).cumsum(), alpha.sum(0).cumsum()
        ends = np.unique(np.r_[0, first, second].round(12))
        middles = (ends[1:] + ends[:-1]) / 2
        cost = (
            np.diff(ends) @ d[first.searchsorted(middles), second.searchsorted(middles)]
        )
        assert cost == pytest.approx(least_distortion(d) * (alpha * d).sum())


@pytest.mark.parametrize("kind", KINDS)
def test_the_complete_move_minimises_the_overestimate(kind):
    rng = np.random.default_rng(2)
    for _ in range(20):
        p = random_problem(rng, kind)
        above, t = ml.submodular_overestimate(p.distance)
        raised, result = (
            ml.Problem(p.unary, p.edges, p.weights, above),
            ml.complete_move(p),
        )
        assert raised.energy(result.labels) == pytest.approx(optimum(raised)[0])
        assert result.energy <= promised(p, t)


@pytest.mark.parametrize("forbidden", [0, 0.5])
def test_the_complete_move_is_exact_for_convex_distances(forbidden):
    rng = np.random.default_rng(3)
    for _ in range(40):
        p = random_problem(rng, "convex", forbidden=forbidden)
        for init in (None, rng.integers(5, size=6)):
            assert ml.complete_move(p, init=init).energy == pytest.approx(optimum(p)[0])


def test_a_long_chain_in_several_blocks_is_solved_exactly():
    unary, d = (
        np.random.default_rng(4).uniform(0, 30, (6000, 8)),
        ml.truncated_quadratic(8),
    )
    cost = unary[0]
    for own in unary[1:]:
        cost = own + (cost[:, None] + d).min(0)
    assert ml.complete_move(ml.Problem.grid(unary, d)).energy == pytest.approx(
        cost.min()
    )


@pytest.mark.parametrize("kind", KINDS)
def test_the_interval_move_keeps_its_bound_and_never_raises_the_energy(kind):
    rng = np.random.default_rng(5)
    for length in [1, 2, 3, 4, 5, 9] * 3:
        p, init = random_problem(rng, kind), rng.integers(5, size=6)
        for result in (
            ml.interval_move(p, length),
            ml.interval_move(p, length, init=init),
        ):
            assert result.energy <= promised(p, ml.interval_bound(p.distance, length))
            assert (np.diff([step.energy for step in result.history]) <= 0).all()
        assert result.energy <= p.energy(init)


@pytest.mark.parametrize("d", [ml.truncated_linear(7, 2), ml.truncated_quadratic(7, 5)])
def test_no_window_gains_under_the_closed_form_of_the_paper(d):
    "Kumar, Veksler and Torr's tables lie above ours, so they can find nothing more."
    rng, q = np.random.default_rng(6), 3
    states = combinations([range(q + 1)] * 6)  # q stands for keeping
    for _ in range(10):
        p = ml.Problem.grid(rng.uniform(0, 12, (2, 3, 7)), d)
        result, (a, b) = ml.interval_move(p, q, init=rng.integers(7, size=6)), p.edges.T
        for last in range(q - 1, 7):
            x = np.where(states < q, last - states, result.labels.ravel())
            one_keeps = (states[:, a] == q) != (states[:, b] == q)
            climb = d[0, np.minimum(states[:, a], states[:, b])]
            pairs = np.where(one_keeps, d.max() + climb, d[x[:, a], x[:, b]])
            costs = p.unary[range(6), x].sum(1) + pairs.sum(1)
            assert costs.min() == pytest.approx(result.energy)


def test_length_one_is_expansion():
    p = random_problem(np.random.default_rng(7), "quadratic", n=200)
    assert np.array_equal(ml.interval_move(p, 1).labels, ml.expansion(p).labels)


def test_bounds_and_default_lengths_match_the_closed_forms():
    assert ml.interval_bound(ml.potts(9), 1) == 2 and ml.best_length(ml.potts(9)) == 1
    for cap in (2, 5, 10, 30):
        q = ml.best_length(d := ml.truncated_linear(128, cap))
        assert (
            abs(q - 2**0.5 * cap) <= 1 + cap / 10
            and ml.interval_bound(d, q) < 2 + 2**0.5
        )
    assert ml.best_length(ml.truncated_quadratic(256, 200)) == 15
    assert ml.interval_bound(ml.truncated_quadratic(9), 9) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_the_hierarchical_move_keeps_its_bound_and_never_raises_the_energy(kind):
    rng = np.random.default_rng(8)
    for _ in range(15):
        p, init = random_problem(rng, kind), rng.integers(5, size=6)
        for tree in (ml.label_tree(p.distance, rng), [[4, [0, 2]], [1, 3]]):
            bound = ml.hierarchical_bound(p.distance, tree)
            assert ml.hierarchical_move(p, tree).energy <= promised(p, bound)
            assert ml.hierarchical_move(p, tree, init=init).energy <= p.energy(init)
        assert ml.hierarchical_move(p).energy <= ml.expansion(p).energy


@pytest.mark.parametrize("ratio", [2, 3, 10])
def test_an_hst_gives_back_its_tree_and_has_a_constant_bound(ratio):
    tree = ((0, (1, 5), 7), ((2, (3, 8)), 6), 4)
    d = ml.hst_distance(tree, ratio)
    assert all(ml.label_tree(d, seed) == tree for seed in range(10))
    assert 2 < ml.hierarchical_bound(d, tree) < 2 * ratio / (ratio - 1)


@pytest.mark.parametrize("kind", KINDS)
def test_random_trees_hold_each_label_and_are_repeatable(kind):
    d = random_distance(np.random.default_rng(9), 30, kind)
    tree = ml.label_tree(d)
    assert sorted(leaves(tree)) == [*range(30)] and tree == ml.label_tree(d)
    assert (tree_distance(tree, d) >= d).all()


def test_a_tree_for_a_distance_with_chains_of_zeros():
    d = 1.0 * (ml.truncated_linear(5) > 1)
    assert all(sorted(leaves(ml.label_tree(d, k))) == [*range(5)] for k in range(20))


def test_fusion_finds_the_best_mixture_when_that_is_submodular():
    rng = np.random.default_rng(10)
    for _ in range(30):
        p = random_problem(rng, "convex", n=9)
        low, high = np.sort(rng.integers(5, size=(2, 9)), axis=0)
        best = energies(p, combinations(zip(low, high))).min()
        assert ml.fuse(p, low, high).energy == pytest.approx(best)


@pytest.mark.parametrize("kind", KINDS)
def test_fusion_takes_only_given_labels_and_is_no_worse(kind):
    rng = np.random.default_rng(11)
    p, given = random_problem(rng, kind, n=50), rng.integers(5, size=(3, 50))
    result = ml.fuse(p, *given)
    assert (result.labels == given).any(0).all() and result.energy < energies(
        p, given
    ).min()


def test_bad_arguments_are_named():
    p = ml.Problem.grid(np.zeros((2, 3)), ml.potts(3))
    for length in (0, 1.5, "2"):
        with pytest.raises(ValueError, match="length is"):
            ml.interval_move(p, length)
    trees = {"lacks label 2": [0, 1], "repeats label 1": [[0, 1], [1, 2]]}
    trees |= {
        "has the unknown label 3": [0, 1, 2, 3],
        "holds 'a'": [0, "a"],
        r"holds \[\]": [0, []],
    }
    for message, tree in trees.items():
        with pytest.raises(ValueError, match=message):
            ml.hierarchical_move(p, tree)
    with pytest.raises(ValueError, match="trees is 0"):
        ml.hierarchical_move(p, trees=0)
    with pytest.raises(ValueError, match=r"labeling 1 has shape \(3,\)"):
        ml.fuse(p, [0, 0], [0, 0, 0])


@pytest.mark.parametrize("move", [ml.complete_move, ml.interval_move])
def test_what_cannot_fit_is_refused_with_an_estimate(move):
    edges = np.array(list(itertools.combinations(range(1000), 2)))
    p = ml.Problem(np.zeros((1000, 256)), edges, 1, ml.truncated_quadratic(256))
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB.*use `solve`"):
        move(p)


def test_venus_ends_below_the_published_energies(data):
    p = middlebury("venus", data / "middlebury", ml.truncated_linear(20, 4))
    assert ml.interval_move(p).energy <= 1.0005 * 2_959_133
    assert ml.hierarchical_move(p).energy <= 1.0005 * 2_946_177
