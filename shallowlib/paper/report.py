"""Error and noise by width, beside the paper's: the tables of ``shallowlib report``."""

import numpy as np
import pandas as pd

from ..architectures import TITLES
from ..runs.record import Run
from ..runs.spec import REVISION
from .evidence import FIT_WIDTHS, Series, all_series, paper_fit, paper_values

STYLES = {
    "error": ".3f",
    "validation_error": ".3f",
    "noise": ".1f",
    "clusters": ".2f",
    "cluster_size": ".2f",
    "negatives": ".1f",
}


def means_table(runs: list[Run]) -> pd.DataFrame:
    """A row per series and width: means over seeds, their standard deviations, and the paper's values."""
    tables = [_means(series) for series in all_series(runs)]
    return pd.concat(tables, ignore_index=True) if tables else _means(Series("lenet3", "", "", "", ()))


def report_text(runs: list[Run]) -> str:
    every = all_series(runs)
    searched = [series for series in every if series.runs[0].summary["validation_error"] is not None]
    parts = [_series_text(series) for series in every if series not in searched]
    if searched:
        parts.append(_search_text(searched))
    if failed := [run for run in runs if run._failed]:
        lines = [f"  {run.summary['id']}: {run.record['failure']}" for run in failed]
        parts.append("\n".join([f"Failed, and left out of the means: {len(failed)}", *lines]))
    if stale := sum(run.summary["revision"] != REVISION for run in runs):
        parts.append(f"Trained by another revision of the training code, and left out: {stale}")
    return "\n\n".join(parts)


def _means(series: Series) -> pd.DataFrame:
    columns = {key: getattr(series, key) for key in ("dataset", "variant", "arch", "schedule")}
    columns |= {"d": series.widths, "seeds": series.seeds}
    for key in STYLES:
        columns |= {key: series.mean(key), f"{key}_seed_std": series.std(key)}
    for key in ("error", "noise"):
        columns[f"paper_{key}"] = (
            paper_values(series.arch, key, series.widths) if series.comparable else np.nan
        )
    return pd.DataFrame(columns)


def _cells(table: pd.DataFrame, key: str) -> list[str]:
    style = STYLES[key.removeprefix("paper_")]
    spreads = table.get(f"{key}_seed_std", [np.nan] * len(table))
    return [
        "-" if np.isnan(mean) else f"{mean:{style}}" + ("" if np.isnan(std) else f" +- {std:{style}}")
        for mean, std in zip(table[key], spreads, strict=True)
    ]


def _series_text(series: Series) -> str:
    table = _means(series)
    keys = ["error", "paper_error", "noise", "paper_noise", "clusters", "cluster_size", "negatives"]
    cells = {
        key.replace("paper_", "paper's ").replace("_", " "): _cells(table, key)
        for key in keys
        if series.comparable or not key.startswith("paper_")
    }
    title = ", ".join(filter(None, [TITLES[series.arch], f"{series.schedule} schedule", series.variant]))
    lines = [f"{title}, on {series.dataset}", _layout(table[["d", "seeds"]].assign(**cells))]
    for key in ("error", "noise"):
        if law := series.fit(key):
            line = f"  {key} ~ d^({law.exponent:.3f} +- {law.exponent_error:.3f})"
            if len(shared := table.d[table[f"paper_{key}"].notna()]) >= FIT_WIDTHS:
                exponent = paper_fit(series.arch, key, shared).exponent
                line += f"; the paper's table gives {exponent:.3f} over d = {', '.join(map(str, shared))}"
            lines.append(line)
    return "\n".join(lines)


def _search_text(searched: list[Series]) -> str:
    """A search is ranked by the held-out images alone, so that nobody chooses on the test set."""
    table = pd.concat(map(_means, searched)).sort_values(["dataset", "arch", "d", "validation_error"])
    shown = table[["dataset", "arch", "d", "schedule", "variant", "seeds"]]
    shown = shown.assign(**{"validation error": _cells(table, "validation_error")})
    return f"Runs with a validation set, the best first (their test errors are not shown)\n{_layout(shown)}"


def _layout(table: pd.DataFrame) -> str:
    widths = [2 + max(len(str(cell)) for cell in [name, *table[name]]) for name in table]
    rows = [list(table.columns), *table.itertuples(index=False)]
    return "\n".join(
        "".join(f"{cell:>{width}}" for cell, width in zip(row, widths, strict=True)) for row in rows
    )
