"""The claims on the method (section 4), and the remark on hardware that ends the discussion."""

from dataclasses import replace

import numpy as np

from ...architectures import title
from ...filters.statistics import THRESHOLDS, layer_statistics
from ...layer import each_field
from .. import published
from ..estimates import Estimate, every
from ..evidence import Evidence, Sample
from ..fits import FIT_WIDTHS
from ..verdicts import Claim, Finding, both_readings, check, claim

CLAIMS: list[Claim] = []


@claim(
    CLAIMS,
    "threshold",
    "4_9_clusters_and_noise#table-thresholds",
    f"Any threshold from {THRESHOLDS[0]} to {THRESHOLDS[-1]} tells the same story.",
    paper="similar qualitative results",
    rule="At each, the noise's exponent is below 0 in every family.",
    needs=f"{FIT_WIDTHS} widths of a family",
)
def any_threshold(runs: Evidence) -> Finding | None:
    families = [runs.of(arch) for arch in published.RESULTS]
    samples = [sample for sample in families if sample and sample.tabulated("noise").can_be_fitted]
    if not samples:
        return None
    ours = []
    checks = []
    for sample in samples:
        curves = [sample.noise(f"@{threshold}") for threshold in THRESHOLDS]
        holds = every(*(curve.exponent.under(0) if curve.can_be_fitted else None for curve in curves))
        exponents = [curve.exponent.value for curve in curves if curve.can_be_fitted]
        name = title(sample.arch)
        ours.append(f"{name} {min(exponents):.2f} to {max(exponents):.2f}")
        checks.append(check(holds, f"{name}'s noise [falls|does not fall] with d at every threshold"))
    return Finding(f"exponents: {', '.join(ours)}", samples, checks)


def _moves_when_reversed(sample: Sample) -> dict[str, Estimate]:
    """The share by which a run's noise and cluster size change when its labels are taken last to first."""
    backward = Sample(
        [layer_statistics(matrix[::-1, ::-1] for matrix in each_field(layer)) for layer in sample.layers]
    )
    with np.errstate(all="ignore"):
        return {key: Estimate.of_sample(backward[key] / sample[key] - 1) for key in ("noise", "cluster_size")}


@claim(
    CLAIMS,
    "order",
    "4_9_clusters_and_noise#table-order",
    "Reversing the label order changes nothing on average.",
    paper="the averages stay the same",
    rule="On average over each family's runs, noise and cluster size move by under {within:.0%}.",
    bounds={"within": 0.02},
    needs="a run",
    changed="The order of the labels is now judged on the mean over a family's runs, whose scatter allows for "
    "chance. It used to be judged at each width, with no such allowance.",
)
def label_order(runs: Evidence, within: float) -> Finding | None:
    families = [runs.of(arch) for arch in published.RESULTS]
    samples = [sample for sample in families if sample]
    if not samples:
        return None
    ours = []
    outcomes = []
    for sample in samples:
        moves = _moves_when_reversed(sample)
        outcomes += [move.within(within) for move in moves.values()]
        ours.append(
            f"{title(sample.arch)} {moves['noise'].value:+z.1%} and {moves['cluster_size'].value:+z.1%}"
        )
    steady = check(every(*outcomes), f"both means move by [under|over] {within:.0%}")
    remark = "this says nothing of which labels share a cluster in one filter"
    return Finding(f"noise and cluster size move by: {', '.join(ours)}", samples, [steady], remark=remark)


@claim(
    CLAIMS,
    "output-bias",
    "4_1_training#table-output-bias",
    "Removing the output biases costs nothing.",
    paper="no effect on the accuracy",
    rule="The errors are within {within} (LeNet-3 d = {d}, at least {seeds} seeds; short runs suffice).",
    bounds={"within": 0.01, "d": 6, "seeds": 3},
    needs="{seeds} seeds of LeNet-3 d = {d} with output biases, and as many without",
    on_short="verdict",
)
def output_bias(runs: Evidence, within: float, d: int, seeds: int) -> Finding | None:
    both = [runs.of("lenet3", [d], variant) for variant in ("", "output_bias")]
    if min(map(len, both)) < seeds:
        return None
    without, biased = (Estimate.of_sample(sample["error"]) for sample in both)
    cost = without - biased
    difference = f"{cost.value:+z.3f} ± {cost.reach:.3f}"
    ours = f"{without.value:.3f} without, {biased.value:.3f} with: a difference of {difference}"
    return Finding(ours, both, [check(cost.within(within), f"the two errors are [|not ]within {within}")])


@claim(
    CLAIMS,
    "validation",
    "4_1_training#table-validation",
    "Validation and test errors agree.",
    paper=f"within one standard deviation, which is {published.RESULTS['lenet3'][6].error_std} for this network",
    rule="Two readings must agree: they are within {within}, and within the test error's standard deviation "
    "between our seeds (LeNet-3 d = {d}, at least {seeds} seeds; short runs suffice).",
    bounds={"within": 0.015, "d": 6, "seeds": 3},
    needs="{seeds} seeds of LeNet-3 d = {d} with validation=0.2",
    on_short="verdict",
    changed="For validation, 'within one standard deviation' was added as a second reading: "
    "it is the paper's own wording, and our fixed bound is looser.",
)
def validation(runs: Evidence, within: float, d: int, seeds: int) -> Finding | None:
    sample = runs.of("lenet3", [d], "validation=0.2")
    if len(sample) < seeds:
        return None
    held_out = sample["validation_error"]
    test = sample["error"]
    gap = Estimate.of_sample(held_out - test)
    spread = test.std(ddof=1)
    ours = (
        f"validation {held_out.mean():.3f}, test {test.mean():.3f}: a difference of "
        f"{gap.value:+z.3f} ± {gap.reach:.3f}, where one standard deviation is {spread:.3f}"
    )
    readings = both_readings(
        check(gap.within(within), f"the difference is [|not ]within {within}"),
        check(gap.within(spread), "it is [|not ]within one standard deviation"),
    )
    return Finding(ours, [sample], [readings])


HEADS = [("lenet5", "lenet3", 6), ("vgg6", "vgg5", 64)]  # the deeper network, its relative, and their width
PAIRS = ", and ".join(f"{title(deeper)} beside {title(base)} at d = {d}" for deeper, base, d in HEADS)


def _papers_accuracies(deeper: str, base: str, d: int) -> str:
    name = title(deeper)
    return f"{published.DEEPER_HEADS[name]} for {name} against {1 - published.RESULTS[base][d].error:.3f}"


def _accuracy(sample: Sample, sigma: float) -> Estimate:
    """Of the whole networks of one width."""
    curve = sample.curve(1 - sample["network_error"], np.full(len(sample), sigma))
    return curve.at(sample.widths[0])


@claim(
    CLAIMS,
    "deeper-heads",
    "4_8_raw_data#table-deeper-heads",
    "LeNet-5 and VGG-6 are a little more accurate.",
    paper=f"accuracy {', '.join(_papers_accuracies(*pair) for pair in HEADS)}",
    rule=f"Take {PAIRS}, each pair at one schedule. The deeper one wins by under "
    "{little} in the whole network's accuracy. A run is given a standard deviation of at least {sigma}, "
    "about the largest in the paper's tables.",
    bounds={"little": 0.1, "sigma": 0.005},
    needs=PAIRS,
    changed="LeNet-5 and VGG-6 had no rule at first, since the paper gives no recipe for them. "
    "This one was written after the first runs of LeNet-3 and VGG-5, and before any of theirs.",
)
def deeper_heads(runs: Evidence, little: float, sigma: float) -> Finding | None:
    ours = []
    samples = []
    checks = []
    for deeper, base, d in HEADS:
        # Each pair at the most faithful schedule that has both.
        for schedule in ("paper", runs.schedule):
            pair = [replace(runs, schedule=schedule).of(arch, [d]) for arch in (deeper, base)]
            if all(pair):
                break
        else:
            continue
        deep, shallow = (_accuracy(sample, sigma) for sample in pair)
        gain = deep - shallow
        holds = every(gain.over(0), gain.under(little))
        ours.append(f"{deep.value:.3f} for {title(deeper)} against {shallow.value:.3f}")
        checks.append(check(holds, f"{title(deeper)} is [|not ]a little more accurate than {title(base)}"))
        samples += pair
    remark = "the paper gives no recipes, so they are ours"
    found = Finding(f"accuracy {', '.join(ours)}", samples, checks, remark=remark)
    # One pair can refute the claim, but it takes both to bear it out.
    return found if len(checks) == len(HEADS) or found.holds is False else None


@claim(
    CLAIMS,
    "gpu-width",
    "3_discussion#fig-costs",
    "Width slows a GPU's epoch more than depth does.",
    paper="a GPU copes with 100 times the layers, but not with 100 times the filters",
    rule="On a GPU, 100 times the filters per layer cost more time per epoch than 100 times the layers.",
    needs="timings on a GPU",
)
def gpu_width(runs: Evidence) -> None:
    """A record holds no such timing."""
