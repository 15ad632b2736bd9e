"""Tables that tie the structure chapters to the filters' clusters."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from ...architectures import TITLES
from ...runs.record import Run
from ...runs.store import usable
from ...structure.network import Network
from ...structure.nulls import Comparison, all_clusters, cluster_closeness


def closeness(run: Run, spaces: Mapping[str, np.ndarray], threshold: float) -> dict[str, Comparison]:
    """The run's clusters against shuffled labels in each space; empty if no cluster has two labels."""
    clusters = all_clusters(run.fields, threshold)
    return {name: cluster_closeness(clusters, distances) for name, distances in spaces.items() if clusters}


def closeness_by_run(
    runs: Iterable[Run], schedule: str, spaces: Mapping[str, np.ndarray], threshold: float
) -> list[tuple[dict[str, object], dict[str, Comparison]]]:
    """A row's name and its ``closeness``, for the lowest seed of each width and untrained control."""
    chosen: dict[tuple[bool, int, int], Run] = {}
    for run in sorted(usable(runs), key=lambda run: run.summary["seed"]):
        s, control = run.summary, run.summary["variant"] == "untrained"
        if (s["dataset"], s["schedule"]) == ("cifar100", schedule) and (control or not s["variant"]):
            chosen.setdefault((control, list(TITLES).index(s["arch"]), s["d"]), run)
    return [
        (
            {
                "network": TITLES[run.summary["arch"]] + ", untrained" * control,
                "d": d,
                "seed": run.summary["seed"],
            },
            tests,
        )
        for (control, _, d), run in sorted(chosen.items(), key=lambda item: item[0])
        if (tests := closeness(run, spaces, threshold))
    ]


def ratios(rows: Iterable[tuple[dict[str, object], dict[str, Comparison]]]) -> pd.DataFrame:
    """``closeness_by_run`` as distances over chance, with a star where p < 0.01."""
    return pd.DataFrame(
        about
        | {
            name: f"{test.observed / test.chance:.2f}{'*' * int(test.p < 0.01)}"
            for name, test in tests.items()
        }
        for about, tests in rows
    )


def layers(trained: list[Comparison], untrained: list[Comparison]) -> pd.DataFrame:
    """One measure by layer, with its null and the untrained control."""
    return pd.DataFrame(
        {"layer": number, "trained": a.observed, "null": a.chance, "p": a.p, "untrained": b.observed}
        for number, (a, b) in enumerate(zip(trained, untrained, strict=True), 1)
    )


def last_layers(pairs: Iterable[tuple[Network, Network]]) -> pd.DataFrame:
    """The last layer of each (trained, untrained) pair."""
    return pd.DataFrame(
        {
            "network": TITLES[trained.arch],
            "d": trained.d,
            "dedication": trained.favourite[-1].observed,
            "untrained": untrained.favourite[-1].observed,
            "null": trained.favourite[-1].chance,
            "specificity": trained.specificity[-1].observed,
            "untrained ": untrained.specificity[-1].observed,
            "null ": trained.specificity[-1].chance,
        }
        for trained, untrained in pairs
    )
