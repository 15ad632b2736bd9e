"""The front page's figure. ``python -m shallowlib.book overview`` draws it again for the README."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._files import project_root
from ..architectures import TITLES
from ..paper import published
from ..paper.widths import by_width, usable
from ..plot.style import FAMILY_COLOURS, INK, log_axes, styled
from ..runs.store import load_results

PICTURE = project_root() / "book" / "overview.png"
_PAPERS: dict[str, Any] = {
    "marker": "o",
    "markersize": 7,
    "markerfacecolor": "none",
    "linewidth": 1,
    "alpha": 0.6,
}
_OURS: dict[str, dict[str, Any]] = {
    "paper": {"marker": "o", "markersize": 4, "linestyle": "none"},
    "short": {"marker": "x", "markersize": 4, "linestyle": ":", "linewidth": 0.8},
}
_SCALED: dict[str, Any] = _OURS["paper"] | {
    "fillstyle": "left",
    "markerfacecoloralt": "white",
    "markeredgewidth": 0.6,
}


def points(results: pd.DataFrame) -> dict[tuple[str, str], pd.DataFrame]:
    """The mean error and noise by width, for each of the paper's families and each schedule that has runs."""
    plain = usable(results).query("dataset == 'cifar100' and variant == ''")
    return {
        (arch, schedule): by_width(rows).filter(regex="^(scaled_)?(error|noise)$").dropna(axis=1, how="all")
        for (arch, schedule), rows in plain.groupby(["arch", "schedule"])
        if arch in published.RESULTS and schedule in _OURS
    }


@styled
def draw(results: pd.DataFrame, whose: str = "our") -> Figure:
    """Error and noise against width: the paper's three families as lines, and ``results`` as points."""
    figure, axes = pyplot.subplots(1, 2, figsize=(5.3, 2.9), layout="constrained")
    ours = points(results)
    for ax, (y, title) in zip(
        axes, {"error": "Test error", "noise": "Noise per filter"}.items(), strict=True
    ):
        for arch in published.RESULTS:
            ax.plot(published.table(arch)[y], color=FAMILY_COLOURS[arch], **_PAPERS)
        for (arch, schedule), means in ours.items():
            for column, look in {y: _OURS[schedule], f"scaled_{y}": _SCALED}.items():
                if column in means:
                    ax.plot(means[column], color=FAMILY_COLOURS[arch], **look)
        ax.set(title=title, xlabel="width d", xscale="log", yscale="log")
        log_axes(ax, [4, 8, 16, 32, 64])

    marks = {
        "the paper": _PAPERS,
        f"{whose}s, full runs": _OURS["paper"],
        f"{whose}s, short runs": _OURS["short"],
    }
    key = []
    for arch, (label, look) in zip(published.RESULTS, marks.items(), strict=True):
        key.append(Line2D([], [], color=FAMILY_COLOURS[arch], linewidth=4, label=TITLES[arch]))
        key.append(Line2D([], [], color=INK, label=label, **look))
    figure.legend(handles=key, loc="outside lower center", ncols=3, borderpad=0, labelspacing=0.2)
    return figure


def describe(results: pd.DataFrame) -> str:
    """The points as CSV. The picture carries them, so that a test can tell when it is out of date."""
    return pd.concat(points(results)).to_csv(float_format="%.3f", lineterminator="\n")


def save() -> Path:
    draw(runs := load_results()).savefig(PICTURE, dpi=160, metadata={"Description": describe(runs)})
    return PICTURE
