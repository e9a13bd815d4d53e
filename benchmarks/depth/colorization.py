"""Times `colorize` and `fill` against scipy's spsolve on the same linear system."""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.sparse.linalg import spsolve
from skimage.data import stereo_motorcycle

from benchmarks.record import record
from coupled_depth.depth import colorize, fill
from coupled_depth.examples.rooms import rooms
from coupled_depth.examples.two_cameras import true_metres

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from colorization_reference import holes, system


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def compare(picture, rgb, metres, share=0.0, blobs=False):
    missing = holes(metres.shape, share, blobs, np.random.default_rng(0))
    metres = np.where(missing, np.nan, metres)
    ours, penalty = (fill, 1.0) if share else (colorize, 0.001)
    runs = [timed(ours, rgb, metres) for _ in range(5)]
    seconds = float(np.median([run[0] for run in runs]))
    peer_seconds, exact = timed(spsolve, *system(rgb, metres, penalty))
    difference = abs(runs[0][1] - exact.reshape(metres.shape))
    kind = "in blobs" if blobs else "scattered"
    return {
        "picture": picture,
        "size": "×".join(map(str, metres.shape)),
        "task": f"fill, {share:.0%} {kind}" if share else "colorize",
        "ours (s)": round(seconds, 3),
        "spsolve (s)": round(peer_seconds, 2),
        "times as fast": round(peer_seconds / seconds, 1),
        "differs by (mm)": round(1000 * difference[missing | (not share)].max(), 3),
    }


def main():
    photo, _, disparity = (a[:480, :640] for a in stereo_motorcycle())
    metres = fill(photo, true_metres(disparity))
    room = rooms(1, (480, 640))[0]
    noise = np.random.default_rng(0).integers(0, 256, photo.shape, np.uint8)
    rows = [compare("real", photo, metres)]
    for share in [0.1, 0.95]:
        rows += [compare("real", photo, metres, share, b) for b in [False, True]]
    for name, pair in {
        "flat": (0 * photo, metres),
        "noise": (noise, metres),
        "rendered": (room.rgb, room.depth),
    }.items():
        rows += [compare(name, *pair), compare(name, *pair, 0.95, True)]
    for shape in [(128, 172), (375, 1242), (1080, 1440)]:
        room = rooms(1, shape, rng=1)[0]
        rows.append(compare("rendered", room.rgb, room.depth))
    record(
        "depth_colorization",
        "Colorization and hole filling against a general sparse solver",
        """`colorize` has penalty 0.001 and every pixel known; `fill` has penalty 1.
        Our time is the median of five whole calls on two cores, compiled beforehand,
        with the checks and the weights included. scipy's is one call of `spsolve` on
        the matrix, built beforehand in double precision. The difference is the largest
        over all pixels for `colorize`, and over the holes for `fill`. The real picture
        is Middlebury's motorcycle.""",
        rows,
    )


if __name__ == "__main__":
    main()
