"""Sliders that work twice: as widgets in a live notebook, and as plain HTML in a page with no kernel."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from html import escape
from importlib.resources import files
from importlib.util import find_spec
from typing import Any

# A class name with dollar signs in it is no formula.
NO_MATHS = "mathjax_ignore tex2jax_ignore"


class Interactive(ABC):
    """Something to end a cell with. ``slider.css`` shows its widget while the kernel lives, else its HTML."""

    @abstractmethod
    def html(self) -> str:
        """The version that needs no kernel, no network and no other file."""

    @abstractmethod
    def widget(self) -> Any:
        """The version for a live notebook."""

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, str]:
        return {"text/html": self.html(), "text/plain": repr(self)}

    def _ipython_display_(self) -> None:
        from IPython.display import display

        # Two outputs, because JupyterLab never falls back from a widget that is gone to the HTML beside it.
        if find_spec("ipywidgets"):
            live = self.widget().add_class("sl-live")._repr_mimebundle_()
            display(live | {"text/html": "<span></span>", "text/plain": repr(self)}, raw=True)
        display(self._repr_mimebundle_(), raw=True)


def control(label: str, values: Sequence[Any], start: Any) -> str:
    """A range input over the positions in ``values``. The longest value sets the room beside the track."""
    texts, first = [str(value) for value in values], escape(str(start))
    return (
        f'<label class="sl-control"><span>{escape(label)}</span>'
        f'<input type="range" autocomplete="off" min="0" max="{len(texts) - 1}" '
        f'value="{values.index(start)}" aria-label="{escape(label)}" aria-valuetext="{first}" '
        f'data-values="{escape(json.dumps(texts))}" oninput="{escape(source("control.js"))}">'
        f'<output style="width:{max(4, *map(len, texts)) + 1}ch">{first}</output></label>'
    )


@cache
def source(name: str) -> str:
    """A file in ``web/``. Scripts go into event attributes, which unlike ``<script>`` also run in a widget."""
    return (files(__package__) / "web" / name).read_text(encoding="utf-8")


def style(*more: str) -> str:
    return f"<style>{''.join(map(source, ['slider.css', *more]))}</style>"
