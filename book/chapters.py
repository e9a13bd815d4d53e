"""A Sphinx extension that fits nbdev's notebooks and the stored results to the book."""

import ast
import json
import os
import re
import tempfile
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nbclient
from docutils import nodes
from jupyter_client import AsyncKernelManager
from sphinx.application import Sphinx

HERE = Path(__file__).parent
DIRECTIVE = re.compile(r"^#\|.*\n?", re.MULTILINE)


def drop_directives(app: Sphinx, doctree: nodes.document) -> None:
    "Remove `#|` lines, the cells that they hide, and the cells that they leave empty."
    for cell in list(doctree.findall(nodes.container)):
        if cell.get("nb_element") != "cell_code":
            continue
        block = next(cell.findall(nodes.literal_block), None)
        source = block.astext() if block else ""
        code = DIRECTIVE.sub("", source)
        if block and (source.startswith("#| hide") or not code.strip()):
            cell.parent.remove(cell)
        elif block:
            block.rawsource, block[:] = code, [nodes.Text(code)]


def only_imports(code: str) -> bool:
    try:
        statements = ast.parse(code).body
    except SyntaxError:  # IPython's own syntax
        return False
    imports = [isinstance(s, ast.Import | ast.ImportFrom) for s in statements]
    return bool(imports) and all(imports)


def fold_cells(app: Sphinx, name: str, source: list[str]) -> None:
    "Give solutions, and cells of nothing but imports, the metadata that folds them."
    if not str(app.env.doc2path(name)).endswith(".ipynb"):
        return
    notebook = json.loads(source[0])
    for cell in notebook["cells"]:
        tags = cell["metadata"].get("tags", [])
        if "solution" in tags:
            prompt = "Solution"
        elif cell["cell_type"] == "code" and only_imports("".join(cell["source"])):
            prompt = "Imports"
        else:
            continue
        prompts = {"code_prompt_show": prompt, "code_prompt_hide": prompt}
        cell["metadata"] |= {"tags": [*tags, "hide-cell"], "mystnb": prompts}
    source[0] = json.dumps(notebook)


def column_texts(values: list[Any]) -> list[str]:
    "A table's column, with as many decimals in each number as the longest has."
    places = (len(str(v).partition(".")[2]) for v in values if type(v) is float)
    form = f",.{max(places, default=0)}f"
    return [format(v, form if type(v) in (int, float) else "") for v in values]


def result_section(path: Path) -> str:
    "One stored benchmark as Markdown."

    def line(texts: Iterable[str]) -> str:
        return "|" + "|".join(re.sub(r"([|*_<`$])", r"\\\1", t) for t in texts) + "|"

    result = json.loads(path.read_text(encoding="utf-8"))
    rows = result["rows"]
    table = [line(rows[0]), "|-" * len(rows[0]) + "|"]
    columns = (column_texts([row[name] for row in rows]) for name in rows[0])
    table += map(line, zip(*columns))
    return "\n\n".join(
        [
            f"(results-{path.stem})=\n### {result['title']}",
            result["method"],
            "\n".join(table),
            f"`{result['command']}`, on {result['hardware']}.",
        ]
    )


def insert_results(app: Sphinx, name: str, source: list[str]) -> None:
    "Replace a line `% results: PART` by that part's stored benchmarks."

    def sections(match: re.Match[str]) -> str:
        stored = (HERE.parent / "benchmarks" / "results").glob(f"{match[1]}_*.json")
        return "\n\n".join(result_section(path) for path in sorted(stored))

    source[0] = re.sub(r"^% results: (\w+)$", sections, source[0], flags=re.MULTILINE)


def plain_docstring(*event: Any) -> None:
    "Docstrings are plain text with `code`: escape what else reStructuredText reads."

    def escaped(match: re.Match[str]) -> str:
        return rf"\ {match[0]}\ " if match[1] else rf"\{match[0]}"

    lines = event[-1]
    lines[:] = re.sub(r"(`[^`]+`)|[|*]", escaped, "\n".join(lines)).split("\n")


def use_local_scripts(app: Sphinx, config: Any) -> None:
    config.html_static_path.append(str(HERE / "static"))
    if (HERE / "vendor").exists():
        config.html_static_path.append(str(HERE / "vendor"))
        config.mathjax_path = "tex-svg-full.js"
        config.nb_ipywidgets_js = {"embed.js": {}}


def kernel_on_local_sockets(client: Any) -> AsyncKernelManager:
    "A kernel manager that needs no ports, for which two starting kernels can race."
    path = Path(tempfile.gettempdir(), uuid.uuid4().hex[:12])
    options = {"kernel_name": client.kernel_name} if client.kernel_name else {}
    client.km = AsyncKernelManager(transport="ipc", ip=str(path), **options)
    return client.km


def run_side_by_side(app: Sphinx, config: Any) -> None:
    "Run several chapters at a time, for which Jupyter Book has no option."
    app.parallel = min(os.cpu_count() or 1, 4)
    if os.name == "posix":
        nbclient.NotebookClient.create_kernel_manager = kernel_on_local_sockets
    numbering = app.extensions["sphinx_multitoc_numbering"]  # idle: nothing is numbered
    numbering.parallel_read_safe = True


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", run_side_by_side)
    app.connect("config-inited", use_local_scripts)
    app.connect("source-read", fold_cells)
    app.connect("source-read", insert_results)
    app.connect("doctree-read", drop_directives)
    app.connect("autodoc-process-docstring", plain_docstring, 400)  # before napoleon
    app.add_css_file("book.css")
    app.add_js_file("widget-labels.js")
    return {"parallel_read_safe": True}
