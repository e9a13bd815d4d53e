"""Numbers in the wrong unit, and values that are too far to be distances."""

import numpy as np
import pytest
from frame_folders import read_ply, write_folder
from PIL import Image

from coupled_depth import depth, fusion

ROOMS = depth.rooms(3, (48, 64))
ROOM = ROOMS[0]


@pytest.mark.parametrize(
    ("scale", "meant"), [(0.001, 1000), (0.00025, 4000), (1, 1000)]
)
def test_a_scale_that_is_the_wrong_way_up_is_named(tmp_path, command, scale, meant):
    write_folder(tmp_path / "data", ROOMS)
    for line in ["fill data/rgb/0.png data/depth/0.png -o a.npy", "evaluate data"]:
        status, said = command(f"{line} --scale {scale}")
        assert status == 1 and f" {meant}" in said and not (tmp_path / "a.npy").exists()


@pytest.mark.parametrize("nearest", [1.0, 0.15])
def test_floats_in_millimetres_are_refused_wherever_they_come_in(tmp_path, nearest):
    write_folder(tmp_path, ROOMS)
    millimetres = ROOM.depth * np.float32(1000)
    millimetres[:3] = 1000 * nearest
    for name in ROOMS.names:
        (tmp_path / f"depth/{name}.png").unlink()
        np.save(path := tmp_path / f"depth/{name}.npy", millimetres)
    for read in [
        lambda: depth.read_depth(path),
        lambda: depth.read_frames(tmp_path),
        lambda: depth.read_frames(tmp_path, 1),
        lambda: depth.Frames.from_arrays([ROOM.rgb], [millimetres]),
    ]:
        with pytest.raises(ValueError, match=r"millimetres: .*1000"):
            read()
    np.testing.assert_allclose(
        depth.read_frames(tmp_path, 1000)[0].depth[3:], ROOM.depth[3:], 1e-6
    )
    aerial = depth.read_frames(tmp_path, max_depth=20_000)[0].depth
    np.testing.assert_array_equal(
        [aerial, depth.read_depth(path, 1)], [millimetres] * 2
    )


def test_a_close_up_in_millimetres_or_a_room_in_centimetres_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.linspace(200, 380, 600).reshape(20, 30))
    with pytest.raises(ValueError, match="scale of 100 or 1000"):
        depth.read_depth(tmp_path / "a.npy")


def test_metres_with_a_scale_for_millimetres_are_refused(tmp_path):
    (write_folder(tmp_path, ROOMS) / "depth/1.png").unlink()
    np.save(tmp_path / "depth/1.npy", ROOM.depth)
    with pytest.raises(ValueError, match=r"1\.npy .* leave out the scale"):
        list(depth.read_frames(tmp_path, 1000))


@pytest.mark.parametrize("sky", [1000, 65504, 1e10])
def test_a_view_that_is_mostly_sky_is_read(tmp_path, sky):
    metres = np.full((50, 40), sky, np.float32)
    metres[40:] = np.geomspace(120, 50, 10)[:, None]
    np.save(tmp_path / "a.npy", metres)
    assert np.array_equal(depth.read_depth(tmp_path / "a.npy"), metres)


def test_a_png_that_states_its_scale_is_believed(tmp_path):
    depth.write_depth(tmp_path / "a.png", np.full((4, 4), 3000.0), 10)
    assert (depth.read_depth(tmp_path / "a.png", 10) == 3000).all()


@pytest.mark.parametrize("intrinsics", ["4.25", "0.8,1.1,0.5,0.5", "3.6,3.6,32,24"])
def test_a_focal_length_in_millimetres_is_refused(tmp_path, command, intrinsics):
    write_folder(tmp_path, ROOMS)
    fill = "fill rgb/0.png depth/0.png --scale 1000 -o out/0.ply"
    for line in [fill, "predict rgb/0.png -o out --format ply"]:
        status, said = command(f"{line} --intrinsics {intrinsics}")
        assert status == 1 and "pixels" in said and "millimetres" in said
        assert not (tmp_path / "out").exists()
    with pytest.raises(ValueError, match="millimetres"):
        depth.Camera(4.25, 4.25, 32, 24).points(ROOM.depth)


def test_intrinsics_of_the_sensor_do_not_fit_a_portrait(tmp_path, command):
    Image.fromarray(ROOM.rgb[:, :36]).save("a.png")
    np.save("a.npy", ROOM.depth[:, :36])
    status, said = command("fill a.png a.npy -o a.ply --intrinsics 50,50,23.5,17.5")
    assert status == 1 and "upright" in said
    assert command("fill a.png a.npy -o a.ply --intrinsics 50,50,17.5,23.5")[0] == 0


def test_the_exif_focal_length_of_a_cropped_photo_is_not_used(tmp_path, command):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0xA405: 26, 0xA002: 4000, 0xA003: 3000})
    for cols, expected in [(64, 0), (48, 1)]:
        Image.fromarray(ROOM.rgb[:, :cols]).save("a.jpg", exif=exif)
        np.save("a.npy", ROOM.depth[:, :cols])
        status, said = command("fill a.jpg a.npy -o a.ply")
        assert (status, "cropped" in said) == (expected, expected)


@pytest.fixture
def far_pair(command):
    "A square at a disparity of 8, before a strip at 1 and a background at infinity."
    rng = np.random.default_rng(0)
    left = rng.integers(256, size=(90, 120), dtype=np.uint8)
    right = left.copy()
    right[70:, :-1], right[20:50, 32:72] = left[70:, 1:], left[20:50, 40:80]
    for name, grey in {"l.png": left, "r.png": right}.items():
        Image.fromarray(grey).save(name)
    return "stereo l.png r.png --max-disparity 12 -o d.npy"


@pytest.mark.parametrize(
    ("focal", "baseline", "unit"), [(3.6, 0.06, "pixels"), (200, 60, "0.06")]
)
def test_a_rig_in_millimetres_is_refused(command, far_pair, focal, baseline, unit):
    status, said = command(
        f"{far_pair} --focal {focal} --baseline {baseline} --depth z.npy"
    )
    assert status == 1 and unit in said and "millimetres" in said
    found = fusion.stereo(depth.read_photo("l.png"), depth.read_photo("r.png"), 12)
    with pytest.raises(ValueError, match="millimetres"):
        found.metres(focal, baseline)


def test_what_is_too_far_to_measure_or_to_store_is_a_hole(command, far_pair):
    line = f"{far_pair} --focal 200 --baseline 0.6 --cloud c.ply --depth"
    assert command(f"{line} z.npy")[0] == command(f"{line} z.png")[0] == 0
    floats, stored = np.load("z.npy"), depth.read_depth("z.png", 1000)
    for metres in (floats, stored):
        np.testing.assert_allclose(metres[28:42, 50:70], 15, 0.06)
        assert np.isnan(metres[:12]).all()
    assert np.median(floats[75:]) == pytest.approx(120, 0.1)
    assert np.isnan(stored[75:]).all() and read_ply("c.ply")[0][:, 2].max() <= 240
    rig = depth.Rig(depth.Camera.centred(200, (90, 120)), 0.6, offset=3)
    assert np.isnan(rig.metres([[-3 + 1e-9, -2.6, -2]])).tolist() == [[1, 1, 0]]


def photo_of(kind, shape):
    noise = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    return {"flat": 0 * noise + 128, "noise": noise, "room": ROOM.rgb}[kind]


@pytest.mark.parametrize("kind", ["flat", "noise", "room"])
@pytest.mark.parametrize("far", [13.1, 65.5, 1000, 65504, 1e10])
@pytest.mark.parametrize("place", [np.s_[:6], np.s_[:30, :8], np.s_[5, 20:40:7]])
def test_far_values_beside_a_hole_do_not_spread(kind, far, place):
    wall = np.linspace(1.9, 2.1, 64, dtype=np.float32) * np.ones((48, 1), np.float32)
    given = wall.copy()
    given[6:40, 8:50], given[place] = 0, far
    filled = depth.fill(photo_of(kind, wall.shape), given)
    np.testing.assert_allclose(filled[given == 0], 2, atol=0.101)
    assert np.array_equal(filled[given > 0], given[given > 0])


@pytest.mark.parametrize("elsewhere", [2, 12, 30, 300])
@pytest.mark.parametrize("far", [(65.5, 65.5), (60, 65.5), (100, 117), (900, 1000)])
def test_an_uneven_sky_does_not_spread_whatever_lies_elsewhere(far, elsewhere):
    given = np.full((120, 160), 2.0)
    given[:30], given[30:50, 60:100] = np.linspace(*far, 160), 0
    given[100:, :20] = elsewhere
    filled = depth.fill(np.zeros(given.shape, np.uint8), given)
    np.testing.assert_allclose(filled[given == 0], 2, 1e-4)


def test_a_hole_in_a_far_flat_wall_is_filled_from_that_wall():
    photo, given = np.full((120, 160), 128, np.uint8), np.full((120, 160), 15.0)
    photo[:, :80], given[:, :80], given[40:80, 80:120] = 120, 3, 0
    np.testing.assert_allclose(depth.fill(photo, given)[given == 0], 15, 0.02)


def test_spikes_of_many_values_do_not_spread_and_are_marked():
    given = np.full((48, 64), 2.0)
    given[10:30, 10:50], given[9, 12:48:4] = 0, np.linspace(9, 60, 9)
    filled, doubted = depth.fill(ROOM.rgb, given, return_doubted=True)
    np.testing.assert_allclose(filled[given == 0], 2, 1e-5)
    assert np.array_equal(doubted, given > 2)


def test_a_hole_in_the_sky_is_sky_and_a_real_background_still_fills_its_side():
    photo, given = np.zeros((40, 60), np.uint8), np.full((40, 60), 1.0)
    photo[:, 30:], given[:, 30:] = 200, 30
    truth = given.copy()
    given[15:25, 24:36] = 0
    np.testing.assert_allclose(depth.fill(photo, given), truth, 0.02)
    truth[:, 30:] = 1e10
    given = truth.copy()
    given[5:9, 45:50] = given[5:9, 5:10] = 0
    np.testing.assert_allclose(depth.fill(0 * photo, given), truth, 1e-5)
    np.testing.assert_allclose(depth.colorize(0 * photo, truth), truth, 1e-5)


def test_scenes_that_differ_in_case_or_spacing_are_one(tmp_path):
    write_folder(tmp_path, depth.rooms(4, (12, 16)))
    scenes = ["Küche 1", "küche  1 ", "KÜCHE 1", "hall"]
    rows = [f"{k},{scene}\n" for k, scene in enumerate(scenes)] + ["3,Hall\n"]
    (tmp_path / "Scenes.csv").write_text("".join(rows), encoding="utf-8")
    given = depth.Frames.from_arrays([ROOM.rgb] * 4, [ROOM.depth] * 4, scenes)
    for frames in (depth.read_frames(tmp_path, 1000), given):
        assert frames.scenes == ["Küche 1"] * 3 + ["hall"]
