"""A disk that fills up at any point of a write: an error, and the old file stays."""

import contextlib
import re

import pytest
from small_models import BACKBONE, FIXTURES

from coupled_depth import depth
from coupled_depth import labeling as ml
from coupled_depth.depth.learning.cache import cached

resource = pytest.importorskip("resource")
ROOM = depth.rooms(1, (48, 64))[0]
PROBLEM = ml.Problem.grid(ROOM.rgb[:12] / 50, ml.potts(3))
CAMERA = depth.Camera.centred(60, (48, 64))
WRITERS = {
    **dict.fromkeys(
        ["a.npy", "a.pfm", "a.tif", "a.png"], lambda p: depth.write_depth(p, ROOM.depth)
    ),
    **dict.fromkeys(
        ["m.npz", "m.uai", "m.uai.gz", "m.uai.xz"],
        lambda p: ml.write_problem(p, PROBLEM),
    ),
    **dict.fromkeys(
        ["l.npy", "l.txt", "l.mpe"], lambda p: ml.write_labels(p, ROOM.rgb[..., 0])
    ),
    "c.ply": lambda p: depth.write_cloud(p, ROOM.rgb, ROOM.depth, CAMERA),
    "model": lambda p: depth.load(FIXTURES / "format1_fast.safetensors", BACKBONE).save(
        p
    ),
}


@contextlib.contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("name", WRITERS)
def test_the_old_file_stays(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    whole = path.read_bytes()
    for size in (0, len(whole) // 2, len(whole) - 100, len(whole) - 1):
        message = f"{re.escape(str(path))} was not written: File too large"
        with pytest.raises(OSError, match=message), room_for(size):
            WRITERS[name](path)
        assert path.read_bytes() == whole and list(tmp_path.iterdir()) == [path]


def test_the_feature_cache_says_the_same_and_keeps_no_cut_entry(tmp_path):
    message = r"npy was not written: File too large.*COUPLED_DEPTH_CACHE"
    with pytest.raises(OSError, match=message), room_for(ROOM.depth.nbytes):
        cached(tmp_path, ROOM.rgb, "", ROOM.depth.copy)
    assert not list(tmp_path.rglob("*.npy"))
