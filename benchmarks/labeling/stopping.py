"""How soon every solver stops on awkward problems, and how a star's time grows."""

import os
import signal
import threading
import time
import timeit
from contextlib import suppress
from functools import partial

import numpy as np

from benchmarks.labeling.problems import random_grid
from benchmarks.record import record
from coupled_depth import labeling as ml

METHOD = """
The longest delay, in seconds, between a time limit or Ctrl-C and the solver's return,
over stops after 0.1, 0.4, 1 and 2.5 seconds. The limit is 1 second. Costs and weights
are random, and the distance is truncated linear. The star has a million leaves. In the
dense graph, all pairs of 2,000 variables are neighbours. The 2,000 labels are on a grid
of 50 by 50. `solve` and `relax` are asked for a gap of 0, so that they go on. The
last row is the time to finish on eight such stars with two labels, at the default gaps,
over that on eight of 100,000 leaves; its limit is 15.
"""


def star(leaves, h, seed=0):
    rng = np.random.default_rng(seed)
    edges = np.c_[np.zeros(leaves, int), np.arange(1, leaves + 1)]
    unary, weights = rng.random((leaves + 1, h)), rng.random(leaves)
    return ml.Problem(unary, edges, weights, ml.truncated_linear(h, 3))


def dense(n=2000, h=10):
    rng, edges = np.random.default_rng(0), np.transpose(np.triu_indices(n, 1))
    weights = rng.random(len(edges)) / n / 2
    return ml.Problem(rng.random((n, h)), edges, weights, ml.truncated_linear(h, 3))


def many_labels(h=2000):
    unary = np.random.default_rng(0).random((50, 50, h))
    return ml.Problem.grid(unary, ml.truncated_linear(h, 100), 0.005)


def fuse(problem, **options):
    shape, h = (4, len(problem.unary)), len(problem.distance)
    return ml.fuse(
        problem, *np.random.default_rng(0).integers(h, size=shape), **options
    )


SOLVERS = {
    "solve": lambda problem, **options: ml.solve(problem, gap=0, **options),
    "relax": lambda problem, **options: ml.relax(problem, gap=0, **options),
    "expansion": ml.expansion,
    "complete": ml.complete_move,
    "interval": ml.interval_move,
    "hierarchical": ml.hierarchical_move,
    "fuse": fuse,
}


def delay(solver, problem, wait, by_signal):
    "Seconds from the request to stop until the return; negative if it was done before."
    timer = threading.Timer(wait, os.kill, (os.getpid(), signal.SIGINT))
    began = time.perf_counter()
    with suppress(KeyboardInterrupt):
        if by_signal:
            timer.start()
        solver(problem, time_limit=None if by_signal else wait)
        timer.cancel()
    return time.perf_counter() - began - wait


def longest_delay(solver, problem):
    waits = [(wait, by) for wait in (0.1, 0.4, 1, 2.5) for by in (False, True)]
    return max(0, *(delay(solver, problem, *wait) for wait in waits))


def seconds(solver, stars):
    return sum(
        min(timeit.repeat(partial(solver, p), number=1, repeat=3)) for p in stars
    )


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for solver in SOLVERS.values():  # loads the kernels
        for problem in (random_grid(10).problem(), dense(300), star(30_000, 2)):
            solver(problem, time_limit=None if len(problem.unary) < 200 else 1)
    problems = {
        "star, 2 labels": lambda: star(10**6, 2),
        "star, 10 labels": lambda: star(10**6, 10),
        "dense, 10 labels": dense,
        "2,000 labels": many_labels,
    }
    rows = []
    for name, make in problems.items():
        problem = make()
        late = {k: f"{longest_delay(f, problem):.2f}" for k, f in SOLVERS.items()}
        rows.append({"problem": name} | late)
        print(rows[-1], flush=True)
    small, large = ([star(n, 2, seed) for seed in range(8)] for n in (10**5, 10**6))
    usual = SOLVERS | {"solve": ml.solve, "relax": ml.relax}
    ratios = {k: seconds(f, large) / seconds(f, small) for k, f in usual.items()}
    rows.append(
        {"problem": "ten times the star"} | {k: f"{r:.1f}" for k, r in ratios.items()}
    )
    record("labeling_stopping", "Stopping on awkward problems", METHOD, rows)
