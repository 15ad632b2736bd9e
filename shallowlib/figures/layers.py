"""Inside VGG-16: its probed layers, and how the noise is spread over one layer's filters."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.figure import Figure

from ..filters.clusters import find_clusters
from ..filters.statistics import THRESHOLDS
from ..paper.evidence import Series
from ..runs.record import Run
from .scaling import AXIS_LABELS, draw_points, name
from .style import GREEN, RED, panels, plain, shared_legend, styled


def stored_threshold(threshold: float) -> float:
    """A record keeps only statistics for its other probes, at six thresholds: the nearest of those."""
    return min(THRESHOLDS, key=lambda stored: abs(stored - threshold))


def probed_layers(run: Run) -> list[int]:
    return sorted(map(int, run.record["probes"]))


def probed(layer: int, key: str, threshold: float) -> Callable[[Run], float | None]:
    """How to read ``key`` at a probed layer from a run."""

    def read(run: Run) -> float | None:
        probe = run.record["probes"][str(layer)]
        return (
            probe["error"] if key == "error" else probe["statistics"][str(stored_threshold(threshold))][key]
        )

    return read


def noise_by_filter(runs: Sequence[Run], threshold: float) -> np.ndarray:
    """The noise of every live filter of ``runs``."""
    return np.array([find_clusters(m, threshold).noise for run in runs for m in run.fields[run.live]])


@styled
def by_layer(series: Series, threshold: float) -> Figure:
    """Error, noise and negative elements at each probed layer, a line per width."""
    figure, row = panels(1, 3, height=3.1)
    layers = probed_layers(series.runs[0])
    for axes, key in zip(row, AXIS_LABELS, strict=True):
        readers = [probed(layer, key, threshold) for layer in layers]
        means, spreads = (
            np.transpose([over(read) for read in readers]) for over in (series.mean, series.std)
        )
        for index, d in enumerate(series.widths):
            look = {"color": f"C{index}", "marker": "o", "linestyle": "-", "markersize": 4}
            draw_points(axes, layers, means[index], spreads[index], f"d = {d}", **look)
            if key == "error":
                axes.axhline(
                    series.mean("network_error")[index], color=f"C{index}", linestyle=":", linewidth=1
                )
        axes.set(xlabel="layer", ylabel=AXIS_LABELS[key], xticks=layers)
        axes.set_ylim(bottom=None if key == "error" else 0)
        axes.grid(True)
    shared_legend(figure, row[0], title=name(series))
    return figure


@styled
def noise_histograms(noises: dict[str, np.ndarray]) -> Figure:
    """The paper's Fig. 4(c): a panel for each title, with the mean and the standard deviation dashed."""
    figure, row = panels(1, len(noises), height=2.8, sharex=True, sharey=True, squeeze=False)
    bins = np.histogram_bin_edges([0, *np.concatenate(list(noises.values()))], 24)
    for axes, (title, noise) in zip(row[0], noises.items(), strict=True):
        shares, *_ = axes.hist(
            noise, bins, weights=np.ones(len(noise)) / len(noise), color=GREEN, rwidth=0.92
        )
        mean, std = noise.mean(), noise.std()
        axes.axvline(mean, color=RED, linestyle="--")
        axes.plot([mean - std, mean + std], [0.6 * shares.max()] * 2, "--|", color=RED)
        axes.set(title=f"{plain(title)}: {mean:,.0f} ± {std:,.0f}", xlabel="noise of a filter")
    row[0, 0].set_ylabel("share of filters")
    return figure
