"""The claims on clusters and negative elements."""

from typing import Any

import numpy as np

from ...architectures import title
from ...filters.clusters import THRESHOLD, live_clusterings
from ...layer import Layer, each_field
from .. import published
from ..estimates import Estimate
from ..evidence import Evidence, Sample
from ..fits import FIT_WIDTHS
from ..verdicts import Check, Claim, Finding, at_each_width, both_readings, check, claim
from .tables import with_reach

CLAIMS: list[Claim] = []
WIDEST = 64


def _near(sample: Sample, values: np.ndarray, target: float, within: float, what: str) -> Check:
    """Hold a statistic of one width against the paper's, whose five seeds are taken to scatter as ours do."""
    curve = sample.over_filters(values)
    ours = curve.at(sample.widths[0])
    theirs = Estimate(target, ours.reach * (len(sample) / published.SEEDS) ** 0.5)
    return check(
        (ours - theirs).within(within * target), f"{what} is [|not ]within {within:.0%} of the paper's"
    )


@claim(
    CLAIMS,
    "small-clusters",
    "2_1_lenet3#table-lenet3-clusters",
    "Filters pick out small clusters of labels.",
    paper=f"size {published.CLUSTER_SIZE}, {published.CLUSTERS_PER_FILTER} per filter",
    rule="At LeNet-3 d = {d}, each is within {within:.0%}.",
    bounds={"within": 0.25, "d": 42},
    needs="a full run of LeNet-3 d = {d}",
    on_short="nothing",
)
def small_clusters(runs: Evidence, within: float, d: int) -> Finding | None:
    sample = runs.of("lenet3", [d])
    if not sample:
        return None
    sizes = sample["cluster_size"]
    counts = sample["clusters"]
    checks = [
        _near(sample, sizes, published.CLUSTER_SIZE, within, "the clusters' size"),
        _near(sample, counts, published.CLUSTERS_PER_FILTER, within, "their number per filter"),
    ]
    return Finding(f"size {sizes.mean():.2f}, {counts.mean():.2f} per filter", [sample], checks)


@claim(
    CLAIMS,
    "negatives-fall",
    "4_10_negative_elements#fig-negatives",
    "LeNet-3 has many negative elements, and fewer as d grows.",
    paper=f"falling, to {published.NEGATIVES:.0f} at d = 42",
    rule="Over {many} per filter at every width, and their exponent is below 0.",
    bounds={"many": 100},
    needs=f"LeNet-3 at {FIT_WIDTHS} widths",
    changed="Negative elements now fall if their exponent is below zero. "
    "The first rule compared the thinnest network with the widest.",
)
def negatives_fall(runs: Evidence, many: float) -> Finding | None:
    sample = runs.of("lenet3")
    if len(sample.widths) < FIT_WIDTHS:
        return None
    curve = sample.over_filters(sample["negatives"])
    outcomes = {d: curve.at(d).over(many) for d in sample.widths}
    checks = [at_each_width(outcomes, f"there are [|not ]over {many} per filter")]
    ours = curve.listed(".0f")
    if curve.can_be_fitted:  # otherwise some mean is 0 or missing, which fails above
        checks.append(check(curve.exponent.under(0), "their number [falls|does not fall] with d"))
        ours += f"; exponent {with_reach(curve.exponent)}"
    return Finding(ours, [sample], checks)


def _repulsion(share: Any, clusters: Any, cluster_size: Any) -> Any:
    """Section 4.10: how much likelier a negative element is in the row of a clustered label than in another."""
    rows = clusters * cluster_size
    return (share / rows) / ((1 - share) / (100 - rows))


PAPER_REPULSION = _repulsion(
    published.NEGATIVES_IN_CLUSTER_ROWS, published.CLUSTERS_PER_FILTER, published.CLUSTER_SIZE
)


def louder_rows(layers: list[Layer]) -> np.ndarray:
    """How much likelier noise, and a negative element, is in a clustered label's row than in another: (2,).

    Only the columns outside a filter's clusters count, since only there are both signs free to appear.
    """
    counts = np.zeros((2, 3))  # (cluster rows, other rows), (noise, negative, all)
    for layer in layers:
        for _, found in live_clusterings(each_field(layer), THRESHOLD):
            inside = np.isin(range(len(found.clipped)), found.members)
            for count, rows in zip(counts, (inside, ~inside), strict=True):
                block = found.clipped[np.ix_(rows, ~inside)]
                count += (block > 0).sum(), (block < 0).sum(), block.size
    with np.errstate(all="ignore"):
        rates = counts[:, :2] / counts[:, 2:]
        return rates[0] / rates[1]


@claim(
    CLAIMS,
    "negatives-in-cluster-rows",
    "4_10_negative_elements#table-cluster-rows",
    "Negative elements are about five times likelier in a cluster's rows.",
    paper=f"{PAPER_REPULSION:.1f} times (printed as {published.PRINTED_REPULSION_RATIO})",
    rule=f"At LeNet-3 d = {{d}}, the ratio is within {{within:.0%}} of {PAPER_REPULSION:.1f}. "
    "The control is reported, and does not enter the verdict.",
    bounds={"within": 0.25, "d": 42},
    needs="a full run of LeNet-3 d = {d}",
    on_short="nothing",
)
def negatives_in_cluster_rows(runs: Evidence, within: float, d: int) -> Finding | None:
    sample = runs.of("lenet3", [d])
    if not sample:
        return None
    ratios = _repulsion(sample["negatives_in_cluster_rows"], sample["clusters"], sample["cluster_size"])
    noise, negatives = louder_rows(sample.layers)
    ours = (
        f"{ratios.mean():.1f} times. Control, in the columns outside the clusters: "
        f"{negatives:.1f} times for negative elements and {noise:.1f} times for noise"
    )
    close = _near(sample, ratios, PAPER_REPULSION, within, "the ratio")
    remark = ""
    if close.holds and noise >= negatives:
        remark = "but noise gathers in those rows as much or more, so it does not show a separate mechanism"
    return Finding(ours, [sample], [close], remark=remark)


def _negatives_by_filter(layer: Layer) -> np.ndarray:
    """(live filters,), or a NaN if there are none."""
    counts = [found.negatives for _, found in live_clusterings(each_field(layer), THRESHOLD)]
    return np.array(counts) if counts else np.array([np.nan])


def _no_negatives(arch: str) -> None:
    @claim(
        CLAIMS,
        f"no-negatives-{arch}",
        "4_10_negative_elements#table-deep-negatives",
        f"{title(arch)}'s measured layer has no negative elements.",
        paper="none, at a width that it does not name",
        rule=f"At d = {WIDEST}, two readings must agree: the mean filter has under {{few}}, "
        "and most filters have under {few}.",
        bounds={"few": 1},
        needs=f"a run of {title(arch)}",
        width=WIDEST,
        changed=f"The paper names no width for the absence of negative elements, so we now judge it at d = {WIDEST}, "
        "its widest, and no longer at every width run. 'Most filters have none' was added as a second reading: "
        "the paper may have looked at typical filters, and a few filters carry the mean.",
    )
    def no_negatives(runs: Evidence, few: float) -> Finding | None:
        sample = runs.of(arch)
        if not sample:
            return None
        counts = [_negatives_by_filter(layer) for layer in sample.layers]
        means = sample.over_filters(sample["negatives"], np.array([count.std() for count in counts]))
        without = np.array([(count < few).mean() for count in counts])
        shares = sample.over_filters(without, np.sqrt(without * (1 - without)))
        d = sample.widths[-1]
        readings = both_readings(
            check(means.at(d).under(few), f"the mean filter [has under|has at least] {few} at d = {d}"),
            check(shares.at(d).over(0.5), "most filters [have none|have some]"),
        )
        falls = means.exponent.under(0) if means.can_be_fitted else None
        ours = f"per filter {means.listed('.1f')}; filters with none {shares.listed('.0%')}"
        return Finding(ours, [sample], [readings], direction=check(falls, "their number falls with d"))


_no_negatives("vgg5")
_no_negatives("vgg16")
