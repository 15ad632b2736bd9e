"""What a claim is, and how what it finds on each schedule becomes a verdict and its reason."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..runs.record import Run
from .evidence import Evidence, coverage

REPRODUCED, NOT_REPRODUCED = "reproduced", "not reproduced"
TREND_ONLY, INCONCLUSIVE, NOT_TESTED = "trend only", "inconclusive", "not tested"
VERDICTS = (REPRODUCED, NOT_REPRODUCED, TREND_ONLY, INCONCLUSIVE, NOT_TESTED)

# Whether a condition holds; None when the result is within its uncertainty of the bound.
Holds = bool | None


class Check(NamedTuple):
    """One condition of a rule, and a clause that says how it came out."""

    holds: Holds
    says: str


@dataclass(frozen=True)
class Finding:
    """What a claim finds on the runs of one schedule."""

    ours: str
    on: list[pd.DataFrame]  # the runs behind it
    checks: list[Check]
    direction: Check | None = None  # for a law: whether the quantity falls, which `short` runs can show
    remark: str = ""  # a clause that a reader needs in order to weigh the verdict

    @property
    def holds(self) -> Holds:
        return every(*(check.holds for check in self.checks))

    @property
    def coverage(self) -> str:
        return "; ".join(map(coverage, self.on))

    @property
    def reason(self) -> str:
        """The checks that decide: all of them, those that fail, or the first that is open."""
        says = [check.says for check in self.checks if check.holds is self.holds]
        return says[0] if self.holds is None or len(says) == 1 else f"{', '.join(says[:-1])}, and {says[-1]}"


@dataclass(frozen=True)
class Claim:
    """A claim's words and its test. ``rule``, ``needs`` and ``find`` get their numbers from the same ``bounds``."""

    id: str
    section: str  # the chapter that has the evidence
    claim: str
    paper: str
    rule: str
    needs: str
    find: Callable[..., Finding | None]  # (evidence, **bounds); None if there are too few runs
    bounds: dict[str, float] = field(default_factory=dict)
    on_short: str = "trend"  # what `short` runs can give: a "trend", a full "verdict", or "nothing"
    changed: str = ""  # how and why the rule changed after runs were seen

    def judge(self, runs: list[Run]) -> dict[str, str]:
        """The claim's row of the scoreboard."""
        row = {
            "id": self.id,
            "claim": self.claim,
            "paper": self.paper,
            "ours": "not measured",
            "rule": self.rule.format(**self.bounds),
            "coverage": self._needs,
            "verdict": NOT_TESTED,
            "why": f"It {self._needs}.",
            "scaled": "",
            "changed": self.changed,
            "section": self.section,
        }
        for schedule in ("paper", "short"):
            if found := self.find(Evidence(runs, schedule), **self.bounds):
                verdict, why = self._weigh(found, schedule)
                row |= {"ours": found.ours, "coverage": found.coverage, "verdict": verdict}
                row["why"] = f"{why[0].upper()}{why[1:]}{'; ' * bool(found.remark)}{found.remark}."
                row["scaled"] = self._scaled(runs, schedule) if _deep(found) else ""
                break
        return row

    @property
    def _needs(self) -> str:
        return f"needs {self.needs.format(**self.bounds)}"

    def _weigh(self, found: Finding, schedule: str) -> tuple[str, str]:
        if schedule == "paper" or self.on_short == "verdict":
            return {True: REPRODUCED, False: NOT_REPRODUCED, None: INCONCLUSIVE}[found.holds], found.reason
        if self.on_short == "nothing":
            return NOT_TESTED, f"ours are short runs, and the claim {self._needs}"
        runs = (
            "partly short runs"
            if any("paper" in set(rows["schedule"]) for rows in found.on)
            else "short runs"
        )
        if found.holds:
            return (
                TREND_ONLY,
                f"with {runs}, {found.reason}, which the paper's schedule has yet to confirm",
            )
        if found.direction and found.direction.holds:
            return (
                TREND_ONLY,
                f"short runs show only the direction: {found.direction.says}, but {found.reason}",
            )
        if found.holds is None:
            return INCONCLUSIVE, f"at the short schedule, {found.reason}"
        return INCONCLUSIVE, f"with {runs}, {found.reason}, but only the paper's schedule can refute it"

    def _scaled(self, runs: list[Run], schedule: str) -> str:
        """What the same rule finds through VGG-16's second probe, where the records have it."""
        found = self.find(Evidence(runs, schedule, scaled=True), **self.bounds)
        if not found or not _deep(found):
            return ""
        return f"{found.ours} ({found.coverage}). The verdict would be: {self._weigh(found, schedule)[0]}."


def _deep(found: Finding) -> bool:
    return any(rows["arch"].iloc[0] == "vgg16" for rows in found.on)


def check(holds: Holds, clause: str) -> Check:
    """Word a condition by its outcome. ``[yes|no]`` gives the words for a condition that holds and one that fails.

    >>> [check(holds, "it is [|not ]so").says for holds in (True, False, None)]
    ['it is so', 'it is not so', 'the runs are too few to tell whether it is so']
    """
    says = re.sub(r"\[(.*?)\|(.*?)\]", r"\2" if holds is False else r"\1", clause)
    return Check(holds, f"the runs are too few to tell whether {says}" if holds is None else says)


def at_each_width(margins: pd.Series, errors: Any, clause: str) -> Check:
    """Check that a margin is positive at every width, and name the widths that decide otherwise."""
    outcomes = {
        d: under(0, margin, error) for (d, margin), error in zip(margins.items(), errors, strict=True)
    }
    holds = every(*outcomes.values())
    widths = ", ".join(str(d) for d, outcome in outcomes.items() if outcome is holds)
    return check(holds, f"{clause} at {'every width run' if holds else f'd = {widths}'}")


def both_readings(first: Check, second: Check) -> Check:
    """Where the paper's words can be read in two ways, a firm verdict needs both to agree."""
    if first.holds is second.holds and first.holds is not None:
        return Check(
            first.holds, f"both readings {'hold' if first.holds else 'fail'}: {first.says}, and {second.says}"
        )
    return Check(None, f"the two readings do not settle it: {first.says}, while {second.says}")


def under(values: Any, bounds: Any, uncertainty: Any = 0.0) -> Holds:
    """Whether every value is under its bound. A missing value fails; an unknown uncertainty counts as 0.

    >>> under([1, 2], 3), under([1, 4], 3), under([1, 2.9], 3, 0.2)
    (True, False, None)
    """
    margins, uncertainty = np.asarray(bounds, float) - np.asarray(values, float), np.nan_to_num(uncertainty)
    if (margins > uncertainty).all():
        return True
    return None if (margins > -uncertainty).all() else False


def every(*conditions: Holds) -> Holds:
    return False if False in conditions else None if None in conditions else True
