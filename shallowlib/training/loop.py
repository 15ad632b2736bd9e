"""The training loop: the network, then its probes, resumable at the end of any epoch."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..architectures import blocks
from ..data.augment import draw_epoch
from ..data.dataset import Split
from ..filters.statistics import layer_statistics
from ..models import assemble, build_model
from .checkpoint import Checkpoint
from .hardware import Hardware
from .measure import measure
from .probes import Probes
from .recipes import BATCH_SIZE, Recipe, Stage
from .step import Step, fastest

CURVE_POINTS = 20
STAGES = ("network", "probe")
PROBE_COST = 0.3  # a probe's epoch against the network's, for the time left


class Diverged(ValueError):
    """The loss or the weights stopped being finite numbers."""


class Paused(Exception):
    """Training stopped at a checkpoint because it was asked to."""


@dataclass(frozen=True)
class Watcher:
    """Whoever waits for a run: told of its progress, and asked after each epoch whether to pause."""

    report: Callable[[float, str], None] = lambda fraction, activity: None
    should_pause: Callable[[], bool] = lambda: False


class Trainer:
    """The networks of one run, and the history of their training."""

    def __init__(self, arch: str, d: int, classes: int, seed: int, recipe: Recipe, hardware: Hardware):
        self.seed, self.recipe, self.hardware = seed, recipe, hardware
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = build_model(
                arch, d, num_classes=classes, output_bias=recipe.output_bias, slim_head=recipe.slim_head
            )
            sizes = {layer: blocks(arch, d)[layer - 1].outputs for layer in recipe.probed_layers}
            self.readouts = {layer: nn.Linear(size, classes, bias=False) for layer, size in sizes.items()}
        self._modules = nn.ModuleDict(
            {
                "network": self.network,
                **{f"probe{layer}": readout for layer, readout in self.readouts.items()},
            }
        )
        self._modules.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # The loss by epoch of each stage, the curve of the network's stage, and a sitting per process.
        self.history: dict[str, Any] = {"network": [], "probe": [], "curve": [], "sittings": []}

    def probed(self, layer: int) -> nn.Sequential:
        """The network cut at ``layer``, with that layer's probe."""
        return assemble(list(self.network)[:layer], self.readouts[layer])

    def step_for(self, name: str, stage: Stage, train: Split) -> Step:
        model = self.network if name == "network" else Probes(self.network, self.readouts)
        images, labels = (torch.from_numpy(array).to(self.hardware.device) for array in train)
        return Step(model, images, labels, stage, self.hardware)

    def fit(
        self, train: Split, held_out: Split, checkpoint: Checkpoint, watcher: Watcher, sitting: dict[str, Any]
    ) -> None:
        """Train what ``checkpoint`` has left to do. ``sitting`` describes this process for the history."""
        saved: dict[str, Tensor] = {}
        if state := checkpoint.load():
            saved, self.history = state
            self._modules.load_state_dict({name: saved[name] for name in self._modules.state_dict()})
        self.history["sittings"].append(sitting)
        clock = _Clock(sitting)

        for name in STAGES:
            stage, losses = getattr(self.recipe, name), self.history[name]
            if stage is None or len(losses) == stage.epochs:
                continue
            step = self.step_for(name, stage, train)
            velocities = {f"velocity.{name}.{index}": tensor for index, tensor in enumerate(step.velocities)}
            if losses:
                for key, velocity in velocities.items():
                    velocity.copy_(saved[key])
            run = fastest(step)
            for epoch in range(len(losses), stage.epochs):
                clock.start_epoch()
                losses.append(self._epoch(name, epoch, step, run, watcher))
                clock.end_epoch(name)
                if name == "network" and epoch + 1 in _curve_epochs(stage.epochs):
                    self.history["curve"].append({"epoch": epoch + 1, **self._curve_point(held_out)})
                pause = watcher.should_pause() and self._progress(name, 0) < 1
                if pause or checkpoint.due:
                    checkpoint.save(self._modules.state_dict() | velocities, self.history)
                if pause:
                    raise Paused

    def _epoch(
        self, name: str, epoch: int, step: Step, run: Callable[[Tensor], None], watcher: Watcher
    ) -> float:
        count = len(step.labels)
        batches = (
            draw_epoch(count, self.seed, STAGES.index(name), epoch).to(self.hardware.device).split(BATCH_SIZE)
        )
        step.model.train()
        step.lr.fill_(step.stage.rate(epoch))
        step.loss_sum.zero_()
        activity = f"{'epoch' if name == 'network' else 'probe'} {epoch + 1}/{step.stage.epochs}"
        for index, batch in enumerate(batches):
            if index % 10 == 0:
                watcher.report(self._progress(name, index / len(batches)), activity)
            run(batch)
        loss = step.loss_sum.item() / count  # the one wait for the device
        if not math.isfinite(loss):
            raise Diverged(f"the loss turned NaN or infinite in {activity}")
        return loss

    def _curve_point(self, held_out: Split) -> dict[str, Any]:
        found = measure(self.network, held_out, self.hardware)
        if not found.finite:
            raise Diverged(f"the weights or the features overflowed in epoch {len(self.history['network'])}")
        layer = layer_statistics(found.factors)
        return {
            "error": found.error,
            **{key: layer[key] for key in ("noise", "clusters", "cluster_size", "negatives")},
        }

    def _progress(self, current: str, part_of_epoch: float) -> float:
        done = total = 0.0
        for name, cost in zip(STAGES, (1, PROBE_COST), strict=True):
            if stage := getattr(self.recipe, name):
                done += cost * (len(self.history[name]) + (part_of_epoch if name == current else 0))
                total += cost * stage.epochs
        return done / total

    @property
    def exact(self) -> Hardware:
        """The device in float32, in which a record's numbers are measured whatever trained the run."""
        return replace(self.hardware, dtype=torch.float32)


class _Clock:
    """Keeps the times of a sitting up to date. CPU time still means something on a busy machine."""

    def __init__(self, sitting: dict[str, Any]):
        self.sitting, self.started = sitting, time.perf_counter()
        self.epochs: list[tuple[float, float]] = []
        sitting.update(seconds=0.0, network_epochs=0, epoch_seconds=None, epoch_cpu_seconds=None)

    def start_epoch(self) -> None:
        self.wall, self.cpu = time.perf_counter(), time.process_time()

    def end_epoch(self, stage: str) -> None:
        self.sitting["seconds"] = round(time.perf_counter() - self.started, 2)
        if stage == "network":
            self.epochs.append((time.perf_counter() - self.wall, time.process_time() - self.cpu))
            wall, cpu = (round(statistics.median(times), 3) for times in zip(*self.epochs, strict=True))
            self.sitting.update(network_epochs=len(self.epochs), epoch_seconds=wall, epoch_cpu_seconds=cpu)


def _curve_epochs(epochs: int) -> set[int]:
    """About 20 epochs from the first to the last, closer together early, when the filters change fastest."""
    return set(np.rint(1 + (epochs - 1) * np.linspace(0, 1, CURVE_POINTS) ** 1.5).astype(int).tolist())
