"""From what a user names as ``--data`` to a data set."""

import os
from pathlib import Path

from .._files import StrPath
from .arrays import read_npz
from .dataset import Dataset
from .shapes import draw_shapes

Source = StrPath | Dataset | None


def load_dataset(source: Source = None) -> Dataset:
    """Load a data set."""
    if isinstance(source, Dataset):
        return source
    source = source or os.environ.get("SHALLOWLIB_DATA") or "cifar100"
    return draw_shapes() if source == "shapes" else read_npz(Path(source).expanduser())
