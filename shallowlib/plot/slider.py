"""Sliders that work twice: as widgets in a live notebook, and as plain HTML in a page with no kernel."""

import json
from abc import ABC, abstractmethod
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from importlib.resources import files
from importlib.util import find_spec
from itertools import product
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


@dataclass(frozen=True)
class Control:
    """One slider.

    Attributes:
        label: Its name.
        values: What it offers in a live notebook.
        start: The value shown first; by default the first one.
        stored: The values whose frames go into the page, ``start`` among them; by default all.
    """

    label: str
    values: Sequence[Any]
    start: Any = None
    stored: Sequence[Any] | None = None

    @property
    def first(self) -> Any:
        return self.values[0] if self.start is None else self.start

    @property
    def kept(self) -> list[Any]:
        return list(self.values if self.stored is None else self.stored)

    def html(self) -> str:
        """A range input over the positions in ``kept``. The longest value sets the room beside the track."""
        texts, first = [str(value) for value in self.kept], escape(str(self.first))
        return (
            f'<label class="sl-control"><span>{escape(self.label)}</span>'
            f'<input type="range" autocomplete="off" min="0" max="{len(texts) - 1}" '
            f'value="{self.kept.index(self.first)}" aria-label="{escape(self.label)}" aria-valuetext="{first}" '
            f'data-values="{escape(json.dumps(texts))}" oninput="{escape(source("control.js"))}">'
            f'<output style="width:{max(4, *map(len, texts)) + 1}ch">{first}</output></label>'
        )

    def widget(self) -> Any:
        """A slider, and a menu of the same values: a ``SelectionSlider`` ignores what is typed beside it."""
        import ipywidgets

        options = {"options": self.values, "value": self.first}
        slider = ipywidgets.SelectionSlider(**options, description=self.label, readout=False)
        menu = ipywidgets.Dropdown(**options, layout={"width": "auto"})
        ipywidgets.link((slider, "index"), (menu, "index"))
        return ipywidgets.HBox([slider, menu])


class Slider(Interactive):
    """Shows ``render(*values)`` for one value per control. End a cell with it.

    ``render`` returns HTML, with users' text escaped, or a list of such pieces. A piece that several
    frames share, such as a colour key, is stored once.
    """

    def __init__(self, render: Callable[..., str | list[str]], *controls: Control):
        self._render, self._controls = render, controls

    def html(self) -> str:
        places: dict[tuple[int, str], list[str]] = defaultdict(list)
        for choice in product(*(enumerate(control.kept) for control in self._controls)):
            indices, values = zip(*choice, strict=True)
            for piece in enumerate(self._pieces(values)):
                places[piece].append("-".join(map(str, indices)))
        start = "-".join(str(control.kept.index(control.first)) for control in self._controls)
        pieces = "\n".join(
            f'<div data-at="{" ".join(at)}"{"" if start in at else " hidden"}>{piece}</div>'
            for (_, piece), at in sorted(places.items(), key=lambda item: item[0][0])
        )
        inputs = "".join(control.html() for control in self._controls)
        script = escape(source("slider.js"))
        return f'{style()}<div class="sl-slider sl-static" oninput="{script}">{inputs}{_frame(pieces)}</div>'

    def widget(self) -> Any:
        import ipywidgets

        rows, view = [control.widget() for control in self._controls], ipywidgets.HTML()
        sliders = [row.children[0] for row in rows]

        def redraw(_change: object = None) -> None:
            pieces = self._pieces([slider.value for slider in sliders])
            view.value = style() + _frame("".join(f"<div>{piece}</div>" for piece in pieces))

        for slider in sliders:
            slider.observe(redraw, "value")
        redraw()
        return ipywidgets.VBox([*rows, view])

    def _pieces(self, values: Sequence[Any]) -> list[str]:
        rendered = self._render(*values)
        return [rendered] if isinstance(rendered, str) else rendered

    def __repr__(self) -> str:
        return f"Sliders for {' and '.join(control.label for control in self._controls)}"


def image(png: bytes, alt: str) -> str:
    """A PNG file's content as an ``<img>`` element, for a frame."""
    return f'<img alt="{escape(alt)}" src="data:image/png;base64,{b64encode(png).decode()}">'


@cache
def source(name: str) -> str:
    """A file in ``web/``. Scripts go into event attributes, which unlike ``<script>`` also run in a widget."""
    return (files(__package__) / "web" / name).read_text(encoding="utf-8")


def style(*more: str) -> str:
    return f"<style>{''.join(map(source, ['slider.css', *more]))}</style>"


def _frame(pieces: str) -> str:
    return f'<div class="sl-frame {NO_MATHS}">{pieces}</div>'
