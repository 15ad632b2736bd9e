"""What hidden cells show: computed sentences, notes and downloads, alike in Jupyter and in the book."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from inspect import cleandoc
from typing import TYPE_CHECKING

from IPython import get_ipython
from IPython.display import display

from .._files import csv_text

if TYPE_CHECKING:
    from pandas import DataFrame

NOTE = "shallowlib-note"  # in an output's metadata


def use_the_books_style() -> None:
    """Make the visible cells' plain Matplotlib and pandas look like the library's own figures and tables."""
    import matplotlib
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib_inline.config import InlineBackend

    from ..plot.style import NARROW, RC

    matplotlib.rcParams.update({key: RC[key] for key in RC if RC[key] != matplotlib.rcParamsDefault[key]})
    matplotlib.rcParams.update({"figure.figsize": (NARROW, 3.1), "figure.constrained_layout.use": True})
    # Few digits, so that nbval sees the same table on every machine.
    pd.set_option("display.float_format", number, "display.max_colwidth", None, "display.max_columns", None)
    if shell := get_ipython():
        InlineBackend.instance(parent=shell).figure_formats = {"retina"}
        # A cell that ends in sl.plot.matrix(...) shows the figure, and not "<Axes: >" too.
        shell.display_formatter.ipython_display_formatter.for_type(Axes, lambda axes: None)


def number(value: float) -> str:
    """
    >>> [number(value) for value in (1089.4, 827.84, 2.5, -0.72, 0.0048, 0.0, 0.00001)]
    ['1,089', '827.8', '2.500', '-0.720', '0.0048', '0', '1e-05']
    """
    styles = ((1000, ",.0f"), (10, ".1f"), (0.01, ".3f"))
    return format(value, next((style for least, style in styles if abs(value) >= least), ".2g"))


def plain(text: object) -> str:
    """A user's text (a class name, a path), safe to put into Markdown.

    >>> plain("*big* <cat>, 2.5")
    '&#42;big&#42; &#60;cat&#62;, 2.5'
    """
    line = " ".join(str(text).split())
    safe = re.sub(
        r"[\\`*_{}\[\]<>&$|~#!@\"']|:(?=\S)|^[-+%:]|\.(?=[^\W\d])", lambda m: f"&#{ord(m[0])};", line
    )
    # Jupyter looks for formulas after it has decoded the entities.
    return f'<span class="mathjax_ignore">{safe}</span>' if re.search(r"[$\\]", line) else safe


def listed(items: Iterable[object], joint: str = "and") -> str:
    """Items as a phrase.

    >>> listed([3, 6, 12]), listed([3])
    ('3, 6 and 12', '3')
    """
    *most, last = [str(item) for item in items] or ["none"]
    return f"{', '.join(most)} {joint} {last}" if most else last


def text(markdown: str) -> None:
    """Show a paragraph that holds computed numbers."""
    display({"text/markdown": cleandoc(markdown)}, raw=True)


def note(markdown: str) -> None:
    """Show a remark set apart from the text: whose run this is, or what is missing."""
    body = cleandoc(markdown)
    display({"text/markdown": "> " + body.replace("\n", "\n> ")}, metadata={NOTE: body}, raw=True)


def downloads(tables: Mapping[str, "DataFrame"]) -> None:
    """Show links that save tables as CSV, by file name."""
    links = []
    for name, rows in tables.items():
        content = b64encode(csv_text(rows, float_format="%.6g").encode())
        links.append(f'<a download="{name}" href="data:text/csv;base64,{content.decode()}">{name}</a>')
    display({"text/html": f"<p>Download: {' · '.join(links)}</p>"}, raw=True)
