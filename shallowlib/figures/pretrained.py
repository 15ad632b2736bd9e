"""A pretrained ResNet-18's four stages, beside the probed layers of VGG-16."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import pandas as pd
from matplotlib.figure import Figure

from .._files import project_root
from ..analysis.result import Analysis, load_analysis
from ..filters.clusters import THRESHOLD, find_clusters
from ..paper.evidence import Series
from .scaling import AXIS_LABELS
from .style import FAMILY_COLOURS, PURPLE, panels, shared_legend, styled

RESNET_FOLDER = project_root() / "results" / "resnet18"
# The convolutions that an image has passed by the end of each stage, shortcuts apart.
DEPTHS = {"layer1": 5, "layer2": 9, "layer3": 13, "layer4": 17}
MEASURES = ["filters", "error", "clusters", "cluster_size", "noise", "negatives"]


def load_stages() -> list[Analysis]:
    return [load_analysis(RESNET_FOLDER / f"{layer}.npz") for layer in DEPTHS]


def resnet_rows(stages: Sequence[Analysis]) -> pd.DataFrame:
    """``MEASURES``, indexed by depth."""
    rows = {DEPTHS[stage.layer]: {"error": stage.error, **stage.statistics()} for stage in stages}
    return pd.DataFrame.from_dict(rows, orient="index")[MEASURES].astype(float)


def vgg_rows(series: Series) -> pd.DataFrame:
    """``MEASURES`` for the probes of one width's runs, averaged over seeds and indexed by depth."""
    rows = [
        {"depth": int(layer), "error": probe["error"], **probe["statistics"][str(THRESHOLD)]}
        for run in series.runs
        for layer, probe in run.record["probes"].items()
    ]
    return pd.DataFrame(rows).astype(float).astype({"depth": int}).groupby("depth")[MEASURES].mean()


def frequent_pairs(stage: Analysis, count: int) -> list[tuple[str, str, int]]:
    """The pairs of classes that share a cluster in the most filters, with the number of those filters."""
    clusters = (cluster for matrix in stage.fields for cluster in find_clusters(matrix).clusters)
    pairs = Counter(pair for cluster in clusters for pair in combinations(cluster, 2))
    names = stage.class_names
    return [(names[first], names[second], filters) for (first, second), filters in pairs.most_common(count)]


@styled
def by_depth(resnet: pd.DataFrame, vgg: Series) -> Figure:
    figure, row = panels(1, 3, height=3.3)
    lines = [(resnet, "ResNet-18, pretrained", {"color": PURPLE, "marker": "D", "zorder": 3})]
    for rank, d in enumerate(vgg.widths, 1):
        alpha = 0.2 + 0.8 * (rank / len(vgg.widths)) ** 2
        look = {"color": FAMILY_COLOURS["vgg16"], "alpha": alpha, "marker": "o", "markersize": 4}
        lines.append((vgg_rows(vgg.at(d)), f"VGG-16, d = {d}", look))
    for axes, key in zip(row, ("error", "noise", "negatives"), strict=True):
        for rows, label, look in lines:
            axes.plot(rows.index, rows[key], label=label, **look)
        axes.set(title=AXIS_LABELS[key], xlabel="convolutions passed", xticks=[1, *DEPTHS.values()])
        axes.set_ylim(0, 1 if key == "error" else None)
        axes.grid(True)
    shared_legend(figure, row[0])
    return figure
