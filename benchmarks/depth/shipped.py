"""A shipped model on NYU's test frames."""

import sys

from benchmarks.depth.scoring import NYU_CAVEAT, nyu, with_and_without_camera
from benchmarks.record import record
from coupled_depth import depth

(preset,) = sys.argv[1:]
rows = with_and_without_camera(depth.load(preset=preset), nyu("test"))
record(
    f"depth_3_{preset}",
    f"The shipped model `{preset}` on NYU",
    f"""The file that comes with the package, on the 654 test frames, familiar or not.
    "In the interval" is the share of pixels whose 90% interval holds the truth, and
    "familiar" the share of frames that `predict` accepts. {NYU_CAVEAT}""",
    [{"focal length": k} | row for k, row in zip(("given", "withheld"), rows)],
)
