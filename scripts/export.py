"""Export the notebooks to the package, or check that the two are in step.

nbdev exports into an empty folder and the result is copied over. That finds modules
whose notebook is gone, and leaves unchanged modules alone.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "coupled_depth"


def modules(package: Path) -> dict[Path, bytes]:
    return {p.relative_to(package): p.read_bytes() for p in package.rglob("*.py")}


def check_names() -> None:
    "Exit unless each notebook is named as its module, so that no two can share one."
    for path in sorted((ROOT / "nbs").rglob("*.ipynb")):
        name = path.relative_to(ROOT)
        if any(part.startswith((".", "_")) for part in name.parts):
            continue  # as nbdev skips these
        cells = json.loads(path.read_bytes())["cells"]
        code = ("".join(c["source"]) for c in cells if c["cell_type"] == "code")
        directive = r"^#\s*\|\s*(?:default_exp|exporti?):?[ \t]+(\S+)"
        for module in re.findall(directive, "\n".join(code), re.MULTILINE):
            right = Path("nbs", *module.replace("__init__", "overview").split("."))
            if name.with_suffix("") != right:
                sys.exit(
                    f"{name} exports to {module}, so it must be {right}.ipynb; if it is"
                    " a copy, move it out of nbs/, or remove its `#| default_exp` line"
                )


def fresh_export() -> dict[Path, bytes]:
    check_names()
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "settings.ini", folder)
        shutil.copytree(ROOT / "nbs", Path(folder, "nbs"))
        nbdev_export = Path(sys.executable).with_name("nbdev_export")
        subprocess.run([nbdev_export], cwd=folder, check=True)
        return modules(Path(folder, PACKAGE.name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare, write nothing")
    check = parser.parse_args().check
    new, old = fresh_export(), modules(PACKAGE)
    stale = sorted(name for name in new | old if new.get(name) != old.get(name))
    if check and stale:
        sys.exit(f"Out of step, run `make export`: {', '.join(map(str, stale))}")
    for name in stale:
        path = PACKAGE / name
        if name in new:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(new[name])
        else:
            path.unlink()


if __name__ == "__main__":
    main()
