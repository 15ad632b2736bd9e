"""The three families side by side."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..architectures import TITLES, blocks, multiply_adds
from ..paper.evidence import Series, paper_fit, paper_values
from ..paper.published import RESULTS
from ..runs.record import Run
from ..training.recipes import MEASURED_LAYER
from .scaling import AXIS_LABELS, WIDTH_LABEL, draw_points, marks, name, quantity
from .style import FAMILY_COLOURS, INK, log_axes, panels, styled

Families = Mapping[str, Sequence[Series]]  # by architecture
CLASSES = 100


def parameters(arch: str, d: int) -> int:
    """Of the network as measured: the layers up to the measured one, and a read-out to 100 classes."""
    layers = blocks(arch, d)[: MEASURED_LAYER[arch]]
    per_filter = 3 if layers[0].batch_norm else 1  # a bias, and a batch norm's scale and shift
    return sum(block.weights + per_filter * block.filters for block in layers) + layers[-1].outputs * CLASSES


def operations(arch: str, d: int) -> int:
    """Multiply-adds per image, of the same network."""
    return multiply_adds(blocks(arch, d)[: MEASURED_LAYER[arch]], CLASSES)


def clock(families: Families) -> tuple[str, Callable[[Run], float | None]]:
    """The hardware that trained the most kinds of network, and how to read an epoch's seconds on it from a run.

    A CPU if there is one, since the time of a run on a GPU depends on the runs that shared the card.
    """

    def times(run: Run) -> dict[str, float]:
        found = {}
        for sitting in run.record["provenance"]["sittings"]:
            if sitting["network_epochs"]:
                # CPU time means the same on a busy machine, but nothing on a GPU.
                cpu = sitting["device"] == "cpu"
                unit = (
                    f"CPU time, {sitting['threads']} thread{'s' * (sitting['threads'] > 1)}"
                    if cpu
                    else "wall time"
                )
                seconds = sitting["epoch_cpu_seconds" if cpu else "epoch_seconds"]
                found[f"{sitting['name']}, {sitting['precision']}, {unit}"] = seconds
        return found

    runs = [run for family in families.values() for series in family for run in series.runs]
    timed = {(machine, run.summary["arch"], run.summary["d"]) for run in runs for machine in times(run)}
    machines = Counter(machine for machine, *_ in timed)
    cpus = [machine for machine in machines if "CPU time" in machine]
    machine = max(sorted(cpus or machines), key=machines.__getitem__, default="no machine")
    return machine, lambda run: times(run).get(machine)


def epoch_seconds(series: Series, seconds: Callable[[Run], float | None]) -> np.ndarray:
    """(widths,): the fastest of the seeds that ran on the clock's machine; NaN where none did."""
    groups = [series.at(d).values(seconds) for d in series.widths]
    return np.array([np.nanmin(group) if np.isfinite(group).any() else np.nan for group in groups])


@styled
def overview(families: Families, threshold: float) -> Figure:
    """Error and noise against d for every family: the paper as a band, and our runs as points."""
    figure, row = panels(1, 2, height=3.9)
    for axes, key in zip(row, ("error", "noise"), strict=True):
        read = quantity(key, threshold)
        for arch, family in families.items():
            axes.plot(list(RESULTS[arch]), paper_values(arch, key), color=FAMILY_COLOURS[arch], **_BAND)
            for series in family:
                draw_points(axes, series.widths, series.mean(read), series.std(read), "", **_joined(series))
        axes.set(xlabel=WIDTH_LABEL, ylabel=AXIS_LABELS[key])
        log_axes(axes, [4, 8, 16, 32, 64])
    row[0].set_title("(a) The network's error")
    row[1].set_title("(b) A single filter's noise")
    _legend(figure, families)
    return figure


@styled
def exponents(families: Families, threshold: float) -> Figure:
    """The exponents of error and of noise against the depth at which they are measured."""
    figure, row = panels(1, 2, height=3.2)
    for axes, key in zip(row, ("error", "noise"), strict=True):
        for place, (arch, family) in enumerate(families.items()):
            theirs, colour = paper_fit(arch, key), FAMILY_COLOURS[arch]
            low, high = theirs.exponent - theirs.exponent_error, theirs.exponent + theirs.exponent_error
            axes.fill_between([place - 0.3, place + 0.3], low, high, color=colour, alpha=0.3, linewidth=0)
            for shift, series in enumerate(family):
                if law := series.fit(quantity(key, threshold)):
                    x = place + 0.2 * shift - 0.1 * (len(family) - 1)
                    axes.errorbar(x, law.exponent, law.exponent_error, elinewidth=1, **marks(series))
        axes.set_xticks(range(len(families)), [f"{TITLES[a]}\nlayer {MEASURED_LAYER[a]}" for a in families])
        axes.axhline(0, color=INK, linewidth=0.8)
        axes.set(title=f"Exponent of the {key}", xlim=(-0.5, len(families) - 0.5))
        axes.grid(True, axis="y")
    _legend(figure, families)
    return figure


@styled
def costs(families: Families) -> Figure:
    """Error against parameters, multiply-adds and measured time per epoch."""
    figure, row = panels(1, 3, height=3.6, sharey=True)
    _, seconds = clock(families)
    for arch, family in families.items():
        for axes, cost in zip(row, (parameters, operations), strict=False):
            paper = [cost(arch, d) for d in RESULTS[arch]]
            axes.plot(paper, paper_values(arch, "error"), color=FAMILY_COLOURS[arch], **_BAND)
        for series in family:
            counted = [[cost(arch, d) for d in series.widths] for cost in (parameters, operations)]
            for axes, x in zip(row, [*counted, epoch_seconds(series, seconds)], strict=True):
                draw_points(axes, x, series.mean("error"), series.std("error"), "", **_joined(series))
    if not any(families.values()):
        row[2].set_xlim(1, 100)
    for axes, label in zip(row, ("parameters", "multiply-adds per image", "seconds per epoch"), strict=True):
        axes.set_xlabel(label)
        log_axes(axes)
    row[0].set_ylabel(AXIS_LABELS["error"])
    _legend(figure, families)
    return figure


_BAND: dict[str, Any] = {"linewidth": 5, "alpha": 0.3, "solid_capstyle": "round"}


def _joined(series: Series) -> dict[str, Any]:
    return marks(series) | {"linestyle": "-" if series.schedule == "paper" else ":", "linewidth": 1}


def _legend(figure: Figure, families: Families) -> None:
    kinds = {"the paper": _BAND} | dict(
        sorted({name(series): _joined(series) for family in families.values() for series in family}.items())
    )
    handles = [
        Line2D([], [], color=FAMILY_COLOURS[arch], linewidth=3, label=TITLES[arch]) for arch in families
    ]
    for label, look in kinds.items():
        face = "white" if look.get("markerfacecolor") == "white" else INK
        inked: dict[str, Any] = look | {"color": INK, "markerfacecolor": face}
        handles.append(Line2D([], [], label=label, **inked))
    figure.legend(handles=handles, loc="outside lower center", ncols=6, columnspacing=1.1, handlelength=1.6)
