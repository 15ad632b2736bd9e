"""The claims of section 2.3 on what goes on inside VGG-16."""

import math
from itertools import combinations, pairwise

from .. import published
from ..estimates import Estimate, every
from ..evidence import Evidence, Sample
from ..verdicts import Check, Claim, Finding, check, claim
from .filters import WIDEST

CLAIMS: list[Claim] = []
OF_THE_WIDEST = (
    f"What the paper claims of d = {WIDEST} is now judged at that width. It used to be judged at every width run, "
    "so that a thin network could refute it."
)


def _noise_path(sample: Sample, layers: list[int]) -> str:
    curves = [sample.noise(f"@layer{layer}") for layer in layers]
    paths = {d: " / ".join(f"{curve.at(d).value:.0f}" for curve in curves) for d in sample.widths}
    listed = ", ".join(f"{path} (d = {d})" for d, path in paths.items())
    return f"noise at layers {' / '.join(map(str, layers))}: {listed}"


def _quieter(sample: Sample, early: int, late: int) -> Check:
    """Whether the later layer has less noise, in the widest networks that were run."""
    d = sample.widths[-1]
    drop = sample.noise(f"@layer{early}").at(d) - sample.noise(f"@layer{late}").at(d)
    return check(drop.over(0), f"layer {late} is [|not ]less noisy than layer {early} at d = {d}")


@claim(
    CLAIMS,
    "early-layers",
    "2_3_vgg16#fig-vgg16-early",
    "VGG-16's layer 2 resembles LeNet-3.",
    paper=f"much noise and many negative elements (d = {WIDEST})",
    rule=f"At d = {WIDEST}, over {{many}} negative elements per filter, and more noise than layer 10.",
    bounds={"many": 100},
    needs="a run of VGG-16",
    width=WIDEST,
    changed=OF_THE_WIDEST,
)
def early_layers(runs: Evidence, many: float) -> Finding | None:
    sample = runs.of("vgg16")
    if not sample:
        return None
    negatives = sample.over_filters(sample["negatives@layer2"], at="@layer2")
    numerous = negatives.at(sample.widths[-1]).over(many)
    checks = [
        check(numerous, f"there are [|not ]over {many} negative elements per filter"),
        _quieter(sample, 2, 10),
    ]
    ours = f"negative elements {negatives.listed('.0f')}; {_noise_path(sample, [2, 10])}"
    return Finding(ours, [sample], checks)


@claim(
    CLAIMS,
    "noise-falls-with-layer",
    "2_3_vgg16#fig-vgg16-layers",
    "VGG-16's noise falls from layer to layer.",
    paper=f"falls from layer 2 to layer 10 (d = {WIDEST})",
    rule=f"At d = {WIDEST}, each probed layer from 2 to 10 is less noisy than the one before.",
    needs="a run of VGG-16",
    width=WIDEST,
    changed=OF_THE_WIDEST,
)
def noise_falls_with_layer(runs: Evidence) -> Finding | None:
    sample = runs.of("vgg16")
    if not sample:
        return None
    layers = [2, 4, 7, 10]
    steps = [_quieter(sample, *pair) for pair in pairwise(layers)]
    if all(step.holds for step in steps):
        steps = [
            Check(True, f"each probed layer is less noisy than the one before at d = {sample.widths[-1]}")
        ]
    return Finding(_noise_path(sample, layers), [sample], steps, direction=_quieter(sample, 2, 10))


@claim(
    CLAIMS,
    "saturation",
    "2_3_vgg16#fig-vgg16-layer-errors",
    "VGG-16's error saturates at layer 10.",
    paper=f"no gain past layer 10 (d = {WIDEST})",
    rule=f"At d = {WIDEST}, it is within {{within}} of the whole network's.",
    bounds={"within": 0.02},
    needs="a run of VGG-16",
    width=WIDEST,
    changed=OF_THE_WIDEST,
)
def saturation(runs: Evidence, within: float) -> Finding | None:
    sample = runs.of("vgg16")
    if not sample:
        return None
    # A difference of two errors, each of which scatters as in the paper's table.
    gaps = sample.curve(
        sample["error"] - sample["network_error"], math.sqrt(2) * sample.papers_sigmas("error")
    )
    d = sample.widths[-1]
    close = check(
        gaps.at(d).within(within), f"layer 10's error is [|not ]within {within} of the network's at d = {d}"
    )
    narrows = (gaps.at(d) - gaps.at(sample.widths[0])).under(0)
    ours = f"layer 10's error minus the network's: {gaps.listed('+.3f')}"
    return Finding(ours, [sample], [close], direction=check(narrows, "the gap narrows as d grows"))


@claim(
    CLAIMS,
    "noise-spread",
    "2_3_vgg16#fig-vgg16-distribution",
    "The standard deviation of VGG-16's noise over filters scales with its mean.",
    paper=", ".join(
        f"{std / noise:.2f} (d = {d})" for d, (noise, std) in published.NOISE_OVER_FILTERS.items()
    ),
    rule="From d = {thinnest} on, their ratio stays within a factor of {factor}.",
    bounds={"factor": 1.5, "thinnest": 8},
    needs="VGG-16 at two widths from d = {thinnest} on",
    changed="The spread of the noise is now judged from d = 8 on, as the paper states it, and no longer from d = 4.",
)
def noise_spread(runs: Evidence, factor: float, thinnest: int) -> Finding | None:
    sample = runs.of("vgg16", [d for d in published.RESULTS["vgg16"] if d >= thinnest])
    if len(sample.widths) < 2 or not (sample["noise_std"] > 0).all():
        return None
    curve = sample.over_filters(sample["noise_std"] / sample["noise"])
    ratios = [curve.at(d) for d in sample.widths]
    logs = [Estimate(math.log(ratio.value), ratio.reach / ratio.value) for ratio in ratios]
    holds = every(*((first - second).within(math.log(factor)) for first, second in combinations(logs, 2)))
    ours = f"{curve.listed('.2f')}: a factor of {curve.means.max() / curve.means.min():.2f}"
    return Finding(ours, [sample], [check(holds, f"the ratio is [|not ]steady within a factor of {factor}")])
