"""A run on disk. ``book/records.md`` describes the format."""

import hashlib
import io
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .. import _checks as check
from .._files import write_atomically
from ..architectures import TITLES
from ..filters.clusters import THRESHOLD
from ..filters.fields import Factors
from ..filters.layer import Layer
from ..filters.statistics import THRESHOLDS, layer_statistics

if TYPE_CHECKING:
    import pandas as pd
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
class Run(Layer):
    """A finished run, as ``train`` and ``load_run`` return it: the ``Layer`` that it measured, and its history.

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

    @cached_property
    def noise(self) -> float | None:
        """The mean noise per live filter at threshold 0.3; None if every filter is dead."""
        return self.record["summary"]["noise"]

    @property
    def failed(self) -> bool:
        """Whether training diverged. Such a run has no numbers and no arrays."""
        return self.record["summary"]["status"] == "failed"

    # A Layer's four attributes, read on first use: most readers need only the JSON.
    @cached_property
    def class_names(self) -> list[str]:  # type: ignore[override]
        return list(self.record["class_names"])

    @cached_property
    def class_means(self) -> np.ndarray:  # type: ignore[override]
        return self._arrays["class_means"].astype(np.float64)

    @cached_property
    def weight(self) -> np.ndarray:  # type: ignore[override]
        return self._arrays["weight"].astype(np.float64)

    @cached_property
    def confusion(self) -> np.ndarray:  # type: ignore[override]
        return self._arrays["confusion"]

    @cached_property
    def scaled(self) -> Layer | None:
        """The same layer through a second probe, trained on features of unit scale; None if the run has none."""
        if _scaled_probe(self) is None:
            return None
        weight, confusion = self._arrays["scaled_weight"], self._arrays["scaled_confusion"]
        return Layer(self.class_means, weight, confusion, self.class_names)

    @property
    def curves(self) -> "pd.DataFrame":
        """A row per ``epoch``, with the training ``loss``, and ``probe_loss`` for the probe's epoch of that number.

        About 20 rows also have ``error``, ``noise``, ``clusters``, ``cluster_size`` and ``negatives``. They are
        of the last layer through the network's own read-out, on the validation images if there are any.

        >>> import shallowlib as sl
        >>> sl.load_run("lenet3", 6).curves[["epoch", "error"]].tail(1)
            epoch   error
        23     24  0.6673
        """
        import pandas as pd

        curves = self.record["curves"]
        columns = {key: dict(enumerate(curves[key], 1)) for key in ("loss", "probe_loss")}
        for key in ("error", "noise", "clusters", "cluster_size", "negatives"):
            columns[key] = {point["epoch"]: point[key] for point in curves["points"]}
        return pd.DataFrame(columns, dtype=float).sort_index().reset_index(names="epoch")

    def probes(self, threshold: float = THRESHOLD) -> "pd.DataFrame":
        """A row per probed ``layer`` and kind of ``probe``, with its ``error`` and its ``statistics``.

        The kind is ``"printed"`` for the paper's recipe, and ``"scaled"`` for that recipe on features divided
        by their root mean square, which is then the ``scale``.

        Args:
            threshold: 0.1, 0.2, ... or 0.6, since a record keeps the matrices of one layer only.

        >>> import shallowlib as sl
        >>> sl.load_run("vgg16", 4).probes().query("probe == 'printed'")["layer"].tolist()
        [2, 4, 7, 10, 13]
        """
        import pandas as pd

        key, kinds = str(check.threshold(threshold)), {"printed": "probes", "scaled": "scaled_probes"}
        if self.record["probes"] and float(key) not in THRESHOLDS:
            raise ValueError(
                f"A record has no probes at threshold {key}; choose one of {', '.join(map(str, THRESHOLDS))}."
            )
        rows = [
            {"layer": int(layer), "probe": kind, **probe, **probe["statistics"][key]}
            for kind, section in kinds.items()
            for layer, probe in self.record.get(section, {}).items()
        ]
        numbers = ["error", *layer_statistics([]), "scale"]
        table = pd.DataFrame(rows, columns=["layer", "probe", *numbers])
        table = table.astype({"layer": int, "probe": str} | dict.fromkeys(numbers, float))
        return table.sort_values(["probe", "layer"], ignore_index=True)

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
        weights, layer = load(_read(self, WEIGHTS)), self.record["recipe"]["measured_layer"]
        with torch.random.fork_rng(devices=[]):
            model = build_cut(
                summary["arch"], summary["d"], layer, summary["classes"], "readout.bias" in weights
            )
        model.load_state_dict(weights)
        return model.eval()

    _failed = failed

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return read_arrays(self)

    @property
    def _factors(self) -> Factors:
        return Factors(self._arrays["class_means"], self._arrays["weight"])

    def _check_files(self) -> None:
        check_files(self)

    def __str__(self) -> str:
        s = self.record["summary"]
        what = [
            f"{TITLES.get(s['arch'], s['arch'])} d = {s['d']}",
            f"seed {s['seed']}",
            f"{s['schedule']} schedule",
            s["variant"],
        ]
        whose = "published with shallowlib" if self.origin == "published" else "your run"
        return f"{', '.join(filter(None, what))}, on {s['dataset']} ({whose})"


def summary_at(run: Run, threshold: float) -> dict[str, Any]:
    """The run's row of ``load_results``. Only a threshold that the JSON lacks opens the arrays."""
    row, key = run.summary, str(threshold)
    if run.failed:
        return row
    if threshold != THRESHOLD:
        row |= run.record["statistics"].get(key) or run.statistics(threshold)
    if probe := _scaled_probe(run):
        found = probe["statistics"].get(key) or cast(Layer, run.scaled).statistics(threshold)
        row |= {"scaled_error": probe["error"], "scaled_noise": found["noise"]}
    return row


def _scaled_probe(run: Run) -> dict[str, Any] | None:
    return run.record.get("scaled_probes", {}).get(str(run.record["recipe"].get("measured_layer")))


def read_arrays(run: Run) -> dict[str, np.ndarray]:
    """The content of ``arrays.npz``, as stored."""
    with np.load(io.BytesIO(_read(run, ARRAYS)), allow_pickle=False) as file:
        return dict(file)


def check_files(run: Run) -> None:
    _read(run, ARRAYS)
    if (run.path / WEIGHTS).exists():  # a published run may come without
        _read(run, WEIGHTS)


def _read(run: Run, name: str) -> bytes:
    path = run.path / name
    if not path.is_file() or _sha256(content := path.read_bytes()) != run.record["files"].get(name):
        raise DamagedRecord(path)
    return content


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
        and record["identity"].keys() >= _IDENTITY
        and record["summary"]["classes"] == len(record["class_names"])
        and (record["summary"]["error"] is None) == (record["summary"]["status"] == "failed")
    )


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
