"""The probe of an unknown model: logistic regression without a bias, which needs no tuning.

It is not the paper's probe (``training/probes.py``), whose learning rates are chosen for each network.
It minimises, over N images with D features each,

    mean cross-entropy + (penalty * D / N) * |W|^2 / 2,

where each filter is measured in units of its own standard deviation. The problem is convex, so the
answer does not depend on the optimiser, and rescaling a filter changes no field matrix.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from tqdm import trange

from .features import FeatureStore
from .feeds import bar_options

PENALTY = 0.1
EPOCHS = 20
# The step size is set by the steepest directions, so that many are flattened, as seen in this many images.
_DIRECTIONS, _SAMPLE = 32, 1024
_BATCH = 256


@dataclass(frozen=True)
class LogisticProbe:
    epochs: int
    seed: int
    penalty: float

    def fit(self, store: FeatureStore, classes: int, device: torch.device, progress: bool) -> Tensor:
        """Return the (classes, filters, positions) read-out, in the features' own units."""
        torch.default_generator.manual_seed(self.seed)  # afresh, so one layer's probe is alike in any list
        count, size = len(store), math.prod(store.shape)
        decay, batch_size = self.penalty * size / count, min(max(count // 100, 4), _BATCH)
        units = _filter_units(store)
        sample = store.read(torch.randperm(count)[:_SAMPLE].tolist())[0].div_(units).flatten(1)
        directions, shrinkage, rate = _preconditioner(sample, classes, decay, batch_size)
        units, directions, shrinkage = units.to(device), directions.to(device), shrinkage.to(device)

        weight, one_hot = torch.zeros(classes, size, device=device), torch.eye(classes, device=device)
        step, steps = 0, self.epochs * math.ceil(count / batch_size)
        for _ in trange(self.epochs, desc=f"Training the probe of {store.layer}", **bar_options(progress)):
            for rows in torch.randperm(count).split(batch_size):
                features, labels = store.read(rows.tolist())
                features = features.to(device).div_(units).flatten(1)
                residuals = (features @ weight.T).softmax(1) - one_hot[labels.to(device)]
                share = len(rows) / batch_size  # a short last batch makes a short step
                gradient = torch.addmm(
                    weight, residuals.T, features, beta=decay * share, alpha=1 / batch_size
                )
                for _ in range(2):  # a square root twice: the whole factor would drown in float32's rounding
                    gradient.addmm_((gradient @ directions) * shrinkage, directions.T, alpha=-1)
                weight.sub_(gradient, alpha=rate * (1 - step / steps) ** 2)
                step += 1
        return (weight.unflatten(1, (len(units), -1)) / units).cpu()


def memory_needed(size: int, classes: int) -> int:
    """A generous estimate in bytes, for ``size`` features per image."""
    return 4 * size * (3 * _SAMPLE + 8 * classes)


def _filter_units(store: FeatureStore) -> Tensor:
    """(filters, 1): each filter's standard deviation between images, averaged over positions."""
    sums = torch.zeros(store.shape[0], math.prod(store.shape[1:]), dtype=torch.float64)
    squares = sums.clone()
    for features, _ in store.batches():
        sums += features.double().sum(0)
        squares += features.double().square().sum(0)
    power = squares.mean(1) / len(store)
    variance = power - (sums / len(store)).square().mean(1)
    # A filter that is constant, up to rounding, is measured by its size, and a silent one by anything.
    units = torch.where(variance > 1e-8 * power, variance, power).sqrt().float()
    return torch.where(units > 0, units, 1)[:, None]


def _preconditioner(
    sample: Tensor, classes: int, decay: float, batch_size: int
) -> tuple[Tensor, Tensor, float]:
    """Return the (D, k) steepest directions, the share of each to remove, and the first step's size.

    Features after a ReLU all point much the same way, which would otherwise force tiny steps.
    """
    rank = min(_DIRECTIONS, *sample.shape)
    _, singular_values, directions = torch.svd_lowrank(sample, min(rank + 16, *sample.shape), niter=3)
    directions, moments = directions[:, :rank], singular_values[:rank].square() / len(sample)
    # The cross-entropy's curvature starts at 1 / classes, and grows as a few labels come to compete.
    curvature = max(1 / classes, 1 / 8)
    curvatures = curvature * moments + decay
    kept = (curvatures[-1] / curvatures).sqrt()
    rest = (sample - sample @ directions @ directions.T).square().sum(1).mean()
    spread = rest + (moments * kept.square()).sum()  # one image's squared length, once flattened
    return directions, 1 - kept, float(1 / (curvatures[-1] + curvature * spread / batch_size))
