"""A prediction alone, and beside a process that keeps one core busy."""

import subprocess
import sys
import timeit
from statistics import median

from benchmarks.record import record
from coupled_depth import depth

METHOD = """
The median of 20 predictions of a 480x640 photo with the shipped model. The other
process is an endless loop in Python. The limit on the ratio is 2.5.
"""


def seconds():
    return median(timeit.repeat(lambda: model.predict(rgb), number=1, repeat=20))


model, rgb = depth.load(), depth.rooms(1, (480, 640))[0].rgb
model.predict(rgb)
alone = seconds()
with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
    try:
        beside = seconds()
    finally:
        busy.kill()
times = {
    "alone (s)": alone,
    "beside a busy process (s)": beside,
    "ratio": beside / alone,
}
row = {name: round(value, 2) for name, value in times.items()}
record("depth_6_sharing", "Sharing the cores", METHOD, [row])
