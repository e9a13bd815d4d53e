import pickle

import numpy as np
import pytest
from frame_folders import write_folder
from PIL import Image

from coupled_depth.depth import read_frames
from coupled_depth.depth.data.frames import Frames, folds
from coupled_depth.depth.data.maps import PROTOCOLS, as_photo, measured, resize_depth
from coupled_depth.examples.rooms import example_frames, rooms

ROOMS = rooms(4, (24, 32))
NAMES = ["0001", "0002", "0010", "salle à manger"]


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path, ROOMS, NAMES)


def test_a_folder_gives_its_frames_and_ignores_system_files(folder):
    for name in ["rgb/.DS_Store", "rgb/._0001.jpg", "depth/Thumbs.db", "rgb/notes.txt"]:
        (folder / name).write_text("junk")
    (folder / f"rgb/{NAMES[3]}.png").rename(folder / "rgb/salle a\u0300 manger.PNG")
    frames = read_frames(folder, 1000)
    assert frames.names == NAMES
    for frame, original in zip(frames, ROOMS, strict=True):
        assert np.array_equal(frame.rgb, original.rgb)
        assert frame.depth.dtype == np.float32
        assert abs(frame.depth - original.depth).max() < 6e-4


def test_numbered_frames_are_in_order_and_neighbours_share_a_run(tmp_path):
    frames = read_frames(write_folder(tmp_path, ROOMS, ["f1", "f2", "f9", "f10"]), 1000)
    assert frames.names == ["f1", "f2", "f9", "f10"]
    assert frames.scenes[0] == frames.scenes[1] != frames.scenes[2] == frames.scenes[3]


def test_frames_are_lazy_and_subsets_can_be_sent_away(folder):
    frames = read_frames(folder, 1000, "nyu")
    assert frames[[3, 3, 0]].names == [NAMES[3], NAMES[3], NAMES[0]]
    assert frames[np.arange(4) > 1].names == frames[2:].names == NAMES[2:]
    assert len(frames[[]]) == 0 and frames[np.int64(-1)].name == NAMES[3]
    sent = pickle.dumps(frames[:2])
    assert len(sent) < 2000 and pickle.loads(sent).protocol == PROTOCOLS["nyu"]
    (folder / "depth/0001.png").unlink()
    assert np.array_equal(pickle.loads(sent).photo(0), ROOMS[0].rgb)
    with pytest.raises(FileNotFoundError, match=r"0001\.png"):
        frames[0]


def test_changing_a_frame_changes_nothing_else():
    frames = Frames.from_arrays([ROOMS[0].rgb], [ROOMS[0].depth])
    frames[0].rgb[:], frames[0].depth[:] = 0, 0
    assert frames[0].rgb.any() and frames[0].depth.all()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("frame,scene\n0001,é\n0002,é\n0010,b\nsalle à manger,b\nother,c", "utf-8"),
        ("Frame;Scene\r\n1;é\r\n2;é\r\n10;b\r\nsalle à manger;b\r\n;\r\n", "utf-8"),
        ('1.png, é\n\n2.jpg,é,x\n10,"b"\n"salle à manger",b\n', "utf-8-sig"),
        ("\tscene\tframe\n0\té\t1\n1\té\t2\n2\tb\t10\n3\tb\tsalle à manger", "utf-8"),
        ("Rooms, 2024\r\r1\té\r2\té\r10\tb\rsalle à manger\tb", "utf-8"),
    ],
)
def test_scenes_as_spreadsheets_save_them(folder, text, encoding):
    (folder / "scenes.csv").write_bytes(text.encode(encoding))
    assert read_frames(folder, 1000).scenes == ["é", "é", "b", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no scene for 0001"), ("1,a\n2,a", "for 0010"), ("1,a\n1,b", "two scenes")],
)
def test_an_incomplete_table_of_scenes_is_refused(folder, text, message):
    (folder / "scenes.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_frames(folder, 1000)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_scenes_in_other_encodings_are_never_misread(folder, encoding):
    text = "1,café\n2,cafè\n10,café\nsalle à manger,b\n"
    (folder / "scenes.csv").write_bytes(text.encode(encoding))
    with pytest.raises(ValueError, match=r"scenes\.csv.*UTF-8"):
        read_frames(folder, 1000)


def test_only_frame_names_need_utf_8(tmp_path):
    write_folder(tmp_path, ROOMS[:3])
    (tmp_path / "scenes.csv").write_bytes("0,café\n1,cafè\n2,café".encode("cp1252"))
    a, b, c = read_frames(tmp_path, 1000).scenes
    assert a == c != b


def test_unpaired_files_are_named(folder):
    (folder / "rgb/0001.png").rename(folder / "rgb/extra.png")
    with pytest.raises(ValueError, match=r"unpaired.*0001\.png.*extra\.png"):
        read_frames(folder, 1000)


def test_two_files_of_one_name_are_refused(folder):
    Image.new("RGB", (32, 24)).save(folder / "rgb/0001.jpg")
    with pytest.raises(ValueError, match=r"0001\.jpg, 0001\.png share a name"):
        read_frames(folder, 1000)


def test_every_8_bit_file_is_named_before_any_work(folder):
    for name in NAMES[1:3]:
        Image.new("L", (32, 24)).save(folder / f"depth/{name}.png")
    with pytest.raises(ValueError, match=r"0002\.png is 8-bit.*0010\.png"):
        read_frames(folder, 1000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give scale"),
        ({"scale": 0}, "scale must be positive"),
        ({"scale": 1000, "protocol": "nuy"}, "protocol must be one of"),
        ({"scale": 1000, "max_depth": -1}, "max_depth must be"),
    ],
)
def test_bad_options_are_refused(folder, options, message):
    with pytest.raises(ValueError, match=message):
        read_frames(folder, **options)


def test_the_wrong_folder_is_refused(folder):
    with pytest.raises(FileNotFoundError, match="holds rgb/ and depth/"):
        read_frames(folder / "rgb", 1000)


def test_smaller_depth_is_paired_without_new_values_and_another_aspect_is_not(folder):
    small = np.random.default_rng(0).choice([0, 1000, 5000], (9, 12)).astype(np.uint16)
    Image.fromarray(small).save(folder / "depth/0001.png")
    depth = read_frames(folder, 1000)[0].depth
    assert depth.shape == (24, 32) and set(np.nan_to_num(depth).flat) == {0, 1, 5}
    Image.fromarray(small.T).save(folder / "depth/0001.png")
    with pytest.raises(ValueError, match="12x9 but its photo is 24x32"):
        read_frames(folder, 1000)[0]
    Image.fromarray(small[:, :9]).save(folder / "depth/0001.png")
    with pytest.raises(ValueError, match="9x9 but its photo is 24x32"):
        read_frames(folder, 1000)


def test_sky_is_left_out_and_reported_unless_asked_for():
    depth = ROOMS[0].depth
    depth[:2] = 1000
    with pytest.warns(UserWarning, match="taken for sky"):
        frame = Frames.from_arrays([ROOMS[0].rgb], [depth])[0]
    assert frame.out_of_range == np.isnan(frame.depth).sum() == 64
    kept = Frames.from_arrays([ROOMS[0].rgb], [depth], max_depth=2000)[0]
    assert np.array_equal(kept.depth, depth)


@pytest.mark.parametrize(
    ("name", "shape", "box"),
    [
        ("nyu", (480, 640), np.s_[44:471, 40:601]),
        ("kitti", (375, 1242), np.s_[153:371, 44:1197]),
        ("kitti-eigen", (375, 1242), np.s_[124:342, 44:1197]),
    ],
)
def test_a_protocol_makes_holes_and_keeps_the_photo_whole(name, shape, box):
    rgb, depth = np.zeros((*shape, 3), np.uint8), np.ones(shape)
    depth[200, 200] = 81
    frame = Frames.from_arrays([rgb], [depth], protocol=name)[0]
    expected = np.zeros(shape, bool)
    expected[box], expected[200, 200] = True, False
    assert frame.rgb.shape == rgb.shape and frame.out_of_range == 1
    assert np.array_equal(measured(frame.depth), expected)


@pytest.mark.parametrize("hole", [0, np.nan, np.inf])
@pytest.mark.parametrize("shape", [(12, 16), (7, 9), (1, 1), (50, 70)])
def test_resizing_a_wall_gives_the_wall_or_a_hole(hole, shape):
    wall = np.where(np.random.default_rng(0).random((24, 32)) < 0.7, hole, 2.0)
    resized = resize_depth(wall, shape)
    assert resized.shape == shape and set(resized[~np.isnan(resized)]) == {2}


def test_resizing_is_the_mean_of_the_measured_pixels():
    rng = np.random.default_rng(0)
    depth = rng.uniform(1, 9, (24, 32)) * (rng.random((24, 32)) < 0.1)
    blocks = np.ma.masked_equal(depth, 0).reshape(8, 3, 8, 4).mean(axis=(1, 3))
    np.testing.assert_allclose(resize_depth(depth, (8, 8)), blocks.filled(np.nan), 1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_scenes_whole_and_are_balanced(seed):
    rng = np.random.default_rng(seed)
    scenes = np.append(rng.integers(0, rng.integers(2, 40), 60), 99).astype(str)
    k = rng.integers(2, 11)
    fold = folds(list(scenes), k, seed)
    sizes = np.bincount(fold)
    assert len(sizes) == min(k, len(set(scenes))) and sizes.min() > 0
    assert len(set(zip(scenes, fold))) == len(set(scenes))
    assert np.ptp(sizes) <= np.unique(scenes, return_counts=True)[1].max()
    assert np.array_equal(fold, folds(list(scenes), k, seed))


def test_one_scene_is_cut_into_consecutive_folds():
    assert folds(["a"] * 5, 2).tolist() == [0, 0, 0, 1, 1]
    with pytest.raises(ValueError, match="at least 2 frames"):
        folds(["a"], 2)


def test_arrays_are_checked():
    rgb, depth = ROOMS[0].rgb, ROOMS[0].depth
    assert np.array_equal(as_photo(np.dstack([rgb, 0 * rgb[..., 0] + 255])), rgb)
    assert np.array_equal(as_photo(rgb[..., 0]), rgb[..., [0, 0, 0]])
    with pytest.raises(ValueError, match="2 rgbs, 1 depths"):
        Frames.from_arrays([rgb, rgb], [depth])
    with pytest.raises(ValueError, match=r"depths\[1\] is 32x24"):
        Frames.from_arrays([rgb, rgb], [depth, depth.T])
    with pytest.raises(ValueError, match="rgb is empty"):
        as_photo(rgb[:0])
    with pytest.raises(ValueError, match="rgb has more than"):
        as_photo(np.broadcast_to(np.uint8(0), (20_000, 20_000, 3)))


@pytest.mark.parametrize("shape", [(1, 1), (31, 41), (40, 15)])
def test_rooms_are_repeatable_and_of_room_size(shape):
    frames = rooms(60, shape, rng=1)
    depths = np.array([frame.depth for frame in frames])
    assert depths.shape == (60, *shape) and 0.1 < depths.min() < depths.max() < 10.5
    assert len(set(frames.scenes)) == 20
    assert np.array_equal(frames[4].rgb, rooms(5, shape, rng=1)[4].rgb)


def test_example_frames_say_what_they_are(data, monkeypatch):
    frames, description = example_frames(10)
    assert len(set(frames.names)) == 10 and "NYU" in description
    assert measured(frames[0].depth).sum() == 427 * 561
    monkeypatch.delenv("COUPLED_DEPTH_DATA")
    assert example_frames(4)[1] == "4 frames of generated rooms"
