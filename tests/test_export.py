"""The script that writes the package from the notebooks."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_a_copy_of_a_chapter_is_an_error_and_overwrites_nothing(tmp_path):
    for name in ["scripts", "nbs"]:
        (tmp_path / name).mkdir()
    shutil.copy(ROOT / "scripts/export.py", tmp_path / "scripts")
    shutil.copy(ROOT / "settings.ini", tmp_path)
    chapter = next(ROOT.glob("nbs/**/*distances.ipynb"))
    for name in ["distances.ipynb", "distances-Copy1.ipynb"]:
        shutil.copy(chapter, tmp_path / "nbs" / name)
    script = [sys.executable, tmp_path / "scripts/export.py"]
    done = subprocess.run(script, capture_output=True, text=True)
    assert done.returncode == 1 and "Copy1.ipynb and nbs/distances.ipynb" in done.stderr
    assert not (tmp_path / "coupled_depth").exists()
