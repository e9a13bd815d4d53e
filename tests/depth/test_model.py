import ast
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from skimage.data import stereo_motorcycle
from small_models import BACKBONE, FIXTURES, SMALL

import coupled_depth
from coupled_depth import depth
from coupled_depth.depth import model_file
from coupled_depth.depth.settings import PRESETS

ROOMS = depth.rooms(12, (48, 64))
PHOTO = ROOMS.photo(0)
ROOMS_WITH_CAMERA = depth.Frames.from_arrays(
    *zip(*((f.rgb, f.depth, f.scene) for f in ROOMS)), camera=52
)


@pytest.fixture(scope="module", params=["paper", "fast"])
def model(request):
    return depth.fit(ROOMS, request.param, **SMALL)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "m.safetensors")
    return tmp_path / "m.safetensors"


@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (200, 90), (20, 3000), (900, 1200)])
@pytest.mark.parametrize("stage", ["refined", "global"])
def test_any_shape_gives_metres_in_the_training_range(model, shape, stage):
    rgb = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    rgb.flags.writeable = False
    metres = model.estimate(rgb, stage=stage).metres
    assert metres.shape == shape and metres.dtype == np.float32
    assert (
        model.limits[0] - 1e-3 <= metres.min() <= metres.max() <= model.limits[1] + 1e-3
    )


def test_a_loaded_model_is_the_saved_one(model, saved):
    loaded = depth.load(saved)
    assert loaded.settings == model.settings
    before, after = (m.estimate(PHOTO) for m in (model, loaded))
    for part in ("metres", "low", "high", "familiar", "distance"):
        assert np.array_equal(getattr(before, part), getattr(after, part))


@pytest.mark.parametrize("preset", ["paper", "fast"])
def test_files_of_format_1_keep_their_predictions(preset):
    model = depth.load(FIXTURES / f"format1_{preset}.safetensors", backbone=BACKBONE)
    stored = np.load(FIXTURES / "format1_predictions.npz")
    # Processors with and without bfloat16 differ by this much.
    assert np.allclose(model.predict(stored["photo"]), stored[preset], rtol=0.01)


@pytest.mark.parametrize("preset", ["paper", "fast"])
def test_a_file_of_format_1_loses_nothing_when_saved_again(preset, tmp_path):
    original = FIXTURES / f"format1_{preset}.safetensors"
    depth.load(original, BACKBONE).save(tmp_path / "copy")
    (_, tensors), (_, copy) = map(model_file.read_model, (original, tmp_path / "copy"))
    torch.testing.assert_close({k: copy[k] for k in tensors}, tensors, rtol=0, atol=0)
    old, new = depth.load(original, BACKBONE), depth.load(tmp_path / "copy")
    assert new.settings == old.settings
    assert np.array_equal(new.predict(PHOTO), old.predict(PHOTO))


@pytest.mark.parametrize("preset", ["paper", "fast"])
def test_format_1_takes_any_photo_and_camera_and_claims_no_interval(preset):
    model = depth.load(FIXTURES / f"format1_{preset}.safetensors", BACKBONE)
    e = model.estimate(0 * PHOTO, camera=500)
    assert e.familiar and np.array_equal(e.metres, model.predict(0 * PHOTO))
    assert np.allclose([e.low.mean(), e.high.mean()], model.limits)


def test_a_file_of_format_2_keeps_its_estimates():
    model = depth.load(FIXTURES / "format2_fast.safetensors", BACKBONE)
    stored = np.load(FIXTURES / "format2_estimates.npz")
    for name, camera in {"unknown": None, "long": 60, "wide": 13}.items():
        e = model.estimate(stored["photo"], camera)
        error = np.abs(np.stack([e.metres, e.low, e.high]) / stored[name] - 1)
        assert e.familiar and error.mean() < 0.003 and error.max() < 0.03


def test_the_docstring_of_settings_gives_every_default_and_every_change_in_fast():
    entries = re.findall(
        r"^    (\w+) : .*default (.+)\n((?: {8}.+\n)+)", depth.Settings.__doc__, re.M
    )
    defaults = {name: ast.literal_eval(text) for name, text, _ in entries}
    assert defaults == asdict(depth.Settings())
    changes = {
        name: ast.literal_eval(found[1])
        for name, _, meaning in entries
        if (found := re.search(r'"fast": (.+)\.$', meaning))
    }
    assert defaults | changes == asdict(PRESETS["fast"])


def test_truncated_or_altered_files_are_refused(saved):
    content, rng = saved.read_bytes(), np.random.default_rng(0)
    header = 8 + int.from_bytes(content[:8], "little")
    for at in [
        0,
        5,
        *rng.integers(header - 8, size=40),
        *rng.integers(header, len(content), 10),
    ]:
        altered = content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
        for damaged in (content[:at], altered):
            saved.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"m\.safetensors"):
                depth.load(saved)


def test_foreign_newer_and_missing_files_are_named(model, tmp_path, monkeypatch):
    torch.save({"a": torch.ones(1)}, tmp_path / "pickle")
    safetensors.torch.save_file({"a": torch.ones(1)}, tmp_path / "foreign")
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", model_file.FORMAT + 1)
        model.save(tmp_path / "newer")
    causes = {"pickle": "not a model", "foreign": "another program", "newer": "upgrade"}
    for name, cause in (causes | {"absent": "not a file"}).items():
        with pytest.raises((ValueError, OSError), match=cause):
            depth.load(tmp_path / name)


def test_a_moved_backbone_works_and_another_is_refused(model, saved, tmp_path):
    moved, other = (shutil.copytree(BACKBONE, tmp_path / name) for name in "ab")
    assert np.array_equal(depth.load(saved, moved).predict(PHOTO), model.predict(PHOTO))
    weights = safetensors.torch.load_file(moved / "model.safetensors")
    weights = {name: 2 * tensor for name, tensor in weights.items()}
    safetensors.torch.save_file(weights, other / "model.safetensors", {"format": "pt"})
    with pytest.raises(ValueError, match="not the backbone"):
        depth.load(saved, other).predict(PHOTO)


def python(code, **environment):
    command = [sys.executable, "-c", f"from coupled_depth import depth; {code}"]
    return subprocess.run(
        command, env=os.environ | environment, text=True, capture_output=True
    )


def test_with_no_network_the_needed_download_is_named(tmp_path):
    code = "depth.load().predict(depth.rooms(1).photo(0))"
    run = python(
        code, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path), HF_HUB_CACHE=str(tmp_path)
    )
    last = run.stderr.splitlines()[-1]
    assert "facebook/dinov2-small" in last and "--backbone" in last


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_agrees_with_the_cpu(model, saved):
    photo = "depth.rooms(12, (48, 64)).photo(0)"
    code = f"print(depth.load({str(saved)!r}).predict({photo}).tolist())"
    on_cpu = json.loads(python(code, CUDA_VISIBLE_DEVICES="").stdout)
    assert np.allclose(model.predict(PHOTO), on_cpu, rtol=0.01)


def test_the_shipped_model_sees_the_motorcycles_shape():
    photo, _, disparity = stereo_motorcycle()
    known = np.isfinite(disparity)
    truth, model = np.where(known, disparity, np.nan), depth.load()

    def agreement(nearness, within_rows=False):
        maps = np.where(known, [nearness, truth], np.nan)
        maps -= within_rows * np.nanmean(maps, 2, keepdims=True)
        return np.corrcoef(maps[:, known])[0, 1]

    refined, coarse = (1 / model.predict(photo, s) for s in ("refined", "global"))
    lower_is_nearer = np.indices(truth.shape)[0]
    assert agreement(refined) > agreement(lower_is_nearer) + 0.05
    assert agreement(refined, True) > 0.5 > agreement(coarse, True)


def test_the_shipped_files_are_small_and_have_their_presets_settings():
    files = (Path(coupled_depth.__file__).parent / "models").glob("*.safetensors")
    assert sum(path.stat().st_size for path in files) < 35e6
    for preset in ("fast", "accurate"):
        expected = PRESETS[preset].sized_for((480, 640))
        assert depth.load(preset=preset).settings == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "paper"}, "shipped presets"),
        ({"path": "m", "preset": "fast"}, "both"),
    ],
)
def test_a_preset_must_name_a_shipped_model(options, message):
    with pytest.raises(ValueError, match=message):
        depth.load(**options)


def test_the_global_model_sets_part_of_the_scale_and_only_at_its_own_lens():
    model = depth.fit(ROOMS_WITH_CAMERA, **SMALL | {"zoom_crops": 0, "hold_out": 0})
    model, old = replace(model, limits=(0.01, 100)), model.global_model
    doubled = old._replace(mean_map=2 * old.mean_map, atoms=2 * old.atoms)
    farther = replace(model, global_model=doubled)
    assert np.allclose(farther.predict(PHOTO) / model.predict(PHOTO), 2**0.4, 0.01)
    long = (m.predict(PHOTO, camera=150) for m in (farther, model))
    assert np.allclose(*long, 0.01)


def test_the_shipped_model_on_nyu(data):
    frames = depth.read_frames(data / "nyu/test", 1000, "nyu")[::12]
    assert depth.evaluate(depth.load(), frames)["pooled"]["rmse"] < 0.55
