"""The explorer as a widget, in a real JupyterLab that the test starts on this machine."""

import json
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

import shallowlib as sl
from shallowlib._files import project_root
from shallowlib.book.chapter import Chapter
from shallowlib.book.notebooks import isolated

PATIENCE = 180_000  # ms; only a failing test waits this long


@pytest.fixture
def lab(tmp_path):
    """The address of the LeNet-3 chapter, without its outputs, in a server with no user settings."""
    notebook = nbformat.read(project_root() / "notebooks" / "2_1_lenet3.ipynb", as_version=4)
    last = next(i for i, cell in enumerate(notebook.cells) if cell.source.startswith("explorer("))
    notebook.cells = [
        nbformat.v4.new_code_cell(c.source) for c in notebook.cells[: last + 1] if c.cell_type == "code"
    ]
    nbformat.write(notebook, tmp_path / "chapter.ipynb")
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
    ]
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with (tmp_path / "log").open("w") as log:
        server = subprocess.Popen(
            command + offline, cwd=tmp_path, env=isolated(tmp_path) | folders, stderr=log
        )
    try:
        while not list(tmp_path.glob("RUNTIME/jpserver-*.html")):  # written after the .json
            assert server.poll() is None, (tmp_path / "log").read_text()
            time.sleep(0.2)
        about = json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_bytes())
        yield f"{about['url']}lab/tree/chapter.ipynb?token={about['token']}"
    finally:
        server.terminate()
        server.wait()


def test_the_widget_redraws_at_a_threshold_that_no_page_stores(browser, lab, monkeypatch):
    monkeypatch.delenv("SHALLOWLIB_DATA")
    fields = Chapter().find("lenet3").fields
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.set_default_timeout(PATIENCE)
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()

    view, sliders = page.locator(".widget-html"), page.locator(".widget-slider")
    before = view.locator("img").last.get_attribute("src")
    sliders.last.locator(".noUi-handle").press("ArrowRight")
    expect(sliders.last.locator(".widget-readout")).to_have_text("0.35")
    found = sl.find_clusters(fields[int(sliders.first.locator(".widget-readout").inner_text())], 0.35)
    counts = [str(len(found.clusters)), str(found.noise), str(found.negatives)]
    expect(view.locator(".sl-counts b")).to_have_text(counts, timeout=PATIENCE)
    assert view.locator("img").last.get_attribute("src") != before
