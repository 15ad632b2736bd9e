"""The method of sections 4.9 and 4.10, under a magnifying glass."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from ..architectures import TITLES
from ..data.dataset import Dataset
from ..data.shapes import COLOURS, SHAPES
from ..filters.clusters import CLUSTER, NEGATIVE, QUIET, element_kinds, find_clusters
from ..filters.statistics import THRESHOLDS
from ..paper.evidence import Series
from .matrices import FIELD_COLOURS, KINDS, add_key, draw_kinds, permuted
from .scaling import AXIS_LABELS, WIDTH_LABEL, draw_law, draw_points, legend_below, quantity
from .style import BLUE, GREY, INK, RED, log_axes, panels, shared_legend, styled


@styled
def by_hand(matrix: np.ndarray, names: Sequence[str], threshold: float) -> Figure:
    """A small matrix with its numbers: as it is, clipped, and permuted."""
    found, labels = find_clusters(matrix, threshold), list(range(len(matrix)))
    figure, (raw, clipped, ordered) = panels(1, 3, height=3.2)
    raw.imshow(matrix, cmap=FIELD_COLOURS, vmin=-1, vmax=1)
    raw.set_title("1. Fields")
    kinds = element_kinds(found)
    draw_kinds(clipped, np.where(found.clipped > 0, CLUSTER, found.clipped), f"2. Clipped at ±{threshold:g}")
    draw_kinds(ordered, permuted(kinds, found), "3. Permuted")
    for axes, order in ((raw, labels), (clipped, labels), (ordered, found.order)):
        for (i, j), value in np.ndenumerate(matrix[np.ix_(order, order)]):
            dark = value < 0.55 if axes is raw else kinds[order[i], order[j]] in (QUIET, NEGATIVE)
            text = f"{value:.1f}".replace("-", "−")
            axes.text(j, i, text, ha="center", va="center", size=7.5, color="white" if dark else INK)
        axes.set_xticks(labels, [names[label] for label in order], rotation=90)
        axes.set_yticks(labels, [names[label] for label in order])
    add_key(figure)
    return figure


@styled
def shapes_sheet(shapes: Dataset, clusters: dict[str, Sequence[int]]) -> Figure:
    """The 100 classes of ``shapes``, a shape per row and a colour per column; a panel lights one cluster."""
    first = np.unique(shapes.test.labels, return_index=True)[1]
    side = min(3.4, 7.4 / len(clusters))
    figure, row = panels(1, len(clusters), height=side + 0.3, width=side * len(clusters) + 0.2, squeeze=False)
    for axes, (title, cluster) in zip(row[0], clusters.items(), strict=True):
        tiles = np.where(shapes.test.images[first].max(-1, keepdims=True) > 100, 210, 245).repeat(3, -1)
        tiles[list(cluster)] = shapes.test.images[first][list(cluster)]
        sheet = (
            tiles.reshape(len(SHAPES), len(COLOURS), 32, 32, 3)
            .swapaxes(1, 2)
            .reshape(32 * len(SHAPES), -1, 3)
        )
        axes.imshow(sheet / 255, interpolation="antialiased")
        axes.set_title(title)
        axes.set_axis_off()
    return figure


@styled
def elements(fields: np.ndarray, threshold: float) -> Figure:
    """A histogram of all the elements of a layer's live matrices, coloured by what clipping does to them."""
    figure, axes = panels(height=2.7)
    values = fields[fields.max((1, 2)) > 0]
    counts, edges = np.histogram(values.clip(-1, 1), np.linspace(-1, 1, 81))
    centres = (edges[1:] + edges[:-1]) / 2
    colours = np.select([centres >= threshold, centres <= -threshold], [BLUE, KINDS[NEGATIVE][0]], GREY)
    axes.bar(centres, counts / values.size, 0.022, color=colours, log=True)
    for side in (-threshold, threshold):
        axes.axvline(side, color=RED, linestyle="--", linewidth=1)
    axes.set(xlabel="element of a normalised matrix", ylabel="share of elements")
    return figure


@styled
def thresholds(families: Sequence[Series]) -> Figure:
    """Noise against d at each stored threshold, a panel per series."""
    figure, row = panels(1, len(families), height=3.6, sharey=True, squeeze=False)
    for axes, series in zip(row[0], families, strict=True):
        for threshold, shade in zip(THRESHOLDS, np.linspace(0, 0.85, len(THRESHOLDS)), strict=True):
            read = quantity("noise", threshold)
            look = {"color": colormaps["viridis"](shade), "marker": "o", "linestyle": "-", "markersize": 4}
            draw_points(axes, series.widths, series.mean(read), series.std(read), str(threshold), **look)
        axes.set(title=f"{TITLES[series.arch]}, {series.schedule}", xlabel=WIDTH_LABEL)
    for axes, series in zip(row[0], families, strict=True):
        log_axes(axes, series.widths)
    row[0, 0].set_ylabel(AXIS_LABELS["noise"])
    shared_legend(figure, row[0, 0], title="threshold")
    return figure


@styled
def negatives(families: dict[str, list[Series]], threshold: float) -> Figure:
    """Negative elements per filter against d, a panel per family."""
    figure, row = panels(1, len(families), height=3.5, sharey=True)
    for axes, (arch, family) in zip(row, families.items(), strict=True):
        draw_law(axes, family, arch, "negatives", threshold, paper=False)
        axes.set(title=TITLES[arch], ylabel="")
        legend_below(axes, fontsize=7.5, handletextpad=0.1)
    row[0].set_ylabel(AXIS_LABELS["negatives"])
    return figure
