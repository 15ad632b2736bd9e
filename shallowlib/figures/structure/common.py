"""What the structure chapters' figures share."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from ...structure.nulls import Comparison
from ..style import GREY, LIGHT, RED, panels, styled


def picture(axes: Axes, values: np.ndarray, title: str = "", **options: object) -> AxesImage:
    """An array as an image with a thin frame and no ticks."""
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, size=8.5, loc="center")
    axes.spines[:].set(visible=True, color=LIGHT)
    return axes.imshow(values, **options)  # type: ignore[arg-type]


def signed(axes: Axes, values: np.ndarray, title: str = "", limit: float | None = None) -> AxesImage:
    """Red above zero and blue below."""
    limit = limit or abs(values).max()
    return picture(axes, values, title, cmap="RdBu_r", vmin=-limit, vmax=limit)


@styled
def against_chance(tests: Mapping[str, Comparison], xlabel: str) -> Figure:
    """A row per test: the observation and the range of its null, both over the null's mean."""
    figure, axes = panels(height=1.1 + 0.3 * len(tests))
    for row, found in enumerate(tests.values()):
        spread = np.quantile(found.null / found.chance, [0.025, 0.975])
        axes.plot(spread, [row, row], color=GREY, lw=7, alpha=0.45, solid_capstyle="butt")
        axes.plot(found.observed / found.chance, row, "o", color=RED, ms=7)
    axes.axvline(1, color=GREY, lw=0.8)
    axes.set(yticks=range(len(tests)), yticklabels=list(tests), ylim=(len(tests) - 0.5, -0.5), xlabel=xlabel)
    axes.grid(axis="y")
    figure.legend(axes.lines[1::-1], ["observed", "95% of shuffles"], loc="outside upper right", ncols=2)
    return figure
