import json
from types import SimpleNamespace

import numpy as np
import pytest

from coupled_depth.depth.data.data_sets import read_frames
from coupled_depth.depth.data.frames import Frames
from coupled_depth.depth.method.evaluation import (
    error_sums,
    evaluate,
    mean_map,
    summarise,
)

RGB = np.zeros((6, 8, 3), np.uint8)


def constant(metres):
    return SimpleNamespace(predict=lambda rgb: np.full(rgb.shape[:2], metres))


def metrics(z, d):
    e, ratio = np.log(z) - np.log(d), np.maximum(z / d, d / z)
    return {
        "rmse": np.sqrt(np.mean((z - d) ** 2)),
        "abs_rel": np.mean(abs(z - d) / d),
        "sq_rel": np.mean((z - d) ** 2 / d),
        "rmse_log": np.sqrt(np.mean(e**2)),
        "log10": np.mean(abs(np.log10(z) - np.log10(d))),
        "silog": np.sqrt(np.mean(e**2) - np.mean(e) ** 2),
        **{f"delta{k}": np.mean(ratio < 1.25**k) for k in [1, 2, 3]},
    }


def test_both_means_match_their_definitions():
    rng = np.random.default_rng(0)
    pairs = [rng.uniform(1, 9, (2, n)) for n in [5, 50, 500]]
    scores = summarise(error_sums(*pair) for pair in pairs)
    each, pooled = [metrics(*pair) for pair in pairs], metrics(*np.hstack(pairs))
    variances = [m["silog"] ** 2 for m in each]  # each image has its own scale
    pooled["silog"] = np.sqrt(np.average(variances, weights=[5, 50, 500]))
    assert scores["pooled"] == pytest.approx(pooled)
    means = {key: np.mean([m[key] for m in each]) for key in pooled}
    assert scores["per_image"] == pytest.approx(means)


def test_twice_the_truth_is_neither_rescaled_nor_clipped():
    frames = Frames.from_arrays([RGB], [np.full((6, 8), 8.0)], protocol="nyu")
    pooled = evaluate(constant(16.0), frames)["pooled"]
    assert (pooled["abs_rel"], pooled["rmse"], pooled["delta3"]) == (1, 8, 0)
    assert pooled["silog"] == pytest.approx(0)


@pytest.mark.parametrize("hole", [0, np.nan, np.inf])
def test_what_is_left_out_is_counted_and_not_scored(hole):
    depth = np.full((6, 8), 2.0)
    depth[0], depth[1, :3] = hole, 50
    frames = Frames.from_arrays(
        [RGB] * 2, [depth, np.full((6, 8), 1.0 * hole)], max_depth=9
    )
    scores = evaluate(constant(3.0), frames)
    assert scores["pooled"]["rmse"] == scores["per_image"]["rmse"] == 1
    assert (scores["frames"], scores["pixels"]) == (1, 37)
    assert scores["left_out"] == {"holes": 56, "out_of_range": 3, "empty_frames": ["1"]}
    assert json.loads(json.dumps(scores, allow_nan=False)) == scores
    for words in ["pooled", "per image", "0.001 to 9 m", "rows 0.0% to 100.0%", "56"]:
        assert words in str(scores)


def test_nothing_measured_is_an_error():
    frames = Frames.from_arrays([RGB], [np.zeros((6, 8))])
    with pytest.raises(ValueError, match="no frame has a measured pixel"):
        evaluate(constant(1.0), frames)
    with pytest.raises(ValueError, match="no frame has a measured pixel"):
        mean_map(frames)


@pytest.mark.parametrize("bad", [0.0, -1.0, np.nan, np.inf])
def test_a_model_cannot_skip_pixels_by_predicting_holes(bad):
    frames = Frames.from_arrays([RGB], [np.ones((6, 8))])
    with pytest.raises(ValueError, match=r"frame 0: .* at 48 pixels"):
        evaluate(constant(bad), frames)


def test_the_mean_map_averages_measured_pixels_of_frames_of_any_size():
    a, b = np.full((6, 8), 2.0), np.full((12, 16), 4.0)
    a[:2], b[:4], b[:, :8] = 0, 0, 0
    model = mean_map(Frames.from_arrays([RGB, np.zeros((12, 16), "u1")], [a, b]))
    predicted = model.predict(RGB)
    assert np.allclose(predicted[:, :3], 2) and np.allclose(predicted[:, 5:], 3)


def test_the_mean_map_has_its_known_score_on_nyu(data):
    train, test = (
        read_frames(data / "nyu" / p, 1000, "nyu") for p in ["train", "test"]
    )
    scores = evaluate(mean_map(train), test)
    assert scores["pixels"] == 654 * 427 * 561
    assert scores["pooled"]["rmse"] == pytest.approx(1.205, abs=0.001)
