"""The commands that execute notebooks: ``book`` and ``grid``."""

from argparse import Namespace
from importlib.util import find_spec
from typing import Any

from .options import add_reading_options, whose_runs


def add_commands(commands: Any) -> None:
    about = "execute the notebooks and build the book as HTML"
    book = commands.add_parser("book", help=about, description=about)
    book.set_defaults(run=_book)
    add_reading_options(book)
    book.add_argument("--out", default="_build", metavar="DIR", help="write DIR/html (default: _build)")

    about = "execute one notebook for every width and seed given, training the runs that it lacks"
    grid = commands.add_parser("grid", help=about, description=about)
    grid.set_defaults(run=_grid)
    grid.add_argument("notebook", metavar="NOTEBOOK", help="part of its name, such as lenet3")
    grid.add_argument("--d", type=int, nargs="+", required=True, help="widths")
    grid.add_argument("--seed", type=int, nargs="+", default=[0], help="seeds (default: 0)")
    grid.add_argument(
        "--schedule", help="paper, short or smoke (default: the most faithful run there is, else short)"
    )
    grid.add_argument("--threshold", type=float, default=0.3, help="(default: 0.3)")
    grid.add_argument("--data", metavar="SOURCE", help="as for train")
    grid.add_argument("--runs", metavar="DIR", help="as for train; means and fits then use only these runs")
    grid.add_argument("--out", default="_build/grid", metavar="DIR", help="(default: _build/grid)")
    grid.add_argument("--dry-run", action="store_true", help="list the runs, and stop")


def _book(args: Namespace) -> None:
    _need_the_extra()
    from ..book.build import build

    front_page = build(args.out, args.runs)
    print(f"Built from {whose_runs(args.runs)}: {front_page}")


def _grid(args: Namespace) -> None:
    _need_the_extra()
    from ..book.grid import run_grid

    shared = {name: getattr(args, name) for name in ("schedule", "threshold", "data", "runs")}
    run_grid(args.notebook, args.d, args.seed, shared, None if args.dry_run else args.out)


def _need_the_extra() -> None:
    if not all(map(find_spec, ["jupyter_book", "jupytext", "papermill", "ipykernel"])):
        raise OSError(
            "This command needs the notebook tools; install shallowlib again with its [book] extra."
        )
