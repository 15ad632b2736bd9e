"""The probes of section 4.1: new bias-free read-outs on the frozen layers of a network."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval


class Probes(nn.Module):
    """Read-outs that share one forward pass: (B, 3, 32, 32) -> (B, classes, probes).

    Args:
        network: From ``build_model``. Its layers are copied, so training cannot touch them.
        readouts: By the number of the layer that each reads, in rising order.
    """

    def __init__(self, network: nn.Sequential, readouts: dict[int, nn.Linear]):
        super().__init__()
        self.layers = nn.ModuleList(_frozen(layer) for layer in list(network)[: max(readouts)])
        self.readouts = nn.ModuleDict({str(layer): readout for layer, readout in readouts.items()})

    def forward(self, features: Tensor) -> Tensor:
        logits = []
        for number, layer in enumerate(self.layers, 1):
            features = layer(features)
            if str(number) in self.readouts:
                logits.append(self.readouts[str(number)](features.flatten(1)))
        return torch.stack(logits, 2)


def _frozen(layer: nn.Module) -> nn.Module:
    """A copy with the batch norm folded into the convolution, which freezes its statistics for good."""
    layer = deepcopy(layer).eval()
    conv, norm = layer.conv, getattr(layer, "norm", None)
    if isinstance(conv, nn.Conv2d) and norm is not None:
        layer.conv, layer.norm = fuse_conv_bn_eval(conv, norm), nn.Identity()
    return layer.requires_grad_(False)
