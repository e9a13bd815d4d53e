"""Stores a benchmark's table, which the book's results page shows."""

import json
import os
import platform
import sys
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).with_name("results")


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    cores = len(os.sched_getaffinity(0)) if names else os.cpu_count()
    processor = f"{cores} cores of {names[0] if names else platform.processor()}"
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        return f"{torch.cuda.get_device_name()} and {processor}"
    return processor


def show(rows: list[dict[str, Any]]) -> None:
    for line in [rows[0], *(row.values() for row in rows)]:
        print(*line, sep=" | ")


def record(name: str, title: str, method: str, rows: list[dict[str, Any]]) -> None:
    """Print the rows, and store them with the method, the command and the hardware.

    `name` starts with the book's part. Values are shown as given, so round them.
    """
    module = sys.modules["__main__"].__spec__.name.removesuffix(".__main__")
    result = {
        "title": title,
        "method": " ".join(method.split()),
        "command": " ".join(["python", "-m", module, *sys.argv[1:]]),
        "hardware": hardware(),
        "rows": rows,
    }
    text = json.dumps(result, indent=1, ensure_ascii=False)
    (RESULTS / f"{name}.json").write_text(text + "\n", encoding="utf-8")
    show(rows)
