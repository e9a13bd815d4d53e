"""A Sphinx extension that fits nbdev's notebooks and the stored results to the book."""

import ast
import json
import os
import re
import tempfile
import uuid
from pathlib import Path
from typing import Any

import nbclient
from docutils import nodes
from jupyter_client import AsyncKernelManager
from results import sections, table
from sphinx.application import Sphinx

HERE = Path(__file__).parent
DIRECTIVE = re.compile(r"^#\|.*\n?", re.MULTILINE)
# In a chapter, this line names one stored table; on a Markdown page, a part's tables.
RESULTS = re.compile(r"^% results: (\S+)$", re.MULTILINE)
# A public docstring would fill the screen, and the API page has all of it.
NUMPYDOC = re.compile(r'"""([^\n]+)\n\n(?:(?!""").)*?\n +Examples\n.*?"""', re.DOTALL)


def tidy_cells(app: Sphinx, doctree: nodes.document) -> None:
    "Remove `#|` lines and the cells that they hide or leave empty; shorten docstrings."
    for cell in list(doctree.findall(nodes.container)):
        if cell.get("nb_element") != "cell_code":
            continue
        block = next(cell.findall(nodes.literal_block), None)
        source = block.astext() if block else ""
        code = NUMPYDOC.sub(r'"\1"', DIRECTIVE.sub("", source))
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


def fold(cell: dict[str, Any]) -> None:
    "Give a solution, or a cell of nothing but imports, the metadata that folds it."
    tags = cell["metadata"].get("tags", [])
    if "solution" in tags or only_imports("".join(cell["source"])):
        prompt = "Solution" if "solution" in tags else "Imports"
        prompts = {"code_prompt_show": prompt, "code_prompt_hide": prompt}
        cell["metadata"] |= {"tags": [*tags, "hide-cell"], "mystnb": prompts}


def prepare_source(app: Sphinx, name: str, source: list[str]) -> None:
    "Put the stored results into a page, and fold a chapter's cells."
    if not str(app.env.doc2path(name)).endswith(".ipynb"):
        source[0] = RESULTS.sub(lambda match: sections(match[1]), source[0])
        return
    notebook = json.loads(source[0])
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            fold(cell)
        else:
            text = "".join(cell["source"])
            cell["source"] = RESULTS.sub(lambda match: table(match[1]), text)
    source[0] = json.dumps(notebook)


def link_to_chapter(*event: Any) -> None:
    "End the summary of a public function or class with a link to its chapter."
    _, kind, _, documented, _, lines = event
    if kind in ("function", "class"):
        page = documented.__module__.replace("coupled_depth", "/nbs").replace(".", "/")
        lines[1:1] = ["", f"Chapter: :doc:`{page}`."]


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
    numbering = app.extensions["sphinx_multitoc_numbering"]  # it acts after reading
    numbering.parallel_read_safe = True


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", run_side_by_side)
    app.connect("config-inited", use_local_scripts)
    app.connect("source-read", prepare_source)
    app.connect("doctree-read", tidy_cells)
    app.connect("autodoc-process-docstring", link_to_chapter)
    app.add_css_file("book.css")
    app.add_js_file("widget-labels.js")
    return {"parallel_read_safe": True}
