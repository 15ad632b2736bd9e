"""Figures of learning in a linear CNN, and of the same modes in LeNet-3."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...structure.fourier import power
from ...structure.linear import Trajectory, convolution_matrix, fourier_matrix
from ...structure.modes import Modes
from ...structure.nulls import Comparison
from ...structure.patterns import SUMS_OF_COSINES
from ...structure.surveys.store import Summary
from ..style import COLOURS, GREY, INK, RED, panels, styled
from .common import picture, signed


@styled
def convolution(kernel: np.ndarray) -> Figure:
    matrix, q = convolution_matrix(kernel), fourier_matrix(len(kernel))
    figure, (left, middle, right) = panels(1, 3, height=2.9, width_ratios=[1, 2, 2])
    signed(left, kernel, "kernel $k$")
    signed(middle, matrix, "$K$, on pixels")
    picture(right, abs(q @ matrix @ q.conj().T), "$|Q K Q^H|$, on waves", cmap="Greys")
    return figure


@styled
def training_sets(sets: Mapping[str, np.ndarray]) -> Figure:
    figure, row = panels(1, len(sets), height=1.15, width_ratios=[len(images) for images in sets.values()])
    for axes, (name, images) in zip(row, sets.items(), strict=True):
        strip = np.hstack([np.pad(image, 1, constant_values=np.nan) for image in images])
        signed(axes, strip, name, abs(images).max())
        axes.axis("off")
    return figure


@styled
def against_theory(
    s: np.ndarray, networks: Mapping[str, tuple[np.ndarray, np.ndarray, np.ndarray]]
) -> Figure:
    """For each network, a (steps, modes) by gradient descent, by the exact law and by the sigmoid."""
    figure, row = panels(1, len(networks), height=3.2, sharey=True)
    for axes, (name, (trained, exact, sigmoid)) in zip(row, networks.items(), strict=True):
        _levels(axes, s)
        dots = np.arange(0, len(trained), max(1, len(trained) // 50))
        for mode, colour in zip(range(len(s)), COLOURS, strict=False):
            axes.plot(exact[:, mode], color=colour, lw=1.2)
            axes.plot(sigmoid[:, mode], ":", color=INK, lw=0.9)
            axes.plot(dots, trained[dots, mode], "o", color=colour, ms=3.5, mfc="white")
        axes.set(title=name, xlabel="step")
    row[0].set_ylabel("effective singular value $a$")
    key = [
        Line2D([], [], color=INK, marker="o", ms=3.5, mfc="white", lw=0, label="gradient descent"),
        Line2D([], [], color=INK, lw=1.2, label="exact law"),
        Line2D([], [], color=INK, lw=0.9, ls=":", label="sigmoid"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=3)
    return figure


@styled
def frequency_race(run: Trajectory, shares: Mapping[str, np.ndarray]) -> Figure:
    """The first class's three waves in the kernel, and a bar for each (3,) of ``shares`` of their power."""
    figure, (left, right) = panels(1, 2, height=3)
    amplitudes, before = np.sqrt(power(run.kernels)), np.zeros(len(shares))
    for index, ((f, g), amplitude) in enumerate(SUMS_OF_COSINES[0].items()):
        left.plot(amplitudes[:, f, g], label=f"wave ({f}, {g}), amplitude {amplitude:g}")
        widths = np.array([found[index] for found in shares.values()])
        right.barh(list(shares), widths, left=before, height=0.6)
        before = before + widths
    left.set(yscale="log", xlabel="step", ylabel="amplitude in the kernel", title="The race")
    right.set(xlim=(0, 1), xlabel="share of the power", title="The result")
    right.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=3)
    return figure


@styled
def shape_modes(modes: Modes, names: Sequence[str]) -> Figure:
    figure, (patterns, weights) = panels(2, len(modes.s), height=2.9, height_ratios=[1.3, 1])
    for mode, u in enumerate(modes.u.T):
        side = round(len(modes.v) ** 0.5)
        signed(
            patterns[mode], modes.v[:, mode].reshape(side, side), f"mode {mode + 1}, s = {modes.s[mode]:.2f}"
        )
        weights[mode].barh(names, u, color=np.where(u > 0, "#b2182b", "#2166ac"))
        weights[mode].set(xlim=(-1, 1), ylim=(len(u) - 0.4, -0.6), xticks=[-1, 0, 1])
        weights[mode].tick_params(labelleft=mode == 0, left=False)
    return figure


@styled
def moment(run: Trajectory, step: int, field: np.ndarray, names: Sequence[str]) -> Figure:
    """Training at one step: the curves, the kernel's spectrum and the filter's field matrix."""
    figure, (curves, spectrum, outputs) = panels(1, 3, height=2.6, width_ratios=[2.1, 1, 1])
    curves.plot(run.a / run.modes.s)
    curves.axvline(step, color=INK, lw=1)
    curves.set(xlabel="step", ylabel="$a / s$", title="Modes learned")
    names_of_modes = [f"mode {mode + 1}" for mode in range(len(run.modes.s))]
    curves.legend(names_of_modes, loc="lower right", frameon=True, framealpha=1, edgecolor="none")
    amplitudes = np.sqrt(power(run.kernels[[step, -1]]))
    picture(
        spectrum,
        np.fft.fftshift(amplitudes[0]),
        "the kernel's waves",
        cmap="Greys",
        vmin=0,
        vmax=amplitudes[1].max(),
    )
    signed(outputs, field, "field matrix", 1)
    outputs.set_yticks(range(len(names)), names, size=8)
    outputs.set_xticks(range(len(names)), names, size=8, rotation=90)
    return figure


@styled
def in_lenet3(found: Summary) -> Figure:
    """a / s for each mode and seed on the two sets, and the test loss on the photographs."""
    figure, row = panels(1, 3, height=3)
    steps = found["steps"][1:]
    for axes, name in zip(row, ("shapes", "photographs"), strict=False):
        _levels(axes, np.ones(1))
        learned = (
            found[f"{name}_effective"].diagonal(0, 2, 3)[:, 1:] / found[f"{name}_s"]
        )  # (seeds, steps, modes)
        for mode, curves in enumerate(learned.T):
            axes.plot(steps, curves, color=COLOURS[mode], lw=1)[0].set_label(f"mode {mode + 1}")
        axes.set(
            title=f"Four {name}" if name == "shapes" else "Four classes of photographs",
            ylabel="$a / s$",
        )
    row[2].plot(steps, found["photographs_loss"].T[1:], color=INK, lw=1)
    row[2].axhline(found["best_linear_test_loss"], color=GREY, ls="--", lw=1)
    row[2].text(
        steps[0], found["best_linear_test_loss"] - 0.004, "best\nlinear map", color=GREY, va="top", size=8.5
    )
    row[2].set(title="Their test loss", ylabel="loss")
    for axes in row:
        axes.set(xscale="log", xlabel="step")
        axes.set_xticks([10, 100, 1000], ["10", "100", "1,000"])
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


@styled
def closeness_by_mode(tests: Sequence[Comparison]) -> Figure:
    figure, axes = panels(height=2.7)
    modes = np.arange(1, len(tests) + 1)
    low, high = np.array([np.quantile(found.null / found.chance, [0.025, 0.975]) for found in tests]).T
    axes.fill_between(modes, low, high, color=GREY, alpha=0.3, lw=0, step="mid", label="95% of shuffles")
    axes.plot(modes, [found.observed / found.chance for found in tests], "o", color=RED, label="observed")
    axes.set(xlabel="mode of CIFAR-100, strongest first", ylabel="distance in clusters / chance")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def _levels(axes: Axes, s: np.ndarray) -> None:
    for level in s:
        axes.axhline(level, color=GREY, lw=0.6, alpha=0.6)
