"""Photos and depth as cameras, simulators and other libraries save them."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from coupled_depth import depth, fusion

ROOM = depth.rooms(1, (24, 32))[0]
RGB, METRES = ROOM.rgb, np.nan_to_num(ROOM.depth, nan=2)
MILLIMETRES = np.rint(1000 * METRES)


def as_stored(upright, orientation):
    "What a sensor stores, if this tag makes it upright. Pillow defines the turns."
    places = Image.fromarray(
        np.arange(upright[..., 0].size, dtype="i4").reshape(upright.shape[:2])
    )
    places.getexif()[274] = {6: 8, 8: 6}.get(orientation, orientation)
    return upright.reshape(-1, upright.shape[2])[
        np.asarray(ImageOps.exif_transpose(places))
    ]


def save_tagged(path, upright, orientation, tag=True):
    exif = Image.Exif()
    exif[274] = orientation if tag else 1
    stored = as_stored(np.atleast_3d(upright), orientation).squeeze()
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(stored).save(path, **{"exif": exif} if tag else {})


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize(
    "alpha", [0, 1, 200, RGB[..., 0] // 4, 255 * np.eye(24, 32)], ids=range(5)
)
def test_an_alpha_that_marks_nothing_out_is_ignored(tmp_path, name, alpha):
    rgba = np.dstack([RGB, np.broadcast_to(np.uint8(alpha), RGB.shape[:2])])
    Image.fromarray(rgba).save(tmp_path / name)
    assert np.array_equal(depth.read_photo(tmp_path / name), RGB)
    assert np.array_equal(depth.Frames.from_arrays([rgba], [METRES])[0].rgb, RGB)


def save_deep(path, values, maxval=65535):
    if path.suffix == ".png":
        path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(values)))
    elif path.suffix == ".tif":
        tifffile.imwrite(path, values, photometric="rgb" if values.ndim > 2 else None)
    else:
        header = f"P{3 + values.ndim} {values.shape[1]} {len(values)} {maxval}\n"
        path.write_bytes(header.encode() + values.astype(">u2").tobytes())


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pnm"])
@pytest.mark.parametrize("photo", [RGB, RGB[..., 1]], ids=["colour", "grey"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_the_bits_in_use_are_kept(tmp_path, name, photo, bits):
    values, expected = photo.astype(np.uint16) << (bits - 8), photo.copy()
    values[0, :2], expected[0, :2] = 65535, 255  # stuck pixels
    values.flat[9], expected.flat[9] = 65520, 255
    save_deep(tmp_path / name, values)
    assert (depth.read_photo(tmp_path / name) == np.atleast_3d(expected)).all()


def test_a_deep_photo_with_alpha_planes_or_a_white_level(tmp_path):
    values = RGB.astype(np.uint16) * 16
    save_deep(
        tmp_path / "a.png", np.dstack([values, np.full(RGB.shape[:2], 65535, "u2")])
    )
    planes = np.moveaxis(values, -1, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig=2)
    save_deep(tmp_path / "a.ppm", RGB.astype(int) * 20, maxval=255 * 20)
    for name in ["a.png", "a.tif", "a.ppm"]:
        assert np.array_equal(depth.read_photo(tmp_path / name), RGB)


def test_both_photos_of_a_pair_keep_the_same_bits(tmp_path, command, monkeypatch):
    left, right = (RGB[..., 1].astype(np.uint16) * 4 for _ in range(2))
    right[3, 3:5] = 4000  # a highlight that only one camera sees
    save_deep(tmp_path / "l.png", left)
    save_deep(tmp_path / "r.png", right)
    given, stereo = [], fusion.stereo
    monkeypatch.setattr(fusion, "stereo", lambda *a: given.extend(a) or stereo(*a))
    assert command("stereo l.png r.png --max-disparity 4 -o d.npy")[0] == 0
    for a, b in [given[:2], depth.read_pair("l.png", "r.png")]:
        assert np.array_equal(a[..., 0], RGB[..., 1] // 4)
        assert np.argwhere(a[..., 0] != b[..., 0]).tolist() == [[3, 3], [3, 4]]


@pytest.mark.parametrize("compression", [None, "zlib", "lzw", "packbits"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["f2", "f4", "f8", "i2", "u2", "i4", "u4"])
def test_tiff_depth_of_every_type_order_and_orientation(
    tmp_path, kind, order, compression
):
    scale = None if kind[0] == "f" else 1000
    values = (MILLIMETRES if scale else METRES).astype(kind)
    for orientation in range(1, 9):
        stored, tags = (
            as_stored(values[..., None], orientation),
            [(274, "H", 1, orientation)],
        )
        options = {"byteorder": order, "compression": compression, "extratags": tags}
        tifffile.imwrite(tmp_path / "a.tif", stored[..., 0], **options)
        found = depth.read_depth(tmp_path / "a.tif", scale)
        np.testing.assert_allclose(found, values / np.float64(scale or 1), 1e-6)


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_tiff_photos_in_every_orientation(tmp_path, channels, compression):
    photo = np.dstack([RGB, np.full(RGB.shape[:2], 255, "u1")])[..., :channels]
    for orientation in range(1, 9):
        options = {
            "compression": compression,
            "extratags": [(274, "H", 1, orientation)],
        }
        tifffile.imwrite(
            tmp_path / "a.tif", as_stored(photo, orientation).squeeze(), **options
        )
        assert (depth.read_photo(tmp_path / "a.tif") == photo[..., :3]).all()


@pytest.mark.parametrize("maxval", [10_000, 32_767, 65_535])
def test_pgm_depth_is_the_stored_integers(tmp_path, maxval):
    save_deep(tmp_path / "a.pgm", MILLIMETRES, maxval)
    numbers = " ".join(map(str, MILLIMETRES.astype(int).flat))
    (tmp_path / "b.pgm").write_text(f"P2\n# plain\n32 24\n{maxval}\n{numbers}\n")
    for name in ["a.pgm", "b.pgm"]:
        found = depth.read_depth(tmp_path / name, 1000)
        np.testing.assert_allclose(found, MILLIMETRES / 1000, 1e-6)
    save_deep(tmp_path / "a.pgm", np.array([[2000, 65535]]))
    assert np.isnan(depth.read_depth(tmp_path / "a.pgm", 1000)).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("name", "tags"),
    [("a.dng", [(50706, "B", 4, (1, 4, 0, 0))]), ("a.tif", []), ("a.NEF", [])],
)
def test_camera_raw_is_refused_and_its_thumbnail_is_not_used(tmp_path, name, tags):
    with tifffile.TiffWriter(tmp_path / name) as file:
        file.write(RGB, subfiletype=1, subifds=1, extratags=tags)
        file.write(np.zeros((240, 320), np.uint16), photometric="cfa")
    with pytest.raises(ValueError, match=f"{name} is camera raw"):
        depth.read_photo(tmp_path / name)


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("depth_is", ["as stored", "tagged too", "upright"])
def test_depth_beside_a_turned_photo(tmp_path, command, orientation, depth_is):
    save_tagged(tmp_path / "rgb/0.png", RGB, orientation)
    lies = 1 if depth_is == "upright" else orientation
    stored = MILLIMETRES.astype(np.uint16)
    save_tagged(tmp_path / "depth/0.png", stored, lies, depth_is == "tagged too")
    status, said = command("fill rgb/0.png depth/0.png --scale 1000 -o out.npy")
    if orientation < 5 and depth_is != "tagged too":
        assert status == 1 and "EXIF" in said
        with pytest.raises(ValueError, match="EXIF"):
            depth.read_frames(tmp_path, 1000)
    else:
        frame = depth.read_frames(tmp_path, 1000)[0]
        assert np.array_equal(frame.rgb, RGB)
        np.testing.assert_allclose(
            [frame.depth, np.load("out.npy")], [METRES] * 2, 1e-3
        )


def test_the_sizes_of_a_square_photo_do_not_tell(tmp_path):
    save_tagged(tmp_path / "rgb/0.png", RGB[:, :24], 6)
    save_tagged(tmp_path / "depth/0.png", np.uint16(MILLIMETRES[:, :24]), 6, False)
    with pytest.raises(ValueError, match="EXIF"):
        depth.read_frames(tmp_path, 1000)


def test_a_pillow_image_is_not_taken_sideways_or_as_palette_numbers(tmp_path):
    save_tagged(tmp_path / "a.jpg", RGB, 3)
    with (
        Image.open(tmp_path / "a.jpg") as image,
        pytest.raises(ValueError, match="EXIF"),
    ):
        depth.fill(image, METRES)
    palette = Image.fromarray(RGB).quantize()
    taken = depth.Frames.from_arrays([palette], [METRES])[0].rgb
    assert np.array_equal(taken, palette.convert("RGB"))
