"""Sentences that several chapters need, worded from the records so that they stay true as runs are added."""

from collections.abc import Sequence

import numpy as np

from ..architectures import TITLES
from ..figures.scaling import exponent, quantity
from ..filters.clusters import THRESHOLD
from ..filters.statistics import layer_statistics
from ..paper.evidence import FIT_WIDTHS, Series, paper_fit, paper_values
from ..paper.published import RESULTS
from ..runs.record import Run
from . import show
from .chapter import EVIDENCE, Chapter

SCALING_KEY = (
    "Bars are standard deviations between seeds, where there are several. The legend gives each exponent "
    "with its standard error, and a ring marks this page's run if it is among them."
)


def number(value: float | None, style: str = ",.0f") -> str:
    """A number in a sentence. A mean over no filter or no cluster is None.

    >>> number(1234.5), number(-0.25, ".1f"), number(None)
    ('1,234', '−0.2', 'undefined')
    """
    return "undefined" if value is None or np.isnan(value) else format(value, style).replace("-", "−")


def count(how_many: int, noun: str) -> str:
    """
    >>> count(0, "seed"), count(1, "seed"), count(3, "seed")
    ('no seeds', '1 seed', '3 seeds')
    """
    return f"{how_many or 'no'} {noun}{'' if how_many == 1 else 's'}"


def between(values: Sequence[float] | np.ndarray, style: str = ",.0f") -> str:
    """
    >>> between([3, 1, 2]), between([2.1, 2.2])
    ('1 to 3', '2')
    """
    return " to ".join(dict.fromkeys(number(end(values), style) for end in (np.min, np.max)))


def seeds(series: Series) -> str:
    most = max(series.seeds)
    return f"{between(series.seeds)} seed{'s' * (most > 1)}{' each' * (len(series.widths) > 1)}"


def scaling(chapter: Chapter, arch: str) -> None:
    """What a family's error and noise do as it widens, schedule by schedule, and which runs are missing."""
    for series in chapter.series(arch):
        opening = (
            f"**On the `{series.schedule}` schedule** (d = {show.listed(series.widths)}; {seeds(series)})"
        )
        error, noise = (_against_the_paper(series, key, chapter.threshold) for key in ("error", "noise"))
        show.text(f"{opening} {chapter.whose} error {error} The noise {noise}")
    missing(chapter, arch)


def missing(chapter: Chapter, *archs: str) -> None:
    """Say which of the paper's widths have no run, schedule by schedule."""
    sentences = []
    for schedule in EVIDENCE:
        gaps = []
        for arch in archs:
            have = [
                d for series in chapter.families[arch] if series.schedule == schedule for d in series.widths
            ]
            if widths := [d for d in RESULTS[arch] if d not in have]:
                gaps.append(f"{TITLES[arch]} at " + (f"d = {show.listed(widths)}" if have else "every width"))
        sentences += [f"On the `{schedule}` schedule: {'; '.join(gaps)}."] if gaps else []
    if sentences:
        show.note(f"**Missing from {chapter.whose} CIFAR-100 runs.** {' '.join(sentences)}")


def trend(means: np.ndarray, style: str = ",.0f") -> str:
    """What a quantity does from the thinnest width to the widest.

    >>> trend(np.array([3, 2, 1])), trend(np.array([1, 3, 2])), trend(np.array([4]))
    ('falls from 3 to 1', 'moves unevenly from 1 to 2', 'is 4')
    """
    first, last, steps = number(means[0], style), number(means[-1], style), np.diff(means)
    verb = "falls" if (steps < 0).all() else "rises" if (steps > 0).all() else "moves unevenly"
    return f"{verb} from {first} to {last}" if len(steps) else f"is {first}"


def dead_filters(run: Run, threshold: float) -> str:
    """How many filters are left out of the run's means, and how much the barely live ones weigh in them."""
    factors = run._factors
    peaks = np.array([factors.matrix(index, normalize=False).max() for index in range(len(factors))])
    live = peaks > 0
    words = (
        "A filter whose matrix has no positive element is **dead**, and is left out of every mean. "
        f"This page's run has {count(int((~live).sum()), 'such filter')}."
    )
    if live.any() and (faint := live & (peaks < np.median(peaks[live]) / 1000)).any():
        rest = layer_statistics(run.fields[live & ~faint], threshold)
        words += (
            f" It also has {count(int(faint.sum()), 'filter')} with under a thousandth of the usual strength, "
            f"which normalising makes as loud as any other. Without them, n would be {number(rest['noise'])}, "
            f"and the negative elements {number(rest['negatives'], ',.1f')} per filter."
        )
    return words


def covering(series: Series) -> str:
    """Such as "`short` schedule, d = 3 and 6, 1 seed each"."""
    return f"`{series.schedule}` schedule, d = {show.listed(series.widths)}, {seeds(series)}"


def _against_the_paper(series: Series, key: str, threshold: float) -> str:
    read, style = quantity(key, threshold), ".3f" if key == "error" else ",.0f"
    means, paper = series.mean(read), paper_values(series.arch, key, series.widths)
    if key == "noise" and threshold != THRESHOLD:
        paper[:] = np.nan  # the paper's noise is at its own threshold
    words = trend(means, style)
    if len(means) == 1:
        return words + ("." if np.isnan(paper[0]) else f", where the paper has {paper[0]:{style}}.")
    if (known := np.isfinite(paper)).any():
        gaps = (
            between((means - paper)[known], "+.3f")
            if key == "error"
            else between((means / paper - 1)[known], "+.0%")
        )
        words += f", and differs from the paper's by {gaps}"
    stalls = np.flatnonzero(np.diff(means) >= 0)
    if 0 < len(stalls) < len(means) - 1:  # it falls at some steps, but not at all of them
        steps = (
            f"from d = {series.widths[i]} to {series.widths[i + 1]} ({means[i]:{style}}, then {means[i + 1]:{style}})"
            for i in stalls
        )
        words += f". It does not fall {show.listed(steps)}"
    if law := series.fit(read):
        words += f". Its exponent is {exponent(law)}"
        if known.sum() >= FIT_WIDTHS:
            widths = "the same widths" if known.all() else "the widths that it shares"
            theirs = exponent(paper_fit(series.arch, key, series.widths))
            words += f", against {theirs} for the paper over {widths}"
    return words + "."
