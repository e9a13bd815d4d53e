"""What the depth benchmarks share: the data sets, and scoring on every core."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from coupled_depth import depth
from coupled_depth.core.environment import data_folder
from coupled_depth.depth.method.evaluation import error_sums, summarise

NYU_CAVEAT = """The frames are re-encoded (JPEG colour, depth rounded to 2 cm, about 8
mm from the official values), with in-painted depth and the crop of the `nyu`
protocol."""


def folder(part):
    return data_folder(part) or sys.exit(f"COUPLED_DEPTH_DATA has no {part}")


def nyu(split):
    return depth.read_frames(folder(f"nyu/{split}"), 1000, "nyu")


def score(frames, predict):
    "A table's columns for `predict(index, photo)` on these frames."

    def one(i):
        frame = frames[i]
        return error_sums(predict(i, frame.rgb), frame.depth)

    with ThreadPoolExecutor(min(6, os.cpu_count())) as threads:
        scores = summarise(list(threads.map(one, range(len(frames)))))
    row = {
        "RMSE (m)": scores["pooled"]["rmse"],
        "per image (m)": scores["per_image"]["rmse"],
        "relative": scores["pooled"]["abs_rel"],
        "within 1.25": scores["pooled"]["delta1"],
    }
    print(row, file=sys.stderr)
    return {name: round(value, 3) for name, value in row.items()}


def score_model(frames, model):
    return score(frames, lambda _, rgb: model.predict(rgb))


def measure(command, **environment):
    "Run a command, and give its seconds and its peak memory in GB."
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
