import shutil
from pathlib import Path

import pytest
from matplotlib import pyplot
from playwright.sync_api import sync_playwright


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        paths = [*map(shutil.which, ["chromium", "google-chrome"]), playwright.chromium.executable_path]
        if not (found := [path for path in paths if path and Path(path).exists()]):
            pytest.skip("install Chromium, for instance with `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=found[0])


@pytest.fixture
def show(browser):
    """Open HTML in a page with no network, which must not throw."""
    page, errors = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: errors.append(error))

    def opened(html, width=800):
        page.set_viewport_size({"width": width, "height": 900})
        page.set_content(f"<!doctype html>{html}")
        return page

    yield opened
    page.close()
    assert not errors
