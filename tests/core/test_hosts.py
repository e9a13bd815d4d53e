"""The package among threads, forks, dead networks, read-only disks and memory caps."""

import os
import shutil
import socket
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from processes import python
from small_models import BACKBONE, SMALL

import coupled_depth
from coupled_depth import depth

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits")
PACKAGE = Path(coupled_depth.__file__).parent
FIRST = """
import numpy as np
from coupled_depth import depth
rgb = depth.rooms(1, (48, 64))[0].rgb
"""


def test_first_predictions_from_four_threads_and_then_from_a_forked_pool():
    source = """
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
model = depth.load()
with ThreadPoolExecutor(4) as threads:
    found = list(threads.map(model.predict, [rgb] * 4))
alone = model.predict(rgb)
def predict(_):
    return model.predict(rgb)
with multiprocessing.get_context("fork").Pool(2) as pool:
    found += pool.map_async(predict, range(2)).get(100)
print([np.allclose(metres, alone, 0.02) for metres in found])
"""
    found = python(FIRST + source, OMP_NUM_THREADS=2, MKL_NUM_THREADS=None)
    assert found == str([True] * 6)


@pytest.mark.skipif(os.cpu_count() not in (2, 3, 4), reason="needs a team on all cores")
def test_idle_threads_sleep_even_if_torch_was_imported_first():
    source = f"""
import resource
from coupled_depth.depth.method.features import Backbone
Backbone({BACKBONE!r})([torch.zeros(28, 28, 3).byte().numpy()])
before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
for _ in range(200):
    torch.ones(2**18)
    sum(range(20_000))
print(resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before)
"""
    unset = dict.fromkeys(["OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "MKL_NUM_THREADS"])
    sleeps = python("import torch" + source, OMP_NUM_THREADS=os.cpu_count(), **unset)
    assert int(sleeps) > 100


def test_a_cached_backbone_needs_no_network():
    expected = depth.load().predict(depth.rooms(1, (48, 64))[0].rgb).mean()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        source = FIRST + "print(depth.load().predict(rgb).mean())"
        found = python(source, patience=90, HF_ENDPOINT=address, NO_PROXY="127.0.0.1")
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):  # nobody has called
            silent.accept()
    assert float(found) == pytest.approx(expected, 0.01)


def test_the_backbones_of_the_presets_are_asked_for_by_revision(monkeypatch):
    import transformers

    from coupled_depth.depth.method import pretrained
    from coupled_depth.depth.settings import PRESETS

    asked = []
    monkeypatch.setattr(
        transformers.AutoModel, "from_pretrained", lambda _, **k: asked.append(k)
    )
    for settings in PRESETS.values():
        pretrained._pretrained(settings.backbone)
    assert [len(options["revision"]) for options in asked] == [40] * 3


def test_a_failed_load_shows_its_cause(tmp_path):
    shutil.copytree(BACKBONE, tmp_path / "cut")
    os.truncate(tmp_path / "cut/model.safetensors", 5000)
    shutil.copytree(BACKBONE, tmp_path / "garbled")
    (tmp_path / "garbled/config.json").write_text("{")
    for name, cause in {"cut": "header", "garbled": "JSON"}.items():
        with pytest.raises(OSError, match=f"cannot load the backbone .*{cause}"):
            depth.load(backbone=tmp_path / name).predict(np.zeros((9, 9), np.uint8))


@pytest.fixture
def copy(tmp_path):
    "A folder with a copy of the package, and no compiled code."
    ignored = shutil.ignore_patterns("__pycache__", "models")
    shutil.copytree(PACKAGE, tmp_path / PACKAGE.name, ignore=ignored)
    return tmp_path


ENERGY = """
from coupled_depth import labeling as ml
print(ml.Problem([[1, 2], [4, 8]], [(0, 1)], 16, ml.potts(2)).energy([0, 1]))
"""


def test_a_read_only_package_and_home(copy):
    for folder in [path for path in copy.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()  # a file in its place stops even root
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], "/proc/nowhere")
    assert python(ENERGY, copy, NUMBA_CACHE_DIR=None, **homes) == "25.0"


def test_a_full_disk_does_not_stop_compiling(copy):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"
    assert python(limit + ENERGY, copy, PYTHONDONTWRITEBYTECODE=1) == "25.0"


def test_a_changed_kernel_reaches_its_callers_in_other_modules(copy):
    top = "from coupled_depth.core.jit import kernel\n"
    caller = "from .inner import number\n@kernel\ndef call():\n    return number()\n"
    (copy / "coupled_depth/outer.py").write_text(top + caller)
    source = (
        "from coupled_depth.outer import call as f; print(f(), len(f.stats.cache_hits))"
    )
    for number, expected in [(1, "1 0"), (1, "1 1"), (22, "22 0")]:
        inner = f"@kernel\ndef number():\n    return {number}\n"
        (copy / "coupled_depth/inner.py").write_text(top + inner)
        assert python(source, copy) == expected


def test_code_compiled_for_a_type_that_has_gone_is_ignored(copy):
    for name in ("Before", "After"):
        (copy / "coupled_depth/inner.py").write_text(
            "from collections import namedtuple\n"
            "from coupled_depth.core.jit import kernel\n"
            f"{name} = namedtuple('{name}', 'x')\n"
            "@kernel\ndef first(pair):\n    return pair.x\n"
        )
        source = f"from coupled_depth.inner import *; print(first({name}(7)))"
        assert python(source, copy) == "7"


@pytest.mark.parametrize(("limit", "used"), [("AS", "vms"), ("DATA", "data")])
def test_a_ulimit_gets_the_quick_refusal(limit, used):
    source = f"""
    import resource, numpy as np, psutil
    from coupled_depth import labeling as ml
    problem = ml.Problem.grid(np.ones((200, 200, 30)), ml.truncated_quadratic(30))
    ml.complete_move(ml.Problem.grid(np.ones((2, 2, 3)), ml.potts(3)))
    most = psutil.Process().memory_info().{used} + 10**9
    resource.setrlimit(resource.RLIMIT_{limit}, (most, most))
    try:
        ml.complete_move(problem, init=np.indices((200, 200))[0] % 2)
    except MemoryError as error:
        print(error)
    """
    said = python(source)
    assert "needs about 3.3" in said and float(said.split(" and ")[1].split()[0]) <= 1


GROUPS = {
    "0::/pod/box": {
        "pod/memory.max": 900,
        "pod/memory.current": 700,
        "pod/memory.stat": "anon 600\nactive_file 30\ninactive_file 70",
        "pod/box/memory.max": "max",
        "pod/box/memory.current": 5,
        "pod/box/memory.stat": "anon 5",
    },
    "3:cpu:/\n4:memory:/docker/seen/as/the/root": {
        "memory/memory.limit_in_bytes": 900,
        "memory/memory.usage_in_bytes": 700,
        "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 100",
    },
}


@pytest.mark.parametrize("membership", GROUPS, ids=["version 2", "version 1"])
def test_a_containers_limit_gets_the_quick_refusal(tmp_path, monkeypatch, membership):
    from coupled_depth.core import limits

    assert limits.free_in_container(tmp_path) == np.inf
    files = {f"sys/fs/cgroup/{name}": text for name, text in GROUPS[membership].items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert limits.free_in_container(tmp_path) == 300
    monkeypatch.setattr(limits.free_in_container, "__defaults__", (tmp_path,))
    with pytest.raises(MemoryError, match=r"0\.0 GB is free"):
        limits.require_memory(1e8, "this", "that")


def test_the_feature_cache_drops_what_was_used_least_recently(tmp_path, monkeypatch):
    monkeypatch.setenv("COUPLED_DEPTH_CACHE", str(tmp_path))
    (mine := tmp_path / "ab/mine.npy").parent.mkdir()
    mine.write_bytes(bytes(10**6))

    def train(k):
        depth.fit(depth.rooms(9, (24, 32))[3 * k : 3 * k + 3], **SMALL, hold_out=0)
        return set(tmp_path.rglob("*.npy")) - {mine}

    first = train(0)
    second = train(1) - first
    size = sum(path.stat().st_size for path in first)
    monkeypatch.setenv("COUPLED_DEPTH_CACHE_GB", str(2 * size / 1e9 + 1e-9))
    assert train(0) == first | second
    kept = train(2)
    assert first < kept and not second & kept and len(kept) == 2 * len(first)
    monkeypatch.setenv("COUPLED_DEPTH_CACHE_GB", "0")  # too small for one run
    assert not train(1) and mine.exists()


def test_a_run_that_is_still_going_keeps_its_entries(tmp_path, monkeypatch):
    from coupled_depth.depth.learning.cache import cached, using_cache

    monkeypatch.setenv("COUPLED_DEPTH_CACHE_GB", "0")
    (tmp_path / "run-killed.lock").touch()
    (tmp_path / "run-killed.began").touch()
    with using_cache(tmp_path):
        entry = cached(tmp_path, np.ones(3), "", np.ones(3).copy)
        with using_cache(tmp_path):
            pass
        assert entry.exists()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_torch_is_required_from_the_first_version_that_works():
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text())["project"]
    assert "torch>=2.6,<3" in project["dependencies"]
