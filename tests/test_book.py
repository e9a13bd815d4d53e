"""Drives the built book, and one live chapter, in Chromium with no network."""

import functools
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import fields
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from coupled_depth import depth, fusion, labeling

ROOT = Path(__file__).parent.parent
SITE = ROOT / "_build" / "html"
PAGES = sorted(
    path.relative_to(ROOT).with_suffix(".html").as_posix()
    for path in (ROOT / "nbs").rglob("*")
    if path.suffix in (".ipynb", ".md") and ".ipynb_checkpoints" not in path.parts
)
HARMLESS = re.compile("THEBE_JS_URL|invalid theme mode")


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    if not (SITE / "_static" / "embed.js").exists():
        pytest.skip("needs `make book`, with npm")
    handler = functools.partial(Quiet, directory=SITE)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1200, "height": 900})
    page.faults = []

    def block(route):
        page.faults.append(f"asked for {route.request.url}")
        route.abort()

    page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", block)
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    yield page
    page.close()


def pictures_along(page, track):
    "Drag a slider from end to end, and give the distinct pictures that it shows."
    widget = track.locator("xpath=ancestor::*[contains(@class, 'widget-vbox')][1]")
    track.scroll_into_view_if_needed()
    box, handle = track.bounding_box(), track.locator(".noUi-handle").bounding_box()
    y = handle["y"] + handle["height"] / 2
    page.mouse.move(handle["x"] + handle["width"] / 2, y)
    page.mouse.down()
    seen = set()
    for step in [*range(9), 4]:  # it ends mid-way, where the next slider will matter
        page.mouse.move(box["x"] + box["width"] * step / 8, y, steps=2)
        page.wait_for_timeout(50)
        picture = widget.locator("img:visible").first
        expect(picture).not_to_have_js_property("naturalWidth", 0)
        seen.add(picture.evaluate(PIXELS))
    page.mouse.up()
    return seen


PIXELS = """img => {
    const canvas = document.createElement("canvas");
    canvas.getContext("2d").drawImage(img, 0, 0, canvas.width, canvas.height);
    return canvas.toDataURL();
}"""
TOO_WIDE = """() => [...document.querySelectorAll("html, article *")]
    .filter(e => e.scrollWidth > e.clientWidth + 2 && e.clientWidth
        && (e.tagName == "HTML" || /auto|scroll/.test(getComputedStyle(e).overflowX)))
    .map(e => e.className + ": " + e.textContent.slice(0, 60))"""


@pytest.mark.parametrize("name", PAGES)
def test_page(site, page, name):
    html = (SITE / name).read_text(encoding="utf-8")
    assert len(html.encode()) < 5e6
    page.goto(f"{site}/{name}")

    expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
    assert not page.locator("[data-mjx-error]").all_text_contents()
    for output in page.locator(".cell_output").all_text_contents():
        assert not re.search(r"Warning:|it/s\]|Traceback|Figure size", output[:5000])
    code = page.locator(".cell_input").all_text_contents()
    assert not any(re.search(r"^#\|", cell, re.MULTILINE) for cell in code)

    for href in page.locator("article a[href]").evaluate_all("a => a.map(x => x.href)"):
        link = urlsplit(href)
        if link.hostname == "127.0.0.1":
            target = (SITE / unquote(link.path[1:])).read_bytes()
            assert (
                not link.fragment or f'id="{unquote(link.fragment)}"'.encode() in target
            )

    tracks = page.locator(".noUi-target")
    expect(tracks).to_have_count(html.count('"model_name": "SelectionSliderModel"'))
    page.locator("details").evaluate_all("all => all.forEach(d => d.open = true)")
    assert page.evaluate(TOO_WIDE) == []
    for track in tracks.all():
        handle = track.locator(".noUi-handle")
        last = float(handle.get_attribute("aria-valuemax"))
        assert float(handle.get_attribute("aria-valuenow")) == (last + 1) // 2
        assert len(pictures_along(page, track)) >= min(3, last + 1)
    assert [fault for fault in page.faults if not HARMLESS.search(fault)] == []


def test_only_cells_of_nothing_but_imports_are_folded(site, page):
    page.goto(f"{site}/nbs/viz/widgets.html")
    expect(page.locator("article summary")).to_have_text(
        ["Imports"], use_inner_text=True
    )
    cells = page.locator(".cell_input")
    expect(cells.filter(has_text="import ipywidgets")).to_be_hidden()
    expect(cells.filter(has_text="import numpy")).to_be_visible()


@pytest.mark.parametrize("part", [depth, fusion, labeling])
def test_the_reference_has_every_public_name(site, part):
    html = (SITE / "nbs" / "reference" / "api.html").read_text(encoding="utf-8")
    listed = re.findall(rf'id="{part.__name__}\.(\w+)"', html)
    assert set(listed) == set(part.__all__)


def test_the_reference_lists_every_setting_and_links_types(site, page):
    page.goto(f"{site}/nbs/reference/api.html")
    entry = "[id='coupled_depth.{}'] + dd".format
    names = page.locator(entry("depth.Settings") + " strong").all_text_contents()
    assert {field.name for field in fields(depth.Settings)} <= set(names)
    links = page.locator(entry("labeling.solve") + " a").all_text_contents()
    assert {"Problem", "Result"} <= set(links)


def test_the_sidebar_is_short_and_its_chapters_are_numbered(site, page):
    page.goto(f"{site}/nbs/index.html")
    entries = page.locator(".bd-docs-nav a:visible").all_text_contents()
    numbers = [int(m[1]) for text in entries if (m := re.match(r"(\d+)\. ", text))]
    assert len(entries) <= 40
    assert numbers == list(range(1, len(numbers) + 1)) and len(numbers) > 20


@pytest.fixture
def lab(tmp_path):
    "The address of a JupyterLab that serves a copy of the chapter on sliders."
    shutil.copy(ROOT / "nbs" / "viz" / "widgets.ipynb", tmp_path)
    private = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    environment = os.environ | dict.fromkeys(private, str(tmp_path / "own"))
    environment.pop("COUPLED_DEPTH_STATIC", None)
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
    ]
    options += ["--LabApp.news_url=", f"--LabApp.check_for_updates_class={NO_UPDATES}"]
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        *options,
        "--LabApp.extension_manager=readonly",
    ]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            while not (opener := list(tmp_path.glob("own/jpserver-*-open.html"))):
                assert server.poll() is None
                time.sleep(0.2)
            time.sleep(0.5)
            address = re.search(r'href="(.*?)"', opener[0].read_text())[1]
            yield address.replace("/lab?", "/lab/tree/widgets.ipynb?")
        finally:
            server.terminate()


NO_UPDATES = "jupyterlab.NeverCheckForUpdate"


def test_a_live_widget_draws_a_typed_value(page, lab):
    page.set_default_timeout(60_000)
    page.set_viewport_size({"width": 1200, "height": 4000})
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    page.locator("input[type=number]").first.fill("13")
    page.get_by_role("button", name="Draw these values").click()
    pictures = page.locator("img.widget-image:visible")
    expect(pictures).to_have_count(2, timeout=30_000)
    expect(pictures.last).not_to_have_js_property("naturalWidth", 0)
    drawn = pictures_along(page, page.locator(".noUi-target").first)
    assert len(drawn) == 4 and pictures.last.evaluate(PIXELS) not in drawn
