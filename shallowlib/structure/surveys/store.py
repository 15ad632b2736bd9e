"""A summary on disk: NAME.json with its numbers and provenance, and NAME.npz with its arrays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..._files import StrPath, project_root, write_atomically
from ..._stored import Format, pack_arrays, sha256
from ...runs.provenance import provenance
from ..nulls import Comparison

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
    about = {"command": _command(name), "provenance": provenance(), "sha256": sha256(arrays)}
    write_atomically(path.with_suffix(".npz"), arrays)
    _format(name).write(path, about | {"facts": summary.facts})
    return path


def read_summary(name: str, folder: StrPath | None = None) -> Summary:
    """Read from ``folder`` if it has this summary, and otherwise the published one."""
    stored = _format(name)
    if name not in (paths := _paths(folder)):
        raise LookupError(f"There is no summary {name}, only {', '.join(paths) or 'none'}; {stored.way_out}.")
    about, arrays = stored.read(paths[name]), paths[name].with_suffix(".npz")
    return Summary(about["facts"], stored.unpack(stored.read_bytes(arrays, about["sha256"]), arrays))


def summary_names(prefix: str, folder: StrPath | None = None) -> list[str]:
    return [name for name in _paths(folder) if name.startswith(prefix)]


def _command(name: str) -> str:
    return f"{COMMAND} {name.split('-')[0]}"


def _format(name: str) -> Format:
    return Format(1, {"sha256": str, "facts": dict}, f"make it with `{_command(name)}`")


def _paths(folder: StrPath | None) -> dict[str, Path]:
    folders = [project_root() / "results" / "structure"]
    if folder is not None:
        folders.append(Path(folder).expanduser())
        if not folders[-1].is_dir():
            raise FileNotFoundError(f"There is no folder {folder}; give the one that `{COMMAND}` wrote to.")
    return {path.stem: path for place in folders for path in sorted(place.glob("*.json"))}
