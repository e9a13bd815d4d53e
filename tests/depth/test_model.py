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
from coupled_depth.depth.model import PRESETS

ROOMS = depth.rooms(12, (48, 64))
PHOTO = ROOMS.photo(0)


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
    metres = model.predict(rgb, stage)
    assert metres.shape == shape and metres.dtype == np.float32
    assert (
        model.limits[0] - 1e-3 <= metres.min() <= metres.max() <= model.limits[1] + 1e-3
    )


def test_a_loaded_model_is_the_saved_one(model, saved):
    loaded = depth.load(saved)
    assert loaded.settings == model.settings
    assert np.array_equal(loaded.predict(PHOTO), model.predict(PHOTO))


@pytest.mark.parametrize("preset", ["paper", "fast"])
def test_files_of_format_1_keep_their_predictions(preset):
    model = depth.load(FIXTURES / f"format1_{preset}.safetensors", backbone=BACKBONE)
    stored = np.load(FIXTURES / "format1_predictions.npz")
    # Processors with and without bfloat16 differ by this much.
    assert np.allclose(model.predict(stored["photo"]), stored[preset], rtol=0.01)


@pytest.mark.parametrize("preset", ["paper", "fast"])
def test_a_file_of_format_1_is_saved_again_as_it_was(preset, tmp_path):
    original = FIXTURES / f"format1_{preset}.safetensors"
    depth.load(original).save(tmp_path / "copy")
    (about, tensors), (about_copy, copy) = (
        model_file.read_model(path) for path in (original, tmp_path / "copy")
    )
    assert about_copy == about
    torch.testing.assert_close(copy, tensors, rtol=0, atol=0)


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
        patch.setattr(model_file, "FORMAT", 2)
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
    assert (
        Path(coupled_depth.__file__).parent / "models/nyu.safetensors"
    ).stat().st_size < 15e6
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


def test_the_shipped_model_only_blends_in_a_tenth_of_the_global_estimate():
    model = depth.load()
    model = replace(model, settings=replace(model.settings, penalty=None))
    mean_map = model.global_model.mean_map + 1
    farther = replace(
        model, global_model=model.global_model._replace(mean_map=mean_map)
    )
    for stage, change in {"global": 1.0, "refined": 0.1}.items():
        moved = farther.predict(PHOTO, stage) - model.predict(PHOTO, stage)
        assert np.allclose(moved, change, atol=1e-4)


def test_the_shipped_model_on_nyu(data):
    frames = depth.read_frames(data / "nyu/test", 1000, "nyu")[::12]
    assert depth.evaluate(depth.load(), frames)["pooled"]["rmse"] < 0.55
