"""``python -m shallowlib.questions.width``: does width or depth slow a GPU more? Prints the times as JSON."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from ..architectures import Block, blocks, multiply_adds
from ..data.augment import draw_epoch
from ..models import assemble, build_layer
from ..runs.estimate import seconds_per_call
from ..runs.provenance import provenance
from ..training.hardware import Hardware, choose_hardware
from ..training.recipes import BATCH_SIZE, make_recipe
from ..training.step import GraphedStep, Step, fastest

WIDTHS = (8, 16)  # those of the paper's VGG-5 that still fit on a large card when a hundred times wider
FACTORS = (3, 10, 30, 100)
CLASSES = 100


def deepened(layers: list[Block], factor: int) -> list[Block]:
    """Each layer ``factor`` times over, with the pooling after its last copy.

    >>> [(block.filters, block.side) for block in deepened(blocks("vgg5", 8), 2)][:4]
    [(8, 32), (8, 16), (16, 16), (16, 8)]
    """
    return [
        replace(block, inputs=block.filters if copy else block.inputs, pool=block.pool and copy == factor - 1)
        for block in layers
        for copy in range(factor)
    ]


def step_seconds(layers: list[Block], hardware: Hardware) -> float:
    """The median time of a training step on random images."""
    with hardware.device:  # a billion weights take long to draw on the host
        model = assemble(map(build_layer, layers), nn.Linear(layers[-1].outputs, CLASSES, bias=False))
        images = torch.randint(256, (BATCH_SIZE, 32, 32, 3), dtype=torch.uint8)
        labels = torch.arange(BATCH_SIZE) % CLASSES
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    stage = make_recipe("vgg5", WIDTHS[0], "paper").network
    assert stage is not None
    run, draws = fastest(Step(model, images, labels, stage, hardware)), draw_epoch(BATCH_SIZE, 0)
    draws = draws.to(hardware.device)
    for _ in range(GraphedStep.WARM_UP + 2):
        run(draws)
    seconds_per_call(lambda: run(draws), hardware.device, 1e-9)  # waits for the warm-up to end
    return seconds_per_call(lambda: run(draws), hardware.device, 0.4)


def timings(hardware: Hardware, factors: tuple[int, ...] = FACTORS) -> Iterator[dict[str, Any]]:
    for d in WIDTHS:
        for wider, deeper in [
            (1, 1),
            *((factor, 1) for factor in factors),
            *((1, factor) for factor in factors),
        ]:
            layers = deepened(blocks("vgg5", d * wider), deeper)
            with hardware.tuned():
                seconds = step_seconds(layers, hardware)
            work = multiply_adds(layers, CLASSES)
            yield {"d": d, "wider": wider, "deeper": deeper, "multiply_adds": work, "step_seconds": seconds}


if __name__ == "__main__":
    try:
        card = choose_hardware("cuda")
        result = {"format": 1, "timings": list(timings(card)), "provenance": provenance() | card.describe()}
    except ValueError:
        sys.exit("This measurement needs a CUDA card; run it on a machine that has one.")
    except torch.OutOfMemoryError:
        sys.exit("The widest network does not fit on this card; use one with 40 GB.")
    print(json.dumps(result, indent=1))
