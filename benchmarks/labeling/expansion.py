"""Alpha-expansion beside bkgco, gco-wrapper and PyMaxflow."""

from statistics import geometric_mean

from benchmarks.labeling.peers import PEERS, race
from benchmarks.labeling.problems import PROBLEMS, random_grid
from benchmarks.record import record
from coupled_depth import labeling as ml

METHOD = """
Seconds from arrays in to labels out, building the problem included, with compiled code
loaded. Each solver runs to convergence in a process of its own, and is repeated until
it has had three seconds; the least time counts. The peers use one core, so ours is
timed on one as well as on all, and each of its times is compared with the fastest
peer's. The peers get their arrays ready in the layout that they want. The two GCO
packages get int32 costs (floats times 1000), since on floats bkgco may never stop. A
peer is cut off, shown as ">", one second after the fastest before it. PyMaxflow's
expansion takes only grids with one weight. Energies are all computed from the labels in
the same way. Venus and penguin have a truncated linear distance here, since the peers
need a metric. Cones and recycle were not used in tuning. The mean is geometric, over
all the rows.
"""
RATIOS = "times as fast", "on one core"


def compare(name, arrays):
    def ours():
        return ml.expansion(arrays.problem()).labels

    problem, (seconds, labels), alone = (
        arrays.problem(),
        race(ours),
        race(ours, cores=1),
    )
    (n, h), kind = problem.unary.shape, arrays.unary.dtype.kind
    row = {"problem": name, "variables": n, "labels": h}
    row |= {"costs": "float" if kind == "f" else "integer"}
    row |= {"ours (s)": f"{seconds:.3g}"}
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
    row |= {key: round(best[0] / s, 1) for key, s in zip(RATIOS, (seconds, alone[0]))}
    row["energy"] = f"{change:+.2%}"
    print(*row.values(), flush=True)
    return row


if __name__ == "__main__":
    for side in (10, 100):  # loads the kernels for small and for large graphs
        ml.expansion(random_grid(side).problem())
    rows = [compare(name, make()) for name, make in PROBLEMS.items()]
    means = {key: round(geometric_mean(row[key] for row in rows), 1) for key in RATIOS}
    rows.append(dict.fromkeys(rows[0], "") | {"problem": "mean"} | means)
    record("labeling_expansion", "Expansion beside other packages", METHOD, rows)
