"""`solve` and its proof, beside the time that GCO takes to converge."""

from benchmarks.labeling.peers import race, with_bkgco, with_gco_wrapper
from benchmarks.labeling.problems import PROBLEMS, middlebury, random_grid
from benchmarks.record import record
from coupled_depth import labeling as ml

METHOD = """
Seconds from arrays in to labels out, building the problem included, with compiled code
loaded; the least of the repeats that fit in three seconds. Ours uses every core, and
stops when it has proved the gap that was asked for. GCO uses one, proves nothing, and
runs expansion to convergence, or swap where the distance is no metric. Its time is that
of the faster of bkgco and gco-wrapper. It is not run on house. The last column is our
energy against GCO's. Settings were chosen on tsukuba, venus, teddy, penguin, house,
cones and random grids, and not on the other problems.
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


def compare(name, arrays):
    problem, peer = arrays.problem(), None if name == "house" else fastest_gco(arrays)
    for gap in GAPS.get(name, (0.005,)):
        seconds, result = race(lambda gap=gap: ml.solve(arrays.problem(), gap))
        row = {"problem": name, "variables": len(problem.unary)}
        row |= {"labels": len(problem.distance), "asked": f"{gap:.2%}"}
        row |= {"proved": f"{result.gap:.3%}", "ours (s)": f"{seconds:.3g}"}
        row |= {
            "GCO (s)": f"{peer[0]:.3g}" if peer else "–",
            "times as fast": round(peer[0] / seconds, 1) if peer else "–",
            "energy": f"{result.energy / problem.energy(peer[1]) - 1:+.2%}"
            if peer
            else "–",
        }
        print(*row.values(), flush=True)
        yield row


if __name__ == "__main__":
    for side in (10, 150):  # loads the kernels for small and for large graphs
        ml.solve(random_grid(side).problem(), gap=0.001)
    named = ["tsukuba", "venus", "teddy", "penguin", "house", "cones", "recycle"]
    rows = [row for name in named for row in compare(name, middlebury(name))]
    rows += [row for name in OTHERS for row in compare(name, PROBLEMS[name]())]
    record("labeling_solve", "solve beside GCO", METHOD, rows)
