"""The shipped models: lenses, intervals, familiarity and edges, on real photos."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from frame_folders import write_folder
from PIL import Image

from coupled_depth import depth, fusion
from coupled_depth.depth.learning.edges import edge_f1
from coupled_depth.examples import rooms, two_cameras

GARAGE, RIGHT, DISPARITY = skimage.data.stereo_motorcycle()
TRUTH, FOCAL = two_cameras.true_metres(DISPARITY), two_cameras.rig(1)["focal"]
COFFEE = skimage.data.coffee()[::2, ::2]


@pytest.fixture(scope="module")
def model():
    return depth.load()


def test_only_familiar_photos_get_metres(model):
    noise = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
    for rgb in [COFFEE, noise, 0 * noise, 0 * noise + 255]:
        with pytest.raises(depth.UnfamiliarPhoto, match="relative=True"):
            model.predict(rgb)
        e, relative = model.estimate(rgb), model.predict(rgb, relative=True)
        assert np.allclose(relative * np.median(e.metres), e.metres)
    assert model.plot(COFFEE).axes[-1].get_ylabel() == "relative depth"
    assert np.array_equal(model.predict(GARAGE), model.estimate(GARAGE).metres)


def test_a_camera_is_in_pixels_of_its_photo(model):
    half = np.asarray(Image.fromarray(GARAGE).reduce(2))
    whole, same, longer = (
        np.median(model.predict(rgb, camera=f))
        for rgb, f in [(GARAGE, FOCAL), (half, FOCAL / 2), (half, FOCAL)]
    )
    assert same == pytest.approx(whole, 0.02) and longer > 1.03 * whole


@pytest.mark.parametrize("camera", [4.25, -500, np.nan, "500", (500, 500, 320, 240)])
def test_a_camera_that_cannot_be_is_refused(model, camera):
    with pytest.raises(ValueError, match=r"focal length"):
        model.estimate(GARAGE, camera)


def test_a_wide_lens_that_is_named_keeps_the_scale_of_its_middle(model, monkeypatch):
    monkeypatch.setattr(rooms, "FOCAL", rooms.FOCAL / 2)
    wide, middle = depth.rooms(1, (480, 640)).photo(0), np.s_[120:360, 160:480]
    whole, part = (model.estimate(rgb, 259.4).metres for rgb in (wide, wide[middle]))
    assert np.log(whole[middle] / part).mean() == pytest.approx(0, abs=0.04)


def test_batches_give_each_photo_its_own_estimate(model):
    photos = [
        (GARAGE, None),
        (RIGHT, None),
        (RIGHT, 2000),
        (COFFEE, 500),
        (GARAGE, None),
    ]
    for e, photo in zip(model.estimate_all(photos, ahead=2), photos, strict=True):
        alone = model.estimate(*photo)
        assert e.familiar == alone.familiar
        assert np.abs(e.high / alone.high - 1).mean() < 0.005


def test_accurate_has_the_sharper_edges(model):
    accurate = depth.load(preset="accurate")
    plain, sharp = (m.predict(GARAGE, camera=FOCAL) for m in (model, accurate))
    assert edge_f1(sharp, TRUTH) > edge_f1(plain, TRUTH) + 0.1
    assert not accurate.estimate(COFFEE).familiar


def test_evaluate_densify_and_stereo_take_an_unfamiliar_photo(model):
    truth = model.estimate(COFFEE).metres / 5
    scores = depth.evaluate(model, depth.Frames.from_arrays([COFFEE], [truth]))
    assert scores["unfamiliar"] == ["0"] and scores["coverage"] < 0.1
    sparse = np.zeros_like(truth)
    sparse[50, 50] = truth[50, 50]
    assert np.allclose(fusion.densify(COFFEE, sparse), truth, 0.01)
    found = fusion.stereo(COFFEE[:, :-4], COFFEE[:, 4:], 8, model=model)
    assert np.median(found.disparity) == pytest.approx(4, abs=0.1)


def test_an_error_where_the_model_is_unsure_spreads_less_to_where_it_is_sure():
    class Wall:
        def __init__(self, widths):
            self.widths = np.float32([np.repeat(widths, 20)])

        def estimate(self, rgb):
            return depth.Estimate(
                np.full((40, 40), 2, "f4"), True, 0, self.widths, (1, 9)
            )

    sparse = np.zeros((40, 40))
    sparse[::10, 2], sparse[20, 24] = 2.0, 2.5
    even, unsure = (
        fusion.densify(
            np.zeros((40, 40), np.uint8), sparse, Wall(widths), outvote=False
        )
        for widths in ([0.2, 0.2], [0.05, 0.6])
    )
    assert abs(unsure[20, 16] - 2) < abs(even[20, 16] - 2) / 2


def test_on_nyu_through_two_lenses(model, data):
    frames = depth.read_frames(data / "nyu/test", 1000, "nyu", camera=518.86)[::12]
    whole = depth.evaluate(model, frames)
    assert 0.84 < whole["coverage"] < 0.96 and not whole["unfamiliar"]
    parts = zip(*((f.rgb[120:360, 160:480], f.depth[120:360, 160:480]) for f in frames))
    zoomed = depth.Frames.from_arrays(*parts, camera=518.86)
    assert depth.evaluate(model, zoomed)["pooled"]["abs_rel"] < 0.17


def test_streets_are_unfamiliar(model, data):
    photos = sorted((data / "kitti/train/rgb").iterdir())[::4]
    assert not any(model.estimate(depth.read_photo(p)).familiar for p in photos)


def save_photos():
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0xA405] = 100
    Path("photos").mkdir()
    Image.fromarray(GARAGE).save("photos/garage.png", exif=exif.tobytes())
    Image.fromarray(COFFEE).save("photos/coffee.png")
    return 100 * np.hypot(500, 741) / np.hypot(36, 24)


def written(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_the_command_reads_the_lens_and_names_the_unfamiliar_photo(command, model):
    focal = save_photos()
    status, complaint = command("predict photos -o out --format png --interval")
    assert status == 1 and "coffee.png is unlike" in complaint
    assert "garage" not in complaint
    assert written("out") == [
        *("coffee.preview.png", "coffee.relative.npy", "garage.high.npy"),
        *("garage.low.npy", "garage.png", "garage.preview.png"),
    ]
    e = model.estimate(GARAGE, focal)
    assert np.allclose(depth.read_depth("out/garage.png", 1000), e.metres, atol=2e-3)
    assert np.allclose(np.load("out/garage.low.npy"), e.low, 1e-3)
    assert not np.allclose(model.predict(GARAGE), e.metres, 0.02)
    assert np.median(np.load("out/coffee.relative.npy")) == pytest.approx(1)


def test_relative_and_known_take_any_photo(command):
    save_photos()
    assert command("predict photos -o a --relative --no-preview")[0] == 0
    assert written("a") == ["coffee.relative.npy", "garage.relative.npy"]
    assert command("predict photos -o b --known 250,100,0.4 --no-preview")[0] == 0
    for name in ("coffee", "garage"):
        relative = np.load(f"a/{name}.relative.npy")
        assert np.allclose(
            np.load(f"b/{name}.npy"), 0.4 * relative / relative[100, 250]
        )


def test_frames_take_their_camera_from_exif_unless_one_is_given(tmp_path):
    write_folder(tmp_path, depth.rooms(2, (24, 36)))
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0xA405] = 50
    Image.open(tmp_path / "rgb/1.png").copy().save(
        tmp_path / "rgb/1.png", exif=exif.tobytes()
    )
    first, second = depth.read_frames(tmp_path, 1000)
    assert first.camera is None and second.camera.fx == pytest.approx(50)
    given = replace(second.camera, fx=30)
    assert [f.camera for f in depth.read_frames(tmp_path, 1000, camera=given)] == [
        given
    ] * 2
