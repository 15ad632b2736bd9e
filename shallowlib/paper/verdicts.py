"""From what a rule finds on each schedule to a verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

REPRODUCED, NOT_REPRODUCED = "reproduced", "not reproduced"
TREND_ONLY, INCONCLUSIVE, NOT_TESTED = "trend only", "inconclusive", "not tested"
VERDICTS = (REPRODUCED, NOT_REPRODUCED, TREND_ONLY, INCONCLUSIVE, NOT_TESTED)

# Whether a condition holds; None when the result is within its uncertainty of the bound.
Holds = bool | None


@dataclass(frozen=True)
class Claim:
    """A line of the scoreboard."""

    id: str
    claim: str
    paper: str
    ours: str
    rule: str
    coverage: str
    verdict: str


@dataclass(frozen=True)
class Finding:
    """What a rule finds on the runs of one schedule."""

    holds: Holds
    ours: str
    coverage: str
    direction: bool = False  # for a law: whether the quantity falls, which is all that `short` runs can show


@dataclass(frozen=True)
class Rule:
    id: str
    claim: str
    paper: str
    rule: str
    find: Callable[[str], Finding | None]  # on a schedule; None if it has too few runs
    needs: str
    on_short: str = "trend"  # what `short` runs can give: a "trend", a full "verdict", or "nothing"

    def judge(self) -> Claim:
        if found := self.find("paper"):
            verdict = _verdict(found)
        elif not (found := self.find("short")):
            found, verdict = Finding(None, "not measured", f"needs {self.needs}"), NOT_TESTED
        elif self.on_short == "verdict":
            verdict = _verdict(found)
        elif self.on_short == "trend":
            verdict = TREND_ONLY if found.holds or found.direction else INCONCLUSIVE
        else:
            found, verdict = Finding(None, found.ours, f"{found.coverage}; needs {self.needs}"), NOT_TESTED
        # Such a result can look like a pass, so the line says why it is none.
        unsure = verdict == INCONCLUSIVE and found.holds is None
        ours = f"{found.ours}; too uncertain to settle" if unsure else found.ours
        return Claim(self.id, self.claim, self.paper, ours, self.rule, found.coverage, verdict)


def _verdict(found: Finding) -> str:
    return {True: REPRODUCED, False: NOT_REPRODUCED, None: INCONCLUSIVE}[found.holds]


def under(values: Any, bounds: Any, uncertainty: Any = 0.0) -> Holds:
    """Whether every value is under its bound. A missing value fails; an unknown uncertainty counts as 0.

    >>> under([1, 2], 3), under([1, 4], 3), under([1, 2.9], 3, 0.2)
    (True, False, None)
    """
    margins, uncertainty = np.asarray(bounds, dtype=float) - values, np.nan_to_num(uncertainty)
    if (margins > uncertainty).all():
        return True
    return None if (margins > -uncertainty).all() else False


def every(*conditions: Holds) -> Holds:
    return False if False in conditions else None if None in conditions else True
