import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from small_models import BACKBONE, FIXTURES

from coupled_depth import depth

RUN = """import sys, numpy as np, onnxruntime
session = onnxruntime.InferenceSession("m.onnx")
names = [output.name for output in session.get_outputs()]
np.savez("out", **dict(zip(names, session.run(None, {"rgb": np.load("rgb.npy")}))))
assert "torch" not in sys.modules"""


def test_the_exported_file_gives_the_estimate_without_torch(command):
    model = depth.load(FIXTURES / "format2_fast.safetensors", BACKBONE)
    model = replace(
        model, settings=replace(model.settings, detail_patches=108, median_passes=0)
    )
    model.save("m")
    np.save("rgb.npy", rgb := depth.rooms(1, (120, 90)).photo(0))
    assert command("export --model m --size 90x120 --intrinsics 40 -o m.onnx") == (
        0,
        "",
    )
    subprocess.run([sys.executable, "-c", RUN], check=True)
    found, e = np.load("out.npz"), model.estimate(rgb, 40)
    assert list(found) == ["metres", "low", "high", "familiar"]
    assert found["familiar"] == e.familiar
    for name in ("metres", "low", "high"):
        assert np.abs(found[name] / getattr(e, name) - 1).mean() < 0.01
    assert b"coupled_depth/" not in Path("m.onnx").read_bytes()


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("format1_fast", (48, 64), "train it again"),
        ("format2_fast", (0, 64), "from 1 to 8192"),
        ("format2_fast", (48, 64, 3), "rows and columns"),
    ],
)
def test_what_cannot_be_exported_is_refused(tmp_path, name, size, message):
    model = depth.load(FIXTURES / f"{name}.safetensors", BACKBONE)
    with pytest.raises(ValueError, match=message):
        model.export(tmp_path / "m.onnx", size)
    assert not any(tmp_path.iterdir())
