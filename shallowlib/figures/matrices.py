"""Field matrices as pictures, in the paper's colours."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from ..filters.clusters import (
    CLUSTER,
    NEGATIVE,
    NOISE,
    QUIET,
    THRESHOLD,
    Clustering,
    element_kinds,
    find_clusters,
)
from .style import GREY, panels, plain, styled

KINDS = {
    NEGATIVE: ("#1faa3c", "negative"),
    QUIET: ("#000000", "within the threshold"),
    NOISE: ("#ffd60a", "noise"),
    CLUSTER: ("#ffffff", "above the threshold; once permuted, in a cluster"),
}
# The colours of the clipped matrix, with shades between them, so that clipping looks like what it is.
FIELD_COLOURS = LinearSegmentedColormap.from_list("fields", [KINDS[NEGATIVE][0], "black", "white"], N=63)
_KIND_COLOURS = ListedColormap([colour for colour, _ in KINDS.values()])
_CORNER = 20  # the most labels that the magnified corner can name


def by_noise(fields: Iterable[np.ndarray], threshold: float = THRESHOLD) -> list[int]:
    """The live filters, from the quietest to the noisiest."""
    noise = {index: find_clusters(m, threshold).noise for index, m in enumerate(fields) if m.max() > 0}
    return sorted(noise, key=noise.__getitem__)


def typical_filter(fields: Iterable[np.ndarray], threshold: float = THRESHOLD) -> int:
    """The live filter with the median noise: a rule, so that nobody picks the prettiest."""
    ranked = by_noise(fields, threshold)
    return ranked[len(ranked) // 2] if ranked else 0


def permuted(matrix: np.ndarray, found: Clustering) -> np.ndarray:
    return matrix[np.ix_(found.order, found.order)]


def draw_kinds(axes: Axes, kinds: np.ndarray, title: str) -> None:
    """Draw a (classes, classes) matrix of NEGATIVE, QUIET, NOISE and CLUSTER."""
    axes.imshow(kinds, cmap=_KIND_COLOURS, vmin=NEGATIVE - 0.5, vmax=CLUSTER + 0.5)
    _frame(axes, title)


def add_key(figure: Figure) -> None:
    handles = [
        Patch(facecolor=colour, edgecolor=GREY, label=name) for colour, name in reversed(KINDS.values())
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, columnspacing=1.2, handlelength=1)


@styled
def one_filter(matrix: np.ndarray, class_names: Sequence[str], threshold: float = THRESHOLD) -> Figure:
    """The paper's Fig. 1(c): a normalised matrix, clipped, permuted, and its corner with class names."""
    found = find_clusters(matrix, threshold)
    figure, ((raw, clipped), (ordered, corner)) = panels(2, 2, height=6.9)
    shown = raw.imshow(matrix, cmap=FIELD_COLOURS, vmin=-1, vmax=1)
    _frame(raw, "1. Mean fields, over their maximum")
    figure.colorbar(shown, cax=raw.inset_axes((1.03, 0, 0.04, 1)), ticks=[-1, 0, 1])
    draw_kinds(clipped, np.where(found.clipped > 0, CLUSTER, found.clipped), f"2. Clipped at ±{threshold:g}")
    kinds = permuted(element_kinds(found), found)
    draw_kinds(ordered, kinds, f"3. Permuted: noise n = {found.noise:,}")
    for axes in (raw, clipped):
        axes.set(xlabel="output j", ylabel="input label i")
    ordered.set(xlabel="output j, permuted", ylabel="input label i, permuted")

    size = min(max(sum(map(len, found.clusters)) + 1, 6), _CORNER, len(matrix))
    ordered.add_patch(
        Rectangle((-0.5, -0.5), size, size, fill=False, edgecolor="red", lw=1.5, clip_on=False, zorder=3)
    )
    draw_kinds(corner, kinds[:size, :size], "4. The corner, magnified")
    corner.set_yticks(
        range(size), [plain(_short(class_names[label])) for label in found.order[:size]], size=8
    )
    corner.set_xticks([])
    corner.spines[:].set(color="red", linewidth=1.5)
    add_key(figure)
    return figure


@styled
def gallery(matrices: Sequence[np.ndarray], titles: Sequence[str], threshold: float = THRESHOLD) -> Figure:
    """Several normalised matrices in a row, each clipped and permuted."""
    figure, row = panels(1, len(matrices), height=min(7.2 / len(matrices), 3) + 1, squeeze=False)
    for axes, matrix, title in zip(row[0], matrices, titles, strict=True):
        found = find_clusters(matrix, threshold)
        draw_kinds(axes, permuted(element_kinds(found), found), plain(title))
        axes.set(xticks=[], yticks=[], xlabel=f"noise {found.noise:,}\nnegative {found.negatives:,}")
    add_key(figure)
    return figure


def _frame(axes: Axes, title: str) -> None:
    axes.set_title(title)
    axes.spines[:].set_visible(True)
    axes.locator_params(integer=True, nbins=5)


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 18 else f"{name[:17]}…"
