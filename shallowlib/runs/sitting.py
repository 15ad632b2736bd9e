"""One process's share of a run: it resumes from the checkpoint, and keeps the books between the epochs."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any, cast

import numpy as np
from torch import nn

from ..data.dataset import Split
from ..device.checkpoint import Checkpoint, restore
from ..device.hardware import Hardware
from ..training.loop import STAGES, Trainer
from ..training.measure import measure, network_error
from .provenance import provenance
from .record import CURVES
from .spec import Spec
from .splits import Splits

PROBE_COST = 0.3  # a probe's epoch against the network's, for the time left
CURVE_POINTS = 20


class Paused(Exception):
    """Training stopped at a checkpoint because it was asked to."""


@dataclass(frozen=True)
class Watcher:
    """Whoever waits for a run: told of its progress, and asked after each epoch whether to pause."""

    report: Callable[[float, str], None] = lambda fraction, activity: None
    should_pause: Callable[[], bool] = lambda: False


def resume(spec: Spec, classes: int, hardware: Hardware, checkpoint: Checkpoint) -> Trainer:
    """The run as the checkpoint left it, or without one as it starts."""
    saved, history = checkpoint.load() or ({}, None)
    trainer = Trainer(spec.family, spec.d, classes, spec.seed, spec.recipe, hardware, history)
    if saved:
        restore(_modules(trainer), saved, checkpoint.path)
        for stage in STAGES:
            names = takewhile(saved.__contains__, (f"velocity.{stage}.{index}" for index in count()))
            trainer.velocities[stage] = [saved[name] for name in names]
    return trainer


def sit(trainer: Trainer, splits: Splits, checkpoint: Checkpoint, watcher: Watcher) -> None:
    """Train to the end or to a pause, and add the learning curve and this sitting to the history."""
    history, sitting = trainer.history, provenance() | trainer.hardware.describe()
    history.setdefault("sittings", []).append(sitting)
    curve, clock = history.setdefault("curve", []), _Clock(sitting)

    def report(stage: str, part: float) -> None:
        watcher.report(_progress(trainer, stage, part), trainer.activity(stage))

    for stage in trainer.epochs(splits.train, report):
        clock.stop(stage)
        if stage == "network" and (epoch := len(history[stage])) in _curve_epochs(trainer):
            curve.append({"epoch": epoch, **_curve_point(trainer, splits.validation or splits.test)})
        pause = watcher.should_pause() and _progress(trainer, stage, 0) < 1
        if pause or checkpoint.due:
            velocities = {f"velocity.{stage}.{index}": v for index, v in enumerate(trainer.velocities[stage])}
            checkpoint.save(_modules(trainer).state_dict() | velocities, history)
        if pause:
            raise Paused
        clock.start()


def _modules(trainer: Trainer) -> nn.ModuleDict:
    """All that is trained, under the names that a checkpoint has for it."""
    probes = {f"probe{layer}".replace(".", "/"): probe for layer, probe in trainer.probes.items()}
    scaled = {f"scaled{layer}": probe for layer, probe in trainer.scaled_probes.items()}
    return nn.ModuleDict({"network": trainer.network, **probes, **scaled})


def _progress(trainer: Trainer, current: str, part_of_epoch: float) -> float:
    done = total = 0.0
    for name, cost in zip(STAGES, (1, PROBE_COST), strict=True):
        if stage := getattr(trainer.recipe, name):
            done += cost * (len(trainer.history[name]) + (part_of_epoch if name == current else 0))
            total += cost * stage.epochs
    return done / total


def _curve_epochs(trainer: Trainer) -> np.ndarray:
    """About 20 epochs from the first to the last, closer together early, when the filters change fastest."""
    assert trainer.recipe.network
    return np.rint(1 + (trainer.recipe.network.epochs - 1) * np.linspace(0, 1, CURVE_POINTS) ** 1.5)


def _curve_point(trainer: Trainer, held_out: Split) -> dict[str, Any]:
    if trainer.recipe.linear_head:
        layer = measure(cast(nn.Sequential, trainer.network), held_out, trainer.hardware)
        found = layer.statistics() | {"error": layer.error}
    else:  # the network has no field matrices of its own
        found = {"error": network_error(trainer.network, held_out, trainer.hardware)}
    return {key: found.get(key) for key in CURVES}


class _Clock:
    """Keeps the times of a sitting up to date. CPU time still means something on a busy machine."""

    def __init__(self, sitting: dict[str, Any]):
        self.sitting, self.opened = sitting, time.perf_counter()
        self.epochs: list[tuple[float, float]] = []
        sitting.update(seconds=0.0, network_epochs=0, epoch_seconds=None, epoch_cpu_seconds=None)
        self.start()

    def start(self) -> None:
        self.wall, self.cpu = time.perf_counter(), time.process_time()

    def stop(self, stage: str) -> None:
        self.sitting["seconds"] = round(time.perf_counter() - self.opened, 2)
        if stage == "network":
            self.epochs.append((time.perf_counter() - self.wall, time.process_time() - self.cpu))
            wall, cpu = (round(statistics.median(times), 3) for times in zip(*self.epochs, strict=True))
            self.sitting.update(network_epochs=len(self.epochs), epoch_seconds=wall, epoch_cpu_seconds=cpu)
