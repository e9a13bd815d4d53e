"""What the depth benchmarks share: the data sets, and scoring on every core."""

import contextlib
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import numpy as np

from coupled_depth import depth
from coupled_depth.core.environment import data_folder, progress
from coupled_depth.depth.data.data_sets import NYU_FOCAL
from coupled_depth.depth.method import features
from coupled_depth.depth.method.evaluation import error_sums, summarise

NYU_CAVEAT = """The frames are re-encoded (JPEG colour, depth rounded to 2 cm, about 8
mm from the official values), with in-painted depth and the crop of the `nyu`
protocol."""


def folder(part):
    return data_folder(part) or sys.exit(f"COUPLED_DEPTH_DATA has no {part}")


def nyu(split):
    return depth.read_frames(folder(f"nyu/{split}"), 1000, "nyu", camera=NYU_FOCAL)


def cropped(frame, rows, cols):
    "A frame's middle, as a longer lens would see it."
    top, left = ((whole - n) // 2 for whole, n in zip(frame.depth.shape, (rows, cols)))
    box = slice(top, top + rows), slice(left, left + cols)
    camera = depth.Camera.centred(frame.camera.fx, (rows, cols))
    return replace(frame, rgb=frame.rgb[box], depth=frame.depth[box], camera=camera)


@contextlib.contextmanager
def remembering_the_backbone():
    "A context in which the last few pictures need no second pass through the backbone."
    run, recent = features.hidden_states, {}

    def remembered(name, images):
        key = name, np.asarray(images).shape, np.asarray(images).tobytes()
        if key not in recent:
            recent[key] = run(name, images)
            if len(recent) > 3:
                del recent[next(iter(recent))]
        return recent[key]

    with mock.patch.object(features, "hidden_states", remembered):
        yield


def with_and_without_camera(model, frames):
    "A table's columns with each frame's camera given, and then with it withheld."
    sums, familiar = ([], []), []
    with remembering_the_backbone():
        for frame in progress(frames, "scoring"):
            for found, camera in zip(sums, (frame.camera, None)):
                e = model.estimate(frame.rgb, camera)
                inside = np.sum((e.low <= frame.depth) & (frame.depth <= e.high))
                found.append(error_sums(e.metres, frame.depth) | {"inside": inside})
            familiar.append(e.familiar)
    for scores in map(summarise, sums):
        shares = {"in the interval": scores["pooled"]["inside"]}
        shares["familiar"] = np.mean(familiar)
        yield columns(scores) | {k: round(float(v), 3) for k, v in shares.items()}


def columns(scores):
    row = {
        "RMSE (m)": scores["pooled"]["rmse"],
        "per image (m)": scores["per_image"]["rmse"],
        "relative": scores["pooled"]["abs_rel"],
        "within 1.25": scores["pooled"]["delta1"],
    }
    print(row, file=sys.stderr)
    return {name: round(value, 3) for name, value in row.items()}


def score(frames, predict):
    "A table's columns for `predict(index, photo)` on these frames."

    def one(i):
        frame = frames[i]
        return error_sums(predict(i, frame.rgb), frame.depth)

    with ThreadPoolExecutor(min(6, os.cpu_count())) as threads:
        return columns(summarise(list(threads.map(one, range(len(frames))))))


def score_model(frames, model):
    return columns(depth.evaluate(model, frames))


def measure(command, **environment):
    "Run a command, and give its seconds and its peak memory in GB."
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
