"""A run on disk. ``book/records.md`` describes the format."""

import hashlib
import io
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._files import write_atomically
from ..architectures import TITLES
from ..filters.clusters import THRESHOLD
from ..filters.fields import Factors
from ..filters.statistics import Statistics, layer_statistics

if TYPE_CHECKING:
    from torch import nn

FORMAT = 1
RECORD, ARRAYS, WEIGHTS, CHECKPOINT = (
    "record.json",
    "arrays.npz",
    "weights.safetensors",
    "checkpoint.safetensors",
)


class DamagedRecord(ValueError):
    def __init__(self, path: Path):
        super().__init__(
            f"{path} is damaged; restore it from a copy, or delete its folder and train the run again."
        )


@dataclass(frozen=True, eq=False)
class Run:
    """A finished run, as ``train`` and ``load_run`` return it.

    Attributes:
        path: Its folder.
        origin: ``"published"`` for a run that ships with the library, ``"user"`` for one of yours.
        record: The content of ``record.json``.
    """

    path: Path
    origin: str
    record: dict[str, Any] = field(repr=False)

    @property
    def summary(self) -> dict[str, Any]:
        """The run's row of ``load_results``, with what was trained and its numbers at threshold 0.3."""
        return dict(self.record["summary"])

    @property
    def error(self) -> float:
        """The share of test images that ``model()`` gets wrong."""
        return self.record["summary"]["error"]

    @property
    def noise(self) -> float:
        """The mean noise per live filter at threshold 0.3."""
        return self.record["summary"]["noise"]

    @property
    def class_names(self) -> list[str]:
        """One name per label."""
        return list(self.record["class_names"])

    @cached_property
    def fields(self) -> np.ndarray:
        """The normalised field matrices of the measured layer, of shape (filters, classes, classes)."""
        return self._factors.matrices()

    def statistics(self, threshold: float = THRESHOLD) -> Statistics:
        """The measured layer's mean noise, clusters, cluster size and negative elements at any threshold."""
        return layer_statistics(self._factors, threshold)

    def model(self) -> "nn.Sequential":
        """The network as measured, in eval mode: (N, 3, 32, 32) images in [-1, 1] -> logits."""
        import torch
        from safetensors.torch import load

        from ..models import build_cut

        summary = self.record["summary"]
        if not (self.path / WEIGHTS).exists():
            raise LookupError(
                f"The record {summary['id']} comes without weights; train that run to get its model."
            )
        weights, layer = load(self._read(WEIGHTS)), self.record["recipe"]["measured_layer"]
        with torch.random.fork_rng(devices=[]):
            model = build_cut(
                summary["arch"], summary["d"], layer, summary["classes"], "readout.bias" in weights
            )
        model.load_state_dict(weights)
        return model.eval()

    @property
    def _failed(self) -> bool:
        return self.record["summary"]["status"] == "failed"

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        with np.load(io.BytesIO(self._read(ARRAYS)), allow_pickle=False) as file:
            return dict(file)

    @property
    def _factors(self) -> Factors:
        return Factors(self._arrays["class_means"], self._arrays["weight"])

    def _check_files(self) -> None:
        self._read(ARRAYS)
        if (self.path / WEIGHTS).exists():  # a published run may come without
            self._read(WEIGHTS)

    def _read(self, name: str) -> bytes:
        path = self.path / name
        if not path.is_file() or _sha256(content := path.read_bytes()) != self.record["files"].get(name):
            raise DamagedRecord(path)
        return content

    def __str__(self) -> str:
        s = self.record["summary"]
        what = [
            f"{TITLES[s['arch']]} d = {s['d']}",
            f"seed {s['seed']}",
            f"{s['schedule']} schedule",
            s["variant"],
        ]
        whose = "published with shallowlib" if self.origin == "published" else "your run"
        return f"{', '.join(filter(None, what))}, on {s['dataset']} ({whose})"


def write_record(folder: Path, record: dict[str, Any], files: dict[str, bytes]) -> None:
    """Write the JSON last: a run is finished exactly when it exists."""
    for name, content in files.items():
        write_atomically(folder / name, content)
    record = {
        "format": FORMAT,
        **record,
        "files": {name: _sha256(content) for name, content in files.items()},
    }
    write_atomically(folder / RECORD, json.dumps(record, indent=1, allow_nan=False).encode() + b"\n")


def pack_arrays(arrays: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def read_record(folder: Path, origin: str) -> Run:
    path = folder / RECORD
    try:
        record = json.loads(path.read_bytes())
        newer = record["format"] > FORMAT
    except (ValueError, LookupError, TypeError) as error:
        raise DamagedRecord(path) from error
    if newer:
        raise ValueError(
            f"{path} has record format {record['format']} and this shallowlib reads up to {FORMAT}; upgrade shallowlib."
        )
    if not _is_whole(record):
        raise DamagedRecord(path)
    return Run(folder, origin, record)


MEASURED = ["error", "validation_error", "network_error", *layer_statistics([]), "parameters"]
_IDENTITY = {"arch", "d", "seed", "schedule", "overrides", "fingerprint", "revision"}
_NUMBER, _OPTIONAL = (int, float), (int, float, type(None))
_SECTIONS = dict.fromkeys(
    ["identity", "summary", "recipe", "statistics", "probes", "curves", "provenance", "files"], dict
)
_SUMMARY = {
    **dict.fromkeys(["id", "arch", "schedule", "dataset", "variant", "fingerprint", "status"], (str,)),
    **dict.fromkeys(["d", "seed", "revision", "epochs", "classes"], _NUMBER),
    **dict.fromkeys(MEASURED, _OPTIONAL),
}


def _is_whole(record: dict[str, Any]) -> bool:
    return (
        all(isinstance(record.get(key), kind) for key, kind in _SECTIONS.items())
        and isinstance(record.get("class_names"), list)
        and all(isinstance(record["summary"].get(key, ...), kinds) for key, kinds in _SUMMARY.items())
        and record["summary"]["arch"] in TITLES
        and record["identity"].keys() >= _IDENTITY
        and record["summary"]["classes"] == len(record["class_names"])
        and (record["summary"]["error"] is None) == (record["summary"]["status"] == "failed")
    )


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
