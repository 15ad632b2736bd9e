"""Finding runs: the user's, and the ones published with the library."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import _checks as check
from .._files import StrPath, project_root
from ..data.dataset import KNOWN
from ..filters.clusters import THRESHOLD
from .record import MEASURED, RECORD, Run, read_record, summary_at
from .spec import REVISION, Spec

if TYPE_CHECKING:
    import pandas as pd

SCALED = ["scaled_error", "scaled_noise"]
COLUMNS = [
    *["id", "arch", "d", "seed", "schedule", "dataset", "variant", "epochs", "status"],
    *MEASURED,
    *["classes", "fingerprint", "revision"],
    *SCALED,
]


class RunFailed(ValueError):
    def __init__(self, run: Run):
        super().__init__(
            f"The run {run.summary['id']} is stored as failed because {run.record.get('failure')}; "
            "lower the learning rate with --lr, or pass --retry to train it again."
        )


def user_folder(runs: StrPath | None = None) -> Path:
    return Path(runs or os.environ.get("SHALLOWLIB_RUNS") or "runs").expanduser().absolute()


def published_folder() -> Path:
    return project_root() / "results" / "runs"


def read_runs(runs: StrPath | None = None) -> list[Run]:
    """Every finished or failed run in the folder ``runs``, or with None the published ones."""
    return [read_record(folder, _origin(folder.parent)) for folder in record_folders(runs)]


def record_folders(runs: StrPath | None = None) -> list[Path]:
    folder = published_folder() if runs is None else user_folder(runs)
    if runs is not None and not folder.is_dir():
        raise FileNotFoundError(
            f"There is no folder {folder}; give the one that `shallowlib train` wrote to."
        )
    return sorted(path.parent for path in folder.glob(f"*/{RECORD}"))


def run_folder(root: Path, spec: Spec, dataset: str, fingerprint: str) -> Path:
    """Where a run is or will be. A renamed data file does not make it another run."""
    existing = sorted(root.glob(f"{spec.prefix}-*{spec.digest(fingerprint)}"))
    return existing[0] if existing else root / spec.folder_name(dataset, fingerprint)


def load_run(
    arch: str,
    d: int,
    *,
    seed: int = 0,
    schedule: str = "short",
    dataset: str = "cifar100",
    runs: StrPath | None = None,
    **overrides: Any,
) -> Run:
    """Return a finished run, yours if you have it and otherwise the published one. Never trains.

    Args:
        arch: ``"lenet3"``, ``"vgg5"`` or ``"vgg16"``.
        d: The width.
        seed: The run's seed.
        schedule: ``"paper"``, ``"short"`` or ``"smoke"``.
        dataset: The name or the fingerprint of the data set.
        runs: Your runs folder; by default ``SHALLOWLIB_RUNS``, else ``./runs``.
        **overrides: As for ``train``. With none, only the unchanged recipe matches.

    Raises:
        LookupError: There is no such run.
    """
    spec = Spec.of(arch, d, seed, schedule, **overrides)
    # Where the fingerprint is known, a damaged run on other data need not be opened.
    pattern = f"{spec.prefix}-*{spec.digest(KNOWN[dataset]) if dataset in KNOWN else ''}/{RECORD}"
    others = set()
    for root in (user_folder(runs), published_folder()):
        records = (read_record(path.parent, _origin(root)) for path in sorted(root.glob(pattern)))
        same = [run for run in records if run.record["identity"] == spec.identity(run.summary["fingerprint"])]
        others |= {run.summary["dataset"] for run in same if run.origin == "user"}
        found = {
            run.summary["fingerprint"]: run
            for run in same
            if dataset in (run.summary["dataset"], run.summary["fingerprint"])
        }
        if len(found) > 1:
            raise ValueError(
                f"{root} has this run on {len(found)} different data sets called {dataset}; "
                f"pass one of their fingerprints as dataset: {', '.join(found)}."
            )
        for run in found.values():
            if run.failed:
                raise RunFailed(run)
            return run
    raise LookupError(
        f"There is no finished run of {spec} on {dataset}, in {user_folder(runs)} or published; "
        f"train it with `shallowlib train {arch} --d {d} --seed {seed} --schedule {schedule}`"
        f"{' and its options' if spec.changes or dataset != 'cifar100' else ''}"
        f"{', or name as dataset one that you have it on: ' + ', '.join(sorted(others)) if others else ''}."
    )


def load_results(
    runs: StrPath | Iterable[Run] | None = None, *, threshold: float = THRESHOLD
) -> "pd.DataFrame":
    """Return a table with a row per run: what was trained, its errors, and its layer's statistics.

    Unfinished runs are skipped. A failed run has the status ``"failed"`` and no numbers. The rows are of every
    schedule, data set and variant, so choose among them before you take a mean or fit a law.

    Args:
        runs: A runs folder or a list of runs; by default the published ones.
        threshold: Any above 0 and at most 1. Those from 0.1 to 0.6 in tenths are stored, and so quicker.

    >>> results = load_results().query("arch == 'lenet3' and schedule == 'short' and variant == ''")
    >>> results.query("dataset == 'cifar100' and d == 6 and seed == 0")["noise"].item()
    614.75
    """
    threshold = check.threshold(threshold)
    return summaries(read_runs(runs) if isinstance(runs, str | os.PathLike | None) else runs, threshold)


def summaries(runs: Iterable[Run], threshold: float = THRESHOLD) -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame([summary_at(run, threshold) for run in runs], columns=COLUMNS)
    table = table.astype(dict.fromkeys([*MEASURED, *SCALED], float))
    return table.sort_values(["dataset", "variant", "arch", "schedule", "d", "seed"], ignore_index=True)


def usable(runs: Iterable[Run]) -> list[Run]:
    """The runs that may enter a mean: finished, and trained by the current revision."""
    return [run for run in runs if not run.failed and run.summary["revision"] == REVISION]


def _origin(root: Path) -> str:
    return "published" if root.resolve() == published_folder() else "user"
