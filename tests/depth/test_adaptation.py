import numpy as np
import pytest
import torch
from small_models import BACKBONE, FIXTURES, SMALL

from coupled_depth import depth
from coupled_depth.depth import adaptation

ROOMS, NEW = depth.rooms(12, (48, 64), rng=1), depth.rooms(12, (48, 64), rng=2)


@pytest.fixture(scope="module")
def start():
    return depth.load(FIXTURES / "format2_fast.safetensors", BACKBONE)


def changed(frames, change, **options):
    parts = zip(*((f.rgb, change(f), f.scene) for f in frames))
    return depth.Frames.from_arrays(*parts, **options)


def error(model, frames):
    return depth.evaluate(model, frames)["pooled"]["abs_rel"]


def test_frames_that_differ_by_a_constant_give_the_rescaled_model(start, capsys):
    model = depth.fit(changed(ROOMS, lambda f: 7 * start.predict(f.rgb)), start=start)
    assert "only rescaled" in capsys.readouterr().err
    for stage in ("refined", "global"):
        ours, theirs = (m.estimate(NEW.photo(0), stage=stage) for m in (model, start))
        assert np.abs(ours.metres / theirs.metres - 7).mean() < 0.007
    assert model.report.shipped["pooled"]["abs_rel"] == pytest.approx(6 / 7)
    assert model.report.rescaled["pooled"]["abs_rel"] < 1e-4


def test_what_no_constant_can_mend_is_learned(start):
    def tilted(frame):
        return frame.depth * np.geomspace(0.3, 3, 48)[:, None]

    model = depth.fit(changed(ROOMS, tilted), start=start, epochs=80)
    plain = model.report.rescaled["pooled"]["abs_rel"]
    assert error(model, changed(NEW, tilted)) < 0.6 * plain


def test_a_fine_tuning_that_does_harm_is_not_returned(start, monkeypatch):
    fit_decoder = adaptation.fit_decoder

    def harmful(*arguments):
        decoder = fit_decoder(*arguments)
        decoder.level.add_(3)
        return decoder

    monkeypatch.setattr(adaptation, "fit_decoder", harmful)
    model = depth.fit(ROOMS, start=start)
    assert torch.equal(model.refiner.entry, start.refiner.entry)
    ours, plain = model.report.scores["pooled"], model.report.rescaled["pooled"]
    assert ours["rmse"] == pytest.approx(plain["rmse"], 1e-3)


@pytest.mark.parametrize("camera", [None, 80])
def test_a_camera_counts_only_if_the_frames_had_one(start, camera):
    model = depth.fit(changed(ROOMS, lambda f: f.depth, camera=camera), start=start)
    maps = [model.estimate(NEW.photo(0), focal).metres for focal in (None, 150)]
    assert np.array_equal(*maps) == (camera is None)


def test_a_start_that_does_not_suit_is_refused(start):
    old = depth.load(FIXTURES / "format1_fast.safetensors", BACKBONE)
    for options, cause in [
        ({"start": start, "conv_width": 16}, "its conv_width is 8"),
        ({"start": start, "backbone": "facebook/dinov2-small"}, "its backbone is"),
        ({"start": old}, "format 1"),
        ({"start": "m.safetensors"}, "depth.load"),
    ]:
        with pytest.raises(ValueError, match=cause):
            depth.fit(ROOMS, **options)


def test_another_backbone_trains_anew():
    assert depth.fit(ROOMS, **SMALL).report.shipped is None


def test_ten_streets_make_streets_familiar_and_rooms_not(data):
    train, test = (
        depth.read_frames(data / "kitti" / part, 256, "kitti")
        for part in ("train", "test")
    )
    model = depth.fit(train[::4])
    scores, report = depth.evaluate(model, test), model.report
    assert scores["pooled"]["abs_rel"] < 0.2 and not scores["unfamiliar"]
    assert report.scores["pooled"]["rmse"] < 0.7 * report.rescaled["pooled"]["rmse"]
    assert "shipped, rescaled" in repr(report) and report.scores["frames"] == 10
    assert not model.estimate(ROOMS.photo(0)).familiar
