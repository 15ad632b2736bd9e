"""Our Sphinx extension: figures and tables from notebook outputs, and pages that load nothing remote."""

import hashlib
import json
import os
import re
from base64 import b64decode
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from .show import KEY


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", _outputs_as_myst)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("build-finished", _drop_font_preloads)
    return {"parallel_read_safe": True}


def _outputs_as_myst(app: Sphinx, page: str, source: list[str]) -> None:
    """Swap what ``show`` made for Jupyter for the directives that Sphinx numbers and links to."""
    if Path(app.env.doc2path(page)).suffix != ".ipynb":
        return
    notebook = json.loads(source[0])
    for cell in notebook["cells"]:
        if "parameters" in cell["metadata"].get("tags", []):
            cell["metadata"]["mystnb"] = dict.fromkeys(["code_prompt_show", "code_prompt_hide"], "Parameters")
        for output in list(cell.get("outputs", [])):
            about = output.get("metadata", {}).get(KEY)
            if about and about["kind"] == "caption":  # its figure has it
                cell["outputs"].remove(output)
            elif about:
                output["data"] = {"text/markdown": _directive(app, about, output)}
    source[0] = json.dumps(notebook)


def _directive(app: Sphinx, about: dict[str, str], output: dict[str, Any]) -> str:
    name = f":name: {about['label']}\n" if about.get("label") else ""
    if about["kind"] == "note":
        return f"````{{div}} aside\n{about['body']}\n````"
    if about["kind"] == "table":
        # Tildes, since the first line of a fence of backticks may hold no `code`.
        return f"~~~~{{table}} {about['caption']}\n{name}\n{about['body']}\n~~~~"
    content, image = b64decode("".join(output["data"]["image/png"])), output["metadata"]["image/png"]
    file = Path(app.doctreedir, "figures", f"{hashlib.sha256(content).hexdigest()[:16]}.png")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    options = f"{name}:alt: {json.dumps(image['alt'], ensure_ascii=False)}\n:width: {image['width']}px\n"
    where = Path(os.path.relpath(file, app.srcdir)).as_posix()
    return f"````{{figure}} /{where}\n{options}\n{about['caption']}\n````"


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object) -> None:
    """Jupyter Book always loads Thebe, which we do not use and which throws an error on every page."""
    for files in (context["script_files"], context["css_files"]):
        files[:] = [file for file in files if "thebe" not in f"{file.filename} {file.attributes}".lower()]


def _drop_font_preloads(app: Sphinx, error: Exception | None) -> None:
    """A browser refuses them in a page opened from a file. The style sheet loads the fonts anyway."""
    for page in Path(app.outdir).rglob("*.html"):
        page.write_bytes(re.sub(rb'<link rel="preload" as="font"[^>]*>', b"", page.read_bytes()))
