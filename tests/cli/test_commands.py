"""The real commands, with real models on the toy backbone."""

import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from frame_folders import read_ply, write_folder
from PIL import Image
from small_models import BACKBONE, SMALL

from coupled_depth import depth
from coupled_depth.cli.main import main
from coupled_depth.depth.settings import PRESETS

ROOMS = depth.rooms(9, (48, 64))


def status(line, *more):
    with pytest.raises(SystemExit) as stop:
        main([*line.split(), *map(str, more)])
    return stop.value.code


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    "A folder with a camera's frames in data/, and the model that `train` made."
    folder = tmp_path_factory.mktemp("trained")
    write_folder(folder / "data", ROOMS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(PRESETS, "fast", dataclasses.replace(PRESETS["fast"], **SMALL))
        patch.chdir(folder)
        assert status("train data --scale 1000 -o m --backbone", BACKBONE) == 0
    return folder


@pytest.fixture(autouse=True)
def beside_the_model(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["data", "m"]:
        Path(name).symlink_to(trained / name)


def test_evaluate_scores_what_predict_writes(capsys):
    assert status("predict data/rgb -o out --model m --no-preview") == 0
    errors = [np.load(f"out/{frame.name}.npy") - frame.depth for frame in ROOMS]
    capsys.readouterr()
    assert status("evaluate data --scale 1000 --model m --json") == 0
    scores = json.loads(capsys.readouterr().out)
    rmse = np.sqrt(np.mean(np.square(errors)))
    assert scores["pooled"]["rmse"] == pytest.approx(rmse, rel=1e-3)


def test_photos_as_people_bring_them_get_upright_depth_at_their_size(capsys):
    photo, turned = Image.fromarray(ROOMS[0].rgb), Image.Exif()
    turned[0x0112] = 6
    Path("photos").mkdir()
    photo.rotate(90, expand=True).save("photos/café turned.PNG", exif=turned)
    sizes = {
        "portrait.JPG": ("RGB", 40, 90),
        "panorama.avif": ("RGB", 900, 40),
        "print.jpg": ("CMYK", 64, 48),
        "tiny.png": ("LA", 1, 1),
        "-palette.gif": ("P", 64, 48),
        "large.jpeg": ("L", 6000, 4000),
    }
    for name, (mode, *size) in sizes.items():
        photo.convert(mode).resize(size).save(f"photos/{name}")
    for name in [".DS_Store", "._portrait.JPG", "broken.jpg"]:
        Path("photos", name).write_text("junk")
    assert status("predict photos -o out --model m --no-preview") == 1
    assert "broken.jpg is damaged" in capsys.readouterr().err
    assert len(list(Path("out").iterdir())) == len(sizes) + 1
    for name, (_, cols, rows) in sizes.items():
        metres = np.load(f"out/{Path(name).stem}.npy")
        assert metres.shape == (rows, cols) and 0.1 < metres.min() <= metres.max() < 11
    upright = depth.load("m").predict(ROOMS[0].rgb)
    assert np.array_equal(np.load("out/café turned.npy"), upright)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model half", "half is damaged or not a model"),
        ("--model data/rgb/0.png", "0.png is damaged or not a model"),
        ("--model absent", "absent is not a file"),
        ("--model m --backbone ./data", "cannot load the backbone ./data"),
    ],
)
def test_a_bad_model_is_one_line_and_nothing_is_written(capsys, options, message):
    Path("half").write_bytes(Path("m").read_bytes()[:-100])
    assert status(f"predict data/rgb -o out {options}") == 1
    (complaint,) = capsys.readouterr().err.splitlines()
    assert message in complaint and not Path("out").exists()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("line", "outputs"),
    [
        ("train data --scale 1000 -o out/m", ["m", "m.png"]),
        ("predict data/rgb/0.png -o out --model m", ["0.npy", "0.preview.png"]),
    ],
)
def test_a_kill_at_any_step_leaves_each_output_old_or_new(line, outputs):
    Path("out").mkdir()
    for name in outputs:
        Path("out", name).write_text("an earlier result")
    driver = Path(__file__).parent.with_name("killed_commands.py")
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # safe to fork
    done = subprocess.run(
        [sys.executable, driver, "out", *line.split()],
        env=os.environ | one_thread | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert all(list(state) == list(seen["old"]) for state in seen["killed"])
    for name in outputs:
        states = {state[name] for state in seen["killed"]}
        assert states == {seen["old"][name], seen["new"][name]} and len(states) == 2


def test_fill_with_a_model_keeps_replaces_or_believes_a_wrong_point():
    truth = depth.load("m").predict(ROOMS[0].rgb) * 2
    points = np.zeros_like(truth)
    points[4::8, 4::8] = truth[4::8, 4::8]
    points[20, 20] *= 5
    np.save("points.npy", points)
    line = "fill data/rgb/0.png points.npy --model m -o dense.npy"
    assert status(line, "--outvote") == 0
    assert np.allclose(np.load("dense.npy"), truth, rtol=0.02)
    for options, spreads in [((), False), (("--no-outvote",), True)]:
        assert status(line, *options) == 0
        dense = np.load("dense.npy")
        assert dense[20, 20] == points[20, 20]
        assert (dense[20, 21] > 1.02 * truth[20, 21]) == spreads


@pytest.fixture
def pair():
    "A speckled wall, 6 pixels further left in the right photo."
    wall = np.random.default_rng(0).integers(256, size=(48, 86, 3), dtype=np.uint8)
    Image.fromarray(wall[:, :80]).save("l.png")
    Image.fromarray(wall[:, 6:]).save("r.png")
    Path("calib.txt").write_text(
        "cam0=[100 0 10; 0 100 20; 0 0 1]\ndoffs=4\nbaseline=300\n"
        "width=80\nheight=48\nndisp=16\n"
    )


@pytest.mark.parametrize(
    ("options", "metres", "x"),
    [
        ("--calib calib.txt", 3, 0.6),
        ("--calib calib.txt --model m", 3, 0.6),
        ("--max-disparity 15 --focal 100 --baseline 0.3", 5, -0.475),
    ],
)
def test_stereo_gives_disparity_metres_and_points(pair, capsys, options, metres, x):
    outputs = "-o d.pfm --depth d.png --cloud d.ply --preview p.png"
    assert status(f"stereo l.png r.png {outputs} --json {options}") == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["files"] == outputs.split()[1::2] and answer["warning"] is None
    assert 0 <= answer["gap"] < 0.05
    assert np.median(depth.read_depth("d.pfm")) == pytest.approx(6, abs=0.05)
    assert np.median(depth.read_depth("d.png", 1000)) == pytest.approx(metres, rel=0.01)
    column = read_ply("d.ply")[0][30::80, 0]
    assert np.median(column) == pytest.approx(x, rel=0.01)


def test_stereo_says_that_a_pair_is_swapped_and_prints_the_gap(pair, capsys):
    assert status("stereo r.png l.png --max-disparity 15 -o d.npy") == 0
    out, err = capsys.readouterr()
    assert "warning: left and right seem to be swapped" in err and ", gap " in out


@pytest.mark.parametrize(
    "line",
    [
        "solve a.uai",
        "stereo l.png r.png --calib calib.txt -o d.pfm --cloud d.ply",
        "fill data/rgb/0.png data/depth/0.png --scale 1000 -o a.png",
    ],
)
def test_without_a_model_neither_torch_nor_matplotlib_is_imported(pair, line):
    Path("a.uai").write_text("MARKOV 2 2 2 2 1 0 2 0 1 2 0.2 0.8 4 9 1 1 9\n")
    code = "from coupled_depth.cli.main import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", code, *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numba" in imported and not imported & {"torch", "matplotlib"}
