"""Plots and the explorer in a real JupyterLab, which the test starts on this machine."""

import json
import os
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

import shallowlib as sl

PATIENCE = 120_000  # ms; only a failing test waits this long
CELLS = [
    "import shallowlib as sl\nrun = sl.load_run('lenet3', 3)\nrun.explorer(start=0)",
    "sl.plot.curves(run)",
]


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook of CELLS, in a server with no user settings."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python"}
    nbformat.write(notebook, tmp_path / "test.ipynb")
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = (
        "--no-browser --allow-root --ip=127.0.0.1 --port=0 --LabApp.news_url=None "
        "--LabApp.extension_manager=readonly --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    )
    command = [sys.executable, "-m", "jupyterlab", *options.split()]
    with (tmp_path / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders, stderr=log)
    try:
        while not list(tmp_path.glob("RUNTIME/jpserver-*.html")):  # written after the .json
            assert server.poll() is None, (tmp_path / "log").read_text()
            time.sleep(0.2)
        about = json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_bytes())
        yield f"{about['url']}lab/tree/test.ipynb?token={about['token']}"
    finally:
        server.terminate()
        server.wait()


@pytest.mark.slow
def test_the_widget_takes_a_typed_value_and_a_saved_notebook_reopens_with_the_page(browser, lab):
    def menu(name, item):
        page.get_by_role("menuitem", name=name, exact=True).click()
        page.locator(".lm-Menu").get_by_text(item, exact=True).click()

    def shows(index, threshold):
        found = sl.find_clusters(sl.load_run("lenet3", 3).fields[index], threshold)
        counts = [str(len(found.clusters)), str(found.noise), str(found.negatives)]
        expect(page.locator(".sl-counts b:visible")).to_have_text(counts, timeout=PATIENCE)

    page = browser.new_page(viewport={"width": 1200, "height": 1600})
    page.set_default_timeout(PATIENCE)
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    menu("Run", "Run All Cells")
    page.locator(".jp-RenderedImage img").wait_for()
    for position, typed in enumerate(["5", "0.37"]):
        page.locator(".widget-readout").nth(position).fill(typed)
        page.keyboard.press("Enter")
    shows(5, 0.37)

    menu("File", "Save Notebook")
    page.get_by_text("Saving completed").wait_for()
    menu("Kernel", "Restart Kernel…")
    page.get_by_role("button", name="Confirm Kernel Restart").click()
    shows(0, 0.3)
    page.reload()
    page.get_by_text("model not found").wait_for(state="attached")
    expect(page.get_by_text("model not found")).to_be_hidden()
    page.get_by_label("filter", exact=True).fill("2")
    shows(2, 0.3)
