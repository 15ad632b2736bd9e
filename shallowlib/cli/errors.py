"""How every command ends when it cannot go on: with one sentence and a non-zero status."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .._messages import note, sentence

Arguments = Sequence[str] | None


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any):
        # An abbreviation that works today would break when a later release adds an option.
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{message[0].upper()}{message[1:]}; see `{self.prog} --help`.\n")


def guarded(command: Callable[[Arguments], int | None]) -> Callable[..., int]:
    """Make ``command`` an entry point, which returns its exit status."""

    def main(arguments: Arguments = None) -> int:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows lacks most of Unicode
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            status = command(arguments) or 0
            sys.stdout.flush()
            return status
        except BrokenPipeError:  # as under `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        except KeyboardInterrupt:
            note("Interrupted; repeat the command to go on from the last checkpoint.")
            return 130
        except Exception as error:
            if (said := sentence(error)) is None:
                raise
            note(said)
            return 1

    return main
