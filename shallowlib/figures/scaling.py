"""Error and noise against width, on log-log axes, with the paper's points beside ours."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..architectures import TITLES
from ..filters.clusters import THRESHOLD
from ..filters.statistics import Statistics
from ..paper.evidence import Series, paper_fit, paper_values
from ..paper.fits import PowerLaw
from ..paper.published import RESULTS
from ..runs.record import Run
from .style import FAMILY_COLOURS, GREY, INK, log_axes, panels, plain, styled

AXIS_LABELS = {
    "error": "test error ε",
    "noise": "mean noise per filter n",
    "negatives": "negative elements per filter",
}
WIDTH_LABEL = "width d"
PAPER_MARKS: dict[str, Any] = {"marker": "s", "color": GREY, "markersize": 4.5}


@lru_cache(maxsize=512)
def statistics(run: Run, threshold: float) -> Statistics:
    """The stored statistics where the record has this threshold, and else those of its matrices."""
    return run.record["statistics"].get(str(threshold)) or run.statistics(threshold)


def quantity(key: str, threshold: float = THRESHOLD) -> Callable[[Run], float | None]:
    """How to read ``key`` from a run, for a ``Series``."""
    return lambda run: run.error if key == "error" else statistics(run, threshold)[key]


def exponent(law: PowerLaw) -> str:
    """
    >>> exponent(PowerLaw(-0.2249, 1.0, 0.0101))
    '−0.225 ± 0.010'
    """
    return f"{law.exponent:.3f} ± {law.exponent_error:.3f}".replace("-", "−")


def marks(series: Series) -> dict[str, Any]:
    """A family has a colour; the paper's schedule is a full disc, and the shorter ones are hollow."""
    colour = FAMILY_COLOURS[series.arch]
    marker = {"paper": "o", "short": "^", "smoke": "v"}[series.schedule]
    return {"marker": marker, "color": colour, "markerfacecolor": colour if marker == "o" else "white"}


def name(series: Series) -> str:
    whose = "ours" if series.runs[0].origin == "published" else "yours"
    return f"{whose}, {series.schedule} schedule"


def draw_points(axes: Axes, x: Any, y: Any, spread: Any, label: str, **look: Any) -> None:
    """Means with their standard deviations; a log axis has no place for a mean of zero."""
    y = np.where(np.asarray(y) > 0, y, np.nan)
    axes.errorbar(x, y, np.nan_to_num(spread), label=label, **{"linestyle": "none", "elinewidth": 1, **look})


def draw_law(
    axes: Axes, series: Sequence[Series], arch: str, key: str, threshold: float, *, paper: bool
) -> None:
    """One quantity of one family against d, with a fitted line wherever there are three widths."""
    widths = {d for one in series for d in one.widths}
    if paper:
        known, fit = list(RESULTS[arch]), paper_fit(arch, key)
        label = "the paper" + (f" at {THRESHOLD}" if key == "noise" and threshold != THRESHOLD else "")
        values, spread = paper_values(arch, key), paper_values(arch, f"{key}_std")
        draw_points(axes, known, values, spread, f"{label}: {exponent(fit)}", **PAPER_MARKS)
        axes.plot(known, fit(known), color=GREY, linewidth=1)
        widths |= set(known)
    read = quantity(key, threshold)
    for one in series:
        law, look = one.fit(read), marks(one)
        label = name(one) + (f": {exponent(law)}" if law else "")
        draw_points(axes, one.widths, one.mean(read), one.std(read), label, **look)
        if law:
            dashes = "-" if one.schedule == "paper" else "--"
            axes.plot(one.widths, law(one.widths), dashes, color=look["color"], linewidth=1)
    axes.set(xlabel=WIDTH_LABEL, ylabel=AXIS_LABELS[key])
    if not paper and not any((one.mean(read) > 0).any() for one in series):
        axes.update_datalim([(1, 1), (100, 10)])  # log axes need some range
        axes.text(0.5, 0.5, "nothing above zero to show", ha="center", transform=axes.transAxes)
    log_axes(axes, widths if 0 < len(widths) <= 10 else None)


def legend_below(axes: Axes, **options: Any) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), **options)


@styled
def scaling(
    arch: str, series: Sequence[Series], threshold: float = THRESHOLD, *, shown: Run | None = None
) -> Figure:
    """The paper's Figs. 2, 3(b, c) and 4(a, b), for series of one data set. ``shown`` gets a ring."""
    figure, row = panels(1, 2, height=3.9)
    paper = all(one.comparable for one in series)
    for axes, key, letter in zip(row, ("error", "noise"), "ab", strict=True):
        draw_law(axes, series, arch, key, threshold, paper=paper)
        if shown and any(run.path == shown.path for one in series for run in one.runs):
            ring: dict[str, Any] = {"markersize": 11, "markerfacecolor": "none", "markeredgewidth": 0.8}
            axes.plot(shown.summary["d"], quantity(key, threshold)(shown) or np.nan, "o", color=INK, **ring)
        axes.set_title(
            f"({letter}) {TITLES[arch]}: {key}" + (f" at threshold {threshold:g}" if key == "noise" else "")
        )
        legend_below(axes)
    if not paper:
        figure.suptitle(plain(", ".join(filter(None, [series[0].dataset, series[0].variant]))))
    return figure
