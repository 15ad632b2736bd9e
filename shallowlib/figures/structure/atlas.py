"""Figures of what filters are dedicated to, and the atlas."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from ...architectures import TITLES
from ...structure.atlas import regions
from ...structure.network import Network
from ...structure.superclasses import NAMES
from ..style import GREY, INK, LIGHT, panels, styled
from .common import signed

MAX_PANELS = 4


@styled
def dedications(network: Network) -> Figure:
    """Superclasses against filters, a block per layer, each sorted by the filters' favourites."""
    widths = np.sqrt([layer.stop - layer.start for layer in network.layers])
    figure, row = panels(1, len(widths), height=4, width_ratios=widths)
    for number, (axes, layer) in enumerate(zip(row, network.layers, strict=True), 1):
        block = network.superclass_dedication[:, layer]
        title = f"layer {number}" if len(row) <= MAX_PANELS else str(number)
        shown = signed(axes, block[:, np.argsort(block.argmax(0), kind="stable")], title, 1)
        axes.set_aspect("auto")
    row[0].set_yticks(range(len(NAMES)), NAMES, size=8)
    figure.colorbar(shown, ax=row, label="dedication", ticks=[-1, 0, 1], aspect=30, pad=0.02)
    return figure


@styled
def by_layer_and_width(pairs: Sequence[tuple[Network, Network]]) -> Figure:
    """Mean dedication and specificity of each layer of (trained, untrained) networks; a column per family."""
    families = [arch for arch in TITLES if any(trained.arch == arch for trained, _ in pairs)]
    figure, grid = panels(2, len(families), height=5, sharex="col", sharey="row", squeeze=False)
    for (top, bottom), arch in zip(grid.T, families, strict=True):
        family = sorted((pair for pair in pairs if pair[0].arch == arch), key=lambda pair: pair[0].d)
        colours = colormaps["viridis"](np.linspace(0.05, 0.75, len(family))[::-1])
        for pair, colour in zip(family, colours, strict=True):
            for network, line in zip(pair, ("o-", ":"), strict=True):
                label = f"d = {network.d}" if network is pair[0] else None
                layers = range(1, len(network.layers) + 1)
                for axes, tests in ((top, network.favourite), (bottom, network.specificity)):
                    axes.plot(layers, [found.observed for found in tests], line, color=colour, label=label)
                    low, high = np.array([np.quantile(found.null, [0.025, 0.975]) for found in tests]).T
                    axes.fill_between(layers, low, high, color=LIGHT, lw=0, zorder=0)
        top.set_title(TITLES[arch])
        top.legend(loc="lower center", bbox_to_anchor=(0.5, 0.12), ncols=2, columnspacing=1)
        bottom.set(xticks=layers, xlabel="layer")
    grid[0, 0].set(ylabel="dedication to the favourite", ylim=(0, None))
    grid[1, 0].set_ylabel("specificity")
    return figure


@styled
def connectivities(trained: Network, untrained: Network) -> Figure:
    """Every pair of filters, each layer in the order of its regions."""
    figure, row = panels(1, 2, height=3.6)
    for axes, network, title in zip(row, (trained, untrained), ("trained", "untrained"), strict=True):
        c = network.connectivity
        order = np.concatenate(
            [layer.start + np.concatenate(regions(c[layer, layer])[1]) for layer in network.layers]
        )
        shown = signed(axes, c[np.ix_(order, order)], title, 1)
        for layer in network.layers[1:]:
            axes.axhline(layer.start - 0.5, color=INK, lw=0.6)
            axes.axvline(layer.start - 0.5, color=INK, lw=0.6)
        middles = [(layer.start + layer.stop - 1) / 2 for layer in network.layers]
        axes.set_xticks(middles, map(str, range(1, len(middles) + 1)), size=8)
        axes.set_xlabel("layer")
    figure.colorbar(shown, ax=row, label="correlation", ticks=[-1, 0, 1], shrink=0.8)
    return figure


@styled
def atlas(network: Network, positions: np.ndarray) -> Figure:
    """The last layer, with each region named after the superclasses to which it is most dedicated."""
    last = network.layers[-1]
    links, found = regions(network.connectivity[last, last])
    points, dedication = _on_the_map(network, positions)[-1], network.superclass_dedication[:, last]
    figure, axes = panels(height=4.2 + 0.4 * -(-len(found) // 3))
    _globe(axes)
    # A link across the edge of the map would be drawn the long way round.
    short = [ends for link in links if np.linalg.norm(np.subtract(*(ends := points[list(link)]))) < 1.2]
    axes.add_collection(LineCollection(short, colors=GREY, lw=0.6, alpha=0.4, zorder=1))
    for index, members in enumerate(found):
        favourites = np.argsort(-dedication[:, members].mean(1), kind="stable")[:2]
        axes.scatter(
            *points[members].T,
            s=130,
            color=colormaps["tab10"](index % 10),
            marker="osD"[index // 10 % 3],
            ec="white",
            zorder=2 + index,
            label=f"{index + 1}. " + ",\n    ".join(NAMES[superclass] for superclass in favourites),
        )
        for x, y in points[members]:
            axes.text(
                x,
                y,
                str(index + 1),
                c="white",
                size=7,
                weight="bold",
                ha="center",
                va="center_baseline",
                zorder=2 + index,
            )
    figure.legend(loc="outside lower center", ncols=3, markerscale=0.75, handletextpad=0.2, columnspacing=1)
    return figure


@styled
def lit_by(network: Network, positions: np.ndarray, superclass: int) -> Figure:
    """Up to four layers in one frame of reference, coloured by their dedication to one superclass."""
    numbers = np.unique(np.linspace(0, len(network.layers) - 1, MAX_PANELS).round().astype(int))
    # Laid out by hand, which is quicker, since a page draws twenty of these.
    rows = len(numbers) // 2
    figure = Figure(figsize=(6.8, 1.9 * rows))
    grid = figure.subplots(rows, 2, squeeze=False)
    figure.subplots_adjust(0, 0, 1, 1 - 0.12 / rows, 0.02, 0.16)
    points = _on_the_map(network, positions)
    for axes, number in zip(grid.flat, numbers, strict=True):
        values = network.superclass_dedication[superclass, network.layers[number]]
        _globe(axes)
        axes.scatter(*points[number].T, c=values, cmap="RdBu_r", vmin=-1, vmax=1, s=55, ec=GREY, lw=0.4)
        axes.set_title(f"layer {number + 1}", loc="center", y=1, pad=2)
    return figure


def _on_the_map(network: Network, positions: np.ndarray) -> list[np.ndarray]:
    """For each layer (filters, 2): the direction from its centre, in Hammer's equal-area projection."""
    # The poles go where the last layer is thinnest, since the map distorts most there.
    axes = np.linalg.eigh(np.cov(positions[network.layers[-1]].T))[1][:, ::-1]
    turned, points = positions @ (axes * np.copysign(1, axes[0])), []
    for layer in network.layers:
        y, x, z = (turned[layer] - turned[layer].mean(0)).T
        half_longitude, latitude = np.arctan2(y, x) / 2, np.arctan2(z, np.hypot(x, y))
        flat = np.array([2 * np.cos(latitude) * np.sin(half_longitude), np.sin(latitude)])
        points.append((flat / np.sqrt(1 + np.cos(latitude) * np.cos(half_longitude))).T)
    return points


def _globe(axes: Axes) -> None:
    axes.add_patch(Ellipse((0, 0), 4, 2, fill=False, edgecolor=GREY, lw=0.6, zorder=0))
    axes.set(xlim=(-2.08, 2.08), ylim=(-1.08, 1.08), aspect="equal")
    axes.axis("off")
