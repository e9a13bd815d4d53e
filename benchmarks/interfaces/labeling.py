"""The labeling functions, each as (name, our call, the other's name, its call)."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import floyd_warshall
from scipy.spatial.distance import squareform
from skimage import data, transform

from benchmarks.labeling.peers import with_bkgco
from benchmarks.labeling.problems import Arrays, whole
from coupled_depth import labeling as ml

INPUTS = """The labeling problems denoise scikit-image's coffee photo under a truncated
linear distance: 20×30 pixels and 8 grey levels, or 400×600 and 32 (200×300 for the
complete move and for UAI files). Distance tables have 16 or 512 labels."""
GCO = "GCO's expansion"


def coffee(shape):
    "The photo at that size, as uint8."
    return (255 * transform.resize(data.coffee(), shape)).astype(np.uint8)


def denoising(shape, h):
    noise = np.random.default_rng(0).normal(0, 20, shape)
    unary = np.abs((coffee(shape).mean(-1) + noise)[..., None] - np.linspace(0, 255, h))
    return Arrays(whole(unary), whole(ml.truncated_linear(h, 4)), 160 // h)


def problems(arrays):
    p, u = arrays.problem(), arrays.unary
    x, (a, b) = p.unary.argmin(1), p.edges.T
    y = np.exp(-u / 20) / np.exp(-u / 20).sum(-1, keepdims=True)
    given = p.unary, p.edges, p.weights, p.distance

    def energy():
        return p.unary[np.arange(len(x)), x].sum() + p.weights @ p.distance[x[a], x[b]]

    yield (
        "Problem",
        lambda: ml.Problem(*given),
        "a copy",
        lambda: [*map(np.copy, given)],
    )
    yield "Problem.grid", arrays.problem, "a copy", lambda: [*map(np.copy, given)]
    yield "Problem.energy", lambda: p.energy(x), "numpy", energy
    costs = ml.costs_from_probabilities
    yield "costs_from_probabilities", lambda: costs(y), "numpy", lambda: -np.log(y)


def solvers(arrays, smaller):
    p, gco = arrays.problem(), with_bkgco(arrays)
    for f in (ml.solve, ml.relax, ml.expansion, ml.interval_move, ml.hierarchical_move):
        yield f.__name__, lambda f=f: f(p), GCO, gco
    q = smaller.problem()
    yield "complete_move", lambda: ml.complete_move(q), GCO, with_bkgco(smaller)
    h = len(p.distance)
    pair = [h // 3, 2 * h // 3]
    two = Arrays(
        arrays.unary[..., pair], arrays.distance[pair][:, pair], arrays.weights
    )
    both = [np.full(p.shape, label) for label in pair]
    yield "fuse", lambda: ml.fuse(p, *both), "GCO, two labels", with_bkgco(two)


def roundings(arrays):
    p, (a, b) = arrays.problem(), arrays.problem().edges.T
    y = np.where(p.unary < p.unary.min(1, keepdims=True) + 20, 1 / (1 + p.unary), 0)
    y /= y.sum(1, keepdims=True)
    tree, plain = ml.label_tree(p.distance), lambda: (y.cumsum(1) < 0.3).sum(1)
    for name, call in {
        "complete_rounding": lambda: ml.complete_rounding(y),
        "interval_rounding": lambda: ml.interval_rounding(y, 4),
        "hierarchical_rounding": lambda: ml.hierarchical_rounding(y, tree),
    }.items():
        yield name, call, "numpy, one threshold", plain

    def independent():
        return (p.unary * y).sum() + p.weights @ ((y @ p.distance)[a] * y[b]).sum(1)

    yield "lp_cost", lambda: ml.lp_cost(p, y), "numpy, product joints", independent


def distances(h):
    d, bowl = ml.truncated_linear(h, h // 8), ml.truncated_quadratic(h, h)
    tree, labels = ml.label_tree(d), np.arange(h, dtype=float)
    for name, call in {
        "potts": lambda: ml.potts(h),
        "truncated_linear": lambda: ml.truncated_linear(h, 4),
        "truncated_quadratic": lambda: ml.truncated_quadratic(h, 4),
        "hst_distance": lambda: ml.hst_distance(tree),
        "is_submodular": lambda: ml.is_submodular(d),
    }.items():
        yield name, call, "numpy, one table", lambda: abs(labels - labels[:, None]) ** 2
    for name, call in {
        "is_metric": lambda: ml.is_metric(d),
        "submodular_overestimate": lambda: ml.submodular_overestimate(bowl),
        "best_length": lambda: ml.best_length(d),
        "interval_bound": lambda: ml.interval_bound(d, h // 6),
        "hierarchical_bound": lambda: ml.hierarchical_bound(d, tree),
    }.items():
        yield name, call, "scipy, all shortest paths", lambda: floyd_warshall(d)
    ours, peer = lambda: ml.label_tree(d), lambda: linkage(squareform(d), "average")
    yield "label_tree", ours, "scipy, linkage", peer


def energies(shape, h):
    left = coffee(shape)
    right, grey, levels = np.roll(left, -3, 1), left[..., 0], np.linspace(0, 255, h)

    def differences():
        shifted = (np.roll(right, k, 1).astype(np.int16) for k in range(h))
        return np.stack([np.abs(left - s).sum(-1) for s in shifted], -1)

    def steps():
        return [(np.diff(left.astype(float), axis=k) ** 2).mean(-1) for k in (0, 1)]

    for f, given, plain in [
        (ml.matching_costs, (left, right, h), differences),
        (ml.contrast_weights, (left, 1), steps),
        (ml.restoration_costs, (grey, True, levels), lambda: grey[..., None] - levels),
    ]:
        yield f.__name__, lambda f=f, given=given: f(*given), "numpy", plain


def files(arrays, folder):
    arrays = Arrays(arrays.unary[..., :4] / 10, arrays.distance[:4, :4], arrays.weights)
    p, path, text = arrays.problem(), folder / "model.uai", folder / "plain.txt"
    ml.write_problem(path, p)
    labels = arrays.unary.argmin(-1)

    def parse():
        return [float(word) for word in path.read_text().split()[1:]]

    numbers = parse()
    yield "read_problem", lambda: ml.read_problem(path), "split and float", parse
    write, join = (
        ml.write_problem,
        lambda: text.write_text(" ".join(map(repr, numbers))),
    )
    yield "write_problem", lambda: write(path, p), "repr and join", join
    save, plain = ml.write_labels, lambda: np.savetxt(text, labels, "%d")
    yield "write_labels", lambda: save(text, labels), "numpy", plain


def cases(large, folder):
    shape, h = ((400, 600), 32) if large else ((20, 30), 8)
    arrays = denoising(shape, h)
    smaller = denoising((200, 300), h) if large else arrays
    yield from problems(arrays)
    yield from solvers(arrays, smaller)
    yield from roundings(arrays)
    yield from distances(512 if large else 16)
    yield from energies(shape, h)
    yield from files(smaller, folder)
