"""`relax` beside AD3 and HiGHS on crops of a stereo pair, and alone on whole pairs."""

import os
import re
import tempfile
import tracemalloc

import ad3

from benchmarks.labeling.peers import race
from benchmarks.labeling.problems import Arrays, middlebury, random_grid
from benchmarks.record import record
from coupled_depth import labeling as ml
from coupled_depth.labeling.engine.local_polytope import exact_relaxation

METHOD = """
Seconds from arrays in to marginals out, the least of the repeats that fit in a second.
The crops are 32 by 32 pixels of tsukuba with its 16 labels, named by their corner, and
on them every solver has one core. AD3 treats each edge's table as a general one. It is
timed to the first multiple of 50 iterations at which its lower bound is within 0.1% of
the optimum, with the best of three starting penalties; ours must also have marginals
that near. HiGHS is scipy's, by the faster of its dual simplex and interior point
methods. It runs to the optimum, so ours is also timed at a gap of one in a million, and
the optimum is checked to lie between our two numbers. The ratio is the faster peer's
time over ours at 0.1%. Memory is the peak that Python's allocation tracer sees at that
gap, the problem included.
"""


def crop(arrays, y, x):
    down, right = arrays.weights
    weights = down[y : y + 31, x : x + 32], right[y : y + 32, x : x + 31]
    return Arrays(arrays.unary[y : y + 32, x : x + 32], arrays.distance, weights)


def ours(arrays, gap, cores):
    seconds, lp = race(lambda: ml.relax(arrays.problem(), gap), None, 1, cores)
    assert lp.stopped == "gap"
    return seconds, lp


def highs(arrays):
    def by(method, cutoff):
        return race(lambda: exact_relaxation(arrays.problem(), method), cutoff, 1)

    best = by("highs-ds", None)
    return min(best, by("highs-ipm", best[0]) or best, key=lambda raced: raced[0])


def with_ad3(problem, **options):
    "AD3 maximises, so it gets the costs negated."
    graph, variables = ad3.PFactorGraph(), []
    for costs in problem.unary:
        variables.append(graph.create_multi_variable(len(costs)))
        variables[-1].set_log_potentials(-costs)
    for (a, b), weight in zip(problem.edges, problem.weights):
        table = -weight * problem.distance
        graph.create_factor_dense([variables[a], variables[b]], table.ravel())
    graph.solve(ensure_multi_variables=False, **options)  # every variable has an edge


def ad3_bounds(problem, eta):
    "Pairs of an iteration and the lower bound then, which AD3 only prints."

    def logged():
        with tempfile.TemporaryFile("w+") as log:
            os.dup2(log.fileno(), 1)
            with_ad3(problem, eta=eta, max_iter=3000, verbose=2)
            log.seek(0)
            return log.read()

    text = race(logged, patience=1e-9)[1]
    found = re.findall(r"Iteration = (\d+).*?Best dual obj = (\S+)", text)
    return [(int(iteration), -float(value)) for iteration, value in found]


def ad3_seconds(problem, optimum):
    count, eta = min(
        (iteration, eta)
        for eta in (1, 5, 25)
        for iteration, bound in ad3_bounds(problem, eta)
        if problem.gap(optimum, bound) <= 1e-3
    )
    return race(lambda: with_ad3(problem, eta=eta, max_iter=count), patience=1)[0]


def compare(name, arrays, small):
    tracemalloc.start()
    ml.relax(arrays.problem())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    seconds, _ = ours(arrays, 1e-3, 1 if small else None)
    row = {"problem": name, "memory (MB)": round(peak / 1e6, 1)}
    row |= {"to 0.1% (s)": f"{seconds:.2g}", "to 0.0001% (s)": "–"}
    row |= {"AD3 (s)": "–", "HiGHS (s)": "–", "times as fast": "–"}
    if small:
        (tight, lp), (theirs, exact) = ours(arrays, 1e-6, 1), highs(arrays)
        assert lp.lower_bound - 1e-6 <= exact.value <= lp.value + 1e-6
        row |= {"to 0.0001% (s)": f"{tight:.2g}", "HiGHS (s)": f"{theirs:.3g}"}
        other = ad3_seconds(arrays.problem(), exact.value)
        row["AD3 (s)"] = f"{other:.3g}"
        row["times as fast"] = round(min(theirs, other) / seconds)
    print(*row.values(), flush=True)
    return row


if __name__ == "__main__":
    for side in (30, 100):  # loads the kernels
        ml.relax(random_grid(side).problem(), gap=1e-9, time_limit=20)
    exact_relaxation(random_grid(2).problem())
    tsukuba = middlebury("tsukuba")
    corners = [(y, x) for y in (64, 160) for x in (64, 160, 256)]
    rows = [compare(f"crop at {at}", crop(tsukuba, *at), True) for at in corners]
    rows += [compare(name, middlebury(name), False) for name in ("tsukuba", "venus")]
    record("labeling_relax", "The relaxation, beside AD3 and HiGHS", METHOD, rows)
