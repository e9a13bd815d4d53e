"""The labeling problems on which solvers are timed, as the arrays a user would have."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.cluster.vq import kmeans2
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from skimage import color, data, segmentation

from coupled_depth import labeling as ml
from coupled_depth.core.environment import data_folder
from coupled_depth.examples.middlebury import middlebury_arrays


@dataclass
class Arrays:
    "A grid if `edges` is None; its `weights` are then a number or one array an axis."

    unary: np.ndarray
    distance: np.ndarray
    weights: object
    edges: np.ndarray | None = None

    def problem(self):
        if self.edges is None:
            return ml.Problem.grid(self.unary, self.distance, self.weights)
        return ml.Problem(self.unary, self.edges, self.weights, self.distance)


def whole(array):
    return np.rint(array).astype(np.int32)


def middlebury(name, distance=None):
    folder = data_folder("middlebury")
    if folder is None:
        raise SystemExit("COUPLED_DEPTH_DATA must name the folder of public data sets")
    unary, own, weights = middlebury_arrays(name, folder)
    distance = own if distance is None else distance
    return Arrays(whole(unary), whole(distance), tuple(map(whole, weights)))


def random_grid(side, labels=10):
    "The synthetic test of Kumar's paper."
    rng = np.random.default_rng(0)
    weights = rng.uniform(0, 3, (side - 1, side)), rng.uniform(0, 3, (side, side - 1))
    unary = rng.uniform(0, 10, (side, side, labels))
    return Arrays(unary, ml.truncated_linear(labels, 3), weights)


def superpixels():
    "A photo's regions, each to take one of 24 colours."
    lab = color.rgb2lab(ndimage.zoom(data.astronaut(), (2, 2, 1), order=1))
    region = segmentation.slic(lab / 100, 30_000, 0.1, convert2lab=False, start_label=0)
    ids = np.arange(region.max() + 1)
    mean = np.stack([ndimage.mean(lab[..., c], region, ids) for c in range(3)], 1)
    pairs = [np.stack([r[:-1].ravel(), r[1:].ravel()], 1) for r in (region, region.T)]
    pairs = np.sort(np.concatenate(pairs), axis=1)
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    edges, border = np.unique(pairs, axis=0, return_counts=True)
    palette, _ = kmeans2(mean, 24, minit="++", seed=0)
    return Arrays(cdist(mean, palette), ml.potts(24), 0.7 * border, edges)


def neighbours(n=100_000, classes=10):
    "Points in no order, each joined to its 8 nearest, with a noisy classifier."
    rng = np.random.default_rng(0)
    points = rng.random((n, 3))
    truth = KDTree(rng.random((4 * classes, 3))).query(points)[1] % classes
    near = KDTree(points).query(points, 9)[1][:, 1:]
    pairs = np.stack([np.arange(n).repeat(8), near.ravel()], 1)
    edges = np.unique(np.sort(pairs, axis=1), axis=0)
    length = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
    score = np.exp(1.5 * np.eye(classes)[truth] + rng.normal(size=(n, classes)))
    unary = ml.costs_from_probabilities(score / score.sum(1, keepdims=True))
    return Arrays(unary, ml.potts(classes), np.exp(-length / length.mean()), edges)


def volume(side=80, tissues=5):
    "Smooth blobs in three dimensions, seen through noise."
    rng = np.random.default_rng(0)
    fields = ndimage.gaussian_filter(
        rng.normal(size=(tissues, *[side] * 3)), (0, 5, 5, 5)
    )
    seen = fields.argmax(0) + rng.normal(0, 0.8, [side] * 3)
    unary = 20 * (seen[..., None] - np.arange(tissues)) ** 2
    return Arrays(whole(unary), whole(ml.potts(tissues)), 12)


def two_labels(side=1414):
    "Dark against light in an enlarged, noisy photo."
    grey = ndimage.zoom(data.camera().astype(float), side / 512, order=1)
    grey += np.random.default_rng(0).normal(0, 40, grey.shape)
    return Arrays(whole(np.abs(grey[..., None] - [40, 170])), whole(ml.potts(2)), 40)


PROBLEMS = {
    "random 10 x 10": partial(random_grid, 10),
    "random 100 x 100": partial(random_grid, 100),
    "tsukuba": partial(middlebury, "tsukuba"),
    "venus, linear": partial(middlebury, "venus", ml.truncated_linear(20, 4)),
    "teddy": partial(middlebury, "teddy"),
    "penguin, linear": partial(middlebury, "penguin", 6 * ml.truncated_linear(256, 40)),
    "superpixels": superpixels,
    "nearest neighbours": neighbours,
    "volume": volume,
    "two labels": two_labels,
    "cones": partial(middlebury, "cones"),
    "recycle": partial(middlebury, "recycle"),
}
