"""Runs a command again and again, killing it a little later each time.

    python killed_commands.py FOLDER ARGUMENT...

Prints, as JSON, a digest of every visible file in FOLDER after each run. The runs are
forks of one warm process, so that torch is imported once.
"""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import os
import resource
import signal
import sys
from pathlib import Path

from small_models import SMALL

from coupled_depth.cli.main import main
from coupled_depth.depth.settings import PRESETS

folder, arguments = Path(sys.argv[1]).absolute(), sys.argv[2:]
PRESETS["fast"] = dataclasses.replace(PRESETS["fast"], **SMALL)


def run():
    with contextlib.redirect_stdout(sys.stderr), contextlib.suppress(SystemExit):
        main(arguments)


def die_at_step(step):
    "SIGKILL just before that opening, renaming or removal of a file in the folder."
    steps = itertools.count()

    def hook(event, details):
        touched = event in ("open", "os.rename", "os.remove") and str(details[0])
        if (
            touched
            and Path(touched).absolute().parent == folder
            and next(steps) == step
        ):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def die_at_byte(size):
    "The kernel ends the process in the middle of writing any file of that size."
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def visible():
    return {p: p.read_bytes() for p in folder.iterdir() if p.name[0] != "."}


def digests():
    "Of the sorted bytes, since safetensors orders its header differently each time."
    ordered = {path.name: bytes(sorted(data)) for path, data in visible().items()}
    return {name: hashlib.sha256(data).hexdigest() for name, data in ordered.items()}


def killed(trap, when):
    for path, data in old.items():
        path.write_bytes(data)
    if not (child := os.fork()):
        try:
            trap(when)
            run()
        finally:
            os._exit(0)
    if died := os.WIFSIGNALED(os.waitpid(child, 0)[1]):
        seen["killed"].append(digests())
    return died


old, seen = visible(), {"old": digests(), "killed": []}
run()
seen["new"] = digests()
for size in [len(data) // 2 for data in visible().values()]:
    assert killed(die_at_byte, size)
for step in itertools.count():
    if not killed(die_at_step, step):
        break
print(json.dumps(seen))
