"""The synthetic experiments of Kumar's paper: roundings against moves."""

import time

import numpy as np

from benchmarks.record import record
from coupled_depth import labeling as ml
from coupled_depth.labeling.rounding.experiments import (
    FAMILIES,
    methods,
    random_grid,
)

INSTANCES = 10
METHOD = f"""
Means over {INSTANCES} random grids of 100 by 100 variables and 10 labels for each
family of distances. An entry is the energy's excess over the relaxation's lower bound,
and the seconds taken. The relaxation is solved to a gap of 0.01%, and its row shows the
LP cost of its marginals. A rounding is one draw, and its time includes the
relaxation's. `solve` is asked for its default gap of 0.5%.
"""


def timed(call):
    began = time.perf_counter()
    return call(), time.perf_counter() - began


def contest(problem):
    "Each method's excess in percent, and its seconds."
    lp, relaxing = timed(lambda: ml.relax(problem, gap=1e-4))
    ways = methods(problem, lp.marginals) | {"solve": lambda: ml.solve(problem).labels}
    found = {"relaxation": (lp.value, relaxing)}
    for name, way in ways.items():
        labels, seconds = timed(way)
        found[name] = problem.energy(labels), seconds + relaxing * ("rounding" in name)
    return {k: (100 * (e / lp.lower_bound - 1), s) for k, (e, s) in found.items()}


if __name__ == "__main__":
    rows = {}
    for family in FAMILIES:
        contest(random_grid(family, 100, INSTANCES))  # loads the kernels
        runs = [contest(random_grid(family, 100, seed)) for seed in range(INSTANCES)]
        for name in runs[0]:
            excess, seconds = np.mean([run[name] for run in runs], axis=0)
            rows.setdefault(name, {"method": name})[family] = (
                f"{excess:.2f}%, {seconds:.2f} s"
            )
    title = "Roundings and moves on random grids"
    record("labeling_synthetic", title, METHOD, list(rows.values()))
