"""What goes into training, and what happens during it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ..architectures import TITLES
from ..runs.record import Run
from ..training.recipes import make_recipe
from .style import BLUE, FAMILY_COLOURS, GREY, panels, styled


@styled
def augmentation(images: np.ndarray, copies: int = 9) -> Figure:
    """A row for each of the (N, 32, 32, 3) uint8 ``images``: itself, then what training makes of it."""
    import torch

    from ..data.augment import augment, draw_epoch

    figure, grid = panels(len(images), copies + 1, height=0.76 * len(images) + 0.3, squeeze=False)
    for index, (row, picture) in enumerate(zip(grid, images, strict=True)):
        draws = draw_epoch(copies, index)
        draws[:, 0] = index
        seen = (augment(torch.from_numpy(images), draws).permute(0, 2, 3, 1).numpy() + 1) / 2
        for axes, shown in zip(row, [picture, *seen.clip(0, 1)], strict=True):
            axes.imshow(shown)
            axes.set_axis_off()
    for epoch, axes in enumerate(grid[0]):
        axes.set_title(f"epoch {epoch}" if epoch else "stored", size=8.5)
    return figure


@styled
def learning_rates(widths: dict[str, int]) -> Figure:
    """The learning rate by epoch on the paper's schedule and on the short one, at one width per family."""
    figure, row = panels(1, 2, height=2.8, sharey=True)
    for axes, schedule in zip(row, ("paper", "short"), strict=True):
        for arch, d in widths.items():
            if stage := make_recipe(arch, d, schedule).network:
                rates = [stage.rate(epoch) for epoch in range(stage.epochs)]
                look = {"color": FAMILY_COLOURS[arch], "linewidth": 1.5, "label": f"{TITLES[arch]}, d = {d}"}
                axes.stairs(rates, baseline=None, **look)
        axes.set(title=f"{schedule} schedule", xlabel="epoch", yscale="log")
        axes.grid(True)
    row[0].set_ylabel("learning rate")
    row[0].legend()
    return figure


@styled
def learning_curves(run: Run, others: Sequence[Run] = ()) -> Figure:
    """Loss, error and noise by epoch: ``run`` in colour and ``others`` in grey, marked with their widths."""
    figure, row = panels(1, 3, height=2.9)
    widths = sorted({one.summary["d"] for one in (*others, run)})
    for one in (*others, run):
        curves, colour = one.record["curves"], BLUE if one is run else GREY
        epochs = [point["epoch"] for point in curves["points"]]
        lines = [(list(range(1, len(curves["loss"]) + 1)), curves["loss"])]
        lines += [(epochs, [point[key] or 0 for point in curves["points"]]) for key in ("error", "noise")]
        for axes, (x, y) in zip(row, lines, strict=True):
            axes.plot(
                x,
                y,
                color=colour,
                linewidth=1.8 if one is run else 1,
                marker="o",
                markevery=[-1],
                markersize=2,
            )
            # Neighbouring widths can end at one height, so their labels take turns in two columns.
            label = " " * (1 + 5 * (widths.index(one.summary["d"]) % 2)) + str(one.summary["d"])
            axes.annotate(label, (x[-1], y[-1]), color=colour, va="center", size=8)
    for axes, title in zip(row, ("training loss", "test error", "noise per filter"), strict=True):
        axes.set(title=title, xlabel="epoch")
        axes.set_xlim(0, 1.22 * axes.dataLim.x1)
        axes.grid(True)
    return figure
