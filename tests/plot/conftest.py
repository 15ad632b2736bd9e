import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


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
