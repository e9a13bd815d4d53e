import numpy as np
import pytest
from frame_folders import read_ply

from coupled_depth import depth

CALIB = (
    "cam0=[100 0 4.5; 0 110 3; 0 0 1]\ncam1=[100 0 6.5; 0 110 3; 0 0 1]\n"
    "doffs=2\nbaseline=250\nwidth=10\nheight=8\nndisp=16\n"
)


def test_a_slanted_wall_is_a_plane_of_the_right_width_with_its_colours(tmp_path):
    v, u = np.indices((48, 64))
    metres = 3 / (1 + 0.3 * (u - 30) / 50 - 0.2 * (v - 20) / 60)
    metres[5, :3] = 0, np.nan, np.inf
    rgb = np.uint8(np.dstack([u, v, 0 * u]))
    depth.write_cloud(tmp_path / "a.ply", rgb, metres, depth.Camera(50, 60, 30, 20))
    points, colours = read_ply(tmp_path / "a.ply")
    assert len(points) == 48 * 64 - 3
    assert np.allclose(points @ [0.3, -0.2, 1], 3, atol=1e-5)
    seen_at = points[:, :2] / points[:, 2:] * [50, 60] + [30, 20]
    assert np.allclose(seen_at, colours[:, :2], atol=1e-4)
    depth.write_cloud(tmp_path / "a.ply", rgb, metres, depth.Camera(50, 60, 30, 20), 3)
    kept = (colours[:, :2] % 3 == 0).all(1)
    assert np.allclose(read_ply(tmp_path / "a.ply")[0], points[kept], atol=1e-6)
    flat = depth.Camera.centred(32, (48, 64)).points(np.full((48, 64), 2.0))
    assert flat[0, [0, -1], 0].tolist() == [-63 / 32, 63 / 32]


@pytest.mark.parametrize("numbers", [(0, 1, 0, 0), (1, -1, 0, 0), (1, 1, np.nan, 0)])
def test_impossible_cameras_are_refused(numbers):
    with pytest.raises(ValueError, match="positive focal lengths"):
        depth.Camera(*numbers)


@pytest.mark.parametrize(
    "text",
    [
        CALIB,
        "\ufeff" + CALIB.replace("\n", " \r\n ").replace("=", " = ").replace("]", " ]"),
    ],
)
def test_a_calibration_gives_metres(tmp_path, text):
    (tmp_path / "calib.txt").write_bytes(text.encode())
    rig = depth.read_rig(tmp_path / "calib.txt", (8, 10, 3))
    assert rig == depth.Rig(depth.Camera(100, 110, 4.5, 3), 0.25, 2)
    metres = rig.metres([[8, 0, -2, -3, np.inf]])
    assert np.array_equal(metres, [[2.5, 12.5, *[np.nan] * 3]], equal_nan=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("width=10", "width=40", "for pictures of 8x40, not 8x10"),
        ("doffs=2\n", "", "no line for doffs"),
        ("250", "250,5", "has 'baseline=250,5'"),
        ("250", "-250", "baseline is -0.25"),
        ("250", "nan", "has 'baseline=nan'"),
        ("; 0 0 1]", "]", "write 9 number"),
    ],
)
def test_a_bad_calibration_is_named(tmp_path, old, new, message):
    (tmp_path / "calib.txt").write_text(CALIB.replace(old, new))
    with pytest.raises(ValueError, match=rf"calib\.txt.*{message}"):
        depth.read_rig(tmp_path / "calib.txt", (8, 10))


def test_a_real_calibration_gives_a_room(data):
    disparity = depth.read_depth(data / "middlebury/piano/disp0GT.pfm")
    rig = depth.read_rig(data / "middlebury/piano/calib.txt", disparity.shape)
    assert np.nanmax(abs(rig.metres(disparity) * (disparity + 31.34) - 127.011)) < 1e-3
