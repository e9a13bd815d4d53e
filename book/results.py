"""Writes the stored benchmarks as Markdown."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

STORED = Path(__file__).parent.parent / "benchmarks" / "results"


def read(name: str) -> dict[str, Any]:
    return json.loads((STORED / f"{name}.json").read_text(encoding="utf-8"))


def column_texts(values: list[Any]) -> list[str]:
    "A table's column, with as many decimals in each number as the longest has."
    places = (len(str(v).partition(".")[2]) for v in values if type(v) is float)
    form = f",.{max(places, default=0)}f"
    return [format(v, form if type(v) in (int, float) else "") for v in values]


def table(name: str) -> str:
    "One benchmark's rows."

    def line(texts: Iterable[str]) -> str:
        return "|" + "|".join(re.sub(r"([|*_<`$])", r"\\\1", t) for t in texts) + "|"

    rows = read(name)["rows"]
    columns = (column_texts([row[key] for row in rows]) for key in rows[0])
    head = [line(rows[0]), "|-" * len(rows[0]) + "|"]
    return "\n".join([*head, *map(line, zip(*columns))])


def sections(part: str) -> str:
    "Each benchmark of a part, with its title, method, command and hardware."
    paragraphs = []
    for name in sorted(path.stem for path in STORED.glob(f"{part}_*.json")):
        result = read(name)
        paragraphs += [f"(results-{name})=\n### {result['title']}", result["method"]]
        paragraphs += [table(name), f"`{result['command']}`, on {result['hardware']}."]
    return "\n\n".join(paragraphs)
