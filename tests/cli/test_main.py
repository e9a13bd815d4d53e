"""The commands' own logic, with a stand-in for the model."""

import dataclasses
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from frame_folders import read_ply, write_folder, write_kitti, write_nyu
from PIL import Image

from coupled_depth import __version__, depth
from coupled_depth.cli.main import COMMANDS, main
from coupled_depth.core.files import atomic
from coupled_depth.depth.data.depth_files import read_depth
from coupled_depth.examples.rooms import rooms
from coupled_depth.labeling import solve
from coupled_depth.viz.plots import figure

ROOMS = rooms(3, (24, 32))
PAIR = "stereo data/rgb/0.png data/rgb/1.png"


class StandIn:
    "Says 2 m everywhere, and 70 m at its global stage."

    report = SimpleNamespace(figure=lambda: figure()[0])

    def estimate(self, rgb, camera=None, stage="refined"):
        metres = np.full(rgb.shape[:2], {"refined": 2, "global": 70}[stage], np.float32)
        return depth.Estimate(metres, True, 0, None, (1, 99))

    def estimate_all(self, photos, stage, ahead):
        return (self.estimate(*photo, stage) for photo in photos)

    def save(self, path):
        with atomic(path) as file:
            file.write(b"model")


@pytest.fixture
def calls(monkeypatch):
    "The arguments that `fit` and `load` were given."
    seen = []

    def stand_in(*arguments, **options):
        seen.append((arguments, options))
        return StandIn()

    for name in ["fit", "load"]:
        monkeypatch.setitem(vars(depth), name, stand_in)
    return seen


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, calls):
    "Runs a command beside data/, and gives its status, output and complaints."
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "data", ROOMS)

    def command(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsys.readouterr()
        return (
            stop.value.code,
            out,
            [e for e in err.splitlines() if "compiling" not in e],
        )

    return command


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("command", [c.__name__.replace("_", "-") for c in COMMANDS])
def test_help_has_examples(run, command):
    status, out, _ = run(f"{command} --help")
    assert status == 0 and f"\n    coupled-depth {command} " in out


def test_version(run):
    assert run("--version") == (0, f"coupled-depth {__version__}\n", [])


def test_help_imports_nothing_slow():
    code = "from coupled_depth.cli.main import main; main(['train', '--help'])"
    command = [sys.executable, "-X", "importtime", "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & {"torch", "matplotlib", "numba"}


def test_predict_writes_every_format_and_may_be_run_again(run, calls):
    line = "predict data/rgb/0.png -o out --format png --format pfm --format tif"
    for _ in range(2):
        status, out, err = run(line + " --scale 256 --model m --backbone b")
        assert (status, err) == (0, [])
    assert sorted(out.split()) == sorted(map(str, Path("out").iterdir()))
    assert Path("out/0.preview.png").exists()
    for name, scale in [("0.png", 256), ("0.pfm", None), ("0.tif", None)]:
        assert (read_depth(f"out/{name}", scale) == 2).all()
    assert calls[0] == ((Path("m"),), {"backbone": "b", "preset": None})


def test_predict_into_the_photos_own_folder_does_not_feed_on_its_previews(run):
    first = run("predict data/rgb data/rgb/0.png -o data/rgb")
    assert first[0] == 0 and len(first[1].split()) == 6
    assert run("predict data/rgb -o data/rgb") == first


def test_one_corrupt_photo_is_named_and_the_others_are_written(run, calls):
    Path("data/rgb/1.png").write_bytes(Path("data/rgb/1.png").read_bytes()[:200])
    status, _, (complaint,) = run("predict data/rgb -o out --no-preview")
    assert status == 1 and "1.png is damaged" in complaint and len(calls) == 1
    assert sorted(path.name for path in Path("out").iterdir()) == ["0.npy", "2.npy"]


def test_70_metres_do_not_wrap_around(run):
    line = "predict data/rgb/0.png -o out --global-only --format png --format npy"
    status, _, (complaint,) = run(line)
    assert status == 1 and "does not fit 16 bits" in complaint
    assert not Path("out/0.png").exists() and (np.load("out/0.npy") == 70).all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict absent.jpg -o out", "absent.jpg: No such file"),
        ("predict data -o out", "data holds no photos"),
        ("predict data/rgb/0.png data/depth/0.png -o out", "outputs of one name"),
        ("predict data/rgb -o data/../data/rgb --format png", "is also an input"),
        ("predict data/rgb -o data/depth --format png", "did not write"),
        ("predict data/rgb -o holiday.png", "cannot write in"),
        ("predict data/rgb -o out --format jpg", "--format is npy"),
        ("predict data/rgb -o out --scale 0", "scale must be positive"),
        ("predict data/rgb -o out --intrinsics 1,2", "--intrinsics must be"),
        ("predict data/rgb -o out --intrinsics -5", "--intrinsics must be"),
        ("predict data/rgb -o out --known 1,2", "--known is a pixel's"),
        ("predict data/rgb -o out --known 1,2,-3", "--known is a pixel's"),
        ("predict data/rgb -o out --known inf,2,3", "--known is a pixel's"),
        ("predict data/rgb/0.png -o out --known 5,24,3", "which is 32x24"),
        ("predict data/rgb -o out --known 1,2,3 --relative", "gives no metres"),
        ("predict data/rgb -o out --relative --format ply", "gives no metres"),
        ("predict data/rgb -o out --known 1,2,3 --interval", "leave out --known"),
        ("export --size 640 -o m.onnx", "WIDTHxHEIGHT"),
        ("export -o holiday.png", "end the name"),
        ("train data --scale 1000 --intrinsics 4 -o m", "millimetres times"),
        ("train data --scale 1000 --split test -o m", "no split"),
        (
            "fill data/rgb/0.png data/depth/0.png --scale 9 -o a.npy --backbone b",
            "add --prior",
        ),
        (f"{PAIR} -o d.pfm", "give --max-disparity"),
        (f"{PAIR} -o d.pfm --max-disparity 0", "max_disparity is 0"),
        (f"{PAIR} -o d.png --max-disparity 8", "end the name with one of .pfm"),
        (f"{PAIR} -o d.pfm --max-disparity 8 --cloud d.ply", "need --calib"),
        (f"{PAIR} -o d.pfm --max-disparity 8 --focal 30", "both --focal and"),
        (f"{PAIR} -o d.pfm --focal 30 --baseline 0", "baseline is 0"),
        (f"{PAIR} -o d.pfm --calib absent.txt", "absent.txt"),
        (f"{PAIR} -o d.pfm --calib holiday.png", "holiday.png is not plain text"),
        (f"{PAIR} -o d.pfm --depth d.pfm", "two outputs"),
        (f"{PAIR} -o d.pfm --preview data/rgb/1.png", "is also an input"),
        ("stereo data/rgb/0.png holiday.png -o d.pfm --max-disparity 8", "of one size"),
        ("solve absent.uai", "absent.uai is not a file"),
        ("solve holiday.png", "end the name with one of .uai"),
        ("solve data", "data has no file that ends in"),
        ("solve a.npz -o a.csv", "end the name with one of .npy"),
        ("solve a.npz -o holiday.png/a.npy", "cannot write in"),
        ("solve a.npz --gap -1", "gap is -1"),
        ("solve a.npz --time-limit -1", "time_limit is -1"),
        ("solve a.npz --tolerance nan", "tolerance is nan"),
        ("train data -o m", "give scale"),
        ("train absent --scale 1000 -o m", "absent is not a folder"),
        ("train data --scale 1000 -o data", "is a folder"),
        ("train data --scale 1000 -o data/rgb/m", "among the frames"),
        ("train data --scale 1000 -o holiday.png/m", "cannot write in"),
        ("train data --scale 1000 -o holiday.safetensors", "did not write"),
        ("train data --scale 1000 -o m.png", "two outputs"),
        ("train data --scale 1000 -o m --scheduler bad://", "--scheduler"),
        ("evaluate data --scale 1000 --protocol nuy", "protocol must be"),
        ("fill data/rgb/0.png data/depth/0.png -o a.png", "give scale"),
        ("fill data/rgb/0.png data/depth/0.png --scale 1000 -o a.jpg", "end the name"),
        ("fill holiday.png data/depth/0.png --scale 1000 -o a.png", "0.png is 24x32"),
        ("fill data/rgb/0.png holes.npy -o a.png", "holes.npy has only holes"),
        ("fill data/rgb data/depth --scale 1000 -o data/depth", "is also an input"),
        ("fill data/rgb data/depth/0.png --scale 1000 -o out", "is not a folder"),
    ],
)
def test_bad_input_is_one_line_before_any_work_and_changes_nothing(
    run, calls, line, message
):
    Image.new("RGB", (5, 5)).save("holiday.png")
    np.save("holes.npy", np.zeros((24, 32)))
    np.savez("a.npz", unary=np.ones((2, 2, 2)), distance=1 - np.eye(2))
    before = contents()
    status, out, (complaint,) = run(line)
    assert (status, out, calls) == (1, "", []) and message in complaint
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("perdict", "'predict'"),
        ("predict a.jpg", "--out"),
        ("predict a.jpg -o out --modle m", "--model"),
        ("train data --scale mm -o m", "'--scale'"),
        ("solve", "Missing argument"),
    ],
)
def test_a_mistake_in_the_command_is_one_line(run, line, message):
    status, out, (complaint,) = run(line)
    assert (status, out) == (2, "") and message in complaint


def test_no_command_shows_the_help(run):
    assert run("") == run("--help")


def test_a_name_cannot_break_the_line_or_drive_the_terminal(run):
    Path("data/rgb/a\n\x1b[2J.jpg").touch()
    _, _, (complaint,) = run("predict data/rgb -o out --no-preview")
    assert r"a\n\x1b[2J.jpg is damaged" in complaint


def test_solve_prints_json_and_writes_labels(run):
    Path("a.uai").write_text("MARKOV 2 2 2 2 1 0 2 0 1 2 0.2 0.8 4 9 1 1 9")
    status, out, (warning,) = run("solve a.uai --json -o a.txt")
    answer = json.loads(out)
    assert status == 0 and answer["labels"] == np.loadtxt("a.txt").tolist() == [1, 1]
    assert answer["energy"] == answer["lower_bound"] == pytest.approx(-np.log(7.2))
    assert (
        "a.uai: the file ends without" in warning and answer["warnings"][0] in warning
    )
    assert "energy -1.974081026, lower bound -1.974081026" in run("solve a.uai")[1]


def test_solve_goes_on_past_a_bad_model_in_a_folder(run):
    Path("data/a.uai.gz").write_text("MARKOV")
    np.savez("data/b.npz", unary=[[[1, 0], [0, 0.1]]], distance=1 - np.eye(2))
    status, out, (complaint,) = run("solve data --json -o out")
    assert status == 1 and "a.uai.gz is damaged" in complaint
    assert json.loads(out)["labels"] == np.load("out/b.npz.npy").tolist() == [[1, 1]]


def test_ctrl_c_in_solve_keeps_the_labeling_and_ends_the_batch(run, monkeypatch):
    def interrupted(*arguments):
        return dataclasses.replace(solve(*arguments), stopped="interrupted")

    monkeypatch.setattr("coupled_depth.labeling.solve", interrupted)
    for name in ["a", "b"]:
        np.savez(f"data/{name}.npz", unary=[[[1, 0]]], distance=1 - np.eye(2))
    status, out, _ = run("solve data -o out")
    assert status == 130 and "stopped: interrupted" in out
    assert [path.name for path in Path("out").iterdir()] == ["a.npz.npy"]


def test_a_wall_becomes_a_cloud_from_given_or_recorded_intrinsics(run):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0xA405] = 36  # on film 36 mm wide: as wide as it is far
    Image.new("RGB", (300, 200)).save("phone.jpg", exif=exif)
    for option, width in [
        ("", 2),
        ("--intrinsics 150", 4),
        ("--intrinsics 600,1,0,0", 1),
    ]:
        assert run(f"predict phone.jpg -o out --format ply {option}")[0] == 0
        points, _ = read_ply("out/phone.ply")
        assert np.ptp(points[:, 0]) == pytest.approx(width * 299 / 300)
    status, _, (complaint,) = run("predict data/rgb/0.png -o out --format ply")
    assert status == 1 and "0.png does not state its focal length" in complaint
    line = "fill data/rgb/0.png data/depth/0.png --scale 1000 --intrinsics 30 -o a.ply"
    assert run(line)[0] == 0
    points, _ = read_ply("a.ply")
    cols, rows = (
        np.rint(30 * points[:, :2] / points[:, 2:] + [15.5, 11.5]).astype(int).T
    )
    assert len(points) > 0.95 * 24 * 32
    assert np.allclose(points[:, 2], ROOMS[0].depth[rows, cols], atol=6e-4)


def test_the_cloud_of_a_large_photo_is_thinned_and_keeps_its_width(run):
    Image.new("RGB", (2001, 1001)).save("a.jpg")
    assert (
        run("predict a.jpg -o out --format ply --intrinsics 1000 --no-preview")[0] == 0
    )
    points, _ = read_ply("out/a.ply")
    assert len(points) == 1001 * 501 and points[[0, -1], 0].tolist() == [-2, 2]


def test_the_commands_take_nyu_and_kitti_as_they_come(run, calls):
    write_nyu(Path("nyu"), ROOMS, train=[1, 3], test=[2])
    assert run("train nyu --split train -o m")[0] == 0
    assert calls[0][0][0].names == ["0001", "0003"]
    for name in ["nyu_depth_v2_labeled.mat", "splits.mat"]:
        assert run(f"train nyu --split train -o nyu/{name}")[0] == 1
    Path("list.txt").write_text(write_kitti(Path("kitti"), [[4, 0, 0]]))
    scores = json.loads(run("evaluate kitti --split list.txt --json")[1])
    assert scores["pooled"]["abs_rel"] == 0.5


def test_train_passes_its_options_on_and_writes_the_model_and_its_picture(run, calls):
    line = "train data --scale 1000 -o new/m.safetensors --preset paper --protocol nyu"
    for _ in range(2):
        assert run(line + " --max-depth 7 --backbone b")[0] == 0
    (frames,), options = calls[0]
    assert options == {"preset": "paper", "backbone": "b", "client": None}
    assert (frames.protocol.name, frames.protocol.max_depth) == ("nyu", 7)
    assert sorted(p.name for p in Path("new").iterdir()) == ["m.png", "m.safetensors"]
    assert run("train data --scale 1000 -o m --from-scratch --intrinsics 30")[0] == 0
    (frames,), options = calls[-1]
    assert options["start"] is None and frames[0].camera.fx == 30


def test_train_connects_to_a_scheduler(run, calls):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        address = cluster.scheduler_address
        assert run(f"train data --scale 1000 -o m --scheduler {address}")[0] == 0
    assert isinstance(calls[0][1]["client"], distributed.Client)


@pytest.mark.filterwarnings("default")
def test_evaluate_prints_json_and_warns_of_sky_once(run):
    for name in ["0", "1", "2"]:
        Path(f"data/depth/{name}.png").unlink()
        np.save(
            f"data/depth/{name}.npy", np.repeat([[1000.0], [1.0]], 12, 0).repeat(32, 1)
        )
    status, out, (warning,) = run("evaluate data --json")
    assert status == 0 and "taken for sky" in warning
    assert json.loads(out)["pooled"]["abs_rel"] == 1
    assert json.loads(out)["left_out"]["out_of_range"] == 3 * 12 * 32
    assert "per image" in run("evaluate data")[1]


def test_fill_keeps_stored_values_in_files_and_in_folders(run):
    stored = np.random.default_rng(0).integers(1, 65535, (24, 32), np.uint16)
    stored[5:15, 5:15] = 0
    Image.fromarray(stored).save("data/depth/0.png")
    assert run("fill data/rgb/0.png data/depth/0.png --scale 5000 -o a.png")[0] == 0
    filled = np.asarray(Image.open("a.png"))
    assert filled.all() and np.array_equal(filled[stored > 0], stored[stored > 0])
    assert run("fill data/rgb data/depth --scale 5000 -o out")[0] == 0
    assert len(list(Path("out").iterdir())) == 3
    assert Path("out/0.png").read_bytes() == Path("a.png").read_bytes()
