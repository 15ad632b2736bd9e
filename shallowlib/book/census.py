"""How many runs there are, and what they cost. No chapter types these numbers, since one more seed changes them."""

from typing import TYPE_CHECKING

import pandas as pd

from ..architectures import title
from ..paper.evidence import Evidence
from ..paper.published import RESULTS, SEEDS
from ..runs.record import Run
from ..runs.store import read_runs
from . import show

if TYPE_CHECKING:
    from .chapter import Chapter


def sentence(chapter: "Chapter", arch: str) -> str:
    """Which full runs of a family there are, such as "We trained VGG-5 in full with 3 seeds at d = 8 and 16."""
    who = "We" if chapter.runs is None else "You"
    sample = Evidence(read_runs(chapter.runs), "paper").of(arch)
    if not sample:
        return f"{who} have no full run of {title(arch)} on CIFAR-100."
    seeds = pd.Series(sample["d"].astype(int)).value_counts().sort_index()
    groups = [
        f"{_seeds(count)} at d&nbsp;=&nbsp;{show.listed(seeds.index[seeds == count])}"
        for count in sorted(set(seeds), reverse=True)
    ]
    if len(groups) > 1:
        groups[-1] = f"and {groups[-1]}"
    text = f"{who} trained {title(arch)} in full with {', '.join(groups)}."
    missing = [d for d in RESULTS[arch] if d not in seeds]
    if missing:
        text += f" The paper also has d&nbsp;=&nbsp;{show.listed(missing)}."
    return f"{text} The paper's means are over at least {SEEDS} seeds."


def _seeds(count: int) -> str:
    return "one seed" if count == 1 else f"{count} seeds"


def table(chapter: "Chapter") -> pd.DataFrame:
    """A row for the full runs of each of the paper's families, and one for all other runs."""
    runs = read_runs(chapter.runs)
    rows = {}
    counted = set()
    for arch, widths in RESULTS.items():
        sample = Evidence(runs, "paper").of(arch)
        ids = {row["id"] for row in sample.rows}
        counted |= ids
        cost = _cost([run for run in runs if run.summary["id"] in ids])
        rows[f"{title(arch)}, full"] = {"widths": f"{len(sample.widths)} of {len(widths)}"} | cost
    others = [run for run in runs if run.summary["id"] not in counted]
    rows["short runs and controls"] = {"widths": ""} | _cost(others)
    return pd.DataFrame.from_dict(rows, orient="index").loc[:, lambda table: table.any()]


def _cost(runs: list[Run]) -> dict[str, int]:
    """The hours are wall-clock times, summed over runs that often shared a machine."""
    sittings = [sitting for run in runs for sitting in run.record["provenance"]["sittings"]]
    on_cpu = sum(sitting["seconds"] for sitting in sittings if sitting["device"] == "cpu")
    on_gpu = sum(sitting["seconds"] for sitting in sittings if sitting["device"] != "cpu")
    return {"runs": len(runs), "CPU hours": round(on_cpu / 3600), "GPU minutes": round(on_gpu / 60)}
