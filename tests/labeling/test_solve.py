"""`solve`: its bound against brute force, its reasons to stop, and what users bring."""

import signal
import threading
import tracemalloc
from fractions import Fraction

import numba
import numpy as np
import pytest
from labeling_cases import KINDS, combinations, energies, optimum, random_problem
from labeling_lp_cases import HARD, hard_problem, noisy_grid

from coupled_depth import labeling as ml
from coupled_depth.examples.middlebury import middlebury
from coupled_depth.labeling.engine import running
from coupled_depth.labeling.engine.local_polytope import exact_relaxation
from coupled_depth.labeling.engine.running import Run


def check(problem, result, least, gap=0.005):
    slack = 1e-13 * abs(least)
    assert result.lower_bound - slack <= least <= result.energy + slack
    assert result.energy == problem.energy(result.labels)
    assert result.gap == pytest.approx(
        problem.gap(result.energy, result.lower_bound), abs=1e-9
    )
    assert (result.stopped == "gap") == (result.gap <= gap)
    seconds, energy, bound = np.diff(result.history, axis=0).T
    assert (seconds >= 0).all() and (energy <= 0).all() and (bound >= 0).all()
    assert result.history[-1][1:] == (result.energy, result.lower_bound)


@pytest.mark.parametrize("h", [2, 3, 5])
@pytest.mark.parametrize("kind", KINDS)
def test_the_optimum_lies_between_bound_and_energy(kind, h):
    rng = np.random.default_rng(0)
    for k in range(20):
        problem = random_problem(rng, kind, h=h, forbidden=0.4 * (k % 2))
        check(problem, ml.solve(problem), optimum(problem)[0])


@pytest.mark.parametrize("hard", HARD)
def test_where_the_relaxation_is_loose_the_bound_comes_near_it(hard):
    reasons = set()
    for seed in range(20):
        problem = hard_problem(seed, hard, n=9)
        every = combinations(map(np.flatnonzero, problem.unary < np.inf))
        result, lp = ml.solve(problem, gap=1e-4), exact_relaxation(problem).value
        check(problem, result, energies(problem, every).min(), 1e-4)
        assert lp - result.lower_bound <= max((result.energy - lp) / 10, 1e-4 * lp)
        reasons.add(result.stopped)
    assert reasons == {"gap", "converged"}


def test_the_bound_holds_in_exact_arithmetic_when_costs_span_many_powers_of_ten():
    rng, exact = np.random.default_rng(1), np.vectorize(Fraction, [object])
    every = combinations([range(3)] * 4)
    for _ in range(150):
        unary, weights = 10 ** rng.uniform(-3, 18, (4, 3)), 10 ** rng.uniform(-3, 18, 5)
        unary[range(4), rng.integers(3, size=4)] = 0
        unary[:, 0] = rng.random(4)
        problem = ml.Problem(unary, rng.integers(4, size=(5, 2)), weights, ml.potts(3))
        a, b = problem.edges.T
        costs = exact(unary)[range(4), every].sum(1)
        costs += (exact(problem.weights) * (every[:, a] != every[:, b])).sum(1)
        bound = ml.solve(problem, gap=0).lower_bound
        assert Fraction(bound) <= costs.min() * (1 + Fraction(1, 10**15))


def test_whole_costs_are_proved_optimal():
    rng = np.random.default_rng(2)
    for _ in range(20):
        problem = ml.Problem.grid(rng.integers(9, size=(2, 4, 4)), ml.potts(4), 2)
        result = ml.solve(problem, gap=0)
        assert result.lower_bound == optimum(problem)[0] and result.gap == 0


def test_halves_are_not_taken_for_whole_costs():
    edges = [(0, 1), (1, 2), (0, 2)]
    whole, half = (
        ml.Problem(np.diag([np.inf] * 3), edges, w, ml.potts(3)) for w in (1, 0.5)
    )
    assert ml.solve(whole).lower_bound == 2
    assert ml.solve(half).lower_bound == pytest.approx(0.75, rel=0.01)


def test_a_constant_changes_neither_the_labels_nor_the_gap():
    rng = np.random.default_rng(3)
    for _ in range(10):
        unary = rng.integers(9000, size=(8, 8, 5)) / 1024
        plain = ml.solve(ml.Problem.grid(unary, ml.truncated_linear(5, 2), 2))
        unary[3, 4] += 1e9
        raised = ml.solve(ml.Problem.grid(unary, ml.truncated_linear(5, 2), 2))
        assert np.array_equal(raised.labels, plain.labels) and raised.gap == plain.gap


def test_an_optimum_of_zero_has_no_gap():
    unary = np.zeros((5, 5, 4))
    unary[0, 0, :3] = 1
    result = ml.solve(ml.Problem.grid(unary, ml.potts(4)))
    assert (result.energy, result.lower_bound, result.gap) == (0, 0, 0)


def test_a_metric_with_round_off_is_solved_as_the_exact_one():
    unary, d = (
        np.random.default_rng(4).uniform(0, 9, (9, 9, 12)),
        ml.truncated_linear(12),
    )
    rough = d / 3
    rough[0, 2] = rough[2, 0] = rough[0, 2] + 1e-15
    results = [ml.solve(ml.Problem.grid(unary, *x), 1e-6) for x in [(d, 1), (rough, 3)]]
    assert results[0].energy == pytest.approx(results[1].energy)


def test_probabilities_with_zeros():
    p = np.array([[0.9, 0.1, 0], [0, 0.5, 0.5], [0, 0.4, 0.6]])
    for least, labels in [(1e-12, [1, 1, 1]), (0, [1, 1, 1])]:
        problem = ml.Problem.grid(ml.costs_from_probabilities(p, least), ml.potts(3), 5)
        assert ml.solve(problem).labels.tolist() == labels


def test_news_crosses_a_large_region_with_no_evidence():
    unary = np.zeros((30, 400, 3))
    unary[:, 0], unary[:, -1] = [0, np.inf, np.inf], [np.inf, np.inf, 0]
    result = ml.solve(ml.Problem.grid(unary, ml.potts(3), 1.5), gap=0.05)
    assert result.energy == 45 and result.stopped == "gap"


def test_edges_given_twice_are_as_good_as_one_of_twice_the_weight():
    unary = np.zeros((10, 200, 3))
    unary[:, 0], unary[:, -1] = [0, np.inf, np.inf], [np.inf, np.inf, 0]
    p = ml.Problem.grid(unary, ml.potts(3))
    twice = ml.Problem(p.unary, np.r_[p.edges, p.edges[:, ::-1]], 0.75, p.distance)
    result = ml.solve(twice, gap=0.05)
    assert (result.energy, result.stopped) == (15, "gap") and len(result.history) < 200


def test_the_threads_do_not_change_the_result(monkeypatch):
    problem, results = noisy_grid(130, 4), set()
    for threads in (1, 2, 5):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        result = ml.solve(problem, gap=0.002)
        results.add((result.labels.tobytes(), *(step[1:] for step in result.history)))
    assert len(results) == 1 and len(result.history) > 40


def test_shuffled_variables_are_solved_as_well():
    problem, shuffle = noisy_grid(120, 4), np.random.default_rng(0).permutation(120**2)
    edges = np.argsort(shuffle)[problem.edges]
    shuffled = ml.solve(
        ml.Problem(problem.unary[shuffle], edges, 4, problem.distance), 0.02
    )
    plain = ml.solve(problem, 0.02)
    assert shuffled.stopped == plain.stopped == "gap"
    assert max(shuffled.lower_bound, plain.lower_bound) < min(
        shuffled.energy, plain.energy
    )


@pytest.mark.parametrize("h", [2, 4])
def test_whenever_time_runs_out_the_bound_holds(monkeypatch, h):
    problem = noisy_grid(100, h)
    best, stops = ml.solve(problem, gap=0.002), 0
    for glances in [*range(10), *range(10, 1500, 197)]:
        clock = iter(range(10**9))
        monkeypatch.setattr(Run, "seconds", lambda run, clock=clock: next(clock))
        result = ml.solve(problem, gap=0.002, time_limit=glances)
        assert result.lower_bound <= best.energy and best.lower_bound <= result.energy
        assert result.energy == problem.energy(result.labels)
        assert result.history[-2].energy == pytest.approx(result.energy)
        stops += result.stopped == "time limit"
    assert stops >= 3


@pytest.mark.parametrize("steps", [3, 19, 30, 50])
def test_ctrl_c_returns_the_best_labeling_so_far(monkeypatch, steps):
    problem, note, threads = noisy_grid(100, 4), Run.note, threading.active_count()
    full = ml.solve(problem, gap=0.002)

    def note_then_interrupt(run, *values):
        note(run, *values)
        if len(run.history) == steps:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Run, "note", note_then_interrupt)
    result = ml.solve(problem, gap=0.002)
    assert result.stopped == "interrupted" and threading.active_count() <= threads
    assert result.history[-1][1:] == pytest.approx(full.history[steps - 1][1:])


def test_a_long_run_shows_progress(monkeypatch, capsys):
    clock, progress = iter(range(10**9)), running.progress

    def shown(*arguments, **options):
        bar = progress(*arguments, mininterval=0, **options)
        bar.delay = 0
        return bar

    monkeypatch.setenv("JPY_SESSION_NAME", "a notebook, where bars are shown")
    monkeypatch.setattr(Run, "seconds", lambda run: next(clock))
    monkeypatch.setattr(running, "progress", shown)
    ml.solve(noisy_grid(10, 4))
    assert "solve" in (said := capsys.readouterr().err) and "energy" in said


@pytest.mark.parametrize("gap", [-0.1, 5, np.nan, "0.01", None])
def test_a_senseless_gap_is_refused(gap):
    for solver in (ml.solve, ml.relax):
        with pytest.raises(ValueError, match=r"gap is .*from 0 to 1"):
            solver(noisy_grid(2, 3), gap=gap)


@pytest.mark.parametrize("degree", [2, 8])
@pytest.mark.parametrize("h", [2, 3, 9, 32])
def test_memory_stays_within_its_limit(h, degree):
    rng, n = np.random.default_rng(0), 30_000 // degree
    edges = np.arange(n).repeat(degree)[:, None] + rng.integers(
        40, size=(n * degree, 2)
    )
    unary = rng.uniform(0, 9, (n, h))
    ml.solve(noisy_grid(130, 4))  # loads the kernels
    tracemalloc.start()
    result = ml.solve(ml.Problem(unary, edges % n, 6 / degree, ml.potts(h)), gap=0.003)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert h == 2 or len(result.history) > 18
    assert peak <= (16 * h + 100) * (n + len(edges))


@pytest.mark.parametrize(
    ("name", "known"),
    [("tsukuba", 369_217), ("venus", 3_047_810), ("penguin", 15_342_105)],
)
def test_middlebury(data, name, known):
    "`known` is a lower bound from another implementation."
    result = ml.solve(middlebury(name, data / "middlebury"))
    assert result.stopped == "gap" and 0.995 * known < result.lower_bound
    assert known <= result.energy < 1.005 * known
