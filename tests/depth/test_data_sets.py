import functools
import hashlib
import pickle
import shutil
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from frame_folders import write_kitti, write_nyu

from coupled_depth import depth
from coupled_depth.cli.main import main
from coupled_depth.depth.data import data_sets

ROOMS = depth.rooms(4, (24, 32))


@pytest.fixture
def nyu(tmp_path):
    return write_nyu(tmp_path / "nyu", ROOMS, train=[1, 2, 4], test=[3])


def test_nyu_is_neither_turned_nor_mirrored(nyu):
    frames = pickle.loads(
        pickle.dumps(depth.read_frames(nyu, None, "none", split="all"))
    )
    for frame, room in zip(frames, ROOMS, strict=True):
        assert np.array_equal(frame.rgb, room.rgb)
        assert np.array_equal(frame.depth, room.depth)


def test_nyu_splits_count_from_one_and_bring_scenes_and_protocol(nyu):
    train = depth.read_frames(nyu.parent, split="train")
    assert train.names == ["0001", "0002", "0004"] and train.protocol.name == "nyu"
    assert train.scenes == ["room_0", "room_0", "room_1"]
    assert np.array_equal(depth.read_frames(nyu, split="test").photo(0), ROOMS[2].rgb)


def test_nyu_refusals(nyu):
    splits = nyu.with_name("splits.mat")
    with pytest.raises(ValueError, match="give split"):
        depth.read_frames(nyu)
    with pytest.raises(ValueError, match="leave out scale"):
        depth.read_frames(nyu, 1000, split="all")
    with pytest.raises(ValueError, match=r"splits\.mat is damaged, or not NYU's"):
        depth.read_frames(splits, split="all")
    whole = splits.read_bytes()
    for size in range(0, len(whole) - 8, 7):
        splits.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"splits\.mat is missing, damaged"):
            depth.read_frames(nyu, split="test")
    nyu.write_bytes(nyu.read_bytes()[:-100])
    with pytest.raises(ValueError, match=r"labeled\.mat is damaged"):
        depth.read_frames(nyu, split="all")


def test_the_official_split_is_read_and_has_the_expected_checksum(data, nyu):
    official = data / "nyu/splits.mat"
    numbers = [i + 1 for i in data_sets._nyu_split(official, "test", 1449)]
    assert numbers == sorted(int(p.stem) for p in (data / "nyu/test/rgb").iterdir())
    digest = hashlib.sha256(official.read_bytes()).hexdigest()
    assert digest == data_sets.NYU_SHA256["indoor_seg_sup/splits.mat"]
    shutil.copyfile(official, nyu.with_name("splits.mat"))
    with pytest.raises(ValueError, match="for another file"):
        depth.read_frames(nyu, split="test")


@pytest.fixture
def fetch(nyu, tmp_path, monkeypatch, capsys):
    "Runs the command against a server on loopback that holds the small file."
    digests, asked = {}, []
    for part in data_sets.NYU_SHA256:
        served = tmp_path / "site" / part
        served.parent.mkdir(parents=True)
        shutil.copy(nyu.with_name(served.name), served)
        digests[part] = hashlib.sha256(served.read_bytes()).hexdigest()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path / "site")
    monkeypatch.setattr(data_sets, "NYU_SHA256", digests)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}/"

        def run():
            asked.clear()
            with pytest.raises(SystemExit) as stop:
                main(["fetch-nyu", "-o", "got/here", "--address", address])
            return stop.value.code, len(asked), capsys.readouterr().err.splitlines()

        yield run
        server.shutdown()


def test_fetching_gives_frames_and_downloads_once(fetch):
    assert fetch() == (0, 2, []) and fetch() == (0, 0, [])
    assert len(depth.read_frames("got/here", split="train")) == 3


@pytest.mark.parametrize(("content", "cause"), [(b"short", "SHA256"), (None, "404")])
def test_a_wrong_download_leaves_nothing(fetch, content, cause):
    served = Path("site/nyu_depth_v2", data_sets.NYU_FILE)
    served.write_bytes(content) if content else served.unlink()
    status, _, (complaint,) = fetch()
    assert status == 1 and cause in complaint
    assert [path.name for path in Path("got/here").iterdir()] == ["splits.mat"]


def test_fetching_does_not_write_over_another_file(fetch):
    Path("got/here").mkdir(parents=True)
    Path("got/here/splits.mat").write_text("mine")
    assert fetch()[:2] == (1, 0) and Path("got/here/splits.mat").read_text() == "mine"


@pytest.fixture
def kitti(tmp_path):
    "Reads a scan of a point up and left, one hidden by it, and three out of view."
    points = [[8, 2, 1], [4, 1, 0.5], [-4, 1, 0.5], [1, 9, 0], [np.nan, 0, 0]]
    write_kitti(tmp_path, points)

    def read(text):
        (tmp_path / "list.txt").write_bytes(text.encode())
        return depth.read_frames(tmp_path, None, "none", split=tmp_path / "list.txt")

    return read


@pytest.mark.parametrize(
    ("line", "camera", "pixels"),
    [
        ("{} 7 l", 2, {(5, 20): 4}),
        ("\ufeff# a title\r\n\r\n{}\t0000000007\tl\r\n", 2, {(5, 20): 4}),
        ("{}/image_02/data/0000000007.png a/b.png 721.5", 2, {(5, 20): 4}),
        (r"{}\image_03\data\0000000007.jpg", 3, {(5, 15): 4, (5, 18): 8}),
        ("{} 7 r", 3, {(5, 15): 4, (5, 18): 8}),
    ],
)
def test_kitti_scans_are_projected_with_the_calibration(kitti, line, camera, pixels):
    (frame,) = kitti(line.format("2011_09_26/2011_09_26_drive_0001_sync"))
    assert {tuple(p): frame.depth[*p] for p in np.argwhere(frame.depth > 0)} == pixels
    assert (frame.rgb == camera).all() and frame.scene == "2011_09_26_drive_0001_sync"


def test_kitti_refusals(kitti, tmp_path):
    line = "2011_09_26/2011_09_26_drive_0001_sync 7 l\n"
    for text, message in [
        ("", "lists no frames"),
        (line + "0001 7 l", "line 2 .* names no frame"),
        (line.replace(" 7", " 8"), r"not in .*0000000008\.png.*0000000008\.bin"),
    ]:
        with pytest.raises((ValueError, OSError), match=message):
            kitti(text)
    with pytest.raises(ValueError, match="raw KITTI: give split"):
        depth.read_frames(tmp_path)
    next(tmp_path.rglob("*.bin")).write_bytes(bytes(17))
    with pytest.raises(ValueError, match=r"7\.bin is not a scan"):
        kitti(line)[0]
    next(tmp_path.rglob("calib_velo*")).write_text("R: 1 0 0")
    with pytest.raises(ValueError, match=r"velo_to_cam\.txt has 'R: 1 0 0': write 9"):
        kitti(line)


def test_a_real_scan_shows_a_level_road_at_the_cameras_height(data, tmp_path):
    (tmp_path / "list").write_text("2011_09_26/2011_09_26_drive_0005_sync 0 l")
    frames = depth.read_frames(data / "kitti/raw", split=tmp_path / "list")
    assert frames.protocol.name == "kitti" and frames[0].depth.shape == (375, 1242)
    points = depth.Camera(721.5, 721.5, 609.6, 172.9).points(frames[0].depth)
    below = points[300:, 450:750, 1]
    assert np.isfinite(below).sum() > 1000
    assert np.nanmedian(below) == pytest.approx(1.65, abs=0.1)  # as its makers state
