"""How long a run will take, from a few steps timed on this machine."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import torch

from ..data.augment import draw_epoch
from ..data.dataset import Dataset, Split
from ..device.graph import GraphedStep, fastest
from ..device.hardware import Hardware
from ..training.loop import STAGES, Trainer
from ..training.recipes import BATCH_SIZE
from .sitting import CURVE_POINTS
from .spec import Spec
from .train import hardware_for

FORWARD_SHARE = 0.4  # of a step


def estimate_seconds(spec: Spec, dataset: Dataset, hardware: Hardware) -> float:
    """The time of the whole run, with the machine as busy as it is now."""
    recipe = spec.recipe
    classes = recipe.classes or len(dataset.class_names)
    share = classes / len(dataset.class_names)
    # Runs that differ only in their seed or their rates are timed once.
    changes = tuple(change for change in spec.changes if change[0] == "untrained")
    alike = replace(spec, seed=0, schedule="short" if recipe.slim_head else "paper", changes=changes)
    steps = math.ceil(len(dataset.train.labels) * share * (1 - recipe.validation) / BATCH_SIZE)
    test_steps = FORWARD_SHARE * len(dataset.test.labels) * share / BATCH_SIZE
    seconds = 0.0
    for name in STAGES:
        if stage := getattr(recipe, name):
            passes = (
                min(stage.epochs, CURVE_POINTS) + 2 if name == "network" else 2 * len(recipe.probed_layers)
            )
            step = _step_seconds(alike, name, classes, hardware)
            seconds += step * (stage.epochs * steps + passes * test_steps)
    return seconds


def say_duration(seconds: float) -> str:
    """
    >>> [say_duration(seconds) for seconds in (0.2, 200, 9000)]
    ['1 s', '3 min', '2.5 h']
    """
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def seconds_per_call(call: Callable[[], object], device: torch.device, duration: float) -> float:
    """The median over calls that last ``duration`` seconds in all."""
    times: list[float] = []
    while sum(times) < duration:
        start = time.perf_counter()
        call()
        if device.type != "cpu":
            torch.accelerator.synchronize()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


@cache
def _step_seconds(spec: Spec, stage: str, classes: int, hardware: Hardware) -> float:
    images = np.random.default_rng(0).integers(256, size=(BATCH_SIZE, 32, 32, 3), dtype=np.uint8)
    noise, hardware = Split(images, np.arange(BATCH_SIZE) % classes), hardware_for(spec, hardware, classes)
    with hardware.tuned(), hardware.seeded(0):
        trainer = Trainer(spec.family, spec.d, classes, 0, spec.recipe, hardware)
        step = trainer.network_step(noise) if stage == "network" else trainer.probe_step(noise)
        run = fastest(step, hardware.device)
        draws = draw_epoch(BATCH_SIZE, 0).to(hardware.device)
        for _ in range(GraphedStep.WARM_UP + 2 if hardware.device.type == "cuda" else 1):
            run(draws)
        return seconds_per_call(lambda: run(draws), hardware.device, 0.4)
