"""How `solve` or `expansion` scales, starts and stops."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from pathlib import Path

import numba
import numpy as np
from skimage.data import stereo_motorcycle

from benchmarks.labeling.peers import race
from benchmarks.labeling.problems import (
    Arrays,
    middlebury,
    random_grid,
    two_labels,
    whole,
)
from benchmarks.record import record
from coupled_depth import labeling as ml

METHOD = """
Times are from arrays in to labels out, the least
in five seconds of repeats. Memory is the peak that Python's allocation tracer sees,
which covers every array, the problem's own included; its limit is (16 h + 100)(n + m)
bytes. The larger stereo problem is the smaller one, a strip of scikit-image's
motorcycle, ten times over. Starting is a new process that imports the package and
solves a random grid of 100 variables with weights strong enough to need cuts; its limit
is twice the time of one that imports numba and scipy.sparse and runs one cached kernel.
Stopping is the longest delay of six, on a million variables with 10 labels.
"""
OURS = """
import numpy as np
from coupled_depth import labeling as ml
unary = np.random.default_rng(0).random((10, 10, 4))
ml.{}(ml.Problem.grid(unary, ml.potts(4), 0.4))
"""
BARE = """
import numba, numpy, scipy.sparse
@numba.njit(cache=True)
def total(values):
    return values.sum()
total(numpy.ones(3))
"""
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("solver", choices=["solve", "expansion"])
NAME = parser.parse_args().solver
solver, proves = getattr(ml, NAME), NAME == "solve"


def row(what, measured, limit="–"):
    print(what, measured, limit, flush=True)
    return {"what": what, "measured": measured, "limit": limit}


def strips(copies):
    left, right, _ = (picture[200:300] for picture in stereo_motorcycle())
    unary = np.tile(whole(ml.matching_costs(left, right, 64)), (copies, 1, 1))
    return Arrays(unary, ml.truncated_linear(64, 2), 15)


def seconds(arrays):
    return race(lambda: solver(arrays.problem()).energy, patience=5)[0]


def memory(name, arrays, **options):
    "The peak in bytes, and a row that sets it beside its limit."
    tracemalloc.start()
    problem = arrays.problem()
    assert solver(problem, **options).stopped == ("gap" if proves else "converged")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    n, h = problem.unary.shape
    limit = (16 * h + 100) * (n + len(problem.edges))
    return peak, (f"{name}: memory", f"{peak / 1e6:,.0f} MB", f"{limit / 1e6:,.0f} MB")


def scaling(name, small, large):
    ratio = seconds(large) / seconds(small)
    yield row(f"{name}: time grows", f"{ratio:.1f} times", "15 times")
    (before, _), (peak, shown) = memory(name, small), memory(name, large)
    yield row(f"{name}: memory grows", f"{peak / before:.1f} times", "11 times")
    yield row(*shown)


def starting():
    with tempfile.TemporaryDirectory() as folder:
        scripts = Path(folder, "bare.py"), Path(folder, "ours.py")
        for script, source in zip(scripts, (BARE, OURS.format(NAME))):
            script.write_text(source)

        def launch(script, **variables):
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, script], check=True, env=os.environ | variables
            )
            return time.perf_counter() - began

        bare, ours = (min(launch(script) for _ in range(6)) for script in scripts)
        first = launch(scripts[1], NUMBA_CACHE_DIR=folder)
    yield row("starting", f"{ours:.2f} s", f"{2 * bare:.2f} s")
    yield row("starting for the first time ever", f"{first:.1f} s")


def stopping(problem):
    for why, what in [
        ("time limit", "at the time limit"),
        ("interrupted", "on Ctrl-C"),
    ]:
        late = 0.0
        for wait in (0.05, 0.1, 0.2, 0.4, 0.7, 1.0):
            began = time.perf_counter()
            if why == "interrupted":
                threading.Timer(wait, os.kill, (os.getpid(), signal.SIGINT)).start()
            limit = wait if why == "time limit" else None
            result = solver(problem, time_limit=limit, **{"gap": 0} if proves else {})
            assert result.stopped == why
            late = max(late, time.perf_counter() - began - wait)
        yield row(f"stopping {what}", f"{late:.2f} s", "1 s")


def cores(arrays):
    together, threads = seconds(arrays), numba.config.NUMBA_NUM_THREADS
    numba.config.NUMBA_NUM_THREADS = 1
    gain = seconds(arrays) / together
    yield row(f"{threads} threads against 1", f"{gain:.2f} times as fast")


if __name__ == "__main__":
    for side in (10, 150):  # loads the kernels
        solver(random_grid(side).problem(), **{"gap": 0.001} if proves else {})
    rows = [
        *scaling("random, 10,000 to 100,000", random_grid(100), random_grid(316)),
        *scaling("random, 100,000 to 1 million", random_grid(316), random_grid(1000)),
        *scaling("stereo, 74,000 to 740,000", strips(1), strips(10)),
        *scaling("two labels, 200,000 to 2 million", two_labels(447), two_labels(1414)),
        *starting(),
        *stopping(random_grid(1000).problem()),
        *cores(strips(2)),
    ]
    if proves:
        rows.append(row(*memory("house, to 0.01%", middlebury("house"), gap=0.0001)[1]))
    title = f"How {NAME} scales, starts and stops"
    record(f"labeling_{NAME}_limits", title, METHOD, rows)
