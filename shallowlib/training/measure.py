"""One pass over held-out images: the confusion matrix, and the factors of every field matrix."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn

from ..data.augment import scale
from ..data.dataset import Split
from ..filters.fields import Factors
from .hardware import Hardware
from .recipes import BATCH_SIZE


@dataclass(frozen=True, eq=False)
class Measurement:
    confusion: np.ndarray  # (classes, classes): how many inputs of label i were called j
    factors: Factors  # float16, as a record stores them

    @property
    def error(self) -> float:
        return error_rate(self.confusion)

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.factors.class_means).all() and np.isfinite(self.factors.weight).all())


def error_rate(confusion: np.ndarray) -> float:
    return float((confusion.sum() - confusion.trace()) / confusion.sum())


@torch.no_grad()
def measure(model: nn.Sequential, split: Split, hardware: Hardware) -> Measurement:
    """Measure the last layer of ``model`` through its read-out. Leaves the model in eval mode."""
    *layers, flatten, readout = model.eval()
    body, weight = nn.Sequential(*layers), _linear_map(readout)
    classes = len(weight)
    sums, guesses = torch.zeros(weight.shape, dtype=torch.float64), []
    images, labels = torch.from_numpy(split.images), torch.from_numpy(split.labels)
    for batch, batch_labels in zip(images.split(BATCH_SIZE), labels.split(BATCH_SIZE), strict=True):
        with hardware.autocast():
            features = body(scale(batch.to(hardware.device)))
            flat = flatten(features)
            guesses.append(readout(flat).argmax(1).cpu())
        # Summed on the host, where the order of additions is fixed.
        sums.index_add_(0, batch_labels, flat.cpu().double())
    confusion = torch.bincount(labels * classes + torch.cat(guesses), minlength=classes**2).view(
        classes, classes
    )
    means = sums / confusion.sum(1, keepdim=True).clamp(min=1)
    factors = [
        factor.cpu().reshape(classes, features.shape[1], -1).half().numpy() for factor in (means, weight)
    ]
    return Measurement(confusion.int().numpy(), Factors(*factors))


def _linear_map(readout: nn.Module) -> Tensor:
    """(classes, inputs). VGG-16's head has no activation, so it is the product of its weights."""
    weights: list[Tensor] = [module.weight for module in readout.modules() if isinstance(module, nn.Linear)]
    return reduce(torch.matmul, reversed(weights))
