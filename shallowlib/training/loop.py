"""The training loop: the network, then its probes, resumable at the end of any epoch."""

import math
import statistics
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from torch import nn

from ..data.augment import draw_epoch
from ..data.dataset import Split
from ..device import narrow_head
from ..device.checkpoint import Checkpoint, State
from ..device.clock import Clock
from ..device.graph import Call, fastest
from ..device.hardware import Hardware
from ..families import Family, as_family
from ..models import assemble, cut
from .measure import Diverged, measure, network_error, root_mean_squares
from .probes import Probe, Probes
from .recipes import BATCH_SIZE, Recipe
from .step import Step

STAGES = ("network", "probe")
PROBE_COST = 0.3  # a probe's epoch against the network's, for the time left
CURVE_POINTS = 20
CURVE_STATISTICS = ("noise", "clusters", "cluster_size", "negatives")


class Paused(Exception):
    """Training stopped at a checkpoint because it was asked to."""


@dataclass(frozen=True)
class Watcher:
    """Whoever waits for a run: told of its progress, and asked after each epoch whether to pause."""

    report: Callable[[float, str], None] = lambda fraction, activity: None
    should_pause: Callable[[], bool] = lambda: False


class Trainer:
    """The network and the probes of one run, and the history of their training: new, or as ``saved``."""

    def __init__(
        self,
        arch: str | Family,
        d: int,
        classes: int,
        seed: int,
        recipe: Recipe,
        hardware: Hardware,
        saved: State | None = None,
    ):
        self.family, self.seed, self.recipe, self.hardware = as_family(arch), seed, recipe, hardware
        with hardware.seeded(seed):
            self.network = self.family.build(d, classes, **recipe.build_options).eval()
            self.probes = {layer: Probe(self._outputs(layer), classes) for layer in recipe.probed_layers}
        # The loss by epoch of each stage, the curve of the network's stage, and a sitting per process.
        self.history: dict[str, Any] = {"network": [], "probe": [], "curve": [], "sittings": []}
        self.saved, self.history = saved or ({}, self.history)
        self.head = cast(Any, None if recipe.slim_head else self.network.readout)  # VGG-16's wide one
        if not saved and not recipe.slim_head and narrow_head.pays(self.head, hardware.device):
            self.history["head_depth"] = narrow_head.DEPTH
        if "head_depth" in self.history:
            narrow_head.narrow(self.head, self.history["head_depth"])

        self.scaled_probes: dict[int | str, Probe] = {}
        self.modules = nn.ModuleDict({"network": self.network})
        self.modules.update({f"probe{layer}".replace(".", "/"): x for layer, x in self.probes.items()})
        if "scales" in self.history:
            self._add_scaled_probes()
        hardware.place(self.modules)
        if saved:
            self.modules.load_state_dict({name: self.saved[name] for name in self.modules.state_dict()})

    def fit(
        self, train: Split, held_out: Split, checkpoint: Checkpoint, watcher: Watcher, sitting: dict[str, Any]
    ) -> None:
        """Train what is left to do. ``sitting`` describes this process for the history."""
        self.history["sittings"].append(sitting)
        clock = Clock(sitting)
        for name in STAGES:
            stage, losses = getattr(self.recipe, name), self.history[name]
            if stage is None or len(losses) == stage.epochs:
                continue
            step = self.step_for(name, train)
            velocities = {f"velocity.{name}.{index}": tensor for index, tensor in enumerate(step.velocities)}
            if losses:
                for key, velocity in velocities.items():
                    velocity.copy_(self.saved[key])
            run = fastest(step, self.hardware.device)
            for epoch in range(len(losses), stage.epochs):
                with clock.epoch(name):
                    losses.append(self._epoch(name, epoch, step, run, watcher))
                if name == "network" and epoch + 1 in _curve_epochs(stage.epochs):
                    self.history["curve"].append({"epoch": epoch + 1, **self._curve_point(held_out)})
                pause = watcher.should_pause() and self._progress(name, 0) < 1
                if pause or checkpoint.due:
                    checkpoint.save(self.modules.state_dict() | velocities, self.history)
                if pause:
                    raise Paused

    def step_for(self, name: str, train: Split) -> Step:
        """The step of the stage "network" or "probe"."""
        stage = getattr(self.recipe, name)
        if name == "network":
            return Step(self.network.train(), train, stage, self.hardware)
        if self.family.name == "vgg16" and not self.history["probe"]:
            self.history["scales"] = root_mean_squares(self._all_probes(), train, self.hardware)
            self._add_scaled_probes()
        probes = self._all_probes()
        return Step(probes, train, stage, self.hardware, heads=len(probes.depths))

    def probed(self, layer: int | str, scaled: bool = False) -> nn.Sequential:
        """The network cut at ``layer``, with that layer's probe."""
        return assemble(cut(self.network, layer), (self.scaled_probes if scaled else self.probes)[layer])

    def _epoch(self, name: str, epoch: int, step: Step, run: Call, watcher: Watcher) -> float:
        """Train for one epoch and return its mean loss. Its randomness depends on ``key`` alone."""
        count, key = len(step.labels), (self.seed, STAGES.index(name), epoch)
        batches = draw_epoch(count, *key).to(self.hardware.device).split(BATCH_SIZE)
        step.model.train()
        step.lr.fill_(step.stage.rate(epoch))
        step.loss_sums.zero_()
        activity = f"{'epoch' if name == 'network' else 'probe'} {epoch + 1}/{step.stage.epochs}"
        with self.hardware.seeded(int(np.random.SeedSequence(key).generate_state(1)[0])):  # for dropout
            for index, batch in enumerate(batches):
                if index % 10 == 0:
                    watcher.report(self._progress(name, index / len(batches)), activity)
                run(batch)
        # The one wait for the device. The scaled probes come last, and stay out of the curve.
        loss = statistics.fmean(step.loss_sums[: len(self.probes) or 1].tolist()) / count
        if not math.isfinite(loss):
            raise Diverged(f"the loss turned NaN or infinite in {activity}")
        return loss

    def _curve_point(self, held_out: Split) -> dict[str, Any]:
        if not self.recipe.linear_head:  # so the network has no field matrices of its own
            return {"error": network_error(self.network, held_out, self.hardware)} | dict.fromkeys(
                CURVE_STATISTICS
            )
        layer = measure(cast(nn.Sequential, self.network), held_out, self.hardware)
        found = layer.statistics()
        return {"error": layer.error} | {key: found[key] for key in CURVE_STATISTICS}

    @torch.no_grad()
    def _outputs(self, layer: int | str) -> int:
        return nn.Sequential(*cut(self.network, layer))(torch.zeros(1, 3, 32, 32)).numel()

    def _all_probes(self) -> Probes:
        pairs = [*self.probes.items(), *self.scaled_probes.items()]
        deepest = cut(self.network, self.recipe.probed_layers[-1])
        return Probes(deepest, [(len(cut(self.network, layer)), probe) for layer, probe in pairs])

    def _add_scaled_probes(self) -> None:
        """A twin of each untrained probe, which reads its layer at a root mean square of 1."""
        for (layer, probe), scale in zip(self.probes.items(), self.history["scales"], strict=True):
            twin = self.scaled_probes[layer] = self.modules[f"scaled{layer}"] = deepcopy(probe)
            twin.scale = scale or 1.0  # a layer may be silent

    def _progress(self, current: str, part_of_epoch: float) -> float:
        done = total = 0.0
        for name, cost in zip(STAGES, (1, PROBE_COST), strict=True):
            if stage := getattr(self.recipe, name):
                done += cost * (len(self.history[name]) + (part_of_epoch if name == current else 0))
                total += cost * stage.epochs
        return done / total


def _curve_epochs(epochs: int) -> set[int]:
    """About 20 epochs from the first to the last, closer together early, when the filters change fastest."""
    return set(np.rint(1 + (epochs - 1) * np.linspace(0, 1, CURVE_POINTS) ** 1.5).astype(int).tolist())
