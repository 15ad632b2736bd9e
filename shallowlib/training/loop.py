"""The training loop: first the network, and then the probes on its frozen layers."""

import math
import statistics
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..data.augment import draw_epoch
from ..data.dataset import Split
from ..device import narrow_head
from ..device.graph import fastest
from ..device.hardware import Hardware
from ..families import Family, as_family
from ..models import assemble, cut
from .measure import Diverged, root_mean_squares
from .probes import Probe, Probes
from .recipes import BATCH_SIZE, Recipe
from .step import Step

STAGES = ("network", "probe")
Report = Callable[[str, float], None]  # told the stage, and the share of its present epoch that is done


class Trainer:
    """The network and the probes of one run. Its ``history`` has each stage's loss by epoch so far."""

    def __init__(
        self,
        arch: str | Family,
        d: int,
        classes: int,
        seed: int,
        recipe: Recipe,
        hardware: Hardware,
        history: dict[str, Any] | None = None,
    ):
        self.family, self.seed, self.recipe, self.hardware = as_family(arch), seed, recipe, hardware
        self.history = history or {"network": [], "probe": []}
        self.velocities: dict[str, list[Tensor]] = {}  # SGD's, by stage
        with hardware.seeded(seed):
            self.network = self.family.build(d, classes, **recipe.build_options).eval()
            self.probes = {layer: Probe(self._outputs(layer), classes) for layer in recipe.probed_layers}
        if not recipe.slim_head:
            narrow_head.settle(self.network, hardware.device, self.history, new=history is None)
        hardware.place(nn.ModuleList([self.network, *self.probes.values()]))
        self.scaled_probes = self._scaled_twins()

    def epochs(self, train: Split, report: Report) -> Iterator[str]:
        """Train what is left to do, and yield the stage's name after each epoch."""
        if self.recipe.network:
            yield from self._descend("network", self.network_step(train), report)
        if self.recipe.probe:
            yield from self._descend("probe", self.probe_step(train), report)

    def _descend(self, stage: str, step: Step, report: Report) -> Iterator[str]:
        losses, count, device = self.history[stage], len(step.labels), self.hardware.device
        self.velocities[stage], run = step.velocities, fastest(step, device)
        for epoch in range(len(losses), step.stage.epochs):
            key = self.seed, STAGES.index(stage), epoch  # all of an epoch's randomness follows from it
            batches = draw_epoch(count, *key).to(device).split(BATCH_SIZE)
            step.begin(epoch)
            with self.hardware.seeded(int(np.random.SeedSequence(key).generate_state(1)[0])):  # for dropout
                for index, batch in enumerate(batches):
                    if index % 10 == 0:
                        report(stage, index / len(batches))
                    run(batch)
            # The scaled probes come last, and stay out of the curve.
            loss = statistics.fmean(step.loss_sums[: len(self.probes) or 1].tolist()) / count
            if not math.isfinite(loss):
                raise Diverged(f"the loss turned NaN or infinite in {self.activity(stage)}")
            losses.append(loss)
            yield stage

    def network_step(self, train: Split) -> Step:
        assert self.recipe.network
        return Step(
            self.network.train(), train, self.recipe.network, self.hardware, self.velocities.get("network")
        )

    def probe_step(self, train: Split) -> Step:
        """One step for all the probes. Before VGG-16's begin, each gets a twin, which takes a pass over ``train``."""
        assert self.recipe.probe
        if self.family.name == "vgg16" and not self.history["probe"]:
            self.history["scales"] = root_mean_squares(self._all_probes(), train, self.hardware)
            self.scaled_probes = self._scaled_twins()
        probes, velocities = self._all_probes(), self.velocities.get("probe")
        return Step(probes, train, self.recipe.probe, self.hardware, velocities, heads=len(probes.depths))

    def probed(self, layer: int | str, scaled: bool = False) -> nn.Sequential:
        """The network cut at ``layer``, with that layer's probe: what ``measure`` takes."""
        return assemble(cut(self.network, layer), (self.scaled_probes if scaled else self.probes)[layer])

    def activity(self, stage: str) -> str:
        """The epoch under way, such as ``probe 3/20``."""
        word = "epoch" if stage == "network" else stage
        return f"{word} {len(self.history[stage]) + 1}/{getattr(self.recipe, stage).epochs}"

    @torch.no_grad()
    def _outputs(self, layer: int | str) -> int:
        images = torch.zeros(2, 3, 32, 32)
        self.network(images)  # all of it, since lazy and pruned layers make their weights in a pass
        return nn.Sequential(*cut(self.network, layer))(images)[0].numel()

    def _all_probes(self) -> Probes:
        pairs = [*self.probes.items(), *self.scaled_probes.items()]
        deepest = cut(self.network, self.recipe.probed_layers[-1])
        return Probes(deepest, [(len(cut(self.network, layer)), probe) for layer, probe in pairs])

    def _scaled_twins(self) -> dict[int | str, Probe]:
        """A copy of each probe that reads its layer at a root mean square of 1, once that has been measured."""
        twins = {}
        for layer, scale in zip(self.probes, self.history.get("scales", []), strict=False):
            twins[layer] = deepcopy(self.probes[layer])
            twins[layer].scale = scale or 1.0  # a layer may be silent
        return twins
