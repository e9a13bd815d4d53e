"""Every public function and command beside a peer or the plain cost, worst first.

With names as arguments, it times only those. Nothing is stored.
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.interfaces import commands as interfaces_commands
from benchmarks.interfaces import depth as interfaces_depth
from benchmarks.interfaces import labeling as interfaces_labeling
from benchmarks.record import show
from coupled_depth import depth, fusion, labeling
from coupled_depth.cli.main import COMMANDS

METHOD = f"""Milliseconds, ours / the other's, with compiled code on disk: the least of
as many calls as fit in a second, after one on the small input. The ratio is the worse
of the two sizes, with times under a millisecond counted as one. Where no other package
does the same work, the other is the plainest way to touch the same data, and does less.
{interfaces_labeling.INPUTS} {interfaces_depth.INPUTS} {interfaces_commands.INPUTS}"""
RECORDS = {"Frame", "Settings", "Result", "Relaxation", "Stereo"}  # they do no work
RECORDS |= {"Estimate", "UnfamiliarPhoto"}


def least_time(call):
    times = []
    while sum(times) < 1 and len(times) < 20:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return 1000 * min(times)


def measure(large, wanted):
    "For each name, what it is compared with, and both times."
    with tempfile.TemporaryDirectory() as folder:
        for part in (interfaces_labeling, interfaces_depth, interfaces_commands):
            for name, ours, beside, other in part.cases(large, Path(folder)):
                if not wanted or name in wanted:
                    if not large:
                        ours(), other()
                    times = least_time(ours), least_time(other)
                    print(name, shown(times), file=sys.stderr, flush=True)
                    yield name, (beside, times)


def shown(times):
    return " / ".join(f"{t:,.0f}" if t >= 10 else f"{t:.2g}" for t in times)


def row(name, beside, small, large):
    ratio = max(max(ours, 1) / max(other, 1) for ours, other in (small, large))
    sizes = {"small": shown(small), "large": shown(large)}
    return {"interface": name, "beside": beside} | sizes | {"ratio": round(ratio, 1)}


def untimed(names):
    public = {*depth.__all__, *fusion.__all__, *labeling.__all__} - RECORDS
    commands = {f"{c.__name__.replace('_', '-')} (command)" for c in COMMANDS}
    return (public | commands) - {name.partition(".")[0] for name in names}


if __name__ == "__main__":
    small, large = (dict(measure(size, sys.argv[1:])) for size in (False, True))
    rows = [row(name, *small[name], large[name][1]) for name in small]
    rows.sort(key=lambda row: -row["ratio"])
    print(METHOD)
    show(rows)
    if not sys.argv[1:] and (missing := untimed(small)):
        sys.exit(f"no case times {sorted(missing)}")
