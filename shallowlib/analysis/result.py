"""What ``analyze`` returns, and its file. ``book/analyze.md`` describes the format."""

import io
import json
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .._files import StrPath, csv_text, writable_folder, write_atomically
from ..data.arrays import ZIP_ERRORS
from ..filters.clusters import THRESHOLD
from ..filters.layer import Layer
from ..runs.record import pack_arrays

FORMAT = 1
_SECTIONS = ("model", "data", "inputs", "features", "readout", "provenance")
# The model and transform of each fresh result. Kept beside it, so that a result can be copied or pickled.
MADE_WITH: WeakKeyDictionary[Layer, tuple[Any, Any]] = WeakKeyDictionary()


class Analysis(Layer):
    """One layer of a model, seen through a read-out.

    Attributes:
        record: What was measured and how: the model, the data, the size and range of the inputs, the size
            of the maps before and after pooling, the read-out, and the provenance.
        layer: The layer's name.
    """

    def __init__(self, record: dict[str, Any], confusion: Any, class_means: Any, weight: Any):
        super().__init__(class_means, weight, confusion, record["class_names"])
        self.record, self.layer = record, record["layer"]

    def save_table(self, path: StrPath, threshold: float = THRESHOLD) -> None:
        """Write ``table`` as a CSV file in which a spreadsheet sees the class names as text."""
        text = csv_text(self.table(threshold), index=True, lineterminator="\r\n")
        _write(
            path, text.encode("utf-8-sig", errors="replace")
        )  # Excel reads UTF-8 only after a byte order mark

    def save(self, path: StrPath) -> None:
        """Write the result to one ``.npz`` file, which ``load_analysis`` reads."""
        record = json.dumps({"format": FORMAT, **self.record}, indent=1, allow_nan=False).encode()
        factors = {
            "class_means": self.class_means.astype(np.float32),
            "weight": self.weight.astype(np.float32),
        }
        _write(path, pack_arrays({"record": np.array(record), "confusion": self.confusion, **factors}))

    def __repr__(self) -> str:
        data, inputs, maps, readout = (self.record[key] for key in ("data", "inputs", "features", "readout"))
        found = self.statistics()
        pooling = "" if maps["read"] == maps["shape"] else f", averaged to {_size(maps['read'][1:])}"
        each = "" if (group := view_of(self)["group"]) == 1 else f" groups of {group} channels"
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
            "filters": f"{found['filters']:,}{each}, of which {found['dead']:,} dead",
        }
        if found["noise"] is not None:
            lines["threshold"] = str(THRESHOLD)
            lines["per filter"] = (
                f"{found['clusters']:.1f} clusters of size {found['cluster_size'] or 0:.1f}, "
                f"noise {found['noise']:.1f}, {found['negatives']:.1f} negative elements"
            )
        return "\n".join(f"{key:<12}{value}" for key, value in lines.items())


def view_of(result: Analysis) -> dict[str, Any]:
    """How the layer's output was read. A file that does not say is of (N, F, H, W) maps."""
    pool, own = (
        max(result.record["features"]["read"][1:], default=1),
        result.record["readout"]["kind"] == "own",
    )
    return result.record.get(
        "view", {"filter_axis": 1, "group": 1, "pool": pool, "head": "" if own else None}
    )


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
                result = Analysis(record, file["confusion"], file["class_means"], file["weight"])
                if not isinstance(result.layer, str) or not all(
                    isinstance(record[key], dict) for key in _SECTIONS
                ):
                    raise damaged
                return result
    except (*ZIP_ERRORS, TypeError, LookupError, AttributeError):
        raise damaged from None
    raise ValueError(
        f"{path} has format {version} and this shallowlib reads up to {FORMAT}; upgrade shallowlib."
    )


def _write(path: StrPath, content: bytes) -> None:
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the name of a file.")
    writable_folder(path.parent, "the path")
    write_atomically(path, content)


def _size(shape: list[int] | None) -> str:
    return " x ".join(map(str, shape)) if shape else "of varying size"
