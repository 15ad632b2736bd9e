"""VGG-16's head of 4,096 + 4,096 units, in the few hundred directions in which SGD moves it.

The head is ``W3 (W2 (W1 x + b1) + b2)``, with no activation. Activity enters its first hidden layer along the
columns of ``[W1, b1]``, gradients enter the second along the rows of ``W3``, and ``W2`` carries each to the
other layer. Following them back and forth (block Golub-Kahan bidiagonalisation) gives orthonormal bases U and
V of the two layers. SGD with momentum and weight decay commutes with such a change of basis, so the only
error comes from stopping after ``depth`` crossings.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

Head = Iterable[nn.Linear]  # its three layers
DEPTH = 6
# A run whose witness is larger is not published. The logits' error is far smaller than the witness.
MAX_WITNESS = 0.01


def settle(network: Any, device: torch.device, history: dict[str, Any], *, new: bool) -> None:
    """Narrow a new run's head where that pays, and a resumed run's as its history says."""
    if new and pays(network.readout, device):
        history["head_depth"] = DEPTH
    if "head_depth" in history:
        narrow(network.readout, history["head_depth"])


def pays(head: Head, device: torch.device) -> bool:
    """Whether narrowing would at least halve the middle layer, on a device that is slowed by its size."""
    first, middle, last = head
    ends = first.in_features + 1, last.out_features + 1
    weights = sum(_blocks(*ends, DEPTH)) * sum(_blocks(*ends[::-1], DEPTH))
    return device.type == "cpu" and 2 * weights <= middle.weight.numel()


@torch.no_grad()
def narrow(head: Head, depth: int) -> None:
    """Rewrite ``head`` in place, with fewer hidden units and the same outputs."""
    first, middle, last = head
    w1, b1, w2, b2, w3 = (p.double() for p in (*first.parameters(), *middle.parameters(), last.weight))
    us, vs = [_beyond([], torch.column_stack([w1, b1]))], [_beyond([], torch.column_stack([w3.T, b2]))]
    for _ in range(depth):
        us, vs = [*us, _beyond(us, w2.T @ vs[-1])], [*vs, _beyond(vs, w2 @ us[-1])]
    u, v = torch.hstack(us), torch.hstack(vs)  # (4096, units)
    for layer, weight, bias in (
        (first, u.T @ w1, u.T @ b1),
        (middle, v.T @ w2 @ u, v.T @ b2),
        (last, w3 @ v, None),
    ):
        layer.out_features, layer.in_features = weight.shape
        layer.weight = nn.Parameter(weight.to(layer.weight))
        if bias is not None:
            layer.bias = nn.Parameter(bias.to(layer.weight))


def describe(head: Head, depth: int) -> dict[str, Any]:
    """What a record says of a narrowed head.

    The witness is the norm of the last block of the first layer's rows against that of the first block.
    It starts at zero, and grows only if training reaches the directions next to the cut.
    """
    first, middle, last = head
    blocks = first.weight.detach().split(_blocks(first.in_features + 1, last.out_features + 1, depth))
    witness = float(blocks[-1].norm() / blocks[0].norm())
    return {"depth": depth, "units": [first.out_features, middle.out_features], "witness": witness}


def _beyond(earlier: list[Tensor], columns: Tensor) -> Tensor:
    """An orthonormal basis of what ``columns`` add to the ``earlier`` blocks."""
    for block in earlier * 2:  # the second pass removes what rounding left of the first
        columns = columns - block @ (block.T @ columns)
    return torch.linalg.qr(columns).Q


def _blocks(own: int, other: int, depth: int) -> list[int]:
    """The sizes of a basis's blocks, which come from its own end of the head and from the other in turn."""
    return [other if crossing % 2 else own for crossing in range(depth + 1)]
