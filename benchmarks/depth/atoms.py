"""NYU error against the number of atoms: the coupled basis beside PCA."""

import sys
from functools import cache, partial

import numpy as np
import torch

from benchmarks.depth.scoring import NYU_CAVEAT, nyu
from benchmarks.record import record
from coupled_depth.core.tensors import to_float64
from coupled_depth.depth.data.frames import folds
from coupled_depth.depth.data.maps import resize_depth
from coupled_depth.depth.inference import global_estimates, upsample
from coupled_depth.depth.learning.cache import cache_folder, cached
from coupled_depth.depth.method.basis import learn_basis, principal_axes, ridge_factor
from coupled_depth.depth.method.features import Backbone
from coupled_depth.depth.method.global_model import (
    coarse_maps,
    describe_crops,
    fit_global,
)
from coupled_depth.depth.settings import PRESETS

PAPER = PRESETS["paper"].sized_for((480, 640))
SIZES = (2, 3, 4, 8, 16, 32, 48)
FOLDS, ROUNDS = 3, 200
# A coupling c shrinks the predicted codes as a ridge 1 + c times as large would. The
# search is over that effective ridge, or a change of coupling would change both.
RIDGES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
COUPLINGS = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
SPARSITIES = (0.0, 0.003, 0.01, 0.03, 0.1)


def descriptors(frames, mirror):
    "Each frame's five crops, as the `paper` preset describes them."
    backbone, patches = Backbone(PAPER.backbone), PAPER.crop_patches
    recipe = (backbone.digest, backbone.layers, "five crops", patches, mirror)
    found = []
    for rgb in map(frames.photo, range(len(frames))):
        make = partial(describe_crops, backbone, rgb, patches, mirror)
        found.append(np.load(cached(cache_folder(), rgb, recipe, make)))
    return np.stack(found)


class Trial:
    "The five-crop model of some frames, with a choice of basis, on other frames."

    def __init__(self, cells, depths, new_cells):
        self.model = fit_global(cells, depths, PAPER.coarse, PAPER)
        maps = coarse_maps(depths, PAPER.coarse, 1) - self.model.mean_map.flatten()
        # Maps and features are written in the span of the training rows. That changes
        # no distance and no prediction, and halves the work.
        self.axes = principal_axes(maps, len(maps))
        self.maps, self.features = maps @ self.axes.T, []
        for crop in range(5):
            phi = self.model.features(cells[:, 0], crop)
            span = torch.linalg.qr(phi.T).Q
            new = self.model.features(new_cells[:, 0], crop)
            self.features.append((phi @ span, new @ span))

    def predict(self, basis, size, *constants):
        "The blended coarse maps of the new frames."
        start = torch.eye(size, len(self.axes)).to(self.maps)  # the principal axes
        maps = [
            new @ basis(self.maps, phi, start, *constants) @ self.axes
            for phi, new in self.features
        ]
        maps = torch.stack(maps, 1).unflatten(2, PAPER.coarse)
        return self.model.mean_map + (self.model.weights * maps).sum(1)


def pca(maps, phi, start, ridge):
    "From features to maps, by a ridge regression onto the principal components."
    dual = torch.cholesky_solve(maps @ start.T, ridge_factor(phi @ phi.T, ridge))
    return phi.T @ dual @ start


def coupled(maps, phi, start, ridge, coupling, sparsity):
    "From features to maps, by the coupled basis and its regressor."
    constants = {"sparsity": sparsity, "coupling": coupling, "rounds": ROUNDS}
    basis = learn_basis(maps, phi, start, ridge=ridge / (1 + coupling), **constants)
    return basis.regressor @ basis.atoms


def search(error, start):
    "Constants from which no step of one of them to its next value lowers `error`."
    best, before = start, None
    while best != before:
        before = best
        for k, grid in enumerate([RIDGES, COUPLINGS, SPARSITIES]):
            at = grid.index(best[k])
            near = grid[max(at - 1, 0) : at + 2]
            best = min(((*best[:k], v, *best[k + 1 :]) for v in near), key=error)
    return best


def choose_constants(cells, depths, scenes):
    "The constants of each basis and size, by cross-validation on whole scenes."
    fold, trials = folds(scenes, FOLDS), []
    for held in (fold == k for k in range(FOLDS)):
        truth = to_float64([resize_depth(d, PAPER.coarse) for d in depths[held]])
        trials.append((Trial(cells[~held], depths[~held], cells[held]), truth))

    @cache
    def error(basis, size, constants):
        misses = [t.predict(basis, size, *constants) - d for t, d in trials]
        rmse = float(torch.cat(misses).square().nanmean().sqrt())
        print(basis.__name__, size, *constants, f"{rmse:.4f}", file=sys.stderr)
        return rmse

    chosen, best = {}, (0.1, 3.0, 0.0)
    for size in SIZES:
        chosen[pca, size] = min(zip(RIDGES), key=partial(error, pca, size))
        best = search(partial(error, coupled, size), best)  # from the last size's
        chosen[coupled, size] = best
    return chosen


def squared_errors(frames, coarse, limits):
    "(models, scenes) sums of squared errors at full size, and each scene's pixels."
    _, scene = np.unique(frames.scenes, return_inverse=True)
    sums, pixels = np.zeros((len(coarse), scene.max() + 1)), np.zeros(scene.max() + 1)
    blank = np.zeros(PAPER.intermediate)  # nothing is colorized, so any guide will do
    for i, frame in enumerate(frames):
        pixels[scene[i]] += np.isfinite(frame.depth).sum()
        estimates = global_estimates(coarse[:, i], blank, limits, None)
        for k, estimate in enumerate(estimates):
            miss = upsample(estimate, frame.rgb, None) - frame.depth
            sums[k, scene[i]] += np.nansum(miss**2, dtype=float)
    return sums, pixels


def main():
    train, test = nyu("train"), nyu("test")
    cells = descriptors(train, mirror=True)
    depths = np.stack([resize_depth(f.depth, PAPER.intermediate) for f in train])
    chosen = choose_constants(cells, depths, train.scenes)

    trial = Trial(cells, depths, descriptors(test, mirror=False))
    coarse = torch.stack([trial.predict(*key, *c) for key, c in chosen.items()])
    limits = float(np.nanmin(depths)), float(np.nanmax(depths))
    sums, pixels = squared_errors(test, coarse, limits)
    draws = np.random.default_rng(0).integers(len(pixels), size=(2000, len(pixels)))
    rmse = dict(zip(chosen, np.sqrt(sums.sum(1) / pixels.sum())))
    drawn = dict(zip(chosen, np.sqrt(sums[:, draws].sum(2) / pixels[draws].sum(1))))
    rows = [
        {
            "atoms": n,
            "PCA (m)": round(rmse[pca, n], 4),
            "coupled (m)": round(rmse[coupled, n], 4),
            "gain (mm)": round(1000 * (rmse[pca, n] - rmse[coupled, n]), 1),
            "± (mm)": round(1000 * np.std(drawn[pca, n] - drawn[coupled, n]), 1),
            "PCA's ridge": f"{chosen[pca, n][0]:g}",
            "ridge, coupling, sparsity": "{:g}, {:g}, {:g}".format(*chosen[coupled, n]),
        }
        for n in SIZES
    ]
    record(
        "depth_atoms",
        "The coupled basis against PCA, by the number of atoms",
        f"""The five-crop global model of the `paper` preset with dinov2-small, not
        colorized, trained on NYU's 795 training frames. RMSE is pooled over the 654
        test frames. "Gain" is PCA's RMSE less the coupled basis's, and "±" its
        standard error over {len(draws)} resamplings of the test scenes. For each size,
        both bases had their constants chosen by {FOLDS}-fold cross-validation on
        training scenes: PCA its ridge, and the coupled basis, by a coordinate search,
        its ridge (shown times 1 + coupling), coupling and sparsity. The coupled basis
        has {ROUNDS} rounds from the principal components. {NYU_CAVEAT}""",
        rows,
    )


if __name__ == "__main__":
    main()
