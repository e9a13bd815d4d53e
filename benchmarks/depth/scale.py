"""How training's time and memory grow with ten times the frames."""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.depth.scoring import measure, nyu
from benchmarks.record import record
from coupled_depth import depth

BACKBONE = Path(__file__).parents[2] / "tests" / "fixtures" / "backbone"


def marked(photo, copy):
    "The photo with one pixel changed, so that the cache cannot serve a copy."
    rgb = photo().copy()
    rgb[0, 0] = copy
    return rgb


def train(copies):
    frames = nyu("train")[:400]
    sources = [
        replace(s, scene=f"{s.scene} {k}", photo=partial(marked, s.photo, k))
        for k in range(copies)
        for s in frames.sources
    ]
    frames = replace(frames, sources=tuple(sources))
    depth.fit(frames, backbone=str(BACKBONE), start=None, conv_width=16, epochs=2)


if len(sys.argv) > 1:
    train(int(sys.argv[1]))
    sys.exit()
rows = []
for copies in (1, 10):
    with tempfile.TemporaryDirectory() as cache:
        seconds, memory = measure(
            [sys.executable, "-m", __spec__.name, copies], COUPLED_DEPTH_CACHE=cache
        )
    rows.append(
        {
            "frames": 400 * copies,
            "seconds": round(seconds),
            "memory (GB)": round(memory, 2),
        }
    )
record(
    "depth_5_scale",
    "Ten times the frames",
    """`fast` with a toy backbone, a narrow decoder and two epochs, on 400 of NYU's
    training frames and on ten marked copies of them, from an empty cache. Memory is
    the process's peak resident size.""",
    rows,
)
