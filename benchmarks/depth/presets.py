"""Accuracy, time and memory of the presets on NYU, from files and an empty cache."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks.depth.scoring import folder, measure, nyu, score_model
from benchmarks.record import record
from coupled_depth import depth
from coupled_depth.core.tensors import device
from coupled_depth.depth.method.features import resize_photo

COMMAND = [sys.executable, "-c", "from coupled_depth.cli.main import main; main()"]


def one_pass(photos):
    "Seconds a photo of a plain forward pass, at its best batch size."
    network = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    small = np.stack([resize_photo(rgb, (224, 294)) for rgb in photos])
    pixels = torch.tensor(small / 255, dtype=torch.float32).permute(0, 3, 1, 2)
    seconds = []
    for batch in (8, 1, 8):
        start = time.perf_counter()
        with torch.no_grad():
            for part in pixels.split(batch):
                network(part)
        seconds.append((time.perf_counter() - start) / len(photos))
    return min(seconds)


def timed_predictions(model, photos):
    model.predict(photos[0])
    start = time.perf_counter()
    maps = [model.predict(rgb) for rgb in photos]
    return (time.perf_counter() - start) / len(photos), np.stack(maps)


def on_cpu(path, photos, work):
    "The same model's predictions in a process that sees no GPU."
    np.save(work / "photos.npy", photos)
    code = """import sys, numpy as np; from coupled_depth import depth
m = depth.load(sys.argv[1])
np.save(sys.argv[2], [*map(m.predict, np.load(sys.argv[2]))])"""
    measure(
        [sys.executable, "-c", code, path, work / "photos.npy"], CUDA_VISIBLE_DEVICES=""
    )
    return np.load(work / "photos.npy")


def run(preset, test, photos, work):
    path = work / "model.safetensors"
    train = ["train", folder("nyu/train"), "--scale", 1000, "--protocol", "nyu"]
    train += ["--preset", preset, "-o", path]
    seconds, memory = measure(COMMAND + train, COUPLED_DEPTH_CACHE=str(work / "cache"))
    model = depth.load(path)
    each, maps = timed_predictions(model, photos)
    row = {"train (s)": round(seconds), "memory (GB)": round(memory, 1)}
    row["predict (s)"] = round(each, 2)
    if device().type == "cuda":
        difference = abs(on_cpu(path, photos[:4], work) - maps[:4])
        row["from CPU (mm)"] = round(1000 * float(difference.mean()), 1)
    else:
        unit = one_pass(photos)
        row["train (passes)"] = round(seconds / 795 / unit, 1)
        row["predict (passes)"] = round(each / unit, 1)
    return {"preset": preset} | score_model(test, model) | row


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("presets", nargs="+", metavar="PRESET")
options = parser.parse_args()
test, rows = nyu("test"), []
for name in options.presets:
    with tempfile.TemporaryDirectory() as work:
        rows.append(run(name, test, [test.photo(i) for i in range(16)], Path(work)))
gpu = device().type == "cuda"
compared = (
    """"From CPU" is the mean difference between the GPU's and the CPU's prediction by
    the same model, on 4 photos."""
    if gpu
    else """A pass is a plain float32 `transformers` forward pass of dinov2-small at
    224×294, timed in the same run on 16 photos, and scaled to the 795 for training.
    This processor has bfloat16 instructions; others run the backbone in float32."""
)
record(
    f"depth_3_presets_{device().type}",
    f"The presets on a {'GPU' if gpu else 'CPU'}",
    f"""The `train` command on NYU's 795 frames with an empty cache, start-up and
    held-out report included, and its peak resident memory. Scores are on the 654 test
    frames. Prediction is the mean over 16 photos of 480×640, with the model loaded.
    {compared}""",
    rows,
)
