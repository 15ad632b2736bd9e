"""Time an epoch of VGG-5 with more filters per layer, and with more layers. Needs a CUDA card with 40 GB.

python benchmarks/width.py results/width-against-depth.json
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

from compare import random_images, side_by_side, stepping
from torch import nn

from shallowlib.architectures import blocks
from shallowlib.device.hardware import Hardware, choose_hardware
from shallowlib.models import _layer, assemble
from shallowlib.runs.provenance import provenance
from shallowlib.training.recipes import BATCH_SIZE, make_recipe
from shallowlib.training.step import Step

WIDTHS = (8, 16)  # the paper's two thinnest; a hundred times the next has four billion weights
FACTORS = (1, 3, 10, 30, 100)
IMAGES = 50_000


def grown(d: int, filters: int, layers: int) -> nn.Sequential:
    """VGG-5 with ``filters`` times the filters, and each layer repeated ``layers`` times before it pools."""
    plan = [
        replace(block, inputs=block.filters if repeat else block.inputs, pool=repeat == layers - 1)
        for block in blocks("vgg5", d * filters)
        for repeat in range(layers)
    ]
    return assemble(map(_layer, plan), nn.Linear(plan[-1].outputs, 100, bias=False))


def epoch_seconds(d: int, filters: int, layers: int, hardware: Hardware) -> float:
    with hardware.device:
        model = grown(d, filters, layers)
    hardware.place(model)
    step = Step(model, random_images(1000), make_recipe("vgg5", d, "paper").network, hardware)
    (seconds,) = side_by_side([stepping(step)], 5, 5 if filters * layers > 10 else 50)
    return round(seconds * IMAGES / BATCH_SIZE, 4)


def main(path: str) -> None:
    hardware = choose_hardware("cuda")
    growths = sorted({pair for factor in FACTORS for pair in ((factor, 1), (1, factor))})
    with hardware.tuned():
        timings = [
            {
                "d": d,
                "filters": filters,
                "layers": layers,
                "seconds": epoch_seconds(d, filters, layers, hardware),
            }
            for d in WIDTHS
            for filters, layers in growths
        ]
    about = {"provenance": provenance() | hardware.describe(), "timings": timings}
    Path(path).write_text(json.dumps(about, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
