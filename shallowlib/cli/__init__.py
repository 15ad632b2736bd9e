"""Private: the ``shallowlib`` command. Its modules import PyTorch only once a command runs."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from . import book, results, sweep, train


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: object):
        # An abbreviation that works today would break when a later release adds an option.
        super().__init__(allow_abbrev=False, **settings)  # type: ignore[arg-type]

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{message[0].upper()}{message[1:]}; see `{self.prog} --help`.\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    parser = _Parser(
        prog="shallowlib", description="Widen a shallow network and look through one filter at a time."
    )
    parser.add_argument("--version", action="version", version=f"shallowlib {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (train, sweep, results, book):
        module.add_commands(commands)
    args = parser.parse_args(arguments)
    try:
        status = args.run(args) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, LookupError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted; repeat the command to go on from the last checkpoint.", file=sys.stderr)
        return 130
