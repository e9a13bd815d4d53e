"""Costs from 1e-12 to the largest float, against brute force in exact arithmetic."""

import sys
from fractions import Fraction

import numpy as np
import pytest
from labeling_cases import KINDS, combinations, random_distance, random_problem
from labeling_lp_cases import noisy_grid

from coupled_depth import labeling as ml
from coupled_depth.labeling.engine.local_polytope import exact_relaxation
from coupled_depth.labeling.engine.running import Run

pytestmark = pytest.mark.filterwarnings("error")
LARGEST = sys.float_info.max
MOVES = [ml.expansion, ml.complete_move, ml.interval_move, ml.hierarchical_move]
exact = np.vectorize(lambda x: int(Fraction(x) * 2**1074), [object])


def exact_energies(problem, labelings):
    "The energy of each row, as a fraction."
    (a, b), variables = problem.edges.T, range(labelings.shape[1])
    totals = exact(problem.unary)[variables, labelings].sum(1) * 2**1074
    if len(a):
        apart = exact(problem.distance)[labelings[:, a], labelings[:, b]]
        totals += (apart * exact(problem.weights)).sum(1)
    return [Fraction(total, 2**2148) for total in totals]


def sizes(rng, shape):
    "Numbers from a few powers of ten, or from the whole range."
    powers = [1e-12, 1e-6, 1, 1, 1, 1e6, 1e16, 1e20, 1e40, 1e150, 1e300, LARGEST]
    chosen = rng.choice(rng.choice(powers, rng.integers(1, 6)), shape)
    if rng.random() < 0.15:
        chosen = 10 ** rng.uniform(-12, 308, shape)
    return chosen * (rng.random(shape) if rng.random() < 0.7 else 1)


def extreme_problem(rng, h, wide):
    n = rng.integers(2, 7 if h == 2 else 5)
    unary = sizes(rng, (n, h)) * (rng.random((n, h)) < 0.85)
    if rng.random() < 0.2:
        unary *= rng.choice([-1, 1], unary.shape)
    distance = random_distance(rng, h, rng.choice(KINDS))
    if rng.random() < 0.2 and wide:
        distance = np.triu(sizes(rng, (h, h)), 1)
        distance += distance.T
    return ml.Problem(
        unary, rng.integers(n, size=(2 * n, 2)), sizes(rng, 2 * n), distance
    )


def cases(h, count, wide=True):
    "A problem, a start, all exact energies, and the floor. `wide` is for the distance."
    rng = np.random.default_rng(h)
    for _ in range(count):
        problem = extreme_problem(rng, h, wide)
        n = len(problem.unary)
        every = combinations([range(h)] * n)
        energies = dict(zip(map(tuple, every.tolist()), exact_energies(problem, every)))
        floor = sum(map(Fraction, problem.unary.min(1)))
        yield problem, rng.integers(h, size=n), energies, floor


def rounded(energy):
    "The nearest float, which a bound may reach."
    return (
        float(energy) if abs(energy) <= LARGEST else np.inf if energy > 0 else -np.inf
    )


@pytest.mark.parametrize("h", [2, 3, 4])
def test_no_bound_is_above_the_optimum_and_every_gap_holds(h):
    proved = 0
    for problem, init, energies, floor in cases(h, 300):
        least, result = min(energies.values()), ml.solve(problem, gap=1e-6, init=init)
        found = energies[*result.labels.tolist()]
        assert all(step.lower_bound <= rounded(least) for step in result.history)
        assert found - least <= Fraction(result.gap + 1e-10) * (found - floor)
        assert found - floor <= (energies[*init] - floor) * Fraction(1 + 1e-12)
        assert not np.isnan(result.energy) and (h > 2 or result.gap == 0)
        proved += result.gap < 1e-4
    assert proved > 280


@pytest.mark.parametrize("h", [2, 3])
def test_the_bound_holds_whenever_time_runs_out(monkeypatch, h):
    for k, (problem, init, energies, _) in enumerate(cases(h, 200)):
        clock = iter(range(10**9))
        monkeypatch.setattr(Run, "seconds", lambda run, clock=clock: next(clock))
        for solver in (ml.solve, ml.relax):
            bound = solver(problem, 0, k % 40, init).lower_bound
            assert bound <= rounded(min(energies.values()))


@pytest.mark.parametrize("h", [2, 3])
def test_the_relaxation_is_below_the_optimum(h):
    for problem, init, energies, _ in cases(h, 150):
        lp = ml.relax(problem, init=init)
        assert lp.lower_bound <= rounded(min(energies.values())) and 0 <= lp.gap <= 1
        assert np.allclose(lp.marginals.sum(1), 1)


@pytest.mark.parametrize("move", MOVES)
def test_moves_are_exact_for_two_labels_and_never_worse_for_more(move):
    for h in (2, 4):
        wide = h == 2 or move in (ml.expansion, ml.hierarchical_move)  # no LP in these
        for problem, init, energies, floor in cases(h, 150, wide):
            found = energies[*move(problem, init=init).labels.tolist()]
            promised = min(energies.values()) if h == 2 else energies[*init]
            assert found - floor <= (promised - floor) * Fraction(1 + 1e-10)


@pytest.mark.parametrize("weight", [1e17, 1e20, 1e200, LARGEST])
@pytest.mark.parametrize("solver", [ml.solve, *MOVES])
def test_a_start_that_cuts_huge_weights(solver, weight):
    problem = ml.Problem([[0, 1]] * 3, [(0, 1), (1, 2), (0, 2)], weight, ml.potts(2))
    for init in combinations([range(2)] * 3):
        result = solver(problem, init=init)
        assert result.energy == 0 and result.lower_bound in (None, 0)


@pytest.mark.parametrize("solver", [ml.solve, *MOVES])
def test_the_largest_float_forbids_as_inf_does(solver):
    rng = np.random.default_rng(0)
    for kind in KINDS * 3:
        p = random_problem(rng, kind, n=30, forbidden=0.5)
        finite = ml.Problem(np.nan_to_num(p.unary), p.edges, p.weights, p.distance)
        assert solver(finite).energy == pytest.approx(solver(p).energy, rel=0.005)


def tied_and_merged(problem, rng):
    "The problem with some edges of the largest weight, and with their ends made one."
    n = len(problem.unary)
    pairs = rng.permutation(n)[: n // 2].reshape(-1, 2)
    weights = np.r_[problem.weights, [LARGEST] * len(pairs)]
    edges, unary, name = np.r_[problem.edges, pairs], problem.unary.copy(), np.arange(n)
    tied = ml.Problem(unary, edges, weights, problem.distance)
    unary[pairs[:, 0]] += unary[pairs[:, 1]]
    unary[pairs[:, 1]], name[pairs[:, 1]] = 0, pairs[:, 0]
    return tied, ml.Problem(unary, name[problem.edges], problem.weights, tied.distance)


@pytest.mark.parametrize("h", [2, 5])
def test_the_largest_float_as_a_weight_ties_variables_on_a_picture(h):
    rng = np.random.default_rng(0)
    tied, merged = tied_and_merged(noisy_grid(110, h), rng)
    plain = ml.solve(merged, gap=0.02)
    for init in (None, rng.integers(h, size=110**2)):
        result = ml.solve(tied, gap=0.02, init=init)
        assert result.stopped == "gap" and result.lower_bound <= plain.energy
        assert result.energy == pytest.approx(plain.energy, rel=0.02)


def test_the_relaxation_of_tied_variables_is_that_of_merged_ones():
    rng, edges = np.random.default_rng(0), np.transpose(np.triu_indices(12, 1))
    fractional = 0
    for _ in range(10):
        unary = 30.0 * (rng.random((12, 6)) < 0.4) + rng.random((12, 6))
        tied, merged = tied_and_merged(ml.Problem(unary, edges, 1, ml.potts(6)), rng)
        lp, optimum = ml.relax(tied, gap=1e-4), exact_relaxation(merged).value
        assert lp.lower_bound <= optimum and lp.value == pytest.approx(optimum, 2e-4)
        assert lp.value == pytest.approx(ml.lp_cost(tied, lp.marginals))
        fractional += lp.marginals.max(1).min() < 0.9
    assert fractional


def test_a_fusion_beside_huge_weights_uses_only_the_given_labels():
    problem = ml.Problem([[1, 2, 0]] * 2, [(0, 1)], LARGEST, ml.potts(3))
    assert ml.fuse(problem, [0, 1], [1, 1], [0, 0]).labels.tolist() == [0, 0]
    apart = ml.Problem(problem.unary, [], 1, problem.distance)
    assert ml.fuse(apart, [0, 1], [1, 0]).labels.tolist() == [0, 0]


def test_a_problem_that_was_edited_in_place_gets_a_bound_of_its_own():
    problem = ml.Problem([[5, 6, 7]] * 2, [(0, 1)], 1, ml.potts(3))
    assert problem.floor == ml.solve(problem, time_limit=0).lower_bound == 10
    problem.unary -= 4
    assert problem.floor == ml.solve(problem, time_limit=0).lower_bound == 2


def test_a_gap_of_zero_when_every_labeling_pays_the_largest_float():
    rng = np.random.default_rng(0)
    for _ in range(40):
        unary = np.where(rng.random((4, 4)) < 0.5, LARGEST, rng.random((4, 4)))
        edges, weights = [(0, 1), (1, 2), (0, 2), (2, 3)], [1, 2, LARGEST, LARGEST]
        problem = ml.Problem(unary, edges, weights, ml.truncated_linear(4))
        least = min(exact_energies(problem, combinations([range(4)] * 4)))
        assert ml.solve(problem, gap=0).lower_bound <= rounded(least)
