"""The pictures that the command line writes."""

import re
from collections import defaultdict
from pathlib import Path

from .._files import StrPath, writable_folder
from ..paper.evidence import all_series
from ..runs.record import Run
from .matrices import one_filter, typical_filter
from .scaling import scaling
from .style import plain, save


def save_filter_picture(run: Run, path: StrPath) -> None:
    """Write the run's filter of median noise, in the manner of the paper's Fig. 1(c)."""
    index = typical_filter(run._factors)
    figure = one_filter(run._factors.matrix(index), run.class_names)
    figure.suptitle(plain(f"Filter {index} of {run}"), size=9.5, wrap=True)
    save(figure, Path(path))


def save_report_figures(runs: list[Run], folder: StrPath) -> list[Path]:
    """Write error and noise against width as PNG and PDF: a figure per family, data set and variant.

    A variant at one width, as in a search for hyper-parameters, has no curve and gets no figure.
    """
    groups = defaultdict(list)
    for one in all_series(runs):
        if not one.variant or len(one.widths) > 1:
            groups[one.arch, one.dataset, one.variant, one.runs[0].summary["fingerprint"]].append(one)
    folder, paths = writable_folder(folder, "--out"), []
    for (arch, dataset, variant, _), series in groups.items():
        stem = re.sub(r"[^a-z0-9]+", "-", f"{arch} {dataset[:40]} {variant[:80]}".lower()).strip("-")
        while folder / f"{stem}.png" in paths:  # two data sets with much the same name
            stem += "_"
        figure = scaling(arch, series)
        paths += [save(figure, folder / f"{stem}.{suffix}") for suffix in ("png", "pdf")]
    return paths
