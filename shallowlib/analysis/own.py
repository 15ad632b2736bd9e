"""The model's own read-out, as a linear map from a layer to the logits.

The map is the logits' derivative by the layer's output, so it is found through any flattening, averaging and
stack of linear layers. It is then checked against the model on every test image.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import _checks as check
from ..architectures import MAX_CLASSES
from .features import check_finite, check_shape, pooled
from .taps import Taps


@dataclass(frozen=True, eq=False)
class OwnReadout:
    weight: Tensor  # (classes, F, H, W), or (classes, F, 1, 1) after global average pooling
    bias: Tensor  # (classes,)


def find_readout(taps: Taps, image: Tensor) -> OwnReadout:
    """``image`` is a batch of one."""
    (layer,) = taps.layers
    inputs: list[Tensor] = []

    def replace(output: Tensor) -> Tensor:
        # Ones pass unharmed through a ReLU that only repeats the layer's own.
        inputs.append(torch.ones_like(output).requires_grad_())
        return inputs[0].clone()

    with torch.enable_grad():
        logits = _checked(taps(image, replace=replace)[1], 1)[0]
        shape = tuple(inputs[0].shape[1:])
        size = 12 * len(logits) * inputs[0].numel()
        check.fits_in_memory(f"The read-out of the layer {layer!r}", size, "choose a later layer")
        if not logits.requires_grad:
            raise _not_linear(layer)
        weight = torch.empty(len(logits), *shape)
        for row, logit in zip(weight, logits, strict=True):
            row.copy_(torch.autograd.grad(logit, inputs, retain_graph=True, materialize_grads=True)[0][0])
    if (weight == weight[..., :1, :1]).all():
        weight = weight.sum((2, 3), keepdim=True)
    with torch.no_grad():
        bias = taps(image, replace=torch.zeros_like)[1][0]
    return OwnReadout(weight, bias.float().cpu())


def read_through(
    taps: Taps, readout: OwnReadout, batches: Iterable[tuple[Tensor, Tensor]]
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Yield (N, F, positions) features, their labels, and the model's own logits."""
    (layer,) = taps.layers
    weight = readout.weight.flatten(1)
    side = 1 if readout.weight.shape[2:] == (1, 1) else None
    # Room for rounding, which CUDA's float32 convolutions do to 10 bits and bfloat16 to 7.
    tolerance = 2e-3 if min(taps.dtype.itemsize, taps.hardware.dtype.itemsize) >= 4 else 3e-2
    for images, labels in batches:
        maps, logits = taps(images, lambda output: pooled(output, side))
        features, logits = maps[layer], _checked(logits, len(images)).float().cpu()
        check_shape(layer, tuple(readout.weight.shape[1:]), tuple(features.shape[1:]))
        check_finite(layer, features)
        fields = features.flatten(1) @ weight.T
        allowed = tolerance * (fields.abs().max() + readout.bias.abs().max())
        if not (logits - readout.bias - fields).abs().max() <= allowed:
            raise _not_linear(layer)
        if labels.max() >= len(weight):
            raise wrong_outputs(len(weight), f"the label {int(labels.max())}")
        yield features.flatten(2), labels, logits


def wrong_outputs(outputs: int, found: str) -> ValueError:
    return ValueError(
        f"The model has {outputs:,} outputs and the data has {found}; leave out readout= to train a probe."
    )


def _checked(logits: Any, count: int) -> Tensor:
    if not (isinstance(logits, Tensor) and logits.ndim == 2 and len(logits) == count):
        raise ValueError(
            "The read-out does not give (images, classes) logits; "
            "name the module that does with readout=, or leave that out to train a probe."
        )
    if logits.shape[1] > MAX_CLASSES:
        raise wrong_outputs(logits.shape[1], f"at most {MAX_CLASSES:,} classes")
    return logits


def _not_linear(layer: str) -> ValueError:
    return ValueError(
        f"The logits are no linear function of the layer {layer!r} alone, so they do not split by filter; "
        "choose the last layer before the head, name the module before any softmax with readout=, "
        "or leave that out to train a probe."
    )
