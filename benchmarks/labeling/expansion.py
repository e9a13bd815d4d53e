"""Alpha-expansion beside bkgco, gco-wrapper and PyMaxflow."""

from statistics import geometric_mean

from benchmarks.labeling.peers import PEERS, race
from benchmarks.labeling.problems import PROBLEMS, random_grid
from benchmarks.record import record
from coupled_depth import labeling as ml

METHOD = """
Seconds from arrays in to labels out, building the problem included, with compiled code
loaded. Each solver runs to convergence in a process of its own, and is repeated until
it has had three seconds; the least time counts. Ours uses every core; the peers use
one, and get their arrays ready in the layout that they want. The two GCO packages get
int32 costs (floats times 1000), since on floats bkgco may never stop. A peer is cut
off, shown as ">", one second after the fastest before it. PyMaxflow's expansion takes
only grids with one weight. Energies are all computed from the labels in the same way.
Venus and penguin have a truncated linear distance here, since the peers need a metric.
Cones and recycle were not used in tuning. The mean is geometric, over the problems of
more than 10,000 variables.
"""


def compare(name, arrays):
    problem = arrays.problem()
    seconds, labels = race(lambda: ml.expansion(arrays.problem()).labels)
    (n, h), kind = problem.unary.shape, arrays.unary.dtype.kind
    row = {"problem": name, "variables": n, "labels": h}
    row |= {
        "costs": "float" if kind == "f" else "integer",
        "ours (s)": f"{seconds:.3g}",
    }
    best = None
    for peer, prepare in PEERS.items():
        if not (call := prepare(arrays)):
            row[peer] = "–"
        elif outcome := race(call, cutoff := best and best[0] + 1):
            row[peer] = f"{outcome[0]:.3g}"
            best = min(best or outcome, outcome, key=lambda raced: raced[0])
        else:
            row[peer] = f"> {cutoff:.3g}"
    change = problem.energy(labels) / problem.energy(best[1]) - 1
    row |= {"times as fast": round(best[0] / seconds, 1), "energy": f"{change:+.2%}"}
    print(*row.values(), flush=True)
    return row


if __name__ == "__main__":
    for side in (10, 100):  # loads the kernels for small and for large graphs
        ml.expansion(random_grid(side).problem())
    rows = [compare(name, make()) for name, make in PROBLEMS.items()]
    mean = geometric_mean(r["times as fast"] for r in rows if r["variables"] > 10_000)
    rows.append(dict.fromkeys(rows[0], "") | {"problem": "mean"})
    rows[-1]["times as fast"] = round(mean, 1)
    record("labeling_expansion", "Expansion beside other packages", METHOD, rows)
