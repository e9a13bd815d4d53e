"""Ten frames of another lens or of streets, beside the rescaled shipped model."""

from types import SimpleNamespace

import numpy as np

from benchmarks.depth.scoring import cropped, folder, nyu
from benchmarks.record import record
from coupled_depth import depth
from coupled_depth.depth.data.frames import folds, thinned


def through_a_longer_lens(frames):
    "Centre crops at 1.67 times the focal length, which is not stated."
    crops = [cropped(frame, 288, 384) for frame in frames]
    parts = zip(*((crop.rgb, crop.depth, crop.scene) for crop in crops))
    return depth.Frames.from_arrays(*parts)


def cases():
    test = nyu("test")
    for kind in ("kitchen", "bedroom"):
        frames = test[[scene.startswith(kind) for scene in test.scenes]]
        own = folds(frames.scenes, 2) == 0
        seen, new = thinned(frames[own], 20)[:10], thinned(frames[~own], 50)
        yield f"NYU's {kind}s at 1.67x", *map(through_a_longer_lens, (seen, new))
    seen, new = (
        depth.read_frames(folder(f"kitti/{k}"), 256, "kitti") for k in ("train", "test")
    )
    yield "KITTI", seen[::4], new


def errors(model, frames):
    pooled = depth.evaluate(model, frames)["pooled"]
    return pooled["abs_rel"], pooled["rmse"]


def rescaled(model, frames):
    ratios = [(f.depth / model.estimate(f.rgb).metres).ravel() for f in frames]
    factor = np.nanmedian(np.concatenate(ratios))
    return SimpleNamespace(predict=lambda rgb: factor * model.estimate(rgb).metres)


shipped, rows = depth.load(), []
for name, seen, new in cases():
    models = {"shipped": shipped, "rescaled": rescaled(shipped, seen)}
    found = {
        k: errors(m, new) for k, m in (models | {"adapted": depth.fit(seen)}).items()
    }
    ratios = np.divide(found["adapted"], found["rescaled"]).round(2).tolist()
    row = {k: round(relative, 3) for k, (relative, _) in found.items()}
    rows.append({"frames": name} | row | dict(zip(("ratio", "ratio of RMSE"), ratios)))
record(
    "depth_9_adapting",
    "Adapting to ten frames",
    """Relative error on other scenes, after `fit` on ten frames with no focal length.
    The rescaled model is the shipped `fast` times the median ratio of true to predicted
    depth in those frames, and the ratios are the adapted model's errors over its. The
    shipped model has seen NYU's training split, so the rooms come from the test split:
    ten frames from half of the scenes, and at most 50 from the other half. KITTI's
    frames are those of the table on sparse depth.""",
    rows,
)
