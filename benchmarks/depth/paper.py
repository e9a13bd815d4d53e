"""The comparisons of Baig and Torresani's paper, on NYU. Argument: a backbone."""

import sys
from dataclasses import replace

import numpy as np
import torch

from benchmarks.depth.scoring import NYU_CAVEAT, nyu, score, score_model
from benchmarks.record import record
from coupled_depth import depth
from coupled_depth.core.tensors import to_float64
from coupled_depth.depth.inference import global_estimates, upsample
from coupled_depth.depth.method.basis import ridge_factor
from coupled_depth.depth.method.global_model import coarse_maps, fit_global
from coupled_depth.depth.method.hypercolumn_refiner import fit_refiner
from coupled_depth.depth.preparation import prepare, stored
from coupled_depth.depth.settings import PRESETS
from coupled_depth.depth.training import fit_stages

train, test = nyu("train"), nyu("test")
backbone = sys.argv[1] if len(sys.argv) > 1 else PRESETS["paper"].backbone
s = replace(PRESETS["paper"], backbone=backbone).sized_for((480, 640))
short = backbone.split("/")[-1]
seen, new = (list(prepare(frames, s).values()) for frames in (train, test))
model = fit_stages(seen, s)
cells, depths = stored(seen, "descriptors"), stored(seen, "depth")
new_cells = np.stack([d[0] for d in stored(new, "descriptors")])


def direct(whole):
    "The same features and ridge, regressed straight onto the pixels."
    own, maps = np.stack([d[0] for d in cells]), coarse_maps(depths, s.coarse, 1)
    answers = []
    for crop in range(5):
        phi = whole.features(own, crop)
        factor = ridge_factor(phi @ phi.T, s.ridge)
        dual = torch.cholesky_solve(maps - maps.mean(0), factor)
        answers.append(maps.mean(0) + whole.features(new_cells, crop) @ phi.T @ dual)
    return (whole.weights * torch.stack(answers, 1).unflatten(2, s.coarse)).sum(1)


def basis(**changes):
    return fit_global(cells, depths, s.coarse, replace(s, **changes))(new_cells)


def scored(coarse, global_penalty=None, refiner=None, penalty=None):
    def predict(i, rgb):
        guide = np.load(new[i].guide)
        maps = global_estimates(coarse[i : i + 1], guide, model.limits, global_penalty)
        if refiner:
            columns = np.load(new[i].columns)[:1]
            maps = refiner.refine(columns, maps).clamp(*model.limits)
        return upsample(maps[0], rgb, penalty)

    return score(test, predict)


blend = model.global_model(new_cells)
blank = np.ones((len(new), 1, 1))
rng = np.random.default_rng(0)
alone = fit_refiner(
    stored(seen, "columns"), np.ones((len(seen), 1, 1, 1)), depths, s, rng
)
rows = {
    "mean map": score_model(test, depth.mean_map(train)),
    "five crops, direct regression": scored(direct(model.global_model)),
    "five crops, principal components": scored(basis(coupling=1e-9, sparsity=0)),
    "five crops, sparse coding": scored(basis(coupling=1e-9, sparsity=0.01)),
    "five crops, coupled basis": scored(blend),
    "the centre crop alone": scored(model.global_model.crop_maps(new_cells)[:, 0]),
    "five crops, colorized (the global estimate)": scored(blend, 0.001),
    "refiner with no global estimate": scored(to_float64(blank), None, alone),
    "refiner": scored(blend, 0.001, model.refiner),
    "refiner, colorized (the whole model)": score_model(test, model),
}
record(
    f"depth_1_{short}",
    f"The paper's comparisons, with {short}",
    f"""The `paper` preset and its parts, trained on NYU's 795 training frames and
    scored on the 654 test frames. RMSE is pooled over all pixels; "per image" is the
    mean of each frame's RMSE. All bases have 48 atoms and the same ridge. The paper
    reports 0.802 m for its whole model, with an older convolutional backbone; the
    tables for resnet-50 and dinov2-small differ in nothing but the backbone.
    {NYU_CAVEAT}""",
    [{"model": name} | row for name, row in rows.items()],
)
