"""What a claim is, and how what it finds in the runs becomes a verdict and its reason."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..runs.record import Run
from .estimates import Holds, every
from .evidence import SCALED, WHOLE, Evidence, Sample

REPRODUCED = "reproduced"
NOT_REPRODUCED = "not reproduced"
TREND_ONLY = "trend only"
INCONCLUSIVE = "inconclusive"
NOT_TESTED = "not tested"
VERDICTS = (REPRODUCED, NOT_REPRODUCED, TREND_ONLY, INCONCLUSIVE, NOT_TESTED)
FIRM: dict[Holds, str] = {True: REPRODUCED, False: NOT_REPRODUCED, None: INCONCLUSIVE}


class Check(NamedTuple):
    """One condition of a rule, and a clause that says how it came out."""

    holds: Holds
    says: str


@dataclass(frozen=True)
class Finding:
    """What a claim finds in the runs of one schedule."""

    ours: str
    samples: list[Sample]  # the runs behind it
    checks: list[Check]
    direction: Check | None = None  # whether the runs at least move the way that the claim does
    remark: str = ""  # a clause that a reader needs in order to weigh the verdict

    @property
    def holds(self) -> Holds:
        return every(*(check.holds for check in self.checks))

    @property
    def coverage(self) -> str:
        return "; ".join(sample.coverage for sample in self.samples)

    @property
    def reason(self) -> str:
        """The checks that decide: all of them, those that fail, or the first that is open."""
        says = [check.says for check in self.checks if check.holds is self.holds]
        if self.holds is None or len(says) == 1:
            return says[0]
        return f"{', '.join(says[:-1])}, and {says[-1]}"

    @property
    def has_vgg16(self) -> bool:
        return any(sample.arch == "vgg16" for sample in self.samples)


@dataclass(frozen=True)
class Claim:
    """A claim's words and its test. ``rule``, ``needs`` and ``find`` get their numbers from the same ``bounds``."""

    id: str
    section: str  # the chapter that has the evidence
    evidence: str  # the label of its figure or table there
    claim: str
    paper: str
    rule: str
    needs: str
    find: Callable[..., Finding | None]  # (evidence, **bounds); None if there are too few runs
    bounds: dict[str, float] = field(default_factory=dict)
    on_short: str = "trend"  # what short runs can give: a "trend", a full "verdict", or "nothing"
    width: int | None = None  # the one width at which it is judged; thinner networks give a trend
    about_error: bool = False  # so that it can be asked of a whole VGG-16 too
    changed: str = ""  # how and why its rule changed after runs were seen, apart from what changed for all

    def judge(self, runs: list[Run]) -> dict[str, str]:
        """The claim's row of the scoreboard."""
        needs = f"needs {self.needs.format(**self.bounds)}"
        row = {
            "id": self.id,
            "claim": self.claim,
            "paper": self.paper,
            "ours": "not measured",
            "rule": self.rule.format(**self.bounds),
            "coverage": needs,
            "verdict": NOT_TESTED,
            "why": f"It {needs}.",
            "scaled": "",
            "whole": "",
            "changed": self.changed,
            "section": self.section,
            "evidence": self.evidence,
        }
        for schedule in ("paper", "short"):
            evidence = Evidence(runs, schedule)
            if found := self.find(evidence, **self.bounds):
                return row | self._outcome(found, evidence)
        return row

    def _outcome(self, found: Finding, evidence: Evidence) -> dict[str, str]:
        verdict, why = self._weigh(found, evidence.schedule)
        why = "; ".join(filter(None, [why, found.remark]))
        outcome = {
            "ours": found.ours,
            "coverage": found.coverage,
            "verdict": verdict,
            "why": f"{why[0].upper()}{why[1:]}.",
        }
        if found.has_vgg16:
            outcome["scaled"] = self._read_otherwise(replace(evidence, reading=SCALED))
        if found.has_vgg16 and self.about_error:
            outcome["whole"] = self._read_otherwise(replace(evidence, reading=WHOLE))
        return outcome

    def _weigh(self, found: Finding, schedule: str) -> tuple[str, str]:
        if schedule == "short" and self.on_short == "nothing":
            return NOT_TESTED, f"it needs {self.needs.format(**self.bounds)}, and only short runs cover it"
        if schedule == "short" and self.on_short == "trend":
            return _trend(found, "only full runs can settle it")
        if self.width and self.width not in found.samples[0].widths:
            return _trend(found, f"the claim is judged at d = {self.width}, which was not run")
        return FIRM[found.holds], found.reason

    def _read_otherwise(self, evidence: Evidence) -> str:
        """What the same rule finds when VGG-16 is read in another way, where the records allow that."""
        found = self.find(evidence, **self.bounds)
        if not found or not found.has_vgg16:
            return ""
        verdict, _ = self._weigh(found, evidence.schedule)
        return f"{found.ours} ({found.coverage}). The verdict would be: {verdict}."


def claim(into: list[Claim], id: str, where: str, words: str, **about: Any) -> Callable[[Any], None]:
    """Add the function below to a list of claims, as the test of this one. ``where`` is ``chapter#label``."""
    section, evidence = where.split("#")
    return lambda find: into.append(Claim(id, section, evidence, words, find=find, **about))


def _trend(found: Finding, shortfall: str) -> tuple[str, str]:
    """The verdict of runs that can neither bear the claim out nor refute it."""
    if found.holds:
        return TREND_ONLY, f"{found.reason}, but {shortfall}"
    if found.direction and found.direction.holds:
        return TREND_ONLY, f"{found.direction.says}, though {found.reason}; {shortfall}"
    return INCONCLUSIVE, f"{found.reason}, but {shortfall}"


def check(holds: Holds, clause: str) -> Check:
    """Word a condition by its outcome. ``[yes|no]`` gives the words for a condition that holds and one that fails.

    >>> [check(holds, "it is [|not ]so").says for holds in (True, False, None)]
    ['it is so', 'it is not so', 'chance leaves open whether it is so']
    """
    says = re.sub(r"\[(.*?)\|(.*?)\]", r"\2" if holds is False else r"\1", clause)
    return Check(holds, f"chance leaves open whether {says}" if holds is None else says)


def at_each_width(outcomes: Mapping[int, Holds], clause: str) -> Check:
    """A condition that must hold at every width. It names the widths that decide otherwise."""
    holds = every(*outcomes.values())
    if holds:
        return check(holds, f"{clause} at every width run")
    widths = ", ".join(str(d) for d, outcome in outcomes.items() if outcome is holds)
    return check(holds, f"{clause} at d = {widths}")


def both_readings(first: Check, second: Check) -> Check:
    """Where the paper's words can be read in two ways, a firm verdict needs both to agree."""
    if first.holds is not None and first.holds is second.holds:
        return Check(first.holds, f"{first.says}, and {second.says}")
    if first.holds is None:
        return first
    if second.holds is None:
        return second
    return Check(None, f"it depends on the reading: {first.says}, but {second.says}")
