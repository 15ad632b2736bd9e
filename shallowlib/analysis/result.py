"""What ``analyze`` returns, and its file. ``book/analyze.md`` describes the format."""

import io
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._files import StrPath, writable_folder, write_atomically
from ..data.arrays import ZIP_ERRORS
from ..filters.clusters import THRESHOLD, find_clusters
from ..filters.fields import Factors
from ..filters.statistics import Statistics, layer_statistics
from ..runs.record import pack_arrays

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
_SECTIONS = ("model", "data", "inputs", "features", "readout", "provenance")


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """One layer of a model, seen through a read-out.

    Attributes:
        record: What was measured and how: the model, the data, the size and range of the inputs, the size
            of the maps before and after pooling, the read-out, and the provenance.
        confusion: (classes, classes): how many test images of label i were called j.
    """

    record: dict[str, Any]
    confusion: np.ndarray
    _factors: Factors = field(repr=False)

    @property
    def layer(self) -> str:
        """The layer's name."""
        return self.record["layer"]

    @property
    def class_names(self) -> list[str]:
        """One name per label."""
        return list(self.record["class_names"])

    @property
    def error(self) -> float:
        """The share of test images that the read-out gets wrong."""
        return float((self.confusion.sum() - self.confusion.trace()) / self.confusion.sum())

    @cached_property
    def noise(self) -> float | None:
        """The mean noise per live filter at threshold 0.3; None if every filter is dead."""
        return self.statistics()["noise"]

    @cached_property
    def fields(self) -> np.ndarray:
        """The normalised field matrices, of shape (filters, classes, classes)."""
        return self._factors.matrices()

    def statistics(self, threshold: float = THRESHOLD) -> Statistics:
        """The layer's mean noise, clusters, cluster size and negative elements at any threshold."""
        return layer_statistics(self._factors, threshold)

    def table(self, threshold: float = THRESHOLD) -> "pd.DataFrame":
        """A row per filter, with its clusters by class name. A dead filter has no numbers."""
        import pandas as pd

        names, rows = self.class_names, []
        for matrix in self._factors:
            found = find_clusters(matrix, threshold)
            members = " | ".join(", ".join(names[label] for label in cluster) for cluster in found.clusters)
            dead = not matrix.any()
            counts = [None] * 3 if dead else [len(found.clusters), found.noise, found.negatives]
            rows.append([dead, *counts, members])
        table = pd.DataFrame(rows, columns=["dead", "clusters", "noise", "negatives", "classes"])
        return table.astype(dict.fromkeys(table.columns[1:4], "Int64")).rename_axis("filter")

    def save_table(self, path: StrPath, threshold: float = THRESHOLD) -> None:
        """Write ``table`` as a CSV file in which a spreadsheet sees the class names as text."""
        table = self.table(threshold)
        table["classes"] = table["classes"].str.replace(r"^(?=\s*[-=+@])", "'", regex=True)
        # Excel reads UTF-8 only after a byte order mark.
        _write(path, table.to_csv(lineterminator="\r\n").encode("utf-8-sig", errors="replace"))

    def explorer(self, **options: Any) -> Any:
        """The book's explorer of this layer's filters, with a threshold slider. It needs a notebook."""
        from ..figures.explorer import explorer

        return explorer(self.fields, self.class_names, **options)

    def save(self, path: StrPath) -> None:
        """Write the result to one ``.npz`` file, which ``load_analysis`` reads."""
        record = json.dumps({"format": FORMAT, **self.record}, indent=1, allow_nan=False).encode()
        arrays = {"record": np.array(record), "confusion": self.confusion, **vars(self._factors)}
        _write(path, pack_arrays(arrays))

    def __repr__(self) -> str:
        data, inputs, maps, readout = (self.record[key] for key in ("data", "inputs", "features", "readout"))
        found = self.statistics()
        pooling = "" if maps["read"] == maps["shape"] else f", averaged to {_size(maps['read'][1:])}"
        how = "the model's own"
        if readout["kind"] == "probe":
            how = "a probe, {epochs} epochs on {images:,} images, seed {seed}".format(**readout)
        lines = {
            "layer": f"{self.layer} of {self.record['model']['class']}: {_size(maps['shape'])}{pooling}",
            "data": f"{data['name']}: {len(self.confusion):,} classes, {data['test_images']:,} test images",
            "inputs": f"{_size(inputs['shape'])}, from {inputs['min']:.2f} to {inputs['max']:.2f} "
            f"({inputs['preprocessing']})",
            "read-out": how,
            "error": f"{self.error:.4f}",
            "filters": f"{found['filters']:,}, of which {found['dead']:,} dead",
        }
        if found["noise"] is not None:
            lines["threshold"] = str(THRESHOLD)
            lines["per filter"] = (
                f"{found['clusters']:.1f} clusters of size {found['cluster_size'] or 0:.1f}, "
                f"noise {found['noise']:.1f}, {found['negatives']:.1f} negative elements"
            )
        return "\n".join(f"{key:<12}{value}" for key, value in lines.items())


def load_analysis(path: StrPath) -> Analysis:
    """Read a result that ``Analysis.save`` wrote. It needs neither the model nor the data."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}; give the path that the result was saved to.")
    damaged = ValueError(f"{path} is damaged or is no saved analysis; restore it, or run analyze again.")
    content = io.BytesIO(path.read_bytes())
    try:
        with np.load(content, allow_pickle=False) as file:
            record = json.loads(file["record"].item())
            if (version := record.pop("format")) <= FORMAT:
                result = Analysis(record, file["confusion"], Factors(file["class_means"], file["weight"]))
                if not _is_whole(result):
                    raise damaged
                return result
    except (*ZIP_ERRORS, TypeError, LookupError, AttributeError):
        raise damaged from None
    raise ValueError(
        f"{path} has format {version} and this shallowlib reads up to {FORMAT}; upgrade shallowlib."
    )


def _is_whole(result: Analysis) -> bool:
    classes, means, weight = len(result.class_names), result._factors.class_means, result._factors.weight
    return (
        isinstance(result.layer, str)
        and all(isinstance(result.record[key], dict) for key in _SECTIONS)
        and result.confusion.shape == (classes, classes)
        and means.shape == weight.shape
        and (weight.ndim, len(weight)) == (3, classes)
    )


def _write(path: StrPath, content: bytes) -> None:
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the name of a file.")
    writable_folder(path.parent, "the path")
    write_atomically(path, content)


def _size(shape: list[int] | None) -> str:
    return " x ".join(map(str, shape)) if shape else "of varying size"
