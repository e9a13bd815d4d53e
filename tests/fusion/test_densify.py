import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from coupled_depth import depth, fusion
from coupled_depth.depth.data.maps import measured
from coupled_depth.fusion.completion.measurements import robust_ratios

pytestmark = pytest.mark.filterwarnings("error")
ROOM = depth.rooms(1)[0]
RGB, TRUTH = ROOM.rgb, ROOM.depth
# Too far, too flat, and tilted.
GUESS = 2 * TRUTH**0.8 * np.linspace(0.8, 1.2, TRUTH.shape[1], dtype=np.float32)


def saying(metres):
    return SimpleNamespace(predict=lambda _: metres)


MODEL = saying(GUESS)


def sample(count, truth=TRUTH):
    "A sparse map, and its measured pixels in a random order."
    known = np.flatnonzero(np.isfinite(truth))
    pixels = np.random.default_rng(0).choice(known, count, replace=False)
    sparse = np.zeros_like(truth)
    sparse.flat[pixels] = truth.flat[pixels]
    return sparse, pixels


def rmse(metres, truth=TRUTH):
    return np.sqrt(np.nanmean((metres - truth) ** 2))


def test_one_measurement_sets_the_scale():
    sparse, (pixel,) = sample(1)
    expected = GUESS * TRUTH.flat[pixel] / GUESS.flat[pixel]
    np.testing.assert_allclose(fusion.densify(RGB, sparse, MODEL), expected, 1e-5)


def test_more_measurements_are_better_and_come_back_unchanged():
    errors = []
    for count in (2, 20, 200, 2000, 15_000, TRUTH.size):
        sparse, pixels = sample(count)
        dense = fusion.densify(RGB, sparse, MODEL)
        assert dense.dtype == np.float32
        assert np.array_equal(dense.flat[pixels], sparse.flat[pixels])
        errors.append(rmse(dense))
    assert errors == sorted(errors, reverse=True)
    assert errors[1] < rmse(depth.fill(RGB, sample(20)[0])) / 2


@pytest.mark.parametrize("count", [30, 200, 3000, 17_000])
def test_wrong_measurements_are_outvoted_unless_all_are_trusted(count):
    sparse, pixels = sample(count)
    wrong = pixels[: count // 10]
    off = np.random.default_rng(1).uniform(2, 9, len(wrong))
    sparse.flat[wrong] *= off ** np.resize([1, -1], len(wrong))
    dense = fusion.densify(RGB, sparse, MODEL, outvote=True)
    kept = fusion.densify(RGB, sparse, MODEL)
    assert np.array_equal(kept, np.where(sparse > 0, sparse, dense))
    assert np.mean(np.abs(dense / TRUTH - 1).flat[wrong] < 0.1) > 0.99
    assert (dense == sparse).flat[pixels[count // 10 :]].all()
    believed = fusion.densify(RGB, sparse, MODEL, outvote=False)
    assert (believed == sparse).flat[pixels].all() and rmse(believed) > 5 * rmse(dense)


def test_what_the_model_missed_survives_if_measurements_agree():
    truth = TRUTH.copy()
    truth[20:100, 40] = 0.6  # a wire
    truth[40:70, 90:120] = 1.0  # a box
    holed = truth.copy()
    holed[100:, :30] = np.nan
    dense = fusion.densify(RGB, holed, MODEL)
    assert (dense[21:99] == truth[21:99]).all()
    np.testing.assert_allclose(dense[100:, :30], truth[100:, :30], 0.1)
    dense = fusion.densify(RGB, sample(500, truth)[0], MODEL)
    assert np.median(dense[45:65, 95:115]) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("count", [10, 20, 200, 3000])
def test_a_model_far_from_home_outvotes_no_true_measurement(count):
    sparse, pixels = sample(count, TRUTH**4)
    assert (fusion.densify(RGB, sparse, MODEL) == sparse).flat[pixels].all()


def test_the_indoor_model_keeps_the_far_end_of_a_street(data):
    frames = depth.read_frames(data / "kitti" / "test", scale=256, protocol="kitti")
    for frame, count in zip(frames[::2], (20, 200, 20, 200)):
        sparse, pixels = sample(count, frame.depth)
        assert (fusion.densify(frame.rgb, sparse) == sparse).flat[pixels].all()


@pytest.mark.parametrize("seed", range(5))
def test_robust_ratios_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    inputs, ratios = rng.normal(0, 0.2, (4, 4)), 0.05 * rng.choice(15, 4, replace=False)
    weights = 0.22 * np.exp(-np.linalg.norm(inputs[:, None] - inputs, axis=-1) / 0.7)

    def energy(v):
        steps = np.abs(v[..., None] - v[..., None, :])
        return np.abs(v - ratios).clip(max=0.3).sum(-1) + (weights * steps).sum(
            (-1, -2)
        )

    least = energy(0.05 * np.array(list(itertools.product(range(15), repeat=4)))).min()
    assert energy(robust_ratios(inputs, ratios)) <= 1.021 * least


def test_the_scale_of_the_model_and_the_unit_do_not_matter():
    sparse, pixels = sample(100)
    sparse.flat[pixels[:5]] = 40
    dense = fusion.densify(RGB, sparse, MODEL)
    np.testing.assert_allclose(
        fusion.densify(RGB, sparse, saying(GUESS / 50)), dense, 1e-4
    )
    np.testing.assert_allclose(
        fusion.densify(RGB, 1e3 * sparse, MODEL), 1e3 * dense, 1e-4
    )


@pytest.mark.parametrize("hole", [np.nan, np.inf, -1])
def test_every_kind_of_hole_and_inputs_unchanged(hole):
    sparse = sample(3000)[0]
    other = np.asfortranarray(np.where(sparse > 0, sparse, hole), float)
    other.flags.writeable = False
    assert np.array_equal(*(fusion.densify(RGB, s, MODEL) for s in (sparse, other)))


def test_a_map_of_another_size_loses_no_measurement():
    sparse = sample(50)[0]
    larger = np.zeros((480, 640), np.float32)
    larger[::4, ::4] = sparse
    assert np.array_equal(*(fusion.densify(RGB, s, MODEL) for s in (sparse, larger)))
    assert rmse(fusion.densify(RGB, TRUTH[2::5, 2::5], MODEL)) < 0.03


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (3, 3), (1, 30_000)])
def test_odd_shapes_with_measurements_that_all_disagree(shape):
    sparse = np.exp(np.random.default_rng(0).normal(0, 3, shape))
    dense = fusion.densify(np.zeros(shape, np.uint8), sparse, saying(np.ones(shape)))
    assert dense.shape == shape and measured(dense).all()


@pytest.mark.parametrize(
    ("sparse", "said"),
    [
        (np.zeros_like(TRUTH), "sparse_metres has no measurement"),
        (np.full((12, 16), np.nan), "sparse_metres has no measurement"),
        (np.ones((50, 50)), "sparse_metres is 50x50"),
        (np.ones(TRUTH.shape, np.uint16), "sparse_metres must hold floats"),
        (np.ones(5), "sparse_metres must have shape"),
    ],
)
def test_refusals(sparse, said):
    with pytest.raises(ValueError, match=said):
        fusion.densify(RGB, sparse)


def test_a_path_is_not_a_model():
    with pytest.raises(TypeError, match=r"depth\.load"):
        fusion.densify(RGB, TRUTH, "my.safetensors")


def test_the_shipped_model_beats_each_part_alone_on_nyu(data):
    frames = depth.read_frames(data / "nyu" / "test", scale=1000, protocol="nyu")[::130]
    model, errors = depth.load(), []
    for frame in frames:
        sparse = sample(20, frame.depth)[0]
        parts = model.predict(frame.rgb), depth.fill(frame.rgb, sparse)
        errors.append(
            [rmse(m, frame.depth) for m in (fusion.densify(frame.rgb, sparse), *parts)]
        )
    ours, *alone = np.mean(errors, 0)
    assert ours < 0.9 * min(alone)


@pytest.mark.parametrize("count", [1, 2])
def test_true_points_on_a_near_pole_come_back_and_do_not_spread(count):
    sparse, pixels = sample(200)
    clean = sparse.copy()
    clean.flat[pixels[:count]], sparse.flat[pixels[:count]] = 0, 0.4
    dense = fusion.densify(RGB, sparse, MODEL)
    assert np.array_equal(dense.flat[pixels], sparse.flat[pixels])
    others = sparse == 0
    np.testing.assert_allclose(
        dense[others], fusion.densify(RGB, clean, MODEL)[others], 1e-4
    )
    _, doubted = fusion.densify(RGB, sparse, MODEL, return_doubted=True)
    assert np.array_equal(doubted, sparse != clean)


@pytest.mark.parametrize("count", [200, 15_000])
@pytest.mark.parametrize(("far", "rows"), [(65.5, 20), (1e10, 20), (1e10, 70)])
def test_measured_sky_does_not_spread(count, far, rows):
    sparse, _ = sample(count)
    sparse[:rows], sparse[100, 5] = far * (sparse[:rows] > 0), 20
    dense = fusion.densify(RGB, sparse, MODEL)
    assert dense[sparse == 0].max() < 10 and rmse(dense[101:], TRUTH[101:]) < 0.1


def test_the_command_keeps_a_doubted_point_and_shows_it(command, monkeypatch):
    monkeypatch.setitem(vars(depth), "load", lambda *_, **__: MODEL)
    sparse, pixels = sample(200)
    sparse.flat[pixels[0]] = 0.25
    Image.fromarray(RGB).save("a.png")
    np.save("a.npy", sparse)
    status, said = command("fill a.png a.npy --prior -o b.npy")
    assert status == 0 and "1 doubted" in said and np.load("b.npy").min() == 0.25
    assert command("fill a.png a.npy --prior --outvote --doubted -o b.npy")[0] == 0
    assert np.flatnonzero(depth.read_photo("b.doubted.png")[..., 0]) == pixels[0]
    assert np.load("b.npy").flat[pixels[0]] == pytest.approx(TRUTH.flat[pixels[0]], 0.1)
