import numpy as np
import pytest
import tifffile
from PIL import Image

from coupled_depth.core.files import atomic
from coupled_depth.depth import read_depth, read_photo, write_depth
from coupled_depth.depth.data.depth_files import measured
from coupled_depth.depth.data.photos import is_foreign_picture, write_preview
from coupled_depth.examples.rooms import rooms

ROOM = rooms(1, (24, 32))[0]
GREY = ROOM.rgb[..., 1]


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("RGB", "a.JPG"),
        ("RGB", "a.webp"),
        ("RGB", "a.avif"),
        ("RGB", "a.bmp"),
        ("RGBA", "a.png"),
        ("P", "a.png"),
        ("P", "a.gif"),
        ("CMYK", "a.jpg"),
        ("CMYK", "a.tif"),
    ],
)
def test_photos_of_every_mode_keep_their_colours(tmp_path, mode, name):
    image = Image.fromarray(ROOM.rgb).convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(tmp_path / name)
    rgb = read_photo(tmp_path / name)
    assert rgb.dtype == np.uint8 and abs(rgb.astype(int) - ROOM.rgb).mean() < 8


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
@pytest.mark.parametrize("grey", [GREY, GREY.astype(np.uint16) * 257])
def test_grey_of_8_and_16_bits(tmp_path, name, grey):
    Image.fromarray(grey).save(tmp_path / name)
    assert np.array_equal(read_photo(tmp_path / name), np.dstack([GREY] * 3))


def test_colour_of_16_bits(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", ROOM.rgb.astype(np.uint16) * 257)
    assert np.array_equal(read_photo(tmp_path / "a.tif"), ROOM.rgb)


def test_a_phones_jpeg_with_a_second_picture_gives_the_first(tmp_path):
    extra = {"save_all": True, "append_images": [Image.new("RGB", (8, 6))]}
    Image.fromarray(ROOM.rgb).save(tmp_path / "a.jpg", "MPO", **extra)
    assert abs(read_photo(tmp_path / "a.jpg").astype(int) - ROOM.rgb).mean() < 8


def test_heic_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "a.HEIC").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99))
    with pytest.raises(ValueError, match=r"a\.HEIC is HEIC.*export it as JPEG"):
        read_photo(tmp_path / "a.HEIC")


def test_transparency_shows_white(tmp_path):
    Image.fromarray(np.uint8([[(9, 9, 9, 0), (9, 9, 9, 255)]])).save(tmp_path / "a.png")
    assert read_photo(tmp_path / "a.png").tolist() == [[[255] * 3, [9] * 3]]


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.avif"])
@pytest.mark.parametrize(("tag", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_undone(tmp_path, name, tag, turns):
    exif = Image.Exif()
    exif[0x0112] = tag
    Image.fromarray(np.rot90(ROOM.rgb, turns)).save(tmp_path / name, exif=exif)
    assert abs(read_photo(tmp_path / name).astype(int) - ROOM.rgb).mean() < 8


@pytest.mark.parametrize("scale", [256, 1000, 5000])
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.npy"])
def test_whole_numbers_need_a_scale_and_give_equal_metres(tmp_path, name, scale):
    path, stored = tmp_path / name, np.rint(ROOM.depth * scale).astype(np.uint16)
    stored[0, :2] = 0, 65535
    np.save(path, stored) if name == "a.npy" else Image.fromarray(stored).save(path)
    metres = read_depth(path, scale)
    assert np.isnan(metres).sum() == np.isnan(metres[0, :2]).sum() == 2
    assert np.nanmax(abs(metres - ROOM.depth)) < 0.51 / scale
    with pytest.raises(ValueError, match=f"{name} holds whole numbers: give scale"):
        read_depth(path)


@pytest.mark.parametrize("name", ["a.npy", "a.NPY", "a.pfm", "a.tiff"])
def test_floats_come_back_exactly_with_every_hole_as_nan(tmp_path, name):
    metres = ROOM.depth.copy()
    metres[0, :4] = 0, np.nan, np.inf, -1
    write_depth(tmp_path / name, metres)
    metres[0, :4] = np.nan
    assert np.array_equal(read_depth(tmp_path / name), metres, equal_nan=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("field", "dtype"), [("-0.003922", "<f4"), ("-1", "<f4"), ("255.0", ">f4")]
)
def test_only_the_sign_of_a_pfm_scale_counts(tmp_path, field, dtype):
    pixels = np.array([3, 4, 1, 2], dtype).tobytes()
    (tmp_path / "a.pfm").write_bytes(f"Pf\n2 2\n{field}\n".encode() + pixels)
    assert read_depth(tmp_path / "a.pfm").tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_pictures_of_depth_are_refused(tmp_path, mode):
    Image.new(mode, (4, 4)).save(tmp_path / "a.png")
    with pytest.raises(ValueError, match=r"a\.png is 8-bit or coloured"):
        read_depth(tmp_path / "a.png", 1000)


@pytest.mark.parametrize(
    "array", [np.ones((4, 4, 3)), np.ones((0, 4)), np.ones((4, 4), "u1"), [[None]]]
)
def test_arrays_that_are_not_depth_are_refused(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=r"a\.npy"):
        read_depth(tmp_path / "a.npy", 1000)


@pytest.mark.parametrize("metres", [70, 65.535, 0.0001])
def test_depth_that_does_not_fit_16_bits_is_refused(tmp_path, metres):
    with pytest.raises(ValueError, match="does not fit 16 bits"):
        write_depth(tmp_path / "a.png", np.array([[1, metres]]))
    assert not list(tmp_path.iterdir())


def test_a_png_holds_its_reader_to_its_scale(tmp_path):
    write_depth(tmp_path / "a.png", np.array([[70, np.nan]]), 256)
    assert np.asarray(Image.open(tmp_path / "a.png")).tolist() == [[70 * 256, 0]]
    with pytest.raises(ValueError, match="states '256' units a metre"):
        read_depth(tmp_path / "a.png", 1000)


@pytest.mark.parametrize("scale", [0, -1, np.nan, np.inf])
def test_a_scale_must_be_positive(tmp_path, scale):
    write_depth(tmp_path / "a.npy", ROOM.depth)
    with pytest.raises(ValueError, match="scale must be positive"):
        read_depth(tmp_path / "a.npy", scale)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [11_000, 1_000_000])
def test_a_header_past_the_limit_is_refused_before_decoding(tmp_path, side):
    (tmp_path / "a.pfm").write_text(f"Pf\n{side} {side}\n-1\n")
    for read in [read_depth, read_photo]:
        with pytest.raises(ValueError, match="more than 120,000,000 pixels"):
            read(tmp_path / "a.pfm")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.pfm", "a.npy", "a.png", "a.tif", "a.jpg"])
def test_damaged_files_are_read_or_named_in_one_line(tmp_path, name):
    path, rng = tmp_path / name, np.random.default_rng(0)
    if name == "a.jpg":
        Image.fromarray(ROOM.rgb).save(path)
    else:
        write_depth(path, ROOM.depth)
    read = read_photo if name == "a.jpg" else lambda path: read_depth(path, 1000)
    whole, right, refused = path.read_bytes(), read(path), 0
    for trial in range(400):
        data = bytearray(whole)
        if trial % 2:
            del data[rng.integers(len(data)) :]
        else:
            data[rng.integers(rng.choice([16, 160]))] = rng.integers(256)
        path.write_bytes(data)
        try:
            result = read(path)
        except ValueError as error:
            assert name in str(error) and "\n" not in str(error)
            refused += 1
        else:
            assert trial % 2 == 0 or np.array_equal(result, right)
    assert refused > 150


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("seed", range(3))
def test_an_altered_pfm_file_is_read_as_it_stands_or_refused(tmp_path, seed):
    rng, path, accepted = np.random.default_rng(seed), tmp_path / "a.pfm", 0
    pixels = rng.uniform(1, 9, (12, 15)).astype("<f4").tobytes()
    for _ in range(400):
        header = bytearray(b"Pf\n15 12\n-1.0\n")
        at, new = rng.integers(len(header)), rng.choice(list(b"0123456789 \n\r-.F"))
        header[at : at + rng.integers(2)] = [new] * rng.choice([0, 1, 1, 6])
        path.write_bytes(header + pixels)
        try:
            metres = read_depth(path)
        except ValueError as error:
            assert "a.pfm" in str(error) and "\n" not in str(error)
            continue
        _, cols, rows, order = header.split()
        stored = np.frombuffer(pixels, "<f4" if float(order) < 0 else ">f4")
        stored = stored.reshape(int(rows), int(cols))[::-1]
        expected = np.where(measured(stored), stored, np.nan)
        assert np.array_equal(metres, expected, equal_nan=True)
        accepted += 1
    assert 20 < accepted < 380


def test_a_pfm_header_with_windows_line_ends_is_never_misread(tmp_path):
    (tmp_path / "a.pfm").write_bytes(b"Pf\r\n1 1\r\n-1\r\n" + np.float32(2).tobytes())
    with pytest.raises(ValueError, match="header does not match its length"):
        read_depth(tmp_path / "a.pfm")


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "a") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_write_makes_its_folders_and_has_the_usual_permissions(tmp_path):
    (tmp_path / "usual").touch()
    write_depth(tmp_path / "b/c/a.npy", ROOM.depth)
    modes = {(tmp_path / name).stat().st_mode for name in ["usual", "b/c/a.npy"]}
    assert len(modes) == 1


@pytest.mark.parametrize("shape", [(1, 1), (300, 20), (30, 3000)])
def test_a_preview_of_any_shape_is_a_signed_picture(tmp_path, shape):
    path = tmp_path / "a.png"
    write_preview(path, np.zeros((*shape, 3), np.uint8), np.ones(shape))
    assert read_photo(path).std() > 0 and not is_foreign_picture(path)
