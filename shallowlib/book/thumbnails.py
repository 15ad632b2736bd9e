"""Store each filter's strongest test images for the explorer: ``python -m shallowlib.book.thumbnails RUN``.

``plot/thumbnails.py`` describes the file, and reads it.
"""

import argparse
import io
import json
from collections.abc import Sequence
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
from PIL import Image

from .._files import write_atomically
from ..analysis.explain import strongest
from ..data.dataset import Dataset
from ..data.sources import load_dataset
from ..plot import thumbnails
from ..runs.record import ARRAYS, Run
from ..runs.store import load_run

COUNT = 6  # images for each filter
MAX_BYTES = 1_000_000  # for all runs together


def write(run: Run, data: Dataset) -> Path:
    """Write the thumbnails of a run that has its weights. A dead filter gets none."""
    if data.fingerprint != run.summary["fingerprint"]:
        raise ValueError(
            f"{run.summary['id']} was not trained on {data.name}; pass its own data with --data."
        )
    rows, _ = strongest(run, data, COUNT)
    live = np.flatnonzero(run.live).tolist()
    index = {
        "credit": thumbnails.CREDIT,
        "arrays": run.record["files"][ARRAYS],
        "images": {filter: rows[filter].tolist() for filter in live},
        "labels": {filter: data.test.labels[rows[filter]].tolist() for filter in live},
    }
    archive, path = io.BytesIO(), thumbnails.path(run)
    with ZipFile(archive, "w") as file:  # a bare ZipInfo has a fixed date, so the file repeats
        file.writestr(ZipInfo("index.json"), json.dumps(index), ZIP_DEFLATED)
        for filter in live:
            strip = io.BytesIO()
            Image.fromarray(np.hstack(list(data.test.images[rows[filter]]))).save(strip, "webp", quality=70)
            file.writestr(ZipInfo(f"{filter}.webp"), strip.getvalue())
    others = [other for other in path.parent.glob("*.zip") if other != path]
    if (size := archive.tell() + sum(other.stat().st_size for other in others)) > MAX_BYTES:
        raise ValueError(
            f"This run would bring {path.parent} to {size:,} bytes, past its limit of {MAX_BYTES:,}; "
            "choose a narrower run, or delete another's file."
        )
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, archive.getvalue())
    return path


def main(arguments: Sequence[str] | None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m shallowlib.book.thumbnails", description="Store the explorer's images."
    )
    parser.add_argument(
        "runs", nargs="+", metavar="RUN", help="the id or folder of a CIFAR-100 run with weights"
    )
    parser.add_argument("--data", help="your copy of CIFAR-100, as for `shallowlib train`")
    args = parser.parse_args(arguments)
    runs = [load_run(name) for name in args.runs]
    for run in runs:
        if run.summary["dataset"] != "cifar100":
            raise ValueError(
                f"The explorer credits its images to CIFAR-100; {run.summary['id']} is on other data."
            )
    data = load_dataset(args.data)
    for run in runs:
        print(write(run, data))


if __name__ == "__main__":
    from ..cli.errors import guarded

    raise SystemExit(guarded(main)())
