"""Sliders that work twice: as widgets in a live notebook, and as plain HTML in a page with no kernel."""

import json
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from importlib.util import find_spec
from itertools import product
from typing import Any

_CSS = """<style>
.sl-slider label{display:flex;align-items:center;gap:.7em;max-width:30em;margin:.2em 0}
.sl-slider label span{min-width:5em}.sl-slider input{flex:1;min-width:0}.sl-slider output{min-width:3em}
.sl-frame{display:flex;flex-wrap:wrap;gap:.4em 2%;margin-top:.6em;line-height:1.45}
.sl-frame>div{flex:1 1 100%;min-width:0;overflow-wrap:anywhere}
.sl-frame>div[hidden]{display:none}.sl-frame img{max-width:100%}
</style>"""
# No ids and no script element: the same HTML comes out every time, and two sliders on a page stay apart.
_ON_INPUT = (
    "const inputs=[...this.querySelectorAll('input')],at=inputs.map(i=>i.value).join('-');"
    "for(const i of inputs)i.nextElementSibling.textContent=JSON.parse(i.dataset.values)[i.value];"
    "for(const p of this.querySelectorAll('[data-at]'))p.hidden=!p.dataset.at.split(' ').includes(at)"
)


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


class Slider:
    """Shows ``render(*values)`` for one value per control. End a cell with it.

    ``render`` returns HTML, with users' text escaped, or a list of such pieces. A piece that several
    frames share is stored once. ``css`` is a ``<style>`` element for the pieces.
    """

    def __init__(self, render: Callable[..., str | list[str]], *controls: Control, css: str = ""):
        self._render, self._controls, self._css = render, controls, _CSS + css

    def html(self) -> str:
        """The sliders and every stored frame, as HTML that needs no kernel and no other file."""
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
        inputs = "".join(map(_range_input, self._controls))
        return f'{self._css}<div class="sl-slider" oninput="{_ON_INPUT}">{inputs}{_frame(pieces)}</div>'

    def widget(self) -> Any:
        """The sliders as ipywidgets, which call ``render`` at every move."""
        import ipywidgets

        sliders = [
            ipywidgets.SelectionSlider(options=control.values, value=control.first, description=control.label)
            for control in self._controls
        ]
        view = ipywidgets.HTML()

        def redraw(_change: object = None) -> None:
            pieces = self._pieces([slider.value for slider in sliders])
            view.value = self._css + _frame("".join(f"<div>{piece}</div>" for piece in pieces))

        for slider in sliders:
            slider.observe(redraw, "value")
        redraw()
        return ipywidgets.VBox([*sliders, view])

    def _pieces(self, values: Sequence[Any]) -> list[str]:
        rendered = self._render(*values)
        return [rendered] if isinstance(rendered, str) else rendered

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        live = self.widget()._repr_mimebundle_() if find_spec("ipywidgets") else {}
        return {**live, "text/html": self.html(), "text/plain": repr(self)}

    def __repr__(self) -> str:
        return f"Sliders for {' and '.join(control.label for control in self._controls)}"


def image(png: bytes, alt: str) -> str:
    """A PNG file's content as an ``<img>`` element, for a frame."""
    return f'<img alt="{escape(alt)}" src="data:image/png;base64,{b64encode(png).decode()}">'


def _frame(pieces: str) -> str:
    # A class name with dollar signs in it is no formula.
    return f'<div class="sl-frame mathjax_ignore tex2jax_ignore">{pieces}</div>'


def _range_input(control: Control) -> str:
    values = escape(json.dumps([str(value) for value in control.kept]))
    return (
        f'<label><span>{escape(control.label)}</span><input type="range" autocomplete="off" min="0" '
        f'max="{len(control.kept) - 1}" value="{control.kept.index(control.first)}" data-values="{values}">'
        f"<output>{escape(str(control.first))}</output></label>"
    )
