"""The runs that a claim may look at, as tables, and the few things that claims do with them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..architectures import title
from ..filters.clusters import THRESHOLD
from ..runs.record import Run
from . import published
from .fits import FIT_WIDTHS, Scaling, covering, fit_scaling
from .widths import SPREAD, by_width, usable


@dataclass(frozen=True)
class Evidence:
    """CIFAR-100 runs at one schedule, through the paper's probe or, for VGG-16, the ``scaled`` one."""

    runs: list[Run]
    schedule: str
    scaled: bool = False

    def of(self, arch: str, widths: Iterable[int] | None = None, variant: str = "") -> pd.DataFrame:
        """A row per usable run: its summary, its ``layer``, and columns such as ``noise@0.5`` and ``noise@layer2``."""
        wanted = {"arch": arch, "schedule": self.schedule, "dataset": "cifar100", "variant": variant}
        scaled = self.scaled and arch == "vgg16"
        rows = [
            _row(run, scaled)
            for run in self.runs
            if wanted.items() <= run.summary.items()
            and (widths is None or run.summary["d"] in widths)
            and not run.failed
            and (not scaled or run.record.get("scaled_probes"))
        ]
        return usable(pd.DataFrame(rows) if rows else pd.DataFrame(columns=["d"]))

    def tabulated(self, arch: str) -> pd.DataFrame:
        """The runs at the widths of the paper's table."""
        return self.of(arch, published.RESULTS[arch])


def _row(run: Run, scaled: bool) -> dict[str, Any]:
    row, statistics = run.summary | {"layer": run}, run.record["statistics"]
    probes = run.record["scaled_probes" if scaled else "probes"]
    if scaled:
        measured = probes[str(run.record["recipe"]["measured_layer"])]
        statistics = measured["statistics"]
        row |= statistics[str(THRESHOLD)] | {"error": measured["error"], "layer": run.scaled}
    row |= {f"noise@{threshold}": found["noise"] for threshold, found in statistics.items()}
    for layer, probe in probes.items():
        row |= {
            f"{key}@layer{layer}": probe["statistics"][str(THRESHOLD)][key] for key in ("noise", "negatives")
        }
    return {key: np.nan if value is None else value for key, value in row.items()}


def mean(rows: pd.DataFrame, values: Any) -> tuple[pd.Series, pd.Series]:
    """By width: the mean of a column, or of one number per run, and its standard error; NaN where runs lack it.

    With one seed the paper's standard deviation stands in for error and noise, and anything else has none.
    """
    name = values if isinstance(values, str) else "value"
    table = by_width(rows if isinstance(values, str) else rows.assign(value=values), name)
    table = table.reindex(sorted(set(rows["d"])))
    spread, arch = table[name + SPREAD], rows["arch"].iloc[0]
    if arch in published.RESULTS and name in ("error", "noise"):
        spread = spread.where(spread > 0, published.table(arch)[name + SPREAD])
    return table[name], spread.fillna(0) / np.sqrt(table["seeds"])


def law(rows: pd.DataFrame, y: str) -> Scaling | None:
    """``fit_scaling``, or None with under three widths or a mean that is not positive."""
    if rows.empty:
        return None
    means = by_width(rows, y)[y]
    return fit_scaling(rows, y) if len(means) >= FIT_WIDTHS and (means > 0).all() else None


def paper_exponent(arch: str, y: str, widths: Iterable[int] | None = None) -> float:
    """Our fit to the paper's table, over ``widths`` or all of its own."""
    table = published.table(arch)
    return fit_scaling(table if widths is None else table.loc[list(widths)], y).exponent


def coverage(rows: pd.DataFrame) -> str:
    """Such as ``LeNet-3, short, d = 3, 6, 12, 1-5 seeds``."""
    first, seeds = rows.iloc[0], rows.groupby("d").size()
    parts = [title(first["arch"]), first["schedule"], first["variant"], covering(seeds.index, seeds)]
    return ", ".join(filter(None, parts)).replace(";", ",")
