import re
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.data import stereo_motorcycle

from coupled_depth import fusion
from coupled_depth import labeling as ml
from coupled_depth.examples.middlebury import motorcycle
from coupled_depth.examples.two_cameras import (
    PRINCIPAL_POINT,
    rig,
    true_metres,
    wrong_share,
)
from coupled_depth.fusion.binocular.disparities import Prior, edge_weights, solve_view
from coupled_depth.fusion.binocular.matching import census_costs
from coupled_depth.fusion.binocular.mismatch import diagnose
from coupled_depth.fusion.binocular.pyramid import coarse_to_fine

pytestmark = pytest.mark.filterwarnings("error")
PAIR, SMALL = motorcycle(2), motorcycle(4)


def texture(shape, seed=0):
    noise = np.random.default_rng(seed).normal(size=(*shape, 3))
    smooth = ndimage.gaussian_filter(noise, (1, 1, 0))
    return (128 + 40 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)


def square_before_a_wall():
    "Disparity 12 before disparity 4: the photos, the truth, and the hidden pixels."
    wall, square = texture((80, 124)), texture((40, 40), 1)
    left, right = wall[:, :120].copy(), wall[:, 4:].copy()
    left[20:60, 50:90] = right[20:60, 38:78] = square
    truth, hidden = np.full((80, 120), 4.0), np.zeros((80, 120), bool)
    truth[20:60, 50:90] = 12
    hidden[:, :4] = hidden[20:60, 42:50] = True
    return left, right, truth, hidden


def saying(metres):
    return SimpleNamespace(predict=lambda _: metres)


@pytest.fixture(scope="module")
def found():
    return fusion.stereo(PAIR.left, PAIR.right, 32)


def test_the_motorcycle_in_pixels_and_metres(found):
    assert found.disparity.dtype == np.float32 and found.warning is None
    assert wrong_share(found.disparity, PAIR.truth) < 0.08
    assert wrong_share(found.disparity, PAIR.truth, 0.25) < 0.35
    true = true_metres(2 * PAIR.truth)  # from the full-size calibration
    assert np.nanmedian(np.abs(found.metres(**rig()) - true)) < 0.02
    assert "370x250" in repr(found)


def test_the_calibration_is_the_one_that_scikit_image_documents():
    stated = re.findall(r"([\d.]+)(?:px|mm)$", stereo_motorcycle.__doc__, re.MULTILINE)
    focal, baseline, offset = rig(step=1).values()
    ours = [focal, *PRINCIPAL_POINT, offset, 1000 * baseline]
    assert ours == pytest.approx([float(number) for number in stated])


def test_the_labeling_is_that_of_the_stated_energy(found):
    costs, weights = (
        census_costs(PAIR.left, PAIR.right, 33),
        edge_weights(PAIR.left, 0.3),
    )
    problem = ml.Problem.grid(costs, ml.truncated_linear(33, 6), weights)
    result = found.labeling
    assert result.energy == pytest.approx(problem.energy(result.labels))
    assert result.gap <= 0.15
    assert fusion.stereo(PAIR.left, PAIR.right, 32, gap=0.05).labeling.gap <= 0.05
    assert result.lower_bound <= ml.expansion(problem, init=result.labels).energy


def test_hidden_pixels_are_found_and_given_the_background():
    left, right, truth, hidden = square_before_a_wall()
    result = fusion.stereo(left, right, 16)
    assert (
        result.occluded[hidden].mean() > 0.8 and result.occluded[~hidden].mean() < 0.02
    )
    assert wrong_share(result.disparity, truth) < 0.02
    assert wrong_share(result.disparity[hidden], truth[hidden]) < 0.1


@pytest.mark.parametrize("shift", [3.0, 3.25, 3.5, 3.75])
def test_subpixel_disparities(shift):
    left = texture((60, 90))
    right = ndimage.shift(left, (0, -shift, 0), mode="nearest")
    disparity = fusion.stereo(left, right, 8).disparity
    assert np.median(np.abs(disparity - shift)) < 0.1


@pytest.mark.parametrize(
    "change", [lambda v: 0.4 * v, lambda v: 0.7 * v + 60, lambda v: 16 * np.sqrt(v)]
)
def test_a_change_of_exposure_costs_little(found, change):
    right = change(PAIR.right.astype(float)).astype(np.uint8)
    changed = fusion.stereo(PAIR.left, right, 32).disparity
    before = wrong_share(found.disparity, PAIR.truth)
    assert wrong_share(changed, PAIR.truth) < before + 0.01


def test_costs_against_their_definition():
    left = np.random.default_rng(0).integers(256, size=(6, 12, 3), dtype=np.uint8)
    right = left[::-1, ::-1]  # so the histograms agree already
    a, b = (np.pad(p.mean(-1), 2, "reflect") for p in (left, right))
    costs = census_costs(left, right, 5, feedback=0)
    for y, x, u in np.ndindex(costs.shape):
        if u < x < 11:
            p, q = a[y : y + 5, x : x + 5], b[y : y + 5, x - u : x - u + 5]
            order = np.sum((p < p[2, 2]) != (q < q[2, 2]))
            slope = abs(p[2, 3] - p[2, 1] - q[2, 3] + q[2, 1]) / 2
            expected = min(order / 10, 1) + min(slope / 3, 1) / 2
            assert costs[y, x, u] == pytest.approx(expected, abs=1e-4)


def test_an_interval_holds_the_costs_of_its_disparities():
    lowest = np.random.default_rng(0).integers(10, size=SMALL.truth.shape)
    whole = census_costs(SMALL.left, SMALL.right, 17, feedback=0)
    intervals = census_costs(SMALL.left, SMALL.right, 8, lowest, feedback=0)
    u = lowest[..., None] + np.arange(8)
    expected = np.take_along_axis(whole, u, -1)
    assert np.array_equal(np.take_along_axis(intervals, u % 8, -1), expected)


@pytest.mark.parametrize("max_costs", [1e6, 1e5])
def test_coarse_to_fine_is_nearly_as_good_at_odd_sizes(max_costs):
    left, right, truth = (p[:249, :367] for p in (PAIR.left, PAIR.right, PAIR.truth))
    fine = coarse_to_fine(left, right, 33, max_costs=max_costs)
    assert fine.labeling.labels.max() == 7
    assert fine.disparity.min() >= 0 and fine.disparity.max() <= 33
    whole = solve_view(left, right, 33).disparity
    assert wrong_share(fine.disparity, truth) < wrong_share(whole, truth) + 0.04


@pytest.mark.parametrize("max_costs", [1e9, 1e5])
def test_hidden_pixels_follow_the_prior_at_every_level(max_costs):
    left, right, truth, _ = square_before_a_wall()
    hidden = truth > 4
    prior = Prior(np.full(truth.shape, 19.25), 1.0 * hidden, hidden)
    disparity = coarse_to_fine(left, right, 24, prior, max_costs).disparity
    assert disparity[25:55, 55:85] == pytest.approx(19.25, abs=0.01)
    assert np.median(disparity[~hidden]) == pytest.approx(4, abs=0.1)


def test_a_model_of_any_scale_repairs_what_one_camera_misses():
    glare = PAIR.right.copy()
    glare[212:] = 255
    metres = 9 / (np.nan_to_num(PAIR.truth, nan=15) + 15)
    alone, guided = (
        fusion.stereo(PAIR.left, glare, 32, m) for m in (None, saying(metres))
    )
    assert wrong_share(alone.disparity[225:], PAIR.truth[225:]) > 0.5
    assert wrong_share(guided.disparity[225:], PAIR.truth[225:]) < 0.1
    assert 0 < guided.labeling.gap <= 0.15


def test_a_useless_model_does_little_harm(found):
    nonsense = np.random.default_rng(0).uniform(1, 5, PAIR.truth.shape)
    guided = fusion.stereo(PAIR.left, PAIR.right, 32, saying(nonsense)).disparity
    before = wrong_share(found.disparity, PAIR.truth)
    assert wrong_share(guided, PAIR.truth) < before + 0.01


TURNED = np.asarray(Image.fromarray(SMALL.right).rotate(2, Image.Resampling.BICUBIC))
BLANK = np.full_like(SMALL.left, 90)


@pytest.mark.parametrize(
    ("left", "right", "highest", "said"),
    [
        (SMALL.right, SMALL.left, 16, "swapped"),
        (SMALL.left, np.roll(SMALL.right, 1, 0), 16, "not rectified"),
        (SMALL.left, np.roll(SMALL.right, -30, 0), 16, "not rectified"),
        (SMALL.left, TURNED, 16, "not rectified"),
        (SMALL.left, np.roll(SMALL.right, 9, 1), 16, "negative"),
        (SMALL.left, SMALL.right, 8, "raise the maximum disparity to about 1[5-9]"),
        (SMALL.left, SMALL.left, 16, "nothing moves"),
        (SMALL.left, texture(SMALL.truth.shape), 16, "hardly match"),
        (BLANK, BLANK, 16, "hardly match"),
    ],
)
def test_a_pair_that_does_not_match_is_said_to(left, right, highest, said):
    with pytest.warns(UserWarning, match=said) as caught:
        result = fusion.stereo(left, right, highest, saying(np.ones(left.shape[:2])))
    assert [str(w.message) for w in caught] == [result.warning]
    assert np.isfinite(result.disparity).all()


def test_large_pairs_are_judged_as_small_ones():
    left, right = (
        np.asarray(Image.fromarray(p).resize((1850, 1250), Image.Resampling.BICUBIC))
        for p in (PAIR.left, PAIR.right)
    )
    assert diagnose(left, right, 160) is None
    assert "swapped" in diagnose(right, left, 160)
    assert "not rectified" in diagnose(left, np.roll(right, 3, 0), 160)


def test_far_scenery_does_not_hide_a_swap():
    wall, square = texture((120, 160)), texture((60, 70), 1)
    left, right = wall.copy(), wall.copy()
    left[30:90, 50:120] = right[30:90, 40:110] = square
    assert diagnose(left, right, 16) is None
    assert "swapped" in diagnose(right, left, 16)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (31, 40), (32, 32)])
@pytest.mark.filterwarnings("ignore:left and right hardly match")
def test_tiny_photos_and_a_range_wider_than_them(shape):
    left = texture((40, 44))[: shape[0], : shape[1]]
    result = fusion.stereo(left, np.roll(left, -2, 1), 500, saying(np.ones(shape)))
    assert result.disparity.shape == result.occluded.shape == shape
    assert result.disparity.min() >= 0 and result.disparity.max() < shape[1]


def test_grey_strided_and_read_only_photos_repeatably():
    left, right = (np.asfortranarray(p[..., 1]) for p in (SMALL.left, SMALL.right))
    left.flags.writeable = right.flags.writeable = False
    first = fusion.stereo(left, right, np.int64(16)).disparity
    again = fusion.stereo(np.dstack([left] * 3), np.dstack([right] * 3), 15.5).disparity
    assert np.array_equal(first, again) and wrong_share(first, SMALL.truth) < 0.1


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"right": SMALL.right[:, 1:]}, "left is 185x125 and right is 184x125"),
        ({"left": SMALL.left / 255}, "left must be uint8"),
        *[
            ({"max_disparity": v}, "max_disparity")
            for v in (0, -3, np.nan, np.inf, "9")
        ],
        ({"smoothness": -1}, "smoothness"),
        ({"prior_weight": np.nan}, "prior_weight"),
        ({"gap": 5}, "gap"),
        ({"model": saying(np.ones((2, 2)))}, "model.predict"),
        ({"model": saying(np.zeros((125, 185)))}, "model.predict"),
    ],
)
def test_refusals(changes, said):
    arguments = {"left": SMALL.left, "right": SMALL.right, "max_disparity": 16}
    with pytest.raises(ValueError, match=said):
        fusion.stereo(**arguments | changes)


def test_a_pair_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1e8))
    photo = np.zeros((1080, 1920, 3), np.uint8)
    with pytest.raises(MemoryError, match="reduce the photos"):
        fusion.stereo(photo, photo, 64)


def test_metres(found):
    result = replace(found, disparity=np.float32([[50, 10, 0]]))
    np.testing.assert_allclose(result.metres(500, 0.2), [[2, 10, np.nan]])
    np.testing.assert_allclose(result.metres(500, 0.2, -10), [[2.5, np.nan, np.nan]])
    assert result.metres(np.float64(500), 0.2).dtype == np.float32
    for name, rest in {
        "focal": (0, 1),
        "baseline": (1, -1),
        "offset": (1, 1, None),
    }.items():
        with pytest.raises(ValueError, match=name):
            result.metres(*rest)


def test_ctrl_c_inside_a_solve_ends_the_whole_call(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("coupled_depth.labeling.engine.running.Run.over", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fusion.stereo(SMALL.left, SMALL.right, 16)


def test_no_torch_or_matplotlib_without_a_model():
    script = """
import sys, numpy as np
from coupled_depth import fusion
left = np.random.default_rng(0).integers(256, size=(60, 80, 3), dtype=np.uint8)
assert round(np.median(fusion.stereo(left, np.roll(left, -3, 1), 8).disparity)) == 3
assert not {"torch", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_swapped_pair_still_gives_the_disparity_of_its_first_photo():
    left = np.random.default_rng(0).integers(256, size=(90, 130), dtype=np.uint8)
    right = np.roll(left, -3, axis=1)
    right[20:60, 40:80] = left[20:60, 49:89]
    with pytest.warns(UserWarning, match="swapped"):
        disparity = fusion.stereo(right, left, 12).disparity
    assert np.median(disparity[24:56, 44:76]) == pytest.approx(9, abs=0.2)
    assert np.median(disparity[65:]) == pytest.approx(3, abs=0.2)
