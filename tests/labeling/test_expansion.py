"""Alpha-expansion: against brute force, a peer's published energies, and itself."""

import signal
import threading
import tracemalloc

import numba
import numpy as np
import pytest
from labeling_cases import (
    KINDS,
    METRICS,
    combinations,
    energies,
    optimum,
    promised,
    random_problem,
)

from coupled_depth import labeling as ml
from coupled_depth.examples.middlebury import middlebury
from coupled_depth.labeling.engine.moves import MoveMaker
from coupled_depth.labeling.engine.running import Run


def noisy_grid(side, h=6):
    rng = np.random.default_rng(0)
    return ml.Problem.grid(
        rng.uniform(0, 9, (side, side, h)), ml.truncated_linear(h, 2)
    )


@pytest.mark.parametrize("forbidden", [0, 0.4])
@pytest.mark.parametrize("kind", METRICS)
def test_no_expansion_improves_the_result(kind, forbidden):
    rng = np.random.default_rng(0)
    for _ in range(25):
        problem = random_problem(rng, kind, n=9, forbidden=forbidden)
        result = ml.expansion(problem)
        for label in range(5):
            outcomes = combinations((kept, label) for kept in result.labels)
            assert energies(problem, outcomes).min() == pytest.approx(result.energy)


@pytest.mark.parametrize("kind", KINDS)
def test_it_keeps_its_bound_and_never_raises_the_energy(kind):
    rng = np.random.default_rng(1)
    for _ in range(25):
        problem, init = random_problem(rng, kind), rng.integers(5, size=6)
        result, d = ml.expansion(problem, init=init), problem.distance
        assert result.energy <= promised(problem, 2 * d.max() / d[d > 0].min())
        path = [step.energy for step in result.history]
        assert path[0] == problem.energy(init) and (np.diff(path) <= 0).all()
        assert path[-1] == result.energy == problem.energy(result.labels)
        assert (result.lower_bound, result.gap, result.stopped) == (
            None,
            None,
            "converged",
        )


def test_two_labels_are_solved_exactly():
    rng = np.random.default_rng(2)
    for _ in range(25):
        problem = random_problem(rng, "potts", n=12, h=2)
        assert ml.expansion(problem).energy == pytest.approx(optimum(problem)[0])


def test_the_threads_do_not_change_the_result(monkeypatch):
    problem, results = noisy_grid(270, h=4), []
    for threads in (1, 2, 5):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        result = ml.expansion(problem)
        results.append(
            (result.labels.tobytes(), [step.energy for step in result.history])
        )
    assert results[0] == results[1] == results[2]


def test_shuffled_variables_get_the_same_labels():
    problem = noisy_grid(120)
    shuffle = np.random.default_rng(0).permutation(120**2)
    edges = np.argsort(shuffle)[problem.edges]
    shuffled = ml.Problem(problem.unary[shuffle], edges, 1, problem.distance)
    labels = np.zeros((2, 120**2), np.int32)
    for one, found in zip((problem, shuffled), labels):
        MoveMaker(one).improve(found, range(6))
    assert np.array_equal(labels[0][shuffle], labels[1])


def test_ctrl_c_returns_the_best_labeling_so_far(monkeypatch):
    problem, note, threads = noisy_grid(120), Run.note, threading.active_count()

    def note_then_interrupt(run, energy):
        note(run, energy)
        if len(run.history) == 4:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Run, "note", note_then_interrupt)
    result = ml.expansion(problem)
    assert result.stopped == "interrupted" and len(result.history) == 5
    assert result.history[3].energy == pytest.approx(problem.energy(result.labels))
    assert result.energy < result.history[0].energy
    assert threading.active_count() <= threads


def test_a_cut_that_time_cuts_short_is_thrown_away(monkeypatch):
    problem = noisy_grid(300)
    for glances in range(2, 30, 3):
        clock = iter(range(10**9))
        monkeypatch.setattr(Run, "seconds", lambda run, clock=clock: next(clock))
        result = ml.expansion(problem, time_limit=glances)
        assert result.stopped == "time limit"
        assert result.history[-2].energy == pytest.approx(result.energy)


@pytest.mark.parametrize("h", [2, 32])
def test_memory_stays_within_its_limit(h):
    ml.expansion(noisy_grid(100, 2))  # loads the kernels
    tracemalloc.start()
    problem = noisy_grid(150, h)
    ml.expansion(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= (16 * h + 100) * (len(problem.unary) + len(problem.edges))


@pytest.mark.parametrize(("name", "gco"), [("tsukuba", 371_297), ("teddy", 1_342_814)])
def test_it_ends_as_low_as_gco(data, name, gco):
    assert ml.expansion(middlebury(name, data / "middlebury")).energy <= 1.002 * gco


def test_in_label_order_it_reproduces_the_published_energy(data):
    "Kumar and Dokania's figure for venus, which checks the energy and the cut at once."
    problem = middlebury("venus", data / "middlebury", ml.truncated_linear(20, 4))
    labels = np.zeros(len(problem.unary), np.int32)
    MoveMaker(problem).improve(labels, range(20))
    assert problem.energy(labels) == 2_953_157
