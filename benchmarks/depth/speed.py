"""The time of the depth commands, in passes of the backbone; and ONNX beside torch."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers

from benchmarks.depth.scoring import NYU_FOCAL, folder, measure, nyu
from benchmarks.record import record
from coupled_depth import depth
from coupled_depth.depth.method.features import resize_photo

COMMAND = [sys.executable, "-c", "from coupled_depth.cli.main import main; main()"]
PHOTOS = [nyu("test").photo(i) for i in range(0, 640, 40)]
NETWORK = transformers.AutoModel.from_pretrained("facebook/dinov2-small")


def one_pass():
    "Seconds a photo of a plain forward pass, at its best batch size."
    small = np.stack([resize_photo(rgb, (224, 294)) for rgb in PHOTOS])
    pixels = torch.tensor(small / 255, dtype=torch.float32).permute(0, 3, 1, 2)
    seconds = []
    for batch in (8, 1, 8):
        start = time.perf_counter()
        with torch.no_grad():
            for part in pixels.split(batch):
                NETWORK(part)
        seconds.append((time.perf_counter() - start) / len(PHOTOS))
    return min(seconds)


def row(name, count, seconds, unit):
    passes = round(seconds / count / unit, 1)
    return {
        "job": name,
        "photos": count,
        "seconds": round(seconds, 1),
        "passes a photo": passes,
    }


def command(name, count, work, *arguments):
    before, cache = one_pass(), tempfile.mkdtemp(dir=work)
    line = [*COMMAND, *arguments]
    seconds, _ = measure(line, COUPLED_DEPTH_CACHE=cache)
    return row(name, count, seconds, (before + one_pass()) / 2)


def calls(name, function):
    function(PHOTOS[0])
    start = time.perf_counter()
    maps = np.stack([function(rgb) for rgb in PHOTOS])
    return row(name, len(PHOTOS), time.perf_counter() - start, one_pass()), maps


def commands(work):
    few, out = work / "few", ["-o", work / "m.safetensors"]
    for part in ("rgb", "depth"):
        (few / part).mkdir(parents=True)
        for path in sorted(folder(f"nyu/test/{part}").iterdir())[:640:32]:
            shutil.copy(path, few / part)
    options = ["--scale", 1000, "--protocol", "nyu", "--intrinsics", NYU_FOCAL, *out]
    yield command("train, adapting", 20, work, "train", few, *options)
    anew = ["train", folder("nyu/train"), "--from-scratch", *options]
    yield command("train, from scratch", 795, work, *anew)
    photos = folder("nyu/test/rgb")
    yield command("predict, a folder", 654, work, "predict", photos, "-o", work / "out")


def functions(preset, work):
    model, path = depth.load(preset=preset), work / "m.onnx"
    ours, maps = calls(f"estimate, {preset}", lambda rgb: model.estimate(rgb).metres)
    model.export(path)
    session = onnxruntime.InferenceSession(path)
    theirs, exported = calls(
        f"ONNX Runtime, {preset}", lambda rgb: session.run(None, {"rgb": rgb})[0]
    )
    return [ours, theirs | {"difference": f"{np.mean(abs(exported / maps - 1)):.1%}"}]


with tempfile.TemporaryDirectory() as work:
    rows = [*commands(Path(work))]
    rows += [*functions("fast", Path(work)), *functions("accurate", Path(work))]
record(
    "depth_3_speed",
    "The time to train and to predict",
    """The first three rows are whole commands with the preset `fast` on NYU's frames,
    from an empty cache, with start-up, reports and previews. The others are calls on
    one photo at a time, with the model loaded; "difference" is the mean of the exported
    model's from `estimate`. A pass is a plain float32 `transformers` forward pass of
    dinov2-small at 224×294, timed beside each row. This processor has bfloat16
    instructions, which we use and the exported file does not.""",
    [{**r, "difference": r.get("difference", "")} for r in rows],
)
