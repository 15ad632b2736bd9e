"""``python -m shallowlib.structure``: make the summaries that the structure chapters read."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from .._files import writable_folder
from ..data.sources import load_dataset
from ..runs.record import WEIGHTS, Run
from ..runs.store import read_runs, usable
from ..structure.surveys.dataset import survey_dataset
from ..structure.surveys.dynamics import survey_dynamics
from ..structure.surveys.networks import survey_network
from ..structure.surveys.recordings import survey_recordings
from ..structure.surveys.store import COMMAND, Summary, write_summary
from .errors import Arguments, Parser, guarded

PARTS = ("dataset", "dynamics", "networks", "recordings")


@guarded
def main(arguments: Arguments) -> None:
    parser = Parser(prog=COMMAND, description="Summarise data for the structure chapters.")
    parser.add_argument("parts", nargs="+", choices=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--data", metavar="SOURCE", help="default: SHALLOWLIB_DATA, else cifar100")
    parser.add_argument("--runs", metavar="DIR", help="for networks (default: the published runs)")
    parser.add_argument("--match", default="", metavar="TEXT", help="only the runs with this in their name")
    parser.add_argument("--recordings", metavar="DIR", type=Path, help="the folder with the .h5 files")
    parser.add_argument("--out", required=True, metavar="DIR", help="where the summaries go")
    args = parser.parse_args(arguments)
    out = writable_folder(args.out, "--out")
    for name, summary in _surveys(args):
        print(write_summary(summary, out, name), flush=True)


def _surveys(args: Namespace) -> Iterator[tuple[str, Summary]]:
    runs = _chosen_runs(args.runs, args.match) if "networks" in args.parts else []
    if "recordings" in args.parts:
        if args.recordings is None:
            raise ValueError(
                "The recordings do not come with shallowlib; give their folder with --recordings."
            )
        yield "recordings", survey_recordings(args.recordings.expanduser())
    if set(args.parts) == {"recordings"}:
        return
    data = load_dataset(args.data)
    for run in runs:
        yield "networks-{arch}-d{d}-seed{seed}-{schedule}".format(**run.summary), survey_network(run, data)
    if "dataset" in args.parts:
        yield "dataset", survey_dataset(data)
    if "dynamics" in args.parts:
        yield "dynamics", survey_dynamics(data)


def _chosen_runs(folder: str | None, match: str) -> list[Run]:
    runs = [
        run
        for run in usable(read_runs(folder))
        if (run.summary["dataset"], run.summary["variant"]) == ("cifar100", "")
        and match in run.summary["id"]
        and (run.path / WEIGHTS).exists()
    ]
    if not runs:
        raise LookupError(
            "No run has its weights and the unchanged recipe on cifar100; check --runs and --match."
        )
    return runs
