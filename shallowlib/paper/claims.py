"""The paper's claims, each with the rule by which it counts as reproduced.

Only CIFAR-100 runs with an unchanged recipe count, apart from a claim's own control. A rule judges
means over seeds, and its uncertainty is their standard error; with one seed, the paper's standard
deviation stands in for error and noise, and other quantities are taken as they are.
"""

from collections.abc import Iterator
from functools import partial

from ..architectures import TITLES
from ..runs.record import Run
from . import findings, published
from .evidence import Series, paper_fit, paper_values, series
from .fits import fit_floored_law
from .verdicts import Claim, Rule


def judge(runs: list[Run]) -> list[Claim]:
    """The scoreboard that ``runs`` give."""
    rules = [rule for arch in TITLES for rule in _family_rules(runs, arch)]
    rules += [*_depth_rules(runs), *_filter_rules(runs), *_layer_rules(runs), *_method_rules(runs)]
    return [rule.judge() for rule in rules]


def _families(runs: list[Run], schedule: str) -> list[Series]:
    return [series(runs, arch, schedule) for arch in TITLES]


def _family_rules(runs: list[Run], arch: str) -> Iterator[Rule]:
    title, table, family = TITLES[arch], published.RESULTS[arch], partial(series, runs, arch)
    for key, bound in (("error", "0.02"), ("noise", "25%")):
        yield Rule(
            f"{key}-values-{arch}",
            f"{title} has the {key} of Table {published.TABLE_NUMBER[arch]}.",
            ", ".join(f"{getattr(row, key):{findings.STYLE[key]}} (d = {d})" for d, row in table.items()),
            f"Every width run is within {bound}.",
            partial(lambda key, schedule: findings.values(family(schedule), key), key),
            needs=f"a paper run of {title}",
            on_short="nothing",
        )
    for key, rule in (
        ("error", "It falls at each step, the exponent is within 0.05"),
        ("noise", "It falls from the thinnest to the widest, the exponent is within 25%"),
    ):
        yield Rule(
            f"{key}-law-{arch}",
            f"{title}'s {key} falls as a power of d.",
            f"exponent {paper_fit(arch, key).exponent:.3f}",
            f"{rule} of the paper's over the same widths, and a power law fits better than an exponential in d.",
            partial(lambda key, schedule: findings.law(family(schedule), key), key),
            needs=f"{title} at three of the paper's widths",
        )
    floor = fit_floored_law(list(table), paper_values(arch, "error"), paper_values(arch, "error_std")).floor
    stated = (
        "not claimed for this deep family, to which we extend the question" if arch == "vgg16" else "no floor"
    )
    yield Rule(
        f"error-to-zero-{arch}",
        f"A wide enough {title} reaches any error.",
        f"{stated} (our fit to its table finds one at {floor:.3f})",
        "Fit a floor plus a power law. Fails if the floor's 95% interval excludes 0, holds if it lies below 0.05.",
        lambda schedule: findings.error_to_zero(family(schedule)),
        needs=f"{title} at four of the paper's widths",
    )


def _depth_rules(runs: list[Run]) -> Iterator[Rule]:
    for key, claim, rule in (
        ("error", "The error's exponent hardly depends on depth.", "The three lie within 0.1."),
        (
            "noise",
            "The noise's exponent steepens with depth.",
            "It steepens from LeNet-3 to VGG-5 to VGG-16.",
        ),
    ):
        yield Rule(
            f"{key}-exponent-depth",
            claim,
            ", ".join(f"{title} {paper_fit(arch, key).exponent:.3f}" for arch, title in TITLES.items()),
            rule,
            partial(lambda key, schedule: findings.exponents_by_depth(_families(runs, schedule), key), key),
            needs="three widths of each family at one schedule",
        )


def _filter_rules(runs: list[Run]) -> Iterator[Rule]:
    lenet = partial(series, runs, "lenet3")
    yield Rule(
        "small-clusters",
        "Filters pick out small clusters of labels.",
        f"size {published.CLUSTER_SIZE}, {published.CLUSTERS_PER_FILTER} per filter",
        "At LeNet-3 d = 42, each is within 25%.",
        lambda schedule: findings.small_clusters(lenet(schedule).at(42)),
        needs="a paper run of LeNet-3 d = 42",
        on_short="nothing",
    )
    yield Rule(
        "negatives-fall",
        "LeNet-3 has many negative elements, and fewer as d grows.",
        f"falling, to {published.NEGATIVES:.0f} at d = 42",
        "Over 100 per filter at every width, and fewer at the widest than at the thinnest.",
        lambda schedule: findings.negatives_fall(lenet(schedule)),
        needs="LeNet-3 at three widths",
    )
    yield Rule(
        "negatives-in-cluster-rows",
        "Negative elements are about five times likelier in a cluster's rows.",
        f"{findings.PAPER_REPULSION:.1f} times (printed as {published.PRINTED_REPULSION_RATIO})",
        f"At LeNet-3 d = 42, the ratio is within 25% of {findings.PAPER_REPULSION:.1f}.",
        lambda schedule: findings.negatives_in_cluster_rows(lenet(schedule).at(42)),
        needs="a paper run of LeNet-3 d = 42",
        on_short="nothing",
    )
    for arch in ("vgg5", "vgg16"):
        yield Rule(
            f"no-negatives-{arch}",
            f"{TITLES[arch]}'s measured layer has no negative elements.",
            "none",
            "Under 1 per filter at every width run.",
            partial(lambda arch, schedule: findings.no_negatives(series(runs, arch, schedule)), arch),
            needs=f"a run of {TITLES[arch]}",
        )


def _layer_rules(runs: list[Run]) -> Iterator[Rule]:
    vgg16 = partial(series, runs, "vgg16")
    yield Rule(
        "early-layers",
        "VGG-16's layer 2 resembles LeNet-3.",
        "much noise and many negative elements (d = 64)",
        "At every width run, over 100 negative elements per filter, and more noise than layer 10.",
        lambda schedule: findings.early_layers(vgg16(schedule)),
        needs="a run of VGG-16",
    )
    yield Rule(
        "noise-falls-with-layer",
        "VGG-16's noise falls from layer to layer.",
        "falls from layer 2 to layer 10 (d = 64)",
        "At every width run, it falls at each probed layer from 2 to 10.",
        lambda schedule: findings.noise_falls_with_layer(vgg16(schedule)),
        needs="a run of VGG-16",
    )
    yield Rule(
        "saturation",
        "VGG-16's error saturates at layer 10.",
        "no gain past layer 10",
        "At every width run, it is within 0.02 of the whole network's.",
        lambda schedule: findings.saturation(vgg16(schedule)),
        needs="a run of VGG-16",
    )
    yield Rule(
        "noise-spread",
        "The standard deviation of VGG-16's noise over filters scales with its mean.",
        ", ".join(f"{std / mean:.2f} (d = {d})" for d, (mean, std) in published.NOISE_OVER_FILTERS.items()),
        "Their ratio stays within a factor of 1.5 across widths.",
        lambda schedule: findings.noise_spread(vgg16(schedule)),
        needs="VGG-16 at two widths",
    )


def _method_rules(runs: list[Run]) -> Iterator[Rule]:
    def control(schedule: str, variant: str) -> Series:
        return series(runs, "lenet3", schedule, variant=variant).at(6)

    yield Rule(
        "threshold",
        "Any threshold from 0.1 to 0.6 tells the same story.",
        "similar qualitative results",
        "The noise exponent is negative at each.",
        lambda schedule: findings.any_threshold(_families(runs, schedule)),
        needs="three widths of a family",
    )
    yield Rule(
        "order",
        "Reversing the label order changes nothing on average.",
        "the averages stay the same",
        "At every width run, noise and cluster size move by under 2%.",
        lambda schedule: findings.label_order(_families(runs, schedule)),
        needs="a run",
    )
    yield Rule(
        "output-bias",
        "Removing the output biases costs nothing.",
        "no effect on the accuracy",
        "The errors are within 0.01 (LeNet-3 d = 6, three seeds; short runs suffice).",
        lambda schedule: findings.output_bias(control(schedule, ""), control(schedule, "output_bias")),
        needs="three seeds of LeNet-3 d = 6 with output biases, and three without",
        on_short="verdict",
    )
    yield Rule(
        "validation",
        "Validation and test errors agree.",
        "within one standard deviation",
        "They are within 0.015 (LeNet-3 d = 6, three seeds; short runs suffice).",
        lambda schedule: findings.validation(control(schedule, "validation=0.2")),
        needs="three seeds of LeNet-3 d = 6 with validation=0.2",
        on_short="verdict",
    )
    yield Rule(
        "deeper-heads",
        "LeNet-5 and VGG-6 are a little more accurate.",
        ", ".join(f"{name} {accuracy}" for name, accuracy in published.DEEPER_HEADS.items()),
        "None: the paper gives no recipe for them.",
        lambda schedule: None,
        needs="a recipe",
    )
    yield Rule(
        "gpu-width",
        "Width slows a GPU's epoch more than depth does.",
        "a GPU copes with 100 times the layers, but not with 100 times the filters",
        "On a GPU, 100 times the filters per layer cost more time per epoch than 100 times the layers.",
        lambda schedule: None,
        needs="a GPU",
    )
