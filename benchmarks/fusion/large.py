"""Time and memory of stereo on a 1920x1080 pair with 256 disparities."""

import multiprocessing
import resource
import sys
import time

import numpy as np
from PIL import Image

from benchmarks.fusion.stereo import DIFFERENCES, read_pair, sgbm
from benchmarks.record import record
from coupled_depth import depth, fusion
from coupled_depth.examples.two_cameras import wrong_share

SIZE = 1920, 1080


def measure(name):
    "One row, in a process of its own."
    left, right, _, truth = read_pair("motorcycle")
    box = (0, 42, 741, 42 + 417)
    photos = [
        np.asarray(Image.fromarray(p).resize(SIZE, Image.Resampling.LANCZOS, box))
        for p in (left, right)
    ]
    scale = SIZE[0] / 741
    truth = Image.fromarray(scale * truth).resize(SIZE, Image.Resampling.NEAREST, box)
    model = depth.load() if "prior" in name else None

    def ours(*pair):
        return fusion.stereo(*pair, model).disparity

    method = sgbm if name == "StereoSGBM" else ours
    method(left[:100], right[:100], 64)  # loads the kernels and the backbone
    began = time.perf_counter()
    found = method(*photos, 255)
    seconds = time.perf_counter() - began
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return {
        "method": name,
        "wrong (%)": round(100 * wrong_share(found, np.asarray(truth), 2 * scale), 2),
        "seconds": round(seconds, 1),
        "peak memory (GB)": round(peak / 1e9, 2),
    }


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.map(measure, ["StereoSGBM", "ours", "ours, with the prior"], 1)
    method = f"""The motorcycle pair, cropped to 16:9 and enlarged to 1920x1080, and
    searched over 256 disparities. Wrong means by over 2 px of the original, 5.2 px
    here. Memory is the whole process's. Both methods have settings that were chosen on
    small pairs, this one among them. StereoSGBM tries every disparity at full size, and
    ours goes from coarse to fine. {DIFFERENCES}"""
    record("fusion_large", "Stereo at 1920x1080", method, rows)
