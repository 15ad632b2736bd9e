"""The claims on Tables 4-6. Having the paper's values and slopes is one question, and being a power law another."""

from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import pandas as pd

from ...architectures import title
from .. import published
from ..curves import Curve
from ..estimates import Estimate, every
from ..evidence import Evidence
from ..fits import FIT_WIDTHS
from ..floors import fit_floor
from ..verdicts import Check, Claim, Finding, at_each_width, check, claim

CLAIMS: list[Claim] = []
CHAPTERS = {"lenet3": "2_1_lenet3", "vgg5": "2_2_vgg5", "vgg16": "2_3_vgg16"}
CHI_SQUARE_95 = 3.84  # the gain that one more parameter passes by chance once in twenty times


@dataclass(frozen=True)
class Quantity:
    """A column of the tables, and how near the paper's it must come."""

    name: str
    style: str
    value_bound: float
    slope_bound: float
    relative: bool  # whether a bound is a share of the number that it is held against, or a difference

    def allowance(self, bound: float, target: float) -> float:
        return bound * abs(target) if self.relative else bound

    @property
    def bound_style(self) -> str:
        return ".0%" if self.relative else "g"


ERROR = Quantity("error", ".3f", value_bound=0.02, slope_bound=0.05, relative=False)
NOISE = Quantity("noise", ".0f", value_bound=0.25, slope_bound=0.25, relative=True)


def with_reach(exponent: Estimate) -> str:
    """Such as ``-0.500 ± 0.020``."""
    return f"{exponent.value:.3f} ± {exponent.reach:.3f}"


def _add_values_claim(arch: str, y: Quantity) -> None:
    theirs = Curve.of_paper(arch, y.name)

    @claim(
        CLAIMS,
        f"{y.name}-values-{arch}",
        f"{CHAPTERS[arch]}#table-{arch}",
        f"{title(arch)} has the {y.name} of Table {published.TABLE_NUMBER[arch]}.",
        paper=theirs.listed(y.style),
        rule=f"At every width run, our mean is within {{within:{y.bound_style}}} of the paper's.",
        bounds={"within": y.value_bound},
        needs=f"a full run of {title(arch)}",
        on_short="nothing",
        about_error=y is ERROR,
    )
    def values(runs: Evidence, within: float) -> Finding | None:
        sample = runs.of(arch)
        if not sample:
            return None
        ours = sample.tabulated(y.name)
        outcomes = {
            d: (ours.at(d) - theirs.at(d)).within(y.allowance(within, theirs.at(d).value))
            for d in sample.widths
        }
        close = at_each_width(
            outcomes, f"the {y.name} is [|not ]within {within:{y.bound_style}} of the paper's"
        )
        remark = ""
        if len(ours.widths) < len(theirs.widths):
            remark = f"the runs cover {len(ours.widths)} of its {len(theirs.widths)} widths"
        return Finding(ours.listed(y.style), [sample], [close], remark=remark)


def _add_slope_claim(arch: str, y: Quantity) -> None:
    @claim(
        CLAIMS,
        f"{y.name}-law-{arch}",
        f"{CHAPTERS[arch]}#fig-{arch}-{y.name}",
        f"{title(arch)}'s {y.name} falls with the paper's exponent.",
        paper=f"exponent {with_reach(Curve.of_paper(arch, y.name).exponent)}",
        rule=f"The exponent is within {{within:{y.bound_style}}} of the paper's over the same widths.",
        bounds={"within": y.slope_bound},
        needs=f"{title(arch)} at {FIT_WIDTHS} of the paper's widths",
        about_error=y is ERROR,
        changed="An exponent's uncertainty now comes from the scatter between seeds. It used to come from the scatter "
        "about the line, which measures the curve's bend, and the rule also asked for a better fit than an "
        "exponential's, with no allowance for chance.",
    )
    def slope(runs: Evidence, within: float) -> Finding | None:
        sample = runs.of(arch)
        if not sample:
            return None
        curve = sample.tabulated(y.name)
        if not curve.can_be_fitted:
            return None
        ours = curve.exponent
        theirs = Curve.of_paper(arch, y.name, sample.widths).exponent
        close = check(
            (ours - theirs).within(y.allowance(within, theirs.value)),
            f"the exponent, {ours.value:.2f}, is [|not ]within {within:{y.bound_style}} "
            f"of the paper's {theirs.value:.2f}",
        )
        text = f"exponent {with_reach(ours)}"
        if len(sample.widths) < len(published.RESULTS[arch]):
            text += f"; over these widths the paper's table gives {theirs.value:.3f}"
        falls = check(ours.under(0), f"the {y.name} [falls|does not fall] with d")
        return Finding(text, [sample], [close], direction=falls)


def _largest_miss(curve: Curve, y: Quantity) -> str:
    """In the units of the rule's bound: a share of the line, or a difference from it."""
    misses = {}
    for d, mean, miss in zip(curve.widths, curve.means, curve.misses, strict=True):
        line = mean / (1 + miss.value)
        misses[d] = miss if y.relative else Estimate(line * miss.value, line * miss.reach)
    d, miss = max(misses.items(), key=lambda pair: abs(pair[1].value))
    style = ".1%" if y.relative else y.style
    return f"the largest miss is {miss.value:+z{style}} ± {miss.reach:{style}} (d = {d})"


def _add_bend_claim(arch: str, y: Quantity) -> None:
    @claim(
        CLAIMS,
        f"{y.name}-bend-{arch}",
        f"{CHAPTERS[arch]}#table-{arch}-bend",
        f"{title(arch)}'s {y.name} is close to a power law of d.",
        paper=_largest_miss(Curve.of_paper(arch, y.name), y),
        rule=f"No mean lies further from the fitted power law than {{within:{y.bound_style}}}, "
        "which is as close as we ask our values to be to the paper's.",
        bounds={"within": y.value_bound},
        needs=f"{title(arch)} at {FIT_WIDTHS} of the paper's widths",
        about_error=y is ERROR,
        changed="Whether a curve is a power law used to be part of the rule for its exponent. It is now a check of "
        "its own.",
    )
    def bend(runs: Evidence, within: float) -> Finding | None:
        sample = runs.of(arch)
        if not sample:
            return None
        curve = sample.tabulated(y.name)
        if not curve.can_be_fitted:
            return None
        outcomes = {}
        for d, mean, miss in zip(sample.widths, curve.means, curve.misses, strict=True):
            line = mean / (1 + miss.value)
            outcomes[d] = miss.within(y.allowance(within, line) / line)
        close = at_each_width(outcomes, f"the {y.name} is [|not ]within {within:{y.bound_style}} of the line")
        return Finding(_largest_miss(curve, y), [sample], [close])


def _add_to_zero_claim(arch: str) -> None:
    @claim(
        CLAIMS,
        f"error-to-zero-{arch}",
        "3_discussion#table-floors",
        f"A wide enough {title(arch)} reaches any error.",
        paper=f"no floor; our fit to its table gives {fit_floor(published.table(arch))}",
        rule="Fit a floor plus a power law. Holds if the floor's 95% interval lies below {floor}. Fails if it "
        "excludes 0, and a slower fall to zero fits significantly worse.",
        bounds={"floor": 0.05, "widths": 4},
        needs=f"full runs of {title(arch)} at {{widths}} of the paper's widths",
        on_short="nothing",
        changed="A floor's interval now comes from the F distribution, and a floor must also beat a slower fall to "
        "zero, which bends the line as a floor does. The question was dropped for VGG-16, of which the paper does "
        "not claim it.",
    )
    def error_to_zero(runs: Evidence, floor: float, widths: int) -> Finding | None:
        sample = runs.of(arch)
        if len(sample.widths) < widths:
            return None
        curve = sample.tabulated("error")
        if not curve.can_be_fitted:
            return None
        fit = fit_floor(pd.DataFrame({"d": curve.widths, "error": curve.means}), sigma=curve.sigmas)
        low, high = fit.interval
        best = fit.chi_square["with a floor"]
        # Where no law fits within the seeds' scatter, the misses of the best one are the yardstick.
        scatter = max(1, best / (len(curve.widths) - 3))
        if high < floor:
            outcome = Check(True, f"any floor lies below {floor}")
        elif low > 0 and fit.chi_square["slower law"] - best > CHI_SQUARE_95 * scatter:
            outcome = Check(False, "a floor above zero fits significantly better than either fall to zero")
        else:
            outcome = Check(
                None, f"so few widths cannot tell a floor of up to {high:.2f} from a fall to zero"
            )
        return Finding(str(fit), [sample], [outcome])


for _arch in CHAPTERS:
    for _add_claim in (_add_values_claim, _add_slope_claim, _add_bend_claim):
        _add_claim(_arch, ERROR)
        _add_claim(_arch, NOISE)
_add_to_zero_claim("lenet3")
_add_to_zero_claim("vgg5")


def _by_depth(runs: Evidence, y: str) -> tuple[dict[str, Estimate], Finding] | None:
    """The three families' exponents, and a finding about them that only lacks its checks."""
    samples = [runs.of(arch) for arch in CHAPTERS]
    if not all(sample and sample.tabulated(y).can_be_fitted for sample in samples):
        return None
    exponents = {title(sample.arch): sample.tabulated(y).exponent for sample in samples}
    ours = ", ".join(f"{name} {with_reach(exponent)}" for name, exponent in exponents.items())
    return exponents, Finding(ours, samples, [])


def _papers_exponents(y: str) -> str:
    return ", ".join(f"{title(arch)} {Curve.of_paper(arch, y).exponent.value:.3f}" for arch in CHAPTERS)


@claim(
    CLAIMS,
    "error-exponent-depth",
    "3_discussion#fig-error-exponents",
    "The error's exponent hardly depends on depth.",
    paper=_papers_exponents("error"),
    rule="The three exponents lie within {within} of each other.",
    bounds={"within": 0.1},
    needs=f"{FIT_WIDTHS} widths of each family at one schedule",
    about_error=True,
)
def error_exponent_depth(runs: Evidence, within: float) -> Finding | None:
    found = _by_depth(runs, "error")
    if not found:
        return None
    exponents, finding = found
    pairs = [(first - second).within(within) for first, second in combinations(exponents.values(), 2)]
    close = check(every(*pairs), f"the three exponents are [|not ]within {within} of each other")
    return replace(finding, checks=[close])


@claim(
    CLAIMS,
    "noise-exponent-depth",
    "3_discussion#fig-exponents",
    "The noise's exponent steepens with depth.",
    paper=_papers_exponents("noise"),
    rule="It steepens by more than {step} from LeNet-3 to VGG-5, and again to VGG-16.",
    bounds={"step": 0.05},
    needs=f"{FIT_WIDTHS} widths of each family at one schedule",
)
def noise_exponent_depth(runs: Evidence, step: float) -> Finding | None:
    found = _by_depth(runs, "noise")
    if not found:
        return None
    exponents, finding = found
    steps = [
        check(
            (exponents[deep] - exponents[shallow]).under(-step),
            f"{deep}'s exponent is [|not ]steeper than {shallow}'s",
        )
        for shallow, deep in pairwise(exponents)
    ]
    return replace(finding, checks=steps)
