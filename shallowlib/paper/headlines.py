"""The paper's main claims, each made of single checks."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import NamedTuple

from .verdicts import INCONCLUSIVE, NOT_REPRODUCED, NOT_TESTED, REPRODUCED, TREND_ONLY

IN_PART = "in part"


class Headline(NamedTuple):
    id: str
    words: str
    patterns: list[str]  # of the ids of its checks

    def covers(self, claim_id: str) -> bool:
        return any(fnmatchcase(claim_id, pattern) for pattern in self.patterns)


HEADLINES = [
    Headline(
        "error",
        "The test error falls with width, as the paper measured",
        ["error-law-*", "error-values-*"],
    ),
    Headline(
        "noise",
        "The noise per filter falls with width, as the paper measured",
        ["noise-law-*", "noise-values-*", "threshold"],
    ),
    Headline("power-laws", "Both curves are close to power laws", ["*-bend-*"]),
    Headline(
        "depth", "Depth steepens the fall of the noise, and hardly that of the error", ["*-exponent-depth"]
    ),
    Headline("zero", "A wide enough shallow network reaches any error", ["error-to-zero-*"]),
    Headline("clusters", "Each filter picks out small clusters of classes", ["small-clusters", "order"]),
    Headline(
        "negatives",
        "Negative elements abound in early layers, and vanish in deep ones",
        ["negatives-*", "no-negatives-*", "early-layers"],
    ),
    Headline(
        "layers",
        "VGG-16 grows quieter layer by layer, and has its final error at layer 10",
        ["noise-falls-with-layer", "noise-spread", "saturation"],
    ),
    Headline(
        "remarks",
        "Side remarks on training and hardware",
        ["output-bias", "validation", "deeper-heads", "gpu-width"],
    ),
]


def overall(verdicts: Collection[str]) -> str:
    """A main claim's verdict, from those of its checks.

    >>> overall(["reproduced", "inconclusive"]), overall(["not reproduced", "inconclusive"])
    ('in part', 'not reproduced')
    """
    if len(set(verdicts)) == 1:
        return next(iter(verdicts))
    if REPRODUCED in verdicts:
        return IN_PART
    if NOT_REPRODUCED in verdicts:
        return NOT_REPRODUCED
    return TREND_ONLY if set(verdicts) == {TREND_ONLY, NOT_TESTED} else INCONCLUSIVE
