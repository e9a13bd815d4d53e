"""The commands, on the files that `interfaces_depth` leaves; and the download."""

import functools
import hashlib
import os
import shutil
import subprocess
import sys
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from PIL import Image

from benchmarks.interfaces import plain_commands
from benchmarks.interfaces.depth import pair
from benchmarks.interfaces.labeling import denoising
from coupled_depth import labeling as ml
from coupled_depth.depth.data import data_sets

INPUTS = """Commands are whole processes on the same inputs, beside the scripts in
`benchmarks/plain_commands.py`. Downloads are 2 or 200 MB, from this machine."""
OURS = [Path(sys.executable).with_name("coupled-depth")]
PLAIN = [sys.executable, plain_commands.__file__]
# Ours, and the plain script's, in the folder of inputs.
LINES = {
    "predict a.jpg -o out --known 9,9,2": ("a pass", "predict a.jpg out.npy"),
    "train frames --scale 1000 -o out/a.safetensors": ("passes", "frames frames"),
    "evaluate frames --scale 1000": ("passes", "frames frames"),
    "export -o out/m.onnx": ("a pass", "predict a.jpg out.npy"),
    "fill a.jpg holed.png --scale 1000 -o out/filled.png": (
        "OpenCV's inpaint",
        "fill holed.png out.png",
    ),
    "stereo left.png right.png --max-disparity {highest} -o out/d.pfm": (
        "OpenCV's SGBM",
        "stereo left.png right.png {count} out.pfm",
    ),
    "solve model.npz": ("GCO's expansion", "solve model.npz"),
}


def run(command, folder):
    shutil.rmtree(folder / "out", ignore_errors=True)
    environment = os.environ | {"COUPLED_DEPTH_CACHE": str(folder / "out" / "cache")}
    subprocess.run(
        command, cwd=folder, env=environment, check=True, capture_output=True
    )


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def downloads(megabytes, folder):
    "Stand-ins for NYU's files, with their checksums in place of the real ones."
    content = os.urandom(megabytes * 500_000)
    sums = dict.fromkeys(data_sets.NYU_SHA256, hashlib.sha256(content).hexdigest())
    data_sets.NYU_SHA256.update(sums)
    for part in sums:
        (folder / part).parent.mkdir(exist_ok=True)
        (folder / part).write_bytes(content)
    handler = functools.partial(Quiet, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        given = [folder / "fetched", *(f"{address}/{part}" for part in sums)]

        def fetch():
            shutil.rmtree(folder / "out", ignore_errors=True)
            data_sets.fetch_nyu(folder / "out", address)

        yield "fetch_nyu", fetch, "urllib", lambda: plain_commands.fetch(*given)
        code = f"""from coupled_depth.depth.data import data_sets as d
d.NYU_SHA256 = {sums}
from coupled_depth.cli.main import main; main()"""
        line = [
            sys.executable,
            "-c",
            code,
            "fetch-nyu",
            "-o",
            "out",
            "--address",
            address,
        ]
        ours, other = (
            functools.partial(run, c, folder) for c in (line, [*PLAIN, "fetch", *given])
        )
        yield "fetch-nyu (command)", ours, "urllib", other
        server.shutdown()


def cases(large, folder):
    left, right, count = pair(large)
    for name, rgb in {"left": left, "right": right}.items():
        Image.fromarray(rgb).save(folder / f"{name}.png")
    arrays = denoising((400, 600), 32) if large else denoising((20, 30), 8)
    ml.write_problem(folder / "model.npz", arrays.problem())
    for line, (beside, plain_line) in LINES.items():
        ours = OURS + line.format(highest=count - 1).split()
        other = PLAIN + plain_line.format(count=count).split()
        ours, other = (functools.partial(run, c, folder) for c in (ours, other))
        yield f"{line.split()[0]} (command)", ours, beside, other
    yield from downloads(200 if large else 2, folder)
