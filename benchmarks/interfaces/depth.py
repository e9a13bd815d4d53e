"""The depth and fusion functions: (name, our call, the other's name, its call)."""

import os
import sys
import tempfile
from functools import partial
from importlib import resources
from pathlib import Path

import cv2
import numpy as np
import safetensors.torch
from PIL import Image
from scipy.interpolate import griddata
from scipy.sparse.linalg import spsolve

from benchmarks.interfaces import plain_commands as plain
from coupled_depth import depth, fusion

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from colorization_reference import system

INPUTS = """Pictures are generated rooms with a camera's noise, of 240×320 or 1536×2048
pixels (768×1024 for `colorize` and for stereo, which has 32 or 128 disparities). A
tenth of the depth is missing, in blobs. Folders have 12 or 120 frames of 240×320. A
pass is one float32 `transformers` pass of the backbone at 224×294, with the
resizing."""
PASS, PASSES = "a pass", "decoding, a pass a frame"


def scene(shape):
    "A photo, and its depth with noise; then that depth with holes."
    frame, rng = depth.rooms(1, shape, rng=7)[0], np.random.default_rng(0)
    grain = cv2.GaussianBlur(rng.normal(0, 12, frame.rgb.shape), (0, 0), 1)
    rgb = (frame.rgb + grain).clip(0, 255).astype(np.uint8)
    metres = frame.depth + rng.normal(0, 0.002, shape).astype(np.float32)
    blobs = cv2.resize(rng.random((24, 32)), shape[::-1], interpolation=cv2.INTER_CUBIC)
    return rgb, metres, np.where(blobs > 0.85, 0, metres)


def pair(large):
    "A left photo, the right one that its depth gives, and a count of disparities."
    shape, count = ((768, 1024), 128) if large else ((240, 320), 32)
    right, metres, _ = scene(shape)
    y, x = np.indices(shape, np.float32)
    shift = 0.9 * count * metres.min() / metres
    return cv2.remap(right, x - shift, y, cv2.INTER_LINEAR), right, count


def write_folder(folder, count):
    for i, frame in enumerate(depth.rooms(count, (240, 320), rng=7)):
        depth.write_depth(folder / "depth" / f"{i}.png", frame.depth)
        (folder / "rgb").mkdir(exist_ok=True)
        Image.fromarray(frame.rgb).save(folder / "rgb" / f"{i}.jpg")


def files(rgb, metres, folder):
    photo, png, out = (folder / name for name in ("a.jpg", "a.png", "out.png"))
    Image.fromarray(rgb).save(photo, quality=90)
    depth.write_depth(png, metres)
    camera, (rows, cols) = depth.Camera.centred(500, rgb.shape), metres.shape
    calib = folder / "calib.txt"
    lens = "cam0=[500 0 1; 0 500 1; 0 0 1]"
    calib.write_text(f"{lens}\ndoffs=0\nbaseline=9\nwidth={cols}\nheight={rows}")
    rig, q = depth.read_rig(calib, rgb.shape), np.eye(4)
    for f, given, other in [
        (depth.read_photo, [photo], lambda: cv2.imread(photo)),
        (depth.read_pair, [photo] * 2, lambda: [cv2.imread(photo) for _ in range(2)]),
        (depth.read_depth, [png, 1000], lambda: cv2.imread(png, -1) / np.float32(1000)),
        (
            depth.write_depth,
            [out, metres],
            lambda: cv2.imwrite(out, np.rint(1000 * metres).astype(np.uint16)),
        ),
        (camera.points, [metres], lambda: cv2.reprojectImageTo3D(metres, q)),
        (rig.metres, [metres], lambda: cv2.divide(4.5, metres)),
    ]:
        yield f.__qualname__, partial(f, *given), "OpenCV", other

    def save_points():
        np.savez(folder / "cloud.npz", cv2.reprojectImageTo3D(metres, q), rgb)

    cloud = folder / "cloud.ply", rgb, metres, camera
    yield "write_cloud", lambda: depth.write_cloud(*cloud), "OpenCV", save_points
    yield "read_rig", lambda: depth.read_rig(calib, rgb.shape), "read", calib.read_text


def pictures(rgb, metres, holed, model):
    millimetres = np.rint(1000 * holed).astype(np.uint16)
    known = np.random.default_rng(0).integers(0, metres.shape, (200, 2))
    sparse = np.zeros_like(metres)
    sparse[*known.T] = metres[*known.T]

    def inpaint():
        return plain.inpainted(millimetres)

    def interpolate():
        wanted = tuple(np.indices(metres.shape))
        return plain.forward(rgb), griddata(known, sparse[*known.T], wanted)

    one_pass, eight = partial(plain.forward, rgb), [(rgb, None)] * 8
    yield "Model.predict", lambda: model.predict(rgb, relative=True), PASS, one_pass
    yield "Model.estimate", lambda: model.estimate(rgb).low, PASS, one_pass
    batched = "Model.estimate_all", lambda: list(model.estimate_all(eight))
    yield *batched, "8 passes", lambda: [one_pass() for _ in eight]
    yield "fill", lambda: depth.fill(rgb, holed), "OpenCV's inpaint", inpaint
    part = rgb[:768, :1024], holed[:768, :1024]
    ours, equations = partial(depth.colorize, *part), system(*part, 0.001)
    yield "colorize", ours, "scipy's spsolve", lambda: spsolve(*equations)
    ours = partial(fusion.densify, rgb, sparse, model)
    yield "densify", ours, "a pass, and scipy's griddata", interpolate


def folders(folder, model):
    frames = depth.read_frames(folder, 1000)
    paths, count = sorted(folder.glob("*/*")), len(frames)
    rgbs, maps = zip(*((frame.rgb, frame.depth) for frame in frames))

    def fit():
        with tempfile.TemporaryDirectory() as cache:
            os.environ["COUPLED_DEPTH_CACHE"] = cache
            depth.fit(frames)

    def decode():
        return [cv2.imread(path, -1) for path in paths]

    def headers():
        for path in paths:
            Image.open(path).close()

    yield "read_frames", lambda: depth.read_frames(folder, 1000), "headers", headers
    yield "Frames", lambda: list(frames), "OpenCV, decoding", decode
    yield "mean_map", lambda: depth.mean_map(frames), "OpenCV, decoding", decode
    yield "rooms", lambda: depth.rooms(count, (240, 320)), "OpenCV, decoding", decode
    held, copy = depth.Frames.from_arrays, lambda: [*map(np.copy, rgbs + maps)]
    yield "Frames.from_arrays", lambda: held(rgbs, maps), "a copy", copy
    for name, ours in {
        "evaluate": lambda: depth.evaluate(model, frames),
        "fit": fit,
    }.items():
        yield name, ours, PASSES, lambda: plain.frames(folder)


def model_files(model, folder):
    shipped = resources.files("coupled_depth") / "models" / "nyu.safetensors"
    path, tensors = folder / "a.safetensors", safetensors.torch.load_file(shipped)
    read, write = safetensors.torch.load, safetensors.torch.save_file
    yield "load", depth.load, "safetensors", lambda: read(shipped.read_bytes())
    yield (
        "Model.save",
        lambda: model.save(path),
        "safetensors",
        lambda: write(tensors, path),
    )


def cases(large, folder):
    model, (rgb, metres, holed) = (
        depth.load(),
        scene((1536, 2048) if large else (240, 320)),
    )
    depth.write_depth(folder / "holed.png", holed)
    write_folder(folder / "frames", 120 if large else 12)
    yield from files(rgb, metres, folder)
    yield from pictures(rgb, metres, holed, model)
    yield from folders(folder / "frames", model)
    yield from model_files(model, folder)
    left, right, count = pair(large)
    ours = partial(fusion.stereo, left, right, count - 1)
    yield "stereo", ours, "OpenCV's SGBM", lambda: plain.matched(left, right, count)
