"""From the paper's model towards `fast`, one change at a time, on NYU."""

import multiprocessing
import operator
import os
from dataclasses import asdict
from itertools import accumulate

from benchmarks.depth.scoring import nyu, score_model
from benchmarks.record import record
from coupled_depth import depth
from coupled_depth.depth.settings import PRESETS

fast = asdict(PRESETS["fast"])
cheaper = ["crops", "channels", "ridge", "coupling", "global_penalty"]
STEPS = {
    "whole photo, fewer patches, light colorization": {k: fast[k] for k in cheaper}
    | {"patches": 336, "penalty": 0.003},
    "log depth": {"band_log": True},
    "the tokens themselves, in a small network": {
        "refiner": "convolutional",
        "conv_blocks": 0,
        "shape_weight": 0,
    },
    "context: three convolutions": {"conv_blocks": fast["conv_blocks"]},
    "mirroring": {"mirror": True},
}


def scored(settings):
    return score_model(nyu("test"), depth.fit(nyu("train"), "paper", **settings))


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(os.cpu_count() // 3 + 1) as pool:
        scores = pool.map(scored, list(accumulate(STEPS.values(), operator.or_)), 1)
    record(
        "depth_2_ladder",
        "From the paper's model towards ours",
        """Each row adds one change to the row above, starting from the `paper` preset.
        All are trained on the 795 NYU frames, with none held out, and scored on the
        654. The settings were chosen beforehand, on training scenes.""",
        [{"change": name} | row for name, row in zip(STEPS, scores)],
    )
