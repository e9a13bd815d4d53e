"""The script that writes the package from the notebooks."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_a_copy_of_a_chapter_is_an_error_and_overwrites_nothing(tmp_path):
    folder = "nbs/labeling/model"
    for name in ["scripts", folder]:
        (tmp_path / name).mkdir(parents=True)
    shutil.copy(ROOT / "scripts/export.py", tmp_path / "scripts")
    shutil.copy(ROOT / "settings.ini", tmp_path)
    chapter = ROOT / folder / "distances.ipynb"
    for name in ["distances.ipynb", "distances-Copy1.ipynb"]:
        shutil.copy(chapter, tmp_path / folder / name)
    script = [sys.executable, tmp_path / "scripts/export.py"]
    done = subprocess.run(script, capture_output=True, text=True)
    assert done.returncode == 1 and "Copy1.ipynb exports to labeling" in done.stderr
    assert not (tmp_path / "coupled_depth").exists()
