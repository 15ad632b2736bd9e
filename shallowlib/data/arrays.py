"""Data sets stored as one ``.npz`` file."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from .dataset import Dataset, Split, make_dataset

KEYS = ("x_train", "y_train", "x_test", "y_test")


def read_npz(path: Path) -> Dataset:
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = {key: file[key] for key in (*KEYS, "class_names") if key in file}
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, TypeError) as error:
        raise ValueError(
            f"{path} is truncated or is no .npz of plain arrays; save it again with numpy.savez."
        ) from error
    if missing := [key for key in KEYS if key not in arrays]:
        raise ValueError(f"{path} lacks {', '.join(missing)}; save it with the arrays {', '.join(KEYS)}.")
    splits = []
    for split in ("train", "test"):
        images, labels = arrays[f"x_{split}"], arrays[f"y_{split}"]
        if images.shape[1:] != (32, 32, 3) or images.dtype != np.uint8 or labels.shape != images.shape[:1]:
            raise ValueError(
                f"x_{split} in {path} has shape {images.shape}; save (N, 32, 32, 3) uint8 with N labels."
            )
        splits.append(Split(images, labels))
    return make_dataset(path.stem, splits[0], splits[1], arrays.get("class_names"))
