"""Messages, trws, transport and `relax`: against numpy, HiGHS and brute force."""

import signal

import numba
import numpy as np
import psutil
import pytest
from labeling_cases import KINDS, optimum, random_distance, random_problem
from labeling_lp_cases import HARD, hard_problem, noisy_grid
from scipy.optimize import linprog

from coupled_depth import labeling as ml
from coupled_depth.core.jit import kernel_without_refcounts
from coupled_depth.examples.middlebury import middlebury
from coupled_depth.labeling.engine import messages
from coupled_depth.labeling.engine.admm import ADMM, relaxation_size
from coupled_depth.labeling.engine.local_polytope import exact_relaxation
from coupled_depth.labeling.engine.running import Run
from coupled_depth.labeling.engine.trws import TRWS


def _send(d, w, work, lowest):
    messages.min_convolve(d, w, work, lowest)


_send.__module__ = "__main__"  # never cached, so never stale
send = kernel_without_refcounts(_send)


def distances(rng, h):
    apart = ml.truncated_linear(h)
    yield from (random_distance(rng, h, kind) for kind in KINDS)
    yield from (apart / 3, apart**2, np.sqrt(apart), 0 * apart, apart % 3)
    for cap in (7, 8, 9, 17):
        yield from (np.minimum(apart, cap), np.minimum(apart, cap) ** 2)
    yield ml.truncated_quadratic(h, 500)


@pytest.mark.parametrize("h", [1, 2, 7, 8, 9, 16, 17, 18, 41, 64])
def test_every_kind_of_message_is_the_lower_envelope(h):
    rng = np.random.default_rng(h)
    for table in distances(rng, h):
        d = messages.form_of(table)
        work = messages.workspace(d)
        for w, forbidden in [(0.01, 0), (0.3, 0), (5, 0), (0.3, 0.5), (5, 0.9)]:
            u = rng.normal(0, 3, h).cumsum()
            u[(rng.random(h) < forbidden) & (u < u.max())] = np.inf
            work[messages.COSTS, :h] = u
            send(d, float(w), work, u.min())
            expected = (u[:, None] + w * table).min(0)
            assert work[messages.MESSAGE, :h] == pytest.approx(expected, abs=1e-10)


def trws_on(problem):
    return TRWS(problem, problem.unary.argmin(1))


@pytest.mark.parametrize("kind", KINDS)
def test_a_sweep_proves_a_bound_whatever_the_messages_were(kind):
    rng = np.random.default_rng(0)
    for _ in range(15):
        problem = random_problem(rng, kind, forbidden=0.3)
        trws, lp = trws_on(problem), exact_relaxation(problem).value
        trws.dual.messages[:] = rng.random(trws.dual.messages.shape)
        for _ in range(20):
            trws.sweep(decode=True)
            energy = problem.energy(trws.labels())
            assert trws.trivial + trws.lower <= lp + 1e-9
            assert trws.trivial + trws.upper == pytest.approx(energy)


@pytest.mark.parametrize("kind", KINDS)
def test_two_sweeps_solve_a_chain(kind):
    rng = np.random.default_rng(1)
    problem = ml.Problem.grid(rng.uniform(0, 9, (7, 5)), random_distance(rng, 5, kind))
    trws = trws_on(problem)
    trws.run(0, 2)
    assert trws.trivial + trws.lower == pytest.approx(optimum(problem)[0])
    assert problem.energy(trws.labels()) == pytest.approx(optimum(problem)[0])


def test_merging_finds_the_best_choice_of_patches():
    rng = np.random.default_rng(2)
    for _ in range(30):
        problem = ml.Problem.grid(rng.uniform(0, 3, (8, 4)), ml.truncated_linear(4))
        old, new = rng.integers(4, size=(2, 8))
        new[[2, 5]] = old[[2, 5]]
        trws, component = TRWS(problem, old), np.arange(8) // 3
        trws.merge(new[trws.graph.row].astype(np.uint32))
        choices = (np.where(k >> component & 1, new, old) for k in range(8))
        best = min(map(problem.energy, choices))
        assert problem.energy(trws.labels()) <= best + 1e-12


@pytest.mark.parametrize("kind", KINDS)
def test_the_cost_of_an_edge_is_the_cheapest_transport(kind):
    rng, h = np.random.default_rng(3), 9
    sums = np.r_[np.kron(np.eye(h), np.ones(h)), np.kron(np.ones(h), np.eye(h))]
    for k in range(20):
        d, y = random_distance(rng, h, kind), rng.random((2, h))
        y = (y.round(1) if k % 2 else y) * (y >= np.median(y, 1)[:, None] * (k % 3 > 0))
        y /= y.sum(1, keepdims=True)
        cheapest = linprog(d.ravel(), A_eq=sums, b_eq=y.ravel()).fun
        edge = ml.Problem(np.where(y > 0, 0, np.inf), [(0, 1)], 2, d)
        assert ml.lp_cost(edge, y) == pytest.approx(2 * cheapest)


@pytest.mark.parametrize("hard", HARD)
def test_relax_brackets_the_optimum_of_highs(hard):
    fractional = 0
    for seed in range(24):
        problem = hard_problem(seed, hard)
        lp, exact = ml.relax(problem, gap=1e-6), exact_relaxation(problem).value
        assert lp.lower_bound - 1e-8 * exact <= exact <= lp.value + 1e-8 * exact
        assert lp.stopped == "gap" and lp.gap <= 1e-6
        assert lp.gap == pytest.approx(problem.gap(lp.value, lp.lower_bound), abs=1e-9)
        assert lp.marginals.min() >= 0 and lp.marginals.sum(1) == pytest.approx(1)
        assert ml.lp_cost(problem, lp.marginals) == pytest.approx(lp.value, rel=1e-10)
        fractional += lp.marginals.max(1).min() < 0.9
    assert fractional


def test_relax_passes_the_point_where_messages_stall():
    stalls = 0
    for seed in range(40):
        problem = hard_problem(seed, "forbidden")
        trws, exact = trws_on(problem), exact_relaxation(problem).value
        trws.run(0, 300)
        if trws.trivial + trws.lower < 0.998 * exact:
            stalls += 1
            assert ml.relax(problem, 1e-8).lower_bound == pytest.approx(exact, rel=1e-7)
    assert stalls >= 3


def test_a_gap_of_zero_ends():
    for seed in range(8):
        assert ml.relax(hard_problem(seed, "forbidden"), gap=0).gap < 1e-7


@pytest.mark.parametrize("scale", [1e-100, 1e-9, 1e12, 1e100])
def test_scale_and_constants_do_not_matter(scale):
    for seed in range(6):
        p = hard_problem(seed, "forbidden")
        unary = scale * (p.unary - 1000)
        lp = ml.relax(ml.Problem(unary, p.edges, scale * p.weights, p.distance), 1e-6)
        assert ml.lp_cost(p, lp.marginals) == pytest.approx(
            ml.relax(p, 1e-6).value, 2e-6
        )
        assert lp.gap <= 1e-6


def test_degenerate_problems():
    for problem, value in [
        (ml.Problem([[2, 1, 3]], [], 1, ml.potts(3)), 1),
        (ml.Problem([[2], [3]], [(0, 1)], 1, [[0]]), 5),
        (ml.Problem([[0, 3], [2, 0]], [(0, 1)], 0, ml.potts(2)), 0),
        (ml.Problem([[0, 3], [2, 0]], [(0, 1)], 1, np.zeros((2, 2))), 0),
    ]:
        lp = ml.relax(problem)
        assert (lp.value, lp.lower_bound, lp.gap) == (value, value, 0)


def test_a_variable_with_no_edges_beside_a_fractional_triangle():
    unary = np.r_[np.diag([np.inf] * 3), [[4, 2, 1e200]]]
    problem = ml.Problem(
        unary, [(0, 1), (1, 2), (0, 2), (0, 3)], [1, 1, 1, 0], ml.potts(3)
    )
    lp = ml.relax(problem, gap=1e-8)
    assert lp.value == pytest.approx(3.5) and lp.marginals[3].tolist() == [0, 1, 0]


def test_the_threads_do_not_change_the_result(monkeypatch):
    problem, advance = noisy_grid(92, 4), ADMM.advance
    results, states = set(), set()

    def five_times(admm):
        advance(admm)
        if admm.iterations == 50:
            states.add(admm.state.multiplier.tobytes() + admm.state.y.tobytes())
            raise KeyboardInterrupt

    monkeypatch.setattr(ADMM, "advance", five_times)
    for threads in (1, 2, 5):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        lp = ml.relax(problem, gap=0)
        results.add((lp.marginals.tobytes(), lp.value, lp.lower_bound))
    assert len(results) == len(states) == 1 and lp.marginals.shape == (92, 92, 4)


def test_whenever_time_runs_out_both_numbers_hold(monkeypatch):
    problem = hard_problem(35, "forbidden")
    exact, reasons = exact_relaxation(problem).value, set()
    for glances in [*range(12), *range(12, 3000, 53)]:
        clock = iter(range(10**9))
        monkeypatch.setattr(Run, "seconds", lambda run, clock=clock: next(clock))
        lp = ml.relax(problem, gap=1e-9, time_limit=glances)
        assert lp.lower_bound <= exact <= lp.value + 1e-9
        assert ml.lp_cost(problem, lp.marginals) == pytest.approx(lp.value)
        reasons.add((lp.stopped, lp.marginals.max(1).min() < 0.9))
    assert {("time limit", False), ("time limit", True)} <= reasons


def test_ctrl_c_keeps_the_best_marginals(monkeypatch):
    problem, advance = hard_problem(35, "forbidden"), ADMM.advance

    def interrupt(admm):
        advance(admm)
        if admm.iterations > 60:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(ADMM, "advance", interrupt)
    lp = ml.relax(problem, gap=0)
    assert lp.stopped == "interrupted"
    assert lp.lower_bound <= exact_relaxation(problem).value <= lp.value
    assert ml.lp_cost(problem, lp.marginals) == pytest.approx(lp.value)


def test_what_cannot_fit_is_refused(monkeypatch):
    problem = ml.Problem.grid(np.zeros((150, 150, 64)), ml.potts(64))
    free = psutil.virtual_memory()._replace(available=relaxation_size(problem) - 1)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: free)
    with pytest.raises(MemoryError, match=r"about 0\.\d GB.*use `solve`"):
        ml.relax(problem)
    with pytest.raises(MemoryError, match="use `relax`"):
        exact_relaxation(problem)


def test_bad_marginals_are_named():
    problem = ml.Problem([[0, 3], [2, 0]], [(0, 1)], 1, ml.potts(2))
    for marginals, message in [
        ([[1, 0], [0.5, 0.4]], r"marginals\[1\] adds up to 0.9"),
        ([[1, 0], [1.5, -0.5]], r"marginals\[1, 1\] is -0.5"),
        ([[1, 0], [np.nan, 1]], r"marginals\[1, 0\] is nan"),
        ([[1, 0]], r"shape \(1, 2\): it must be \(2, 2\)"),
        (1, "last axis"),
    ]:
        with pytest.raises(ValueError, match=message):
            ml.lp_cost(problem, marginals)


def test_tsukuba(data):
    "Another implementation proves 369,217, and a labeling of 369,219 is known."
    lp = ml.relax(middlebury("tsukuba", data / "middlebury"))
    assert lp.gap <= 1e-3 and lp.lower_bound <= 369_219 and lp.value >= 369_217
