import numpy as np
import pytest
from colorization_reference import holes, system
from scipy.sparse import csr_array
from scipy.sparse.linalg import spsolve
from skimage.data import stereo_motorcycle

from coupled_depth.depth.data.data_sets import read_frames
from coupled_depth.depth.data.maps import measured
from coupled_depth.depth.method import colorization
from coupled_depth.depth.method.colorization import affinities, colorize
from coupled_depth.depth.method.inpainting import fill
from coupled_depth.depth.method.nested_dissection import NEIGHBOURS, solve_random_walk
from coupled_depth.examples.rooms import rooms

SHAPE = (75, 101)
ROOM = rooms(1, SHAPE)[0]


def picture(kind, rng):
    row, col = np.indices(SHAPE)
    grey = {
        "flat": 0 * row,
        "noise": rng.integers(0, 256, SHAPE),
        "specks": 255 * (rng.random(SHAPE) < 0.1),
        "checks": 255 * ((row // 2 + col // 2) % 2),
        "rings": 255 * (np.maximum(abs(row - 37), abs(col - 50)) // 3 % 2),
    }
    if kind in grey:
        return np.dstack([grey[kind].astype(np.uint8)] * 3)
    return ROOM.rgb if kind == "room" else stereo_motorcycle()[0][:375:5, :505:5]


def exact(rgb, metres, penalty):
    return spsolve(*system(rgb, metres, penalty)).reshape(metres.shape)


@pytest.mark.parametrize(
    "kind", ["real", "room", "flat", "noise", "specks", "checks", "rings"]
)
def test_agrees_with_spsolve_on_any_picture(kind):
    rng = np.random.default_rng(0)
    rgb = picture(kind, rng)
    assert abs(colorize(rgb, ROOM.depth) - exact(rgb, ROOM.depth, 0.001)).max() < 1e-4
    for share in [0.1, 0.95]:
        for blobs in [False, True]:
            missing = holes(SHAPE, share, blobs, rng)
            metres = np.where(missing, 0, ROOM.depth)
            filled = fill(rgb, metres)
            assert abs(filled - exact(rgb, metres, 1))[missing].max() < 1e-4
            assert np.array_equal(filled[~missing], metres[~missing])


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_spsolve_at_any_size_and_penalty(seed):
    rng = np.random.default_rng(seed)
    shape = rng.permutation([rng.choice([1, 2, 3, 5, 17, 40]), rng.integers(2, 70)])
    rgb = rng.integers(0, rng.choice([2, 256]), (*shape, 3), np.uint8)
    metres = rng.uniform(0.5, 80, shape) * (rng.random(shape) < 0.5)
    metres[0, 0], penalty = 3, 10 ** rng.uniform(-6, 6)
    result = colorize(rgb, metres, penalty)
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, exact(rgb, metres, penalty), rtol=2e-5)


@pytest.mark.parametrize("kind", ["real", "flat", "noise", "specks", "checks", "rings"])
@pytest.mark.parametrize("seed", range(4))
def test_a_few_holes_are_filled_as_from_the_whole_picture(kind, seed):
    rng = np.random.default_rng(seed)
    rgb, metres = picture(kind, rng), rng.uniform(0.5, 10, SHAPE)
    for row, col in rng.integers(0, SHAPE, (seed + 1, 2)):
        metres[row : row + rng.integers(1, 20), col : col + rng.integers(1, 20)] = 0
    assert abs(fill(rgb, metres) - exact(rgb, metres, 1))[metres == 0].max() < 1e-4


def test_real_lidar_is_filled_to_a_millimetre(data):
    frame = read_frames(data / "kitti/test", 256)[0]
    rgb, metres = frame.rgb[:, 400:700], frame.depth[:, 400:700]
    assert abs(fill(rgb, metres) - exact(rgb, metres, 1))[np.isnan(metres)].max() < 1e-3


def test_affinities_are_the_definitions_matrix():
    matrix, _ = system(ROOM.rgb, ROOM.depth, 0)
    matrix.setdiag(0)
    weights = affinities(ROOM.rgb).reshape(-1, 8)
    p, direction = np.nonzero(weights)
    q = p + (np.array(NEIGHBOURS) @ [SHAPE[1], 1])[direction]
    ours = csr_array((weights[p, direction], (p, q)), shape=matrix.shape)
    assert abs(ours + matrix).max() < 1e-6


def test_every_spelling_of_a_hole_gives_the_same_fill():
    missing = holes(SHAPE, 0.3, True, np.random.default_rng(0))
    maps = [np.where(missing, hole, ROOM.depth) for hole in [0, np.nan, np.inf, -1]]
    maps.append(np.ma.array(ROOM.depth, mask=missing))
    first, *others = [fill(ROOM.rgb, metres) for metres in maps]
    assert measured(first).all()
    assert all(np.array_equal(first, other) for other in others)


def test_fill_keeps_every_digit_and_leaves_its_inputs_alone():
    metres = np.asfortranarray(np.random.default_rng(0).uniform(1, 2, SHAPE))
    metres[10:30, 10:30] = 0
    rgb = ROOM.rgb[::-1]
    metres.flags.writeable = rgb.flags.writeable = False
    assert np.array_equal(fill(rgb, metres)[metres > 0], metres[metres > 0])


def test_one_measurement_fills_everything():
    metres = np.zeros(SHAPE)
    metres[3, 4] = 2.5
    assert (fill(picture("specks", np.random.default_rng(0)), metres) == 2.5).all()
    assert colorize(np.zeros((1, 1, 3), np.uint8), [[2.5]]) == 2.5


def test_a_walker_that_cannot_escape_still_gets_a_value_in_range():
    weights = np.ones((20, 20, 8))
    weights[5:15, 5:15] = 0
    stop, values = np.zeros((20, 20)), np.full((20, 20), 2.0)
    stop[0, 0], values[0, 0] = 1, 1
    z = solve_random_walk(weights, stop, values)
    assert np.allclose(z[5:15, 5:15], 2) and ((z >= 1) & (z <= 2)).all()


def test_smaller_depth_is_filled_at_the_photos_size():
    frame = rooms(1, (60, 80))[0]
    metres = frame.depth[::4, ::4].copy()
    metres[3:6, 3:6] = 0
    filled = fill(frame.rgb, metres)
    assert filled.shape == (60, 80) and measured(filled).all()
    assert np.array_equal(filled[::4, ::4][metres > 0], metres[metres > 0])


def test_a_large_picture_is_solved_smaller_with_the_same_spread(monkeypatch):
    rgb, step = np.zeros((120, 160, 3), np.uint8), np.full((120, 160), 2.0)
    step[:, 80:] = 4
    whole = colorize(rgb, step, 0.003)
    monkeypatch.setattr(colorization, "EXACT_PIXELS", 60 * 80)
    assert 0 < abs(colorize(rgb, step, 0.003) - whole).max() < 0.02
    step[40:80, 60:100] = 0
    filled = fill(rgb, step)
    assert measured(filled).all() and np.array_equal(filled[step > 0], step[step > 0])
    speck = np.full((120, 160), 2.0)
    speck[7, 7] = 0  # gone at the smaller size
    assert fill(rgb, speck) == pytest.approx(2)
    for shape in [(1, 9000), (9000, 1)]:
        assert (colorize(np.zeros(shape, np.uint8), np.ones(shape)) == 1).all()


@pytest.mark.parametrize(
    ("rgb", "metres", "penalty", "message"),
    [
        (ROOM.rgb, np.zeros(SHAPE), 1, "only holes"),
        (ROOM.rgb, np.ones(SHAPE, np.uint16), 1, "metres must hold floats"),
        (ROOM.rgb, np.ones((75, 75)), 1, "75x75 but its photo is 75x101"),
        (ROOM.rgb / 255, ROOM.depth, 1, "rgb must be uint8"),
        (ROOM.rgb.T, ROOM.depth, 1, "rgb must be an array of shape"),
        (ROOM.rgb, ROOM.depth, 0, "penalty"),
        (ROOM.rgb, ROOM.depth, np.nan, "penalty"),
    ],
)
def test_bad_input_is_refused(rgb, metres, penalty, message):
    with pytest.raises(ValueError, match=message):
        colorize(rgb, metres, penalty)
