"""`fusion.stereo` beside OpenCV's StereoSGBM. `--tune` searches SGBM's settings."""

import functools
import sys
import time

import cv2
import numpy as np
from PIL import Image
from skimage.data import stereo_motorcycle

from benchmarks.record import record
from coupled_depth import depth, fusion
from coupled_depth.core.environment import data_folder
from coupled_depth.depth.data.cameras import calibration_numbers
from coupled_depth.depth.data.depth_files import read_depth
from coupled_depth.depth.data.photos import read_photo
from coupled_depth.examples.middlebury import SETTINGS
from coupled_depth.examples.two_cameras import wrong_share
from coupled_depth.fusion.binocular.disparities import GAP
from coupled_depth.fusion.binocular.occlusions import fill_from_background

TUNING = ["tsukuba", "teddy", "piano", "motorcycle"]
HELD_OUT = ["venus", "cones", "adirondack", "recycle", "playtable", "vintage"]
SGBM_TUNING = TUNING + HELD_OUT[:4]
STORED_SCALE = {"tsukuba": 16, "venus": 8, "teddy": 4, "cones": 4}
# P1 and P2 are for each channel of each pixel of a block.
SGBM = {
    "blockSize": 3,
    "preFilterCap": 31,
    "P1": 8,
    "P2": 32,
    "uniquenessRatio": 20,
    "speckleWindowSize": 100,
    "speckleRange": 2,
    "disp12MaxDiff": 1,
}
CHOICES = {
    "P2": [16, 24, 32, 48],
    "P1": [4, 6, 8, 12],
    "blockSize": [1, 3, 5],
    "preFilterCap": [15, 31, 63],
    "uniquenessRatio": [5, 10, 20, 30],
    "speckleWindowSize": [0, 50, 100, 200],
    "speckleRange": [1, 2],
    "disp12MaxDiff": [1, 3],
}
DIFFERENCES = f"""StereoSGBM runs on one core, makes a fixed number of passes and gives
no bound. Ours may use every core, solves both views, and stops each at a proved gap of
{GAP:.0%}."""


@functools.cache
def read_pair(name):
    "The photos, the highest disparity, and the truth, which is not finite if unknown."
    if name == "motorcycle":
        left, right, truth = stereo_motorcycle()
        return left, right, 64, truth
    folder = data_folder(f"middlebury/{name}") or sys.exit("set COUPLED_DEPTH_DATA")
    if name in STORED_SCALE:
        stored = np.asarray(Image.open(folder / "disparity.png").convert("L"))
        truth = np.where(stored > 0, stored / STORED_SCALE[name], np.nan)
        stems, count = ("left", "right"), SETTINGS[name].labels
    else:
        truth, stems = read_depth(folder / "disp0GT.pfm"), ("im0", "im1")
        count = int(calibration_numbers(folder / "calib.txt", "ndisp"))
    left, right = (read_photo(folder / f"{stem}.png") for stem in stems)
    return left, right, count - 1, truth


def sgbm(left, right, highest, settings=SGBM):
    count, size = -(-(highest + 1) // 16) * 16, 3 * settings["blockSize"] ** 2
    scaled = settings | {"P1": settings["P1"] * size, "P2": settings["P2"] * size}
    matcher = cv2.StereoSGBM_create(0, count, mode=cv2.STEREO_SGBM_MODE_HH, **scaled)
    padded = (np.pad(p, ((0, 0), (count, 0), (0, 0)), "edge") for p in (left, right))
    found = matcher.compute(*padded)[:, count:] / 16
    return fill_from_background(found, found < 0)


def tune():
    "One setting after another, on the first eight pairs."

    @functools.cache
    def score(**settings):
        pairs = map(read_pair, SGBM_TUNING)
        share = np.mean([wrong_share(sgbm(*p[:3], settings), p[3], 2) for p in pairs])
        print(f"{share:.2%}", settings, flush=True)
        return share

    best = SGBM
    for name, values in CHOICES.items():
        best = min((best | {name: v} for v in values), key=lambda s: score(**s))
    print("best:", best)


def scores(name, model):
    "Percent wrong, mean error and seconds: of SGBM, and of ours in three ways."
    *pair, truth = read_pair(name)
    methods = [
        lambda: sgbm(*pair),
        lambda: fusion.stereo(*pair).disparity,
        lambda: fusion.stereo(*pair, model).disparity,
        lambda: fusion.stereo(*pair, smoothness=0).disparity,
    ]
    for method in methods:
        began = time.perf_counter()
        found = method()
        seconds, error = time.perf_counter() - began, np.abs(found - truth)
        yield 100 * wrong_share(found, truth, 2), error[error < np.inf].mean(), seconds


def row(name, table):
    wrong, error, seconds = np.transpose(table).tolist()
    return {
        "pair": name,
        "SGBM (% wrong)": round(wrong[0], 2),
        "ours": round(wrong[1], 2),
        "ratio": round(wrong[1] / wrong[0], 2),
        "with the prior": round(wrong[2], 2),
        "with no smoothness": round(wrong[3], 2),
        "SGBM, mean error (px)": round(error[0], 2),
        "ours (px)": round(error[1], 2),
        "SGBM (s)": round(seconds[0], 2),
        "ours (s)": round(seconds[1], 2),
    }


def main():
    model = depth.load()
    list(scores("tsukuba", model))  # loads the kernels and the backbone
    found = {name: list(scores(name, model)) for name in TUNING + HELD_OUT}
    groups = {"mean, last six": HELD_OUT, "mean, all": TUNING + HELD_OUT}
    for title, names in groups.items():
        found[title] = np.mean([found[name] for name in names], 0)
    settings = ", ".join(f"{name} {value}" for name, value in SGBM.items())
    method = f"""The share of all pixels with a true disparity, hidden ones included,
    that are wrong by over 2 px, on Middlebury pairs (those of 2014 at quarter size).
    Our defaults were chosen on the first four pairs. StereoSGBM (OpenCV
    {cv2.__version__}, 8 paths) was tuned on the first eight, one setting at a time:
    {settings}, with P1 and P2 for each value in a block. Its photos are padded so that
    it matches up to the left border, and its holes are filled from the background. The
    prior is the shipped model. {DIFFERENCES}"""
    rows = [row(name, table) for name, table in found.items()]
    record("fusion_stereo", "Stereo, beside StereoSGBM", method, rows)


if __name__ == "__main__":
    tune() if "--tune" in sys.argv else main()
