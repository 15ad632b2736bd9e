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
_OURS: dict[str, Any] = {"marker": "o", "markersize": 4, "linestyle": "none"}
_AT_LAYER_10: dict[str, Any] = {"marker": "x", "markersize": 5, "linestyle": "none"}


def points(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The means by width of the full runs, for each of the paper's families that has any."""
    full = usable(results).query("dataset == 'cifar100' and variant == '' and schedule == 'paper'")
    return {
        arch: by_width(full[full["arch"] == arch])[["error", "network_error", "noise"]]
        for arch in published.RESULTS
        if arch in set(full["arch"])
    }


@styled
def draw(results: pd.DataFrame, whose: str = "our") -> Figure:
    """Error and noise against width: the paper's three families as lines, and the full runs as points."""
    figure, (errors, noises) = pyplot.subplots(1, 2, figsize=(5.3, 3.1), layout="constrained")
    for arch in published.RESULTS:
        errors.plot(published.table(arch)["error"], color=FAMILY_COLOURS[arch], **_PAPERS)
        noises.plot(published.table(arch)["noise"], color=FAMILY_COLOURS[arch], **_PAPERS)
    marks = {"the paper": _PAPERS, f"{whose} runs": _OURS}
    for arch, means in points(results).items():
        colour = FAMILY_COLOURS[arch]
        look = _AT_LAYER_10 if arch == "vgg16" else _OURS
        errors.plot(means["error"], color=colour, **look)
        noises.plot(means["noise"], color=colour, **look)
        if arch == "vgg16":
            errors.plot(means["network_error"], color=colour, **_OURS)
            marks[f"{whose} VGG-16, cut at layer 10"] = _AT_LAYER_10
    for ax, title in ((errors, "Test error"), (noises, "Noise per filter")):
        ax.set(title=title, xlabel="width d", xscale="log", yscale="log")
        log_axes(ax, [4, 8, 16, 32, 64])

    families = [
        Line2D([], [], color=FAMILY_COLOURS[arch], linewidth=4, label=TITLES[arch])
        for arch in published.RESULTS
    ]
    kinds = [Line2D([], [], color=INK, label=label, **look) for label, look in marks.items()]
    figure.legend(
        handles=families + kinds, loc="outside lower center", ncols=2, borderpad=0, labelspacing=0.2
    )
    return figure


def describe(results: pd.DataFrame) -> str:
    """The points as CSV. The picture carries them, so that a test can tell when it is out of date."""
    return pd.concat(points(results)).to_csv(float_format="%.3f", lineterminator="\n")


def save() -> Path:
    results = load_results()
    draw(results).savefig(PICTURE, dpi=160, metadata={"Description": describe(results)})
    return PICTURE
