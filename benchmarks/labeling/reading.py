"""How long large model files take to read, beside the plain ways of loading them."""

import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

from benchmarks.record import record
from coupled_depth import labeling as ml


def grid(side: int, h: int) -> ml.Problem:
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 9, (side - 1, side)), rng.integers(1, 9, (side, side - 1))
    unary = rng.uniform(0, 9, (side, side, h))
    return ml.Problem.grid(unary, ml.truncated_linear(h, 3), weights)


def write_opengm(path: Path, problem: ml.Problem) -> None:
    "A table for each variable, and a truncated linear function for each edge."
    (n, h), m = problem.unary.shape, len(problem.edges)
    own = np.c_[np.arange(n), np.tile([0, 1], (n, 1)), np.arange(n)]
    shared = np.c_[np.arange(m), np.tile([1, 2], (m, 1)), problem.edges]
    with h5py.File(path, "w") as file:
        file["gm/header"] = [2, 0, n, n + m, 2, 16000, n, 16003, m, 1]
        file["gm/numbers-of-states"] = np.full(n, h)
        file["gm/factors"] = np.r_[own.ravel(), shared.ravel()]
        file["gm/function-id-16000/indices"] = np.tile([1, h], n)
        file["gm/function-id-16000/values"] = problem.unary.ravel()
        file["gm/function-id-16003/indices"] = np.full(2 * m, h)
        parameters = np.c_[np.full(m, 3), problem.weights]
        file["gm/function-id-16003/values"] = parameters.ravel()


def load_only(path: Path) -> object:
    if path.suffix == ".uai":
        return [float(word) for word in path.read_text().split()[1:]]
    if path.suffix == ".npz":
        return dict(np.load(path))
    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        return [file[n][()] for n in names if isinstance(file[n], h5py.Dataset)]


def measure(path: Path, side: int, h: int) -> dict[str, object]:
    problem = grid(side, h)
    (write_opengm if path.suffix == ".h5" else ml.write_problem)(path, problem)
    start = time.perf_counter()
    read = ml.read_problem(path)
    middle = time.perf_counter()
    load_only(path)
    end = time.perf_counter()
    labels = problem.unary.argmin(1)
    assert np.isclose(read.energy(labels), problem.energy(labels), rtol=1e-12)
    return {
        "format": path.suffix,
        "variables": side * side,
        "labels": h,
        "MB": round(path.stat().st_size / 1e6),
        "read_problem (s)": round(middle - start, 2),
        "loading the numbers only (s)": round(end - middle, 2),
    }


cases = [("uai", 700, 2), ("uai", 120, 16), ("h5", 1000, 16), ("npz", 1000, 16)]
with tempfile.TemporaryDirectory() as folder:
    for ending, _, h in cases:
        measure(Path(folder, f"warm.{ending}"), 3, h)
    rows = [measure(Path(folder, f"a.{ending}"), *size) for ending, *size in cases]
record(
    "labeling_reading",
    "Reading large model files",
    """Grids with random costs, read once from the operating system's cache. UAI
    potentials have 17 digits. `read_problem` parses, checks and reduces the tables.
    The last column only gets the numbers into memory: Python's `split` and `float`
    for UAI, h5py for HDF5, `numpy.load` for NPZ.""",
    rows,
)
