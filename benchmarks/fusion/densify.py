"""`fusion.densify` on the NYU test frames, beside each of its parts alone."""

import functools
import multiprocessing
import sys
from types import SimpleNamespace

import numpy as np
import torch

from benchmarks.record import record
from coupled_depth import depth, fusion
from coupled_depth.core.environment import data_folder, progress
from coupled_depth.depth.method.evaluation import error_sums, summarise

CASES = {
    "20 points": (20, 0),
    "200 points": (200, 0),
    "200, 20 of them random": (200, 20),
}


def sample(truth, count, wrong, rng):
    sparse = np.zeros_like(truth)
    pixels = rng.choice(np.flatnonzero(np.isfinite(truth)), count, replace=False)
    sparse.flat[pixels] = truth.flat[pixels]
    sparse.flat[pixels[:wrong]] = rng.uniform(0.5, 10, wrong)
    return sparse


def estimates(rgb, sparse, estimate):
    guess, model = estimate.metres, SimpleNamespace(estimate=lambda _: estimate)
    unweighted = SimpleNamespace(predict=lambda _: guess)
    flat = SimpleNamespace(predict=lambda _: np.ones_like(guess))
    return {
        "the model alone": guess,
        "colorization alone": depth.fill(rgb, sparse),
        "densify, with no model": fusion.densify(rgb, sparse, flat),
        "densify, keeping outliers": fusion.densify(rgb, sparse, model, outvote=False),
        "densify, with no interval": fusion.densify(rgb, sparse, unweighted),
        "densify": fusion.densify(rgb, sparse, model),
    }


@functools.cache
def shipped():
    torch.set_num_threads(1)  # each core has its own process
    return depth.load()


def score(frames, index):
    "The error sums of one frame, by method and case."
    frame, rng, sums = frames[index], np.random.default_rng(index), {}
    estimate = shipped().estimate(frame.rgb)
    for case, counts in CASES.items():
        sparse = sample(frame.depth, *counts, rng)
        for name, dense in estimates(frame.rgb, sparse, estimate).items():
            sums.setdefault(name, {})[case] = error_sums(dense, frame.depth)
    return sums


def main():
    folder = data_folder("nyu/test") or sys.exit("set COUPLED_DEPTH_DATA")
    frames = depth.read_frames(folder, scale=1000, protocol="nyu")
    with multiprocessing.get_context("spawn").Pool() as pool:
        scored = pool.imap(functools.partial(score, frames), range(len(frames)), 8)
        sums = list(progress(scored, "frames", total=len(frames)))

    def rmse(name, case):
        return round(summarise(s[name][case] for s in sums)["pooled"]["rmse"], 3)

    rows = [
        {"RMSE (m)": name} | {case: rmse(name, case) for case in CASES}
        for name in sums[0]
    ]
    method = f"""Pooled RMSE over the {len(frames)} NYU test frames, in the standard
    crop, from measurements at random pixels of that crop. Random depths are uniform
    from 0.5 to 10 m. The model is the shipped one; "no model" puts a constant depth in
    its place. The settings were chosen on training frames that the model had not
    seen. The frames are re-encodings of the official ones, with JPEG colour and depth
    rounded to 2 cm."""
    record("fusion_densify", "Dense depth from a few measurements", method, rows)


if __name__ == "__main__":
    main()
