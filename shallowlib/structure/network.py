"""A surveyed network, trained or untrained, as the atlas chapter reads it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from .. import _checks as check
from .._files import StrPath
from ..architectures import TITLES
from .atlas import layer_slices, layout, layout_quality
from .concepts import specificity_against_chance
from .nulls import SHUFFLES, Comparison, cluster_closeness, permutations
from .superclasses import SUPERCLASS
from .surveys.store import COMMAND, Summary, read_summary, summary_names


@dataclass(frozen=True, eq=False)
class Network:
    """The live filters of all layers, side by side, first layer first."""

    summary: Summary
    arch: str
    d: int
    layers: list[slice]
    dedication: np.ndarray  # (classes, filters)
    superclass_dedication: np.ndarray  # (superclasses, filters)
    connectivity: np.ndarray  # (filters, filters), on one half of the test images
    held_out: np.ndarray  # the same on the other half
    favourite: list[Comparison]  # by layer: the mean dedication to each filter's favourite superclass
    coupled: list[Comparison]  # by layer: the mean absolute correlation

    @classmethod
    def of(cls, summary: Summary, state: str) -> "Network":
        halves = summary[f"{state}_halves"]
        first, second = (np.triu(half) + np.triu(half, 1).T for half in (halves, halves.T))
        return cls(
            summary,
            summary["arch"],
            summary["d"],
            layer_slices(summary[f"{state}_sizes"]),
            summary[f"{state}_dedication"],
            summary[f"{state}_superclass_dedication"],
            first,
            second,
            summary.comparisons(f"{state}_favourite"),
            summary.comparisons(f"{state}_coupled"),
        )

    @cached_property
    def specificity(self) -> list[Comparison]:
        return [specificity_against_chance(self.dedication[:, layer], SUPERCLASS) for layer in self.layers]

    def positions(self, coupling: float) -> np.ndarray:
        return layout(
            self.connectivity, [layer.stop - layer.start for layer in self.layers], coupling=coupling
        )

    def quality(self, positions: np.ndarray, *, across: bool = False) -> list[Comparison]:
        """Of the layout within each layer, or between each layer and the one before."""
        pairs = zip(self.layers[across:], self.layers, strict=False)
        return [layout_quality(positions, self.held_out, *pair) for pair in pairs]

    def neighbours(self, positions: np.ndarray) -> Comparison | None:
        """How far apart the last layer's filters lie when they share a favourite superclass, if any do."""
        last = self.layers[-1]
        favourites = self.superclass_dedication[:, last].argmax(0)
        groups = [np.flatnonzero(favourites == superclass) for superclass in np.unique(favourites)]
        if len(groups) == len(favourites):
            return None
        return cluster_closeness(groups, cdist(positions[last], positions[last]))

    def dedication_to_clusters(self) -> Comparison:
        """The trained last layer's mean dedication to the labels in its clusters, against other labels."""
        dedication, clustered = self.dedication[:, self.layers[-1]], self.summary["clustered"]
        null = [dedication[clustered[order]].mean() for order in permutations(len(clustered), SHUFFLES, 0)]
        return Comparison(float(dedication[clustered].mean()), np.array(null), "upper")


def surveyed(seed: int, schedule: str, folder: StrPath | None = None) -> list[tuple[Network, Network]]:
    """The (trained, untrained) networks of one seed and schedule, by family and width."""
    summaries = [read_summary(name, folder) for name in summary_names("networks", folder)]
    summaries.sort(key=lambda found: (list(TITLES).index(found["arch"]), found["d"]))
    return [
        (Network.of(found, "trained"), Network.of(found, "untrained"))
        for found in summaries
        if (found["seed"], found["schedule"]) == (seed, schedule)
    ]


def choose(pairs: list[tuple[Network, Network]], arch: str, d: int | None) -> tuple[Network, Network]:
    """The pair of this family and width; with None, the widest."""
    check.one_of("architecture", arch, TITLES)
    d = None if d is None else check.whole("d", d, 1)
    if fitting := [pair for pair in pairs if pair[0].arch == arch and d in (None, pair[0].d)]:
        return fitting[-1]
    there = ", ".join(f"{trained.arch} d={trained.d}" for trained, _ in pairs) or "none"
    raise LookupError(
        f"There is no summary of this network (with this seed and schedule there are: {there}); train it, "
        f"run `{COMMAND} networks --runs runs --out DIR`, and pass DIR as summaries."
    )
