"""Runs Python source in a process of its own."""

import os
import subprocess
import sys
import textwrap


def python(source, folder=None, patience=200, **variables):
    "What the program prints. A variable given as None is unset."
    given = os.environ | variables
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)],
        cwd=folder,
        env={name: str(value) for name, value in given.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=patience,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout.strip()
