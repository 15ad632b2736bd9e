"""The built book, opened from files in a real browser."""

import inspect
import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import shallowlib as sl
from shallowlib import structure
from shallowlib._files import project_root
from shallowlib.book.build import build
from shallowlib.book.chapter import Chapter

PAGES = [
    path.relative_to(project_root()).with_suffix("").as_posix()
    for pattern in ("notebooks/*.ipynb", "book/*.md")
    for path in sorted(project_root().glob(pattern))
]
RAW_MARKUP = re.compile(r"``|~~~|\*\*\S.*\S\*\*|\]\(|\{cite", re.DOTALL)
DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Built with warnings as errors, from the stored outputs, which nbval shows to be the current ones."""
    return build(tmp_path_factory.mktemp("a book"), execute=False).parent


@pytest.fixture
def visit(browser, site):
    """Open a page. The test fails if it logs an error or asks for anything outside the site."""
    context, problems = browser.new_context(viewport=DESKTOP, color_scheme="dark"), []
    page = context.new_page()

    def refuse(route):
        problems.append(route.request.url)
        route.abort()

    page.route(re.compile("^https?:"), refuse)
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))

    def go(name):
        page.goto((site / f"{name}.html").as_uri())
        return page

    yield go
    context.close()
    assert not problems


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_small_whole_and_fits_a_phone(site, visit, name):
    page = visit(name)
    pictures = page.locator("article img").evaluate_all(
        "all => all.map(i => [i.getAttribute('src'), i.alt, i.naturalWidth])"
    )
    assert all(width and alt and alt != src for src, alt, width in pictures)
    files = [(site / name).parent / src for src, *_ in pictures if not src.startswith("data:")]
    assert sum(file.stat().st_size for file in [site / f"{name}.html", *files]) < 4_000_000
    expect(page.locator("article figure:not(:has(figcaption))")).to_have_count(0)
    prose = page.locator("article p").evaluate_all(
        "all => all.map(p => [...p.childNodes].filter(n => n.nodeName != 'CODE').map(n => n.textContent).join(''))"
    )
    assert not [text for text in prose if RAW_MARKUP.search(text)]

    expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0, timeout=30_000)
    expect(page.locator("mjx-merror")).to_have_count(0)

    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    # Wider things must scroll inside their own box, and not be cut off by the article's.
    assert page.locator(".bd-article-container").evaluate("box => box.scrollWidth <= box.clientWidth + 1")


def test_the_front_page_opens_and_the_sidebar_lists_every_page_and_collapses(visit):
    page = visit("index")
    expect(page.locator("article h1")).to_contain_text("Shallow learning")
    sidebar = page.locator(".bd-sidebar-primary")
    expect(sidebar.locator("nav.bd-links a.reference")).to_have_count(len(PAGES))
    sidebar.get_by_role("link", name="2.1 LeNet-3").click()
    expect(page.locator("article h1")).to_contain_text("2.1 LeNet-3")
    expect(page.locator("article mjx-container").first).to_be_visible()
    page.locator(".header-article-items .primary-toggle").click()
    expect(sidebar).not_to_be_in_viewport()


def test_search_finds_a_chapter(visit):
    page = visit("notebooks/index")
    page.locator(".bd-sidebar-primary .search-button__button").click()
    page.keyboard.type("keyhole")
    page.keyboard.press("Enter")
    expect(page.locator("#search-results a").first).to_contain_text("2.1 LeNet-3", timeout=30_000)


def test_the_sliders_show_what_the_library_computes(visit, monkeypatch):
    monkeypatch.delenv("SHALLOWLIB_DATA")
    fields = Chapter().find("lenet3").fields
    explorer = visit("notebooks/2_1_lenet3").locator(".sl-slider")
    seen = set()
    for label, position in [("filter", 0), ("threshold", 0), ("threshold", 5), ("filter", 3)]:
        explorer.locator("label", has_text=label).locator("input").fill(str(position))
        index, threshold = explorer.locator("output").all_inner_texts()
        found = sl.find_clusters(fields[int(index)], float(threshold))
        counts = explorer.locator(".sl-counts:visible b").all_inner_texts()
        assert counts == [str(len(found.clusters)), str(found.noise), str(found.negatives)]
        expect(explorer.locator("img:visible")).to_have_count(3)
        seen.add(explorer.locator("img:visible").last.get_attribute("src"))
    assert len(seen) == 4


def test_a_table_downloads_as_csv(visit):
    page = visit("notebooks/4_8_raw_data")
    with page.expect_download() as download:
        page.get_by_role("link", name="table4-lenet3.csv").click()
    assert "3,the paper,5 or more,0.72,0.0048,827.8,88.6,0.3" in download.value.path().read_text()


def test_figures_and_sliders_are_legible_in_the_dark_theme(visit):
    page = visit("notebooks/2_1_lenet3")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")

    def shades(selector):
        return np.array(Image.open(io.BytesIO(page.locator(selector).screenshot())).convert("L"))

    figure, counts = shades("#fig-lenet3-scaling img"), shades(".sl-counts:visible")
    assert np.median(figure) > 200 and figure.min() < 80  # dark ink on its own light ground
    assert np.median(counts) < 60 and counts.max() > 180  # light text on the page's ground


def test_the_api_page_has_every_public_name_and_what_it_returns(site):
    ids = re.findall(
        r'<dt class="sig sig-object py" id="([\w.]+)"', (site / "book" / "api.html").read_text("utf-8")
    )
    # Napoleon takes a property's words before a colon for its type.
    assert ">Type<" not in (site / "book" / "api.html").read_text("utf-8")
    for module in (sl, structure):
        for name in module.__all__:
            assert f"{module.__name__}.{name}" in ids
            returned = inspect.signature(getattr(module, name)).return_annotation
            if getattr(returned, "__module__", "").startswith("shallowlib"):
                assert f"{returned.__module__}.{returned.__name__}" in ids
