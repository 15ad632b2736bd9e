"""What a notebook shows: computed prose, figures and tables that read well in Jupyter and in the book.

Jupyter gets pictures and plain Markdown. ``extension`` turns the same outputs, by their metadata,
into numbered figures and tables with labels.
"""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from inspect import cleandoc
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from IPython.display import display

from ..figures.style import png

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

KEY = "shallowlib"  # in an output's metadata


class Markdown(str):
    """Text that a table shows as Markdown, and that ``plain`` leaves alone."""


def plain(text: object) -> Markdown:
    """A user's text (a class name, a path), safe to put into Markdown.

    >>> plain("*big* <cat>, 2.5")
    '&#42;big&#42; &#60;cat&#62;, 2.5'
    """
    if isinstance(text, Markdown):
        return text
    line = " ".join(str(text).split())
    safe = re.sub(
        r"[\\`*_{}\[\]<>&$|~#!@\"']|:(?=\S)|^[-+%:]|\.(?=[^\W\d])", lambda m: f"&#{ord(m[0])};", line
    )
    # Jupyter looks for formulas after it has decoded the entities.
    return Markdown(f'<span class="mathjax_ignore">{safe}</span>' if re.search(r"[$\\]", line) else safe)


def listed(items: Iterable[object], joint: str = "and") -> str:
    """Items as a phrase.

    >>> listed([3, 6, 12]), listed([3])
    ('3, 6 and 12', '3')
    """
    *most, last = [str(item) for item in items] or ["none"]
    return f"{', '.join(most)} {joint} {last}" if most else last


def text(markdown: str) -> None:
    """Show a paragraph that holds computed numbers."""
    _show(cleandoc(markdown))


def note(markdown: str) -> None:
    """Show a remark set apart from the text: whose run this is, or what is missing."""
    body = cleandoc(markdown)
    _show("> " + body.replace("\n", "\n> "), kind="note", body=body)


def figure(drawn: "Figure", label: str, caption: str, *, alt: str) -> None:
    """Show a figure. Link to it with ``[words](#label)``; ``alt`` describes it to those who cannot see it."""
    alt, caption = " ".join(alt.split()), " ".join(caption.split())
    metadata = {
        "image/png": {"alt": alt, "width": round(100 * drawn.get_figwidth())},
        KEY: {"kind": "figure", "label": label, "caption": caption},
    }
    display({"image/png": b64encode(png(drawn)).decode(), "text/plain": alt}, metadata=metadata, raw=True)
    _show(caption, kind="caption")


def table(
    rows: "DataFrame", label: str = "", caption: str = "", *, formats: Mapping[str, str] | None = None
) -> None:
    """Show a table, if it has columns. Cells are plain text, and ``formats`` holds specs like ".3f"."""
    if rows.columns.empty:
        return
    columns = [[_cell(value, (formats or {}).get(str(name))) for value in rows[name]] for name in rows]
    rules = ["--:" if rows[name].dtype.kind in "iuf" else ":--" for name in rows]
    lines = [map(plain, rows.columns), rules, *zip(*columns, strict=True)]
    body, caption = "\n".join(f"| {' | '.join(line)} |" for line in lines), " ".join(caption.split())
    _show(f"{caption}\n\n{body}".strip(), kind="table", label=label, caption=caption, body=body)


def downloads(tables: Mapping[str, "DataFrame"]) -> None:
    """Show links that save tables as CSV, by file name. For numbers and our own words, never a user's."""
    links = []
    for name, rows in tables.items():
        content = b64encode(rows.to_csv(index=False, lineterminator="\n", float_format="%.6g").encode())
        links.append(f'<a download="{name}" href="data:text/csv;base64,{content.decode()}">{name}</a>')
    display({"text/html": f"<p>Download: {' · '.join(links)}</p>"}, raw=True)


def _cell(value: Any, spec: str | None) -> str:
    if value is None or value != value:  # NaN
        return "–"
    if isinstance(value, Real) and not isinstance(value, bool):
        large = isinstance(value, Integral) or abs(float(value)) >= 100
        return format(value, spec or (",.0f" if large else ".3g")).replace("-", "−")
    # A narrow column may break a line, but not inside "0.5 ± 0.1" or "d = 6".
    return re.sub(r" ([±=]) ", "\N{NO-BREAK SPACE}\\1\N{NO-BREAK SPACE}", plain(value))


def _show(markdown: str, **about: str) -> None:
    display({"text/markdown": markdown}, metadata={KEY: about} if about else {}, raw=True)
