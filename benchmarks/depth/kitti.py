"""`fast` on a few KITTI frames with sparse depth, beside the mean map."""

from benchmarks.depth.scoring import folder, score_model
from benchmarks.record import record
from coupled_depth import depth

train, test = (
    depth.read_frames(folder(f"kitti/{split}"), 256, "kitti")
    for split in ("train", "test")
)
models = {
    "mean of each pixel": depth.mean_map(train, shape=(375, 1242)),
    "mean map on a 96×128 grid": depth.mean_map(train),
    "fast, trained anew": depth.fit(train, start=None),
    "fast, adapted": depth.fit(train),
}
record(
    "depth_4_kitti",
    "Sparse depth and a wide picture",
    """Trained on 40 frames of KITTI stereo 2015, whose depth comes from disparity and
    the nominal rig, and scored on 8 frames of another drive, with Garg's crop, up to
    80 m. These are not the frames of any published split, so no figure here compares
    with a published one. With so few sparse maps, the mean of each pixel is noisy,
    and a coarse mean map is the stronger baseline.""",
    [{"model": name} | score_model(test, model) for name, model in models.items()],
)
