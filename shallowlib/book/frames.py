"""The companion chapters' sliders, and the choice of the atlas's network."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.figure import Figure

from .. import _checks as check
from .._files import StrPath
from ..architectures import TITLES
from ..plot import matrix
from ..plot.slider import Control, Slider, image
from ..plot.style import GREY, NARROW, panels, png
from ..structure.stored import COMMAND, survey_paths


def surveyed_width(arch: str, d: int | None, seed: int, schedule: str, folder: StrPath | None) -> int:
    """``d`` if that network has a survey; for None, the widest that has one."""
    check.one_of("architecture", arch, TITLES)
    names = [name for name in survey_paths(folder) if name.startswith("networks-")]
    found = [re.fullmatch(rf"networks-{arch}-d(\d+)-seed{seed}-{schedule}", name) for name in names]
    if widths := [int(match[1]) for match in found if match and d in (None, int(match[1]))]:
        return max(widths)
    raise LookupError(
        f"This network has no survey (there are {', '.join(names) or 'none'}); train it, "
        f"run `{COMMAND} networks --runs runs --out DIR`, and pass DIR as summaries."
    )


def atlas(places: Sequence[np.ndarray], dedications: Sequence[np.ndarray], names: Sequence[str]) -> Slider:
    """Up to four layers on globes, coloured by their dedication to the chosen superclass.

    Each layer has (2, filters) longitudes and latitudes, and (superclasses, filters) dedications.
    """
    shown = np.unique(np.linspace(0, len(places) - 1, 4).round().astype(int))
    rows = -(-len(shown) // 2)
    # One figure, laid out by hand and recoloured, since a page holds twenty frames.
    figure = Figure(figsize=(NARROW, height := 1.45 * rows + 0.65), layout="none")  # type: ignore[arg-type]
    figure.subplots_adjust(0.01, 0.65 / height, 0.99, 1 - 0.25 / height, 0.04, 0.2)
    dots = {}
    for panel, layer in enumerate(shown, 1):
        axes = figure.add_subplot(rows, 2, panel, projection="hammer")
        axes.set(xticks=[], yticks=[])
        axes.set_title(f"layer {layer + 1}", loc="center", y=1, pad=3)
        colours = {"c": dedications[layer][0], "cmap": "RdBu_r", "vmin": -1, "vmax": 1}
        east, north = places[layer]
        dots[layer] = axes.scatter(east, north, s=30, ec=GREY, lw=0.4, clip_on=False, **colours)
    key = figure.add_axes((0.25, 0.45 / height, 0.5, 0.1 / height))
    figure.colorbar(dots[0], key, orientation="horizontal", ticks=[-1, 0, 1], label="dedication")

    def frame(name: str) -> str:
        for layer, marks in dots.items():
            marks.set_array(dedications[layer][list(names).index(name)])
        return image(png(figure), f"The filters, red where dedicated to {name} and blue where they avoid it.")

    return Slider(frame, Control("superclass", list(names), start="trees"))


def training(field: Callable[[int], np.ndarray], names: Sequence[str], stored: Sequence[int]) -> Slider:
    """``field(step)`` for every fiftieth step. A page without a kernel holds the ``stored`` ones."""

    def frame(step: int) -> str:
        figure, axes = panels(width=NARROW, height=3)
        matrix(field(step), class_names=names, ax=axes)
        return image(png(figure), f"The filter's field matrix at step {step}.")

    return Slider(frame, Control("step", range(stored[0], stored[-1] + 1, 50), stored=stored))
