"""`solve` and its proof, beside the time that GCO takes to converge."""

import math
import time

from benchmarks.labeling.peers import race, with_bkgco, with_gco_wrapper
from benchmarks.labeling.problems import PROBLEMS, middlebury, random_grid
from benchmarks.record import record
from coupled_depth import labeling as ml

METHOD = """
Seconds from arrays in to labels out, building the problem included, with compiled code
loaded; the least of the repeats that fit in three seconds. GCO uses one core, proves
nothing, and runs expansion to convergence, or swap where the distance is no metric. Its
time is that of the faster of bkgco and gco-wrapper. It is not run on house. "Proof" is
our time to prove the gap that was asked for, on every core and on one, and "energy" is
ours at that moment against GCO's. "To GCO's energy" is when a run that is asked for a
gap of 0 first has an energy as low as GCO's last, on every core, in the better of two
runs. Settings were chosen on tsukuba, venus, teddy, penguin, house, cones and random
grids, and not on the other problems.
"""
GAPS = {"tsukuba": (0.005, 0.0005), "venus": (0.005, 0.0005), "house": (0.0001,)}
OTHERS = [
    "random 100 x 100",
    "superpixels",
    "nearest neighbours",
    "volume",
    "two labels",
]


def fastest_gco(arrays):
    "Its seconds and labels."
    move = "expansion" if ml.is_metric(arrays.distance) else "swap"
    first, second = with_bkgco(arrays, move), with_gco_wrapper(arrays, move)
    best = race(first)
    return min(best, race(second, cutoff=best[0]) or best, key=lambda raced: raced[0])


def time_to(energy, arrays, limit):
    "The seconds until `solve` has this energy or less, as text."

    def reach():
        began = time.perf_counter()
        problem = arrays.problem()
        built = time.perf_counter() - began
        steps = ml.solve(problem, gap=0, time_limit=limit).history
        times = [built + step.seconds for step in steps if step.energy <= energy]
        return min(times, default=math.inf)

    seconds = race(lambda: min(reach(), reach()), patience=1e-9)[1]
    return f"{seconds:.3g}" if seconds < math.inf else f"> {limit:.3g}"


def compare(name, arrays):
    problem, peer = arrays.problem(), None if name == "house" else fastest_gco(arrays)
    theirs = peer and problem.energy(peer[1])
    for gap in GAPS.get(name, (0.005,)):

        def ours(gap=gap):
            return ml.solve(arrays.problem(), gap)

        (seconds, result), (alone, _) = race(ours), race(ours, cores=1)
        row = {"problem": name, "labels": len(problem.distance), "asked": f"{gap:.2%}"}
        row |= {"proved": f"{result.gap:.3%}", "proof (s)": f"{seconds:.3g}"}
        row |= {"on one core (s)": f"{alone:.3g}"}
        row |= dict.fromkeys(["GCO (s)", "to GCO's energy (s)", "energy"], "–")
        if peer:
            limit = peer[0] if result.energy > theirs else min(peer[0], 2 * seconds)
            row["GCO (s)"] = f"{peer[0]:.3g}"
            row["to GCO's energy (s)"] = time_to(theirs, arrays, limit)
            row["energy"] = f"{result.energy / theirs - 1:+.2%}"
        print(*row.values(), flush=True)
        yield row


if __name__ == "__main__":
    for side in (10, 150):  # loads the kernels for small and for large graphs
        for labels in (2, 10):
            ml.solve(random_grid(side, labels).problem(), gap=0, time_limit=5)
    named = ["tsukuba", "venus", "teddy", "penguin", "house", "cones", "recycle"]
    rows = [row for name in named for row in compare(name, middlebury(name))]
    rows += [row for name in OTHERS for row in compare(name, PROBLEMS[name]())]
    record("labeling_solve", "solve beside GCO", METHOD, rows)
