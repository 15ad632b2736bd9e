"""Our Sphinx extension: it turns what a notebook has for Jupyter into what a page needs."""

import hashlib
import json
import os
import re
from base64 import b64decode
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import nbformat
from bs4 import BeautifulSoup
from myst_parser.mdit_to_docutils.base import default_slugify
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.config import Config

from .notebooks import SOLUTION, is_hidden
from .show import NOTE

ENLARGE = 1.15  # so that a figure's print is about as large as its caption's
WIDE = 540  # pixels; a wider figure scrolls on a phone, where shrinking would leave its print too small


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", _repository_button)
    app.connect("source-read", _adapt_notebook)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("html-page-context", _load_texts_for_search)
    app.connect("build-finished", _finish_pages)
    return {"parallel_read_safe": True}


def _adapt_notebook(app: Sphinx, page: str, source: list[str]) -> None:
    if Path(app.env.doc2path(page)).suffix != ".ipynb":
        return
    notebook = nbformat.reads(source[0], as_version=4)
    cells: list[NotebookNode] = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = _links(cell.source)
        for output in cell.get("outputs", []):
            _adapt_output(output)
        if "figure" in cell.metadata:
            _make_figure(app, cells[-1], cell)
        else:
            cells.append(cell)
    title, _, text = cells[0].source.partition("\n")
    if any(cell.cell_type == "code" and not is_hidden(cell) for cell in cells):
        cells[0].source = f"{title}\n\n{_ways_to_run(app.config.html_theme_options, page)}\n{text}"
    notebook.cells = list(_fold_solutions(cells))
    source[0] = json.dumps(notebook)


def _repository_button(app: Sphinx, config: Config) -> None:
    config.html_theme_options["use_repository_button"] = bool(config.html_theme_options["repository_url"])


def _ways_to_run(theme: dict[str, Any], page: str) -> str:
    """The buttons under a chapter's title. Colab opens notebooks from GitHub only."""
    buttons = [
        f'<a href="../_sources/{page}.ipynb" download>Download this notebook</a>',
        '<a href="../book/install.html">Get the library</a>',
    ]
    url, branch = escape(theme["repository_url"].rstrip("/")), escape(theme["repository_branch"])
    if url.startswith("https://github.com/"):
        colab = url.replace("github.com", "colab.research.google.com/github", 1)
        buttons.append(f'<a href="{colab}/blob/{branch}/{page}.ipynb">Open in Colab</a>')
        buttons.append(f"<span>There, first run <code>%pip install git+{url}@{branch}</code></span>")
    return f'<nav class="ways" aria-label="Run this chapter">{" ".join(buttons)}</nav>\n'


def _links(markdown: str) -> str:
    """JupyterLab spells a heading's anchor "#Try-it", and MyST "#try-it". A claim's is unknown to Sphinx."""
    markdown = re.sub(r"\[([^][]*)\]\((\w+)\.ipynb(#claim-[\w-]+)\)", r'<a href="\2.html\3">\1</a>', markdown)
    return re.sub(r"(\]\((?:\w+\.ipynb)?#)([^)\s]+)", lambda m: m[1] + default_slugify(m[2]), markdown)


def _adapt_output(output: NotebookNode) -> None:
    data = output.get("data", {})
    if note := output.get("metadata", {}).get(NOTE):
        data["text/markdown"] = f"````{{div}} aside\n{note}\n````"
    if "text/markdown" in data:
        data["text/markdown"] = _links(data["text/markdown"])
    if data.get("text/html", "").startswith("<div>\n<style scoped>\n    .dataframe"):
        data["text/html"] = _dataframe(data["text/html"])


def _dataframe(html: str) -> str:
    """Pandas' table without its own style, in a box that scrolls, with words to the left and real minus signs."""
    page = BeautifulSoup(html, "html.parser")
    for style in page("style"):
        style.decompose()
    for tag in page(["table", "tr"]):
        tag.attrs = {"class": "dataframe"} if tag.name == "table" else {}
    rows = [row("td") for row in page.select("tbody tr")]
    heads, *others = (row("th") for row in page.select("thead tr"))
    if len(others) == 1 and len(others[0]) == len(heads) and not others[0][-1].text:
        for head, index_name in zip(heads, others[0], strict=True):  # pandas gives these a row of their own
            head.string = " \\ ".join(filter(None, [index_name.text, head.text]))
        page.select("thead tr")[1].decompose()
    for place, column in enumerate(zip(*rows, strict=True), -len(rows[0]) if rows else 0):
        for cell in column:
            cell.string = "–" if cell.text in ("NaN", "None", "<NA>") else re.sub(r"^-(?=\d)", "−", cell.text)
        if any(cell.text[:1].isalpha() for cell in column):
            for cell in [*column, *([] if page.select("th[colspan]") else [heads[place]])]:
                cell["class"] = "words long" if len(cell.text) > 30 else "words"
    return f'<div class="frame" tabindex="0">{page}</div>'


def _make_figure(app: Sphinx, drawing: NotebookNode, caption: NotebookNode) -> None:
    """Put the picture that a cell drew and the Markdown cell after it into one figure."""
    for output in drawing.get("outputs", []):
        if "image/png" in output.get("data", {}):
            content = b64decode(output.data["image/png"])
            file = Path(app.doctreedir, "figures", f"{hashlib.sha256(content).hexdigest()[:16]}.png")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            width = output.metadata["image/png"]["width"]
            lines = [
                f"````{{figure}} /{Path(os.path.relpath(file, app.srcdir)).as_posix()}",
                f":name: {caption.metadata.figure}",
                f":alt: {json.dumps(caption.metadata.alt, ensure_ascii=False)}",
                f":width: {round(ENLARGE * width)}px",
                *([":figclass: wide"] if width > WIDE else []),
            ]
            output.data = {"text/markdown": "\n".join([*lines, "", caption.source, "````"])}
            return


def _fold_solutions(cells: list[NotebookNode]) -> Iterator[NotebookNode]:
    """What JupyterLab folds under a solution's heading, the page folds in a ``details`` element."""
    markdown, inside = nbformat.v4.new_markdown_cell, False
    for cell in cells:
        if inside and cell.cell_type == "markdown" and cell.source.startswith("#"):
            yield markdown("</details>")
        if cell.cell_type == "markdown" and cell.source.startswith("#"):
            inside = cell.source == SOLUTION
        yield (
            markdown('<details class="solution"><summary>Solution</summary>')
            if cell.source == SOLUTION
            else cell
        )
    if inside:
        yield markdown("</details>")


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object) -> None:
    """Jupyter Book always loads Thebe, which we do not use and which throws an error on every page."""
    for files in (context["script_files"], context["css_files"]):
        files[:] = [file for file in files if "thebe" not in f"{file.filename} {file.attributes}".lower()]


def _load_texts_for_search(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object
) -> None:
    if page == "search":
        app.add_js_file("texts.js")


def _finish_pages(app: Sphinx, error: Exception | None) -> None:
    """Two things that a browser refuses in a page opened from a file: font preloads, and ``fetch``.

    The style sheet loads the fonts anyway. The search page fetches each result for its excerpt, so it gets
    every page's text in a script.
    """
    if error:
        return
    for file in Path(app.outdir).rglob("*.html"):
        file.write_bytes(re.sub(rb'<link rel="preload" as="font"[^>]*>', b"", file.read_bytes()))
    texts = {}
    for page in sorted(app.env.found_docs):
        html = Path(app.outdir, f"{page}.html").read_text(encoding="utf-8")
        article = BeautifulSoup(html[html.index("<article") : html.rindex("</article>")], "html.parser")
        for tag in article.select(
            "h1, img, script, style, .ways, .tag_parameters, .headerlink, .text_html:not(:has(.frame))"
        ):
            tag.extract()
        for formula in article(class_="math"):
            formula.string = formula.text.strip()[2:-2]
        for tag in article(True):
            tag.attrs = {"id": tag["id"]} if tag.has_attr("id") else {}
        texts[f"./{page}.html"] = f'<div role="main">{article}</div>'
    script = (
        f"const TEXTS = {json.dumps(texts)};\nwindow.fetch = async (page) => new Response(TEXTS[page]);\n"
    )
    Path(app.outdir, "_static", "texts.js").write_text(script, encoding="utf-8")
