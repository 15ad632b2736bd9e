"""Figures of a data set's geometry, spectra and modes."""

from collections.abc import Mapping, Sequence
from math import comb

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from ...paper.fits import PowerLaw
from ...structure.fourier import fourier_reconstruction
from ...structure.geometry import linearly_separable
from ...structure.superclasses import LABELS
from ...structure.surveys.store import Summary
from ..style import BLUE, COLOURS, GREY, INK, RED, log_axes, panels, plain, styled
from .common import picture, signed

MARKED = ("people", "trees", "flowers", "large carnivores", "large natural outdoor scenes", "food containers")
BY_SUPERCLASS = np.concatenate(list(LABELS.values()))


@styled
def mean_images(data: Summary) -> Figure:
    """Every class's mean image, five to a superclass."""
    figure, grid = panels(5, 4, height=3.7)
    for axes, (name, labels) in zip(grid.flat, LABELS.items(), strict=True):
        means = np.pad(
            data["class_means"][list(labels)], [(0, 0), (0, 0), (1, 1), (0, 0)], constant_values=255
        )
        picture(axes, np.hstack(list(means)))
        axes.set_title(name, size=7.5, loc="center", pad=3)
        axes.axis("off")
    return figure


@styled
def projections(data: Summary) -> Figure:
    figure, row = panels(1, 2, height=3.7)
    for axes, key, axis in zip(
        row, ("on_components", "on_discriminants"), ("component", "discriminant"), strict=True
    ):
        axes.scatter(*data[key].T, s=14, color=GREY, alpha=0.35, lw=0)
        for name, colour, marker in zip(MARKED, COLOURS, "o^sDvP", strict=True):
            axes.scatter(
                *data[key][list(LABELS[name])].T, s=28, color=colour, marker=marker, label=name, lw=0
            )
        title = "PCA ignores the labels" if axis == "component" else "LDA uses them"
        axes.set(xlabel=f"first {axis}", ylabel=f"second {axis}", title=title)
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


@styled
def components(data: Summary) -> Figure:
    figure, row = panels(1, len(data["components"]), height=1.05)
    for axes, pattern, share in zip(row, data["components"], data["variance_shares"], strict=False):
        signed(axes, pattern, f"{share:.1%}")
    return figure


@styled
def plane_examples(sets: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    figure, row = panels(1, len(sets), height=2.3)
    for axes, (name, (points, labels)) in zip(row, sets.items(), strict=True):
        for label, colour, marker in ((0, BLUE, "o"), (1, RED, "^")):
            axes.scatter(*points[labels == label].T, s=10, color=colour, marker=marker, lw=0)
        verdict = "separable" if linearly_separable(points, labels) else "not separable"
        axes.set(
            title=f"{name}: {verdict}",
            xticks=[],
            yticks=[],
            aspect="equal",
            xlim=(-1.2, 1.2),
            ylim=(-1.2, 1.2),
        )
    return figure


@styled
def separability(data: Summary) -> Figure:
    figure, (left, right) = panels(1, 2, height=3.3, width_ratios=[1, 1.15])
    found = data["separability"]
    points, dimensions = found["images"], np.arange(1, max(found["dimensions"]) + 1)
    cover = [sum(comb(points - 1, j) for j in range(k + 1)) / 2 ** (points - 1) for k in dimensions.tolist()]
    left.plot(found["dimensions"], found["true"], "o-", color=RED, label="true labels")
    left.plot(found["dimensions"], found["shuffled"], "s", color=GREY, label="shuffled")
    left.plot(dimensions, cover, color=GREY, lw=1, label="Cover's formula")
    left.set(
        xlabel="principal components", ylabel="share of pairs separable", title=f"{points} training images"
    )
    left.legend(loc="upper left")
    accuracies = data["pair_accuracies"][np.ix_(BY_SUPERCLASS, BY_SUPERCLASS)]
    shown = picture(right, accuracies, cmap="magma", vmin=0.5, vmax=1)
    right.set(title="Test images, every pair", xlabel="classes, by superclass")
    figure.colorbar(shown, label="accuracy", shrink=0.9)
    return figure


@styled
def spectra(data: Summary, law: PowerLaw) -> Figure:
    figure, (left, right) = panels(1, 2, height=2.9)
    rings = np.arange(1, 16)
    left.plot(rings, data["spectrum"][rings], "o", label="training images")
    left.plot(rings, law(rings), color=INK, lw=1, label=f"slope {law.exponent:.2f}".replace("-", "−"))
    log_axes(left, [1, 2, 4, 8, 15])
    left.set(xlabel="cycles per image", ylabel="mean power", title="Slow waves dominate")
    left.legend()
    kept = data["energy_kept"]
    right.plot(np.arange(1, len(kept) + 1), kept)
    right.set(xscale="log", ylim=(0, 1.02), xlabel="largest coefficients kept", ylabel="share of the energy")
    right.set_xticks([1, 10, 100, 1000], ["1", "10", "100", "1,000"])
    right.set_title("A few of them are most of a test image")
    right.grid(True)
    return figure


def portrait() -> np.ndarray:
    """Matplotlib's public-domain photograph of Grace Hopper, grey and as small as a CIFAR image."""
    with Image.open(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))) as image:
        return np.asarray(ImageOps.fit(image.convert("L"), (32, 32), centering=(0.5, 0.2))) / 255


@styled
def reconstructions(images: Mapping[str, np.ndarray], counts: Sequence[int]) -> Figure:
    figure, grid = panels(
        len(images), len(counts), height=0.3 + 7.2 / len(counts) * len(images), squeeze=False
    )
    for index, (row, (name, image)) in enumerate(zip(grid, images.items(), strict=True)):
        for axes, count in zip(row, counts, strict=True):
            title = "" if index else f"all {count:,}" if count == image.size else f"{count}"
            rebuilt = fourier_reconstruction(image[None], count)[0]
            picture(axes, rebuilt, title, cmap="gray", vmin=image.min(), vmax=image.max())
        row[0].set_ylabel(plain(name))
    return figure


@styled
def modes(data: Summary, count: int = 5) -> Figure:
    """The strongest modes: the pattern, and the classes at the two ends of each."""
    figure, (patterns, ends) = panels(2, count, height=2.9, height_ratios=[1.15, 1])
    for mode in range(count):
        signed(patterns[mode], data["v"][mode], f"mode {mode + 1}, s = {data['s'][mode]:.3f}")
        order = [
            plain(data["class_names"][label].replace("_", " ")) for label in np.argsort(-data["u"][:, mode])
        ]
        ends[mode].text(0.5, 1, "\n".join(order[:3]), color="#b2182b", ha="center", va="top", size=8.5)
        ends[mode].text(0.5, 0.5, "against", color=GREY, ha="center", va="center", size=8, style="italic")
        ends[mode].text(0.5, 0, "\n".join(order[-3:]), color="#2166ac", ha="center", va="bottom", size=8.5)
        ends[mode].axis("off")
    return figure
