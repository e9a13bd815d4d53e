"""Stars, dense graphs and thousands of labels: right answers, and prompt stops."""

import numpy as np
import pytest

from coupled_depth import labeling as ml
from coupled_depth.labeling.engine import maxflow
from coupled_depth.labeling.engine.running import Run
from coupled_depth.labeling.rounding import interval_move as interval


def star(leaves, h, hub=0):
    "A star, and its optimum by dynamic programming."
    rng = np.random.default_rng(leaves)
    unary, weights = rng.random((leaves + 1, h)), rng.random(leaves)
    others, d = np.delete(np.arange(leaves + 1), hub), ml.truncated_linear(h)
    best = (unary[others, None] + weights[:, None, None] * d).min(2).sum(0) + unary[hub]
    return ml.Problem(unary, np.c_[0 * others + hub, others], weights, d), best.min()


@pytest.mark.parametrize("hub", [0, 123_456, 400_000])
def test_a_large_star_is_solved(hub):
    problem, least = star(400_000, 2, hub)
    for solver in (ml.solve, ml.expansion):
        result = solver(problem, time_limit=60)  # quadratic time would need minutes
        assert result.energy == pytest.approx(least) and result.stopped != "time limit"


def test_the_work_on_a_star_follows_its_size(monkeypatch):
    calls, grow = [], maxflow.grow_trees
    monkeypatch.setattr(
        maxflow, "grow_trees", lambda g, b, _: calls.append(b) or grow(g, b, 99)
    )
    counts = []
    for leaves in (20_000, 200_000):
        problem, least = star(leaves, 3)
        assert ml.complete_move(problem).energy == pytest.approx(least)
        counts.append(len(calls) - sum(counts))
    assert counts[0] > 100 and counts[1] < 15 * counts[0]


@pytest.fixture
def glances(monkeypatch):
    "Makes every glance at the clock count as one second."
    clocks = {}
    monkeypatch.setattr(
        Run, "seconds", lambda run: next(clocks.setdefault(run, iter(range(10**9))))
    )


def many_labels(h):
    unary = np.random.default_rng(0).random((4, 4, h))
    return ml.Problem.grid(unary, ml.truncated_quadratic(h, 10_000), 1e-4)


def dense(n=120):
    rng, edges = np.random.default_rng(0), np.transpose(np.triu_indices(n, 1))
    return ml.Problem(
        rng.random((n, 8)), edges, rng.random(len(edges)) / n, ml.potts(8)
    )


def test_the_search_for_a_length_keeps_to_the_time_limit(glances, monkeypatch):
    problem, bounds, bound = many_labels(600), [], interval.interval_bound
    monkeypatch.setattr(
        interval, "interval_bound", lambda *a: bounds.append(bound(*a)) or bounds[-1]
    )
    result = ml.interval_move(problem, time_limit=400)
    assert result.stopped == "time limit" and not bounds
    assert result.energy == ml.expansion(problem).energy


@pytest.mark.parametrize(
    "problem", [dense(), many_labels(600)], ids=["dense", "labels"]
)
def test_solve_keeps_up_with_expansion(glances, problem):
    for limit in (5, 10, 20, 40):
        found = ml.solve(problem, gap=0, time_limit=limit).energy
        assert found <= ml.expansion(problem, time_limit=limit).energy


def test_work_in_pieces_gives_the_same_graph():
    unary = np.random.default_rng(0).normal(30, 5, (26, 26))
    costs = ml.restoration_costs(unary, levels=range(60))
    problem = ml.Problem.grid(costs, ml.truncated_quadratic(60), 0.1)
    result = ml.complete_move(problem)  # over four million pairs of arcs
    proof = ml.solve(problem, gap=1e-4)
    assert proof.lower_bound <= result.energy <= proof.energy
