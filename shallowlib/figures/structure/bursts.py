"""Raster plots, and summaries of recordings."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...structure.bursts import find_bursts, in_bursts, moving_average, thresholds
from ...structure.surveys.store import Summary
from ..style import BLUE, GREY, INK, RED, panels, plain, styled
from .common import signed

MAX_NAMES = 24


@styled
def raster(trains: Mapping[str, np.ndarray], start: float, stop: float) -> Figure:
    """A tick per spike, red inside a burst; and beside it the busiest second, magnified."""
    figure, (wide, close) = panels(
        1, 2, height=min(1.2 + 0.22 * len(trains), 5), width_ratios=[3, 1], sharey=True
    )
    shown = np.sort(np.concatenate([times[(start <= times) & (times <= stop)] for times in trains.values()]))
    busiest = (
        shown[(np.searchsorted(shown, shown + 0.5) - np.arange(len(shown))).argmax()] if len(shown) else start
    )
    for axes, ends in ((wide, (start, stop)), (close, (busiest - 0.25, busiest + 0.75))):
        for row, times in enumerate(trains.values()):
            bursting, visible = in_bursts(times, find_bursts(times)), (ends[0] <= times) & (times <= ends[1])
            for chosen, colour in ((~bursting, INK), (bursting, RED)):
                axes.vlines(times[chosen & visible], row - 0.38, row + 0.38, color=colour, lw=0.7)
        axes.set(xlim=ends, xlabel="seconds")
    wide.axvspan(busiest - 0.25, busiest + 0.75, color=BLUE, alpha=0.12, lw=0)
    close.locator_params(axis="x", nbins=2)
    close.set(facecolor=(BLUE, 0.05))
    close.set_title("the shaded second", size=8.5)
    _name_rows(wide, list(trains))
    return figure


@styled
def two_thresholds(trains: Mapping[str, np.ndarray]) -> Figure:
    figure, row = panels(1, len(trains), height=2.7, squeeze=False)
    for axes, (name, times) in zip(row[0], trains.items(), strict=True):
        middles, average, _ = moving_average(np.diff(times))
        axes.plot(middles, average, color=INK, label="cumulative moving average")
        for limit, style, label in zip(
            thresholds(np.diff(times)), ("-", "--"), ("core", "edge"), strict=True
        ):
            axes.axvline(limit, color=RED, ls=style, lw=1, label=f"{label} threshold")
        axes.set(xscale="log", xlabel="interval, seconds", title=plain(name), ylim=(0, None))
    row[0, 0].set_ylabel("intervals per bin")
    figure.legend(*row[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


@styled
def synchrony_matrices(matrices: Mapping[str, np.ndarray], names: Sequence[str] = ()) -> Figure:
    figure, row = panels(1, len(matrices), height=min(3.2, 0.4 + 6.6 / len(matrices)), squeeze=False)
    for axes, (title, matrix) in zip(row[0], matrices.items(), strict=True):
        shown = signed(axes, matrix, title, 1)
        axes.set_facecolor((GREY, 0.5))  # shows through a silent electrode's NaN
    if names:
        _name_rows(row[0, 0], names)
    figure.colorbar(shown, ax=row, label="STTC", ticks=[-1, 0, 1], shrink=0.8, aspect=14)
    return figure


@styled
def development(found: Summary) -> Figure:
    """One culture by age: its rate, its synchrony and its bursts, the last two beside their nulls."""
    figure, (rate, synchrony, bursts) = panels(1, 3, height=2.8, sharex=True)
    days = {key: np.array([day[key] for day in found["days"]], dtype=float) for key in found["days"][0]}
    rate.plot(days["day"], days["rate"], "o-", color=RED)
    tests = {
        age: found.comparisons(key)[0] for age in days["day"] if (key := f"mean_{age:.0f}") in found.arrays
    }
    synchrony.plot(list(tests), [test.observed for test in tests.values()], "o-", color=RED)
    synchrony.plot(list(tests), [np.quantile(test.null, 0.975) for test in tests.values()], "--", color=GREY)
    bursts.plot(days["day"], days["in_bursts"], "o-", color=RED, label="recorded")
    bursts.plot(days["day"], days["in_bursts_poisson"], "--", color=GREY, label="null")
    rate.set(title="Spikes per second", ylim=(0, None), xlabel="age, days")
    synchrony.set(title="Mean STTC", xlabel="age, days")
    bursts.set(title="Share of spikes in bursts", ylim=(0, 1), xlabel="age, days")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    every = -(-len(names) // MAX_NAMES)
    axes.set_yticks(range(0, len(names), every), [plain(name[:20]) for name in names[::every]], size=8)
    axes.set_ylim(len(names) - 0.5, -0.5)
