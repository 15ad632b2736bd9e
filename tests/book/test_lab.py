"""A chapter in a real JupyterLab that the test starts on this machine."""

import json
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from shallowlib._files import project_root
from shallowlib.book.notebooks import is_hidden, isolated, read

pytestmark = pytest.mark.slow
SOURCE = project_root() / "notebooks" / "2_1_lenet3.py"
PATIENCE = 180_000  # ms; only a failing test waits this long


@pytest.fixture
def lab(tmp_path):
    """The address of the LeNet-3 chapter, in a server with no user settings."""
    shutil.copy(SOURCE.with_suffix(".ipynb"), tmp_path / "chapter.ipynb")
    settings = tmp_path / "CONFIG" / "lab" / "user-settings" / "@jupyterlab" / "notebook-extension"
    settings.mkdir(parents=True)
    # Otherwise only the cells in sight are in the page.
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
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


def test_a_chapter_runs_with_its_hidden_cells_and_solutions_folded_and_its_links_alive(browser, lab):
    cells = [cell for cell in read(SOURCE).cells if cell.cell_type == "code"]
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.set_default_timeout(PATIENCE)
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()

    link = page.locator(".jp-MarkdownOutput p a[href^='#']").first
    heading = page.get_by_role("heading", name=link.get_attribute("href")[1:].replace("-", " "))
    link.click()
    expect(heading).to_be_in_viewport()

    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    page.locator(".jupyter-widgets").first.wait_for(state="attached")
    expect(page.locator(".jp-InputPrompt", has_text="*")).to_have_count(0, timeout=PATIENCE)
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    expect(page.locator(".jp-InputPlaceholder")).to_have_count(sum(map(is_hidden, cells)))
    assert 0 < page.locator(".jp-CodeCell:visible").count() < len(cells)
