"""Runs the README's examples, beside the files that they name."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from frame_folders import write_folder
from PIL import Image
from skimage.data import stereo_motorcycle

from coupled_depth import depth
from coupled_depth import labeling as ml
from coupled_depth.cli.main import main

README = (Path(__file__).parent.parent / "README.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    left, right, _ = (picture[::4, ::4] for picture in stereo_motorcycle())
    for name, rgb in {"photo.jpg": left, "left.png": left, "right.png": right}.items():
        Image.fromarray(rgb).save(name)
    write_folder(tmp_path / "my_data", depth.rooms(3, (48, 64)))


def test_commands():
    commands = re.findall(r"^coupled-depth (.*)$", README, re.MULTILINE)
    for command in commands:
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command, comments=True))
        assert not stop.value.code, command
    assert np.load("out/photo.npy").shape == (125, 186)
    assert depth.load("my.safetensors").limits != depth.load().limits


def test_python():
    names = {}
    for block in re.findall(r"```python\n(.*?)```", README, re.DOTALL):
        exec(block, names)
    assert names["metres"].shape == (125, 186)
    other = ml.expansion(names["problem"], init=names["result"].labels)
    assert names["result"].lower_bound <= other.energy
    assert names["result"].gap <= 0.005


def test_a_portrait_photo_is_predicted_upright():
    upright, exif = depth.read_photo("photo.jpg")[:, :90], Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(upright)).save("photo.jpg", exif=exif, quality=95)
    names = {}
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], names)
    expected = names["model"].predict(upright)
    assert np.abs(names["metres"] / expected - 1).mean() < 0.05
