"""The front page's findings. Each is worded from the records, and left out if they say nothing about it."""

import numpy as np

from ..architectures import TITLES
from ..paper.evidence import FIT_WIDTHS, Series, paper_values
from ..paper.findings import values
from ..paper.fits import fit_floored_law
from ..paper.published import RESULTS
from ..paper.verdicts import NOT_REPRODUCED, Claim
from . import show
from .chapter import Chapter
from .readings import between, count, covering, number, trend
from .verdicts import with_minus

_MATCH = {True: "matches the paper's", False: "does not match the paper's", None: "needs more seeds to judge"}


def findings(chapter: Chapter) -> list[str]:
    every = [series for family in chapter.families.values() for series in family]
    # For a trend, each family's most faithful schedule that has enough widths.
    curves = [
        long[0]
        for family in chapter.families.values()
        if (long := [s for s in family if len(s.widths) >= FIT_WIDTHS])
    ]
    deep = [family[0] for arch, family in chapter.families.items() if family and arch != "lenet3"]
    lines = [_values(series) for series in every if series.schedule == "paper"]
    lines += [_falls(curves, "error"), _falls(curves, "noise")] if curves else []
    lines += [_failed(claim) for claim in chapter.claims if claim.verdict == NOT_REPRODUCED]
    return [*filter(None, lines), *([_negatives(deep)] if deep else []), _floor()]


def basis(chapter: Chapter) -> str:
    """What the findings stand on, and what they do not."""
    runs = [run for family in chapter.families.values() for series in family for run in series.runs]
    faithful = sum(run.summary["schedule"] == "paper" for run in runs)
    devices = {sitting["device"] for run in runs for sitting in run.record["provenance"]["sittings"]}
    widths = sum(map(len, RESULTS.values()))
    return (
        f"The paper has at least {5 * widths} runs, five at each of {widths} widths. The figure above has "
        f"{count(len(runs), 'run')}, {faithful or 'none'} of them at the paper's full schedule"
        f"{', and all trained on CPUs' if devices == {'cpu'} else ''}. "
        "Every CIFAR-100 result in the chapters is computed from stored records when the book is built."
    )


def _values(series: Series) -> str:
    if not (series := series.at(*RESULTS[series.arch])):
        return ""
    error, noise = (paper_values(series.arch, key, series.widths) for key in ("error", "noise"))
    error_gap, noise_gap = (
        abs(series.mean("error") - error).max(),
        abs(series.mean("noise") / noise - 1).max(),
    )
    title = TITLES[series.arch]
    # By the scoreboard's own rule, so that the two cannot disagree.
    holds = [found.holds for key in ("error", "noise") if (found := values(series, key))]
    error_says, noise_says = (_MATCH[one] for one in holds)
    lead = (
        f"The paper's recipe gives the paper's numbers for {title}."
        if all(holds)
        else f"{title}'s error {error_says}, and its noise {noise_says}."
    )
    return (
        f"**{lead}** The error differs from the paper's by at most {error_gap:.3f}, and the noise by at most "
        f"{number(noise_gap, '.0%')} ({covering(series)})."
    )


def _falls(curves: list[Series], key: str) -> str:
    falling = [series.mean(key)[-1] < series.mean(key)[0] for series in curves]
    subject = {"error": "Wider networks", "noise": "On average, their filters"}[key]
    quality = {"error": "more accurate", "noise": "less noisy"}[key]
    verb = "are" if all(falling) else "are not always" if any(falling) else "are not"
    details = [
        f"{trend(s.mean(key), '.2f' if key == 'error' else ',.0f')} in {TITLES[s.arch]}"
        + (f" (d = {between(s.widths)}, `{s.schedule}`)" if key == "error" else "")
        for s in curves
    ]
    return f"**{subject} {verb} {quality}.** The {key} {show.listed(details)}."


def _failed(claim: Claim) -> str:
    ours, coverage = show.plain(with_minus(claim.ours)), show.plain(claim.coverage)
    return f"**Not reproduced: “{show.plain(claim.claim)}”** Ours: {ours} ({coverage})."


def _floor() -> str:
    fits = [
        fit_floored_law(list(table), paper_values(arch, "error"), paper_values(arch, "error_std"))
        for arch, table in RESULTS.items()
    ]
    floors = between([fit.floor for fit in fits], ".2f")
    return (
        "**That the error falls to zero is in doubt.** The paper's own tables are "
        f"[fitted better](#table-floors) by curves that level off, at {floors}."
    )


def _negatives(deep: list[Series]) -> str:
    means = np.concatenate([series.mean("negatives") for series in deep])
    which = show.listed(f"{TITLES[s.arch]} at d = {between(s.widths)}, `{s.schedule}`" for s in deep)
    trained = "Briefly trained VGGs" if all(series.schedule != "paper" for series in deep) else "The VGGs"
    lead = "lose their negative votes, as the paper says" if (means < 1).all() else "keep some negative votes"
    fewer = all(len(s.widths) > 1 and (np.diff(s.mean("negatives")) < 0).all() for s in deep)
    return (
        f"**{trained} {lead}.** The paper finds no [negative elements](4_10_negative_elements.ipynb) in the "
        f"layers that it measures. These runs have {between(means)} per filter{', fewer with width' * fewer} ({which})."
    )
