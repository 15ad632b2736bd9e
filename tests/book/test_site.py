"""The built book, opened from files in a real browser."""

import inspect
import io
import re
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import shallowlib as sl
from shallowlib._files import project_root
from shallowlib.book import build as building
from shallowlib.book.build import build

pytestmark = pytest.mark.slow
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
    pictures = page.locator("article figure img, article img:visible").evaluate_all(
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
    expect(page.locator("article h1")).to_be_visible()
    sidebar = page.locator(".bd-sidebar-primary")
    expect(sidebar.locator("nav.bd-links a.reference")).to_have_count(len(PAGES))
    sidebar.get_by_role("link", name="2.1 LeNet-3").click()
    expect(page.locator("article h1")).to_contain_text("2.1 LeNet-3")
    expect(page.locator("article mjx-container").first).to_be_visible()
    page.locator(".header-article-items .primary-toggle").click()
    expect(sidebar).not_to_be_in_viewport()


def test_search_finds_a_chapter_and_quotes_it(visit):
    page = visit("notebooks/2_1_lenet3")
    word = max(re.findall(r"[a-z]+", page.locator("article figcaption").first.inner_text()), key=len)
    page.locator(".bd-sidebar-primary .search-button__button").click()
    page.keyboard.type(word)
    page.keyboard.press("Enter")
    result = page.locator("#search-results li", has=page.locator("a[href$='2_1_lenet3.html']"))
    expect(result.locator(".context .highlighted").first).to_be_visible(timeout=30_000)


def test_a_chapter_offers_its_notebook_and_no_repository(site, visit):
    page = visit("notebooks/2_1_lenet3")
    target = site / "notebooks" / page.locator(".ways a[download]").get_attribute("href")
    assert target.read_bytes() == (project_root() / "notebooks" / "2_1_lenet3.ipynb").read_bytes()
    expect(page.locator(".ways a[href^=http], .bd-header-article a[href^=http]")).to_have_count(0)


def test_a_configured_repository_gives_buttons_to_it_and_to_colab(tmp_path, monkeypatch):
    url, render = "https://github.com/owner/name", building._render

    def configure_and_render(copy, **options):
        config = copy / "_config.yml"
        config.write_text(config.read_text("utf-8").replace('url: ""', f"url: {url}"), "utf-8")
        render(copy, **options)

    monkeypatch.setattr(building, "_render", configure_and_render)
    html = (build(tmp_path, execute=False, only=["lenet3"]).parent / "notebooks/2_1_lenet3.html").read_text(
        "utf-8"
    )
    assert f'href="{url}"' in html and f"%pip install git+{url}@main" in html
    assert "https://colab.research.google.com/github/owner/name/blob/main/notebooks/2_1_lenet3.ipynb" in html


def test_the_install_command_names_the_wheel_that_the_site_carries(site, visit, browser):
    (wheel,) = site.glob("*.whl")
    assert "shallowlib/_project/notebooks/2_1_lenet3.py" in zipfile.ZipFile(wheel).namelist()
    expect(visit("book/install").locator("article pre").first).to_contain_text(
        f'pip install "./{wheel.name}['
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address, page = f"http://127.0.0.1:{server.server_port}", browser.new_page()
        page.goto(f"{address}/book/install.html")
        expect(page.locator("article pre").first).to_contain_text(
            f'"shallowlib[book] @ {address}/{wheel.name}"'
        )
        server.shutdown()


def test_a_solution_is_folded_and_the_next_heading_is_not(visit):
    page = visit("notebooks/2_1_lenet3")
    solution = page.locator("details.solution").first
    expect(solution.locator(".cell_input")).to_be_hidden()
    expect(page.locator("details.solution :is(h2, h3)")).to_have_count(0)
    solution.locator("summary").click()
    expect(solution.locator(".cell_input")).to_be_visible()


def test_every_link_within_the_book_leads_somewhere(site):
    pages = {(site / f"{name}.html").resolve(): (site / f"{name}.html").read_text("utf-8") for name in PAGES}
    for path, html in pages.items():
        article = html[html.index("<article") : html.rindex("</article>")]
        for file, anchor in re.findall(r'<a [^>]*href="([\w./-]*)(?:#([^"]+))?"', article):
            target = (path.parent / file).resolve() if file else path
            assert target.exists() and (not anchor or f'id="{anchor}"' in pages[target]), (
                path.name,
                file,
                anchor,
            )


def test_a_table_of_sentences_needs_no_scrolling_on_a_phone(visit):
    page = visit("book/papermill")
    page.set_viewport_size(PHONE)
    cell = page.locator("article tbody td").last.bounding_box()
    assert cell["width"] > 250 and cell["x"] + cell["width"] <= PHONE["width"]


def test_figures_and_tables_are_legible_in_the_dark_theme(visit):
    page = visit("notebooks/2_1_lenet3")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")

    def shades(selector):
        return np.array(Image.open(io.BytesIO(page.locator(selector).first.screenshot())).convert("L"))

    figure, table = shades("article figure img"), shades("table.dataframe")
    assert np.median(figure) > 200 and figure.min() < 80  # dark ink on its own light ground
    assert np.median(table) < 60 and table.max() > 180  # light text on the page's ground


def test_the_api_page_has_every_public_name_and_what_it_returns(site):
    ids = re.findall(
        r'<dt class="sig sig-object py" id="([\w.]+)"', (site / "book" / "api.html").read_text("utf-8")
    )
    # Napoleon takes a property's words before a colon for its type.
    assert ">Type<" not in (site / "book" / "api.html").read_text("utf-8")
    for module in (sl, sl.paper, sl.plot, sl.structure):
        for name in module.__all__:
            assert f"{module.__name__}.{name}" in ids
            returned = inspect.signature(getattr(module, name)).return_annotation
            if getattr(returned, "__module__", "").startswith("shallowlib"):
                assert f"{returned.__module__}.{returned.__name__}" in ids
