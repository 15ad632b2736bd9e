"""A summary on disk: NAME.json with its numbers and provenance, and NAME.npz with its arrays."""

import hashlib
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..._files import StrPath, project_root, write_atomically
from ...runs.provenance import provenance
from ...runs.record import pack_arrays
from ..nulls import Comparison

FORMAT = 1
COMMAND = "python -m shallowlib.structure"


@dataclass(frozen=True, eq=False)
class Summary:
    """``summary[key]`` is one of its facts, which are JSON values, or one of its arrays."""

    facts: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def __getitem__(self, key: str) -> Any:
        if key not in self.arrays:
            return self.facts[key]
        array = self.arrays[key]
        return array.astype(np.float64) if array.dtype.kind == "f" else array

    def comparisons(self, key: str) -> list[Comparison]:
        """Upper-tailed tests that ``pack`` stored."""
        return [Comparison(float(row[0]), row[1:], "upper") for row in self[key]]


def pack(comparisons: list[Comparison]) -> np.ndarray:
    return np.array([[found.observed, *found.null] for found in comparisons], dtype=np.float32)


def write_summary(summary: Summary, folder: Path, name: str) -> Path:
    arrays, path = pack_arrays(summary.arrays), folder / f"{name}.json"
    about = {
        "format": FORMAT,
        "command": f"{COMMAND} {name.split('-')[0]}",
        "provenance": provenance(),
        "sha256": hashlib.sha256(arrays).hexdigest(),
        "facts": summary.facts,
    }
    write_atomically(path.with_suffix(".npz"), arrays)
    write_atomically(path, json.dumps(about, indent=1, allow_nan=False).encode() + b"\n")
    return path


def read_summary(name: str, folder: StrPath | None = None) -> Summary:
    """Read from ``folder`` if it has this summary, and otherwise the published one."""
    remedy = f"make it with `{COMMAND} {name.split('-')[0]}`"
    if name not in (paths := _paths(folder)):
        raise LookupError(f"There is no summary {name}, only {', '.join(paths) or 'none'}; {remedy}.")
    path = paths[name]
    try:
        about, content = json.loads(path.read_bytes()), path.with_suffix(".npz").read_bytes()
        newer = about["format"] > FORMAT
        whole = newer or (about["sha256"] == hashlib.sha256(content).hexdigest() and "facts" in about)
    except (ValueError, LookupError, TypeError, FileNotFoundError):
        whole = False
    if not whole:
        raise ValueError(f"{path} or the .npz file beside it is damaged; {remedy}.")
    if newer:
        raise ValueError(f"{path} has a newer format than this shallowlib reads; upgrade shallowlib.")
    with np.load(io.BytesIO(content), allow_pickle=False) as file:
        return Summary(about["facts"], dict(file))


def summary_names(prefix: str, folder: StrPath | None = None) -> list[str]:
    return [name for name in _paths(folder) if name.startswith(prefix)]


def _paths(folder: StrPath | None) -> dict[str, Path]:
    folders = [project_root() / "results" / "structure"]
    if folder is not None:
        folders.append(Path(folder).expanduser())
        if not folders[-1].is_dir():
            raise FileNotFoundError(f"There is no folder {folder}; give the one that `{COMMAND}` wrote to.")
    return {path.stem: path for place in folders for path in sorted(place.glob("*.json"))}
