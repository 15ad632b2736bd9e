"""The pictures that the command line writes."""

import io
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from .. import plot
from .._files import StrPath, writable_folder, write_atomically
from ..filters.clusters import find_clusters
from ..filters.fields import field_of
from ..paper.report import kinds, paper_table
from ..plot.style import panels, styled
from ..plot.text import legible, plain
from ..runs.record import Run


@styled
def save_filter_picture(run: Run, path: StrPath) -> None:
    """Write the run's filter of median noise, in the manner of the paper's Fig. 1(c)."""
    index = run.typical_filter()
    matrix = field_of(run.class_means, run.weight, index)
    found = find_clusters(matrix)
    figure = Figure(figsize=(12, 4.6), layout="compressed")
    left, middle, right = figure.subplots(1, 3)
    plot.matrix(matrix, ax=left)
    plot.clusters(found, ax=middle)
    plot.clusters(found, class_names=run.class_names, corner=True, ax=right)
    (heading,), fonts = legible([plain(f"Filter {index} of {run}")], [f"Filter {index}"])
    figure.suptitle(heading, family=fonts, wrap=True)
    _save(figure, Path(path))


@styled
def save_report_figures(results: pd.DataFrame, folder: StrPath) -> list[Path]:
    """Write error and noise against width as PNG and PDF: a figure per family, data set and variant.

    A variant at one width, as in a search for hyper-parameters, has no curve and gets no figure.
    """
    groups = defaultdict(list)
    for rows in kinds(results):
        if not rows["variant"].iloc[0] or rows["d"].nunique() > 1:
            groups[tuple(rows.iloc[0][["arch", "dataset", "variant"]])].append(rows)
    folder, paths = writable_folder(folder, "--out"), []
    for (arch, dataset, variant), schedules in groups.items():
        stem = re.sub(r"[^a-z0-9]+", "-", f"{arch[:40]} {dataset[:40]} {variant[:80]}".lower()).strip("-")
        while folder / f"{stem}.png" in paths:  # two data sets with much the same name
            stem += "_"
        figure, axes = panels(1, 2, height=4.6, width=9.6)
        for ax, y in zip(axes, ("error", "noise"), strict=True):
            for rows in schedules:
                if rows[y].notna().any():  # a layer with no live filter has no noise
                    plot.scaling(rows, y, paper=paper_table(rows), ax=ax)
        paths += [_save(figure, folder / f"{stem}.{suffix}") for suffix in ("png", "pdf")]
    return paths


def _save(figure: Figure, path: Path) -> Path:
    """Whole or not at all: a picture that exists is never drawn again."""
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:], dpi=200)
    write_atomically(path, content.getvalue())
    return path
