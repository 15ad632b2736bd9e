"""The figures of the chapters on what the paper leaves open."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..architectures import TITLES
from ..paper.evidence import Quantity, Series
from ..questions.floors import Contest
from ..runs.record import Run
from .scaling import AXIS_LABELS, WIDTH_LABEL, draw_points, marks
from .style import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    SKY,
    log_axes,
    panels,
    plain,
    shared_legend,
    styled,
)


@styled
def floors(contests: Sequence[Contest]) -> Figure:
    """Each contest's two laws, carried on to ten times its widest network, over their residuals."""
    figure, grid = panels(
        2, len(contests), height=4.4, height_ratios=[2, 1], squeeze=False, sharex="col", sharey="row"
    )
    for (top, bottom), one in zip(grid.T, contests, strict=True):
        far = np.geomspace(one.widths[0], 10 * one.widths[-1])
        for law, label, colour in ((one.power, "power law", GREY), (one.floored, "with a floor", RED)):
            top.plot(far, law(far), color=colour, label=label, linewidth=1.2)
            bottom.plot(
                one.widths, (one.errors - law(one.widths)) / one.sigma, "o-", color=colour, markersize=3.5
            )
        draw_points(top, one.widths, one.errors, one.sigma, "measured", marker="o", color=INK, markersize=3.5)
        bottom.axhspan(-2, 2, color=GREY, alpha=0.15, linewidth=0)
        top.set_title(one.name.replace(", ", ",\n"))
        bottom.set_xlabel(WIDTH_LABEL)
    for top, one in zip(grid[0], contests, strict=True):
        log_axes(top, [one.widths[0], one.widths[-1], 10 * one.widths[-1]])
    grid[0, 0].set_ylabel(AXIS_LABELS["error"])
    grid[1, 0].set_ylabel("residual / σ")
    grid[0, 0].legend(loc="lower left")
    return figure


@styled
def by_width(
    series: Mapping[str, Series], quantities: Mapping[str, Quantity], *, by_family: bool = True
) -> Figure:
    """A log-log panel per quantity, with a line per series. Both mappings are keyed by their labels."""
    columns = 2 if len(quantities) == 4 else len(quantities)
    rows = len(quantities) // columns
    figure, grid = panels(rows, columns, height=0.8 + 2.6 * rows, squeeze=False)
    widths = {d for one in series.values() for d in one.widths}
    for axes, (title, quantity) in zip(grid.flat, quantities.items(), strict=True):
        for index, (label, one) in enumerate(series.items()):
            look = marks(one) if by_family else {"marker": "o", "color": COLOURS[index % len(COLOURS)]}
            look["linestyle"] = ":" if by_family and one.schedule != "paper" else "-"
            draw_points(axes, one.widths, one.mean(quantity), one.std(quantity), plain(label), **look)
        axes.set(title=title, xlabel=WIDTH_LABEL)
        if any((one.mean(quantity) > 0).any() for one in series.values()):
            log_axes(axes, widths if len(widths) <= 6 else None)
    shared_legend(figure, grid.flat[0])
    return figure


@styled
def formation(run: Run) -> Figure:
    """The last layer's statistics while the network trains, through its own read-out."""
    points, summary = run.record["curves"]["points"], run.summary
    titles = {
        "error": "error",
        "clusters": "clusters per filter",
        "noise": "noise per filter",
        "negatives": "negative elements",
    }
    figure, row = panels(1, 4, height=2.5)
    for axes, (key, title), colour in zip(row, titles.items(), (INK, BLUE, ORANGE, GREEN), strict=True):
        values = np.array([point[key] for point in points], dtype=float)
        axes.plot([point["epoch"] for point in points], values, "o-", color=colour, markersize=2.5)
        axes.set(title=title, xlabel="epoch", ylim=(0, 1.08 * np.nanmax([*values, 1e-9])))
        axes.grid(True)
    figure.suptitle(f"{TITLES[summary['arch']]} d = {summary['d']}, {summary['schedule']} schedule")
    return figure


PRUNINGS = {
    "none": ("not pruned", GREY),
    "clusters": ("clusters", RED),
    "magnitude": ("magnitude", BLUE),
    "random": ("random weights", SKY),
    "random_blocks": ("random blocks", ORANGE),
}


@styled
def pruning(studies: Sequence[Mapping[str, Any]]) -> Figure:
    """Accuracy by network and method, before and after retraining the read-out."""
    figure, row = panels(1, 2, height=1.2 + 0.5 * len(studies), sharey=True, sharex=True)
    for axes, key, title in zip(
        row, ("error_before", "error"), ("just pruned", "pruned and retrained"), strict=True
    ):
        for offset, (method, (label, colour)) in enumerate(PRUNINGS.items(), -2):
            accuracies = [1 - study["pruned"][method][key] for study in studies]
            axes.barh(np.arange(len(studies)) + 0.16 * offset, accuracies, 0.16, color=colour, label=label)
        axes.set(title=title, xlabel="test accuracy")
        axes.grid(True, axis="x")
    labels = [f"{study['name']}\n{study['pruned']['clusters']['kept']:.0%} kept" for study in studies]
    row[0].set_yticks(range(len(studies)), labels)
    row[0].invert_yaxis()
    shared_legend(figure, row[0])
    return figure
