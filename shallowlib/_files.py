"""Where the project's files are, and how to write one safely."""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

StrPath = str | os.PathLike[str]


def project_root() -> Path:
    """The folder with the book's sources and ``results/``: the wheel's copy, or the checkout."""
    package = Path(__file__).resolve().parent
    return package / "_project" if (package / "_project").is_dir() else package.parent


def write_atomically(path: Path, content: bytes) -> None:
    """Leave either the old file or the whole new one, whenever the process or the disk gives out."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(
            f"Cannot write {path} ({error.strerror}); make room or fix its permissions, then repeat the command."
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def writable_folder(folder: StrPath, option: str) -> Path:
    """Create ``folder`` and prove that it takes a file, before any work is spent."""
    path = Path(folder).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise OSError(
            f"Cannot write to {path} ({error.strerror}); choose another folder with {option}."
        ) from error
    return path


def csv_text(table: "pd.DataFrame") -> str:
    """The table as CSV, in which a spreadsheet takes no text for a formula."""

    def as_text(cell: object) -> object:
        return (
            f"'{cell}"
            if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
            else cell
        )

    texts = table.select_dtypes(exclude="number")
    return table.assign(**texts.map(as_text)).to_csv(index=False, lineterminator="\n")
