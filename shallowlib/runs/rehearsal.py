"""Try a user's network on a few images before any training, to find its faults, its size and its fingerprint."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from .. import _checks as check
from ..device.hardware import CPU
from ..families import Family

IMAGES = 2  # batch norm cannot train on one


@dataclass(frozen=True)
class Rehearsal:
    fingerprint: str  # of what the network computes and how it starts, whatever code says so
    logits: tuple[int, ...]  # the shape of its output for one image
    weights: int
    activations: int  # per image
    layer_outputs: int  # per image
    channels_last: bool  # whether it runs in that layout, which `maps.view(len(maps), -1)` does not


def rehearse(family: Family, d: int, classes: int) -> Rehearsal:
    first, second = (_rehearse(family, d, classes) for _ in range(2))
    if first != second:
        raise ValueError(
            f"The family {family.name} gives another network each time, so no run could be repeated; "
            "let build make a new one, with random numbers from PyTorch alone."
        )
    return first


def check_outputs(family: Family, d: int, classes: int) -> Rehearsal:
    found = rehearse(family, d, classes)
    if found.logits != (classes,):
        raise ValueError(
            f"The family {family.name} gives outputs of shape {found.logits} per image, for {classes} classes; "
            "let build(d, num_classes) end in num_classes outputs."
        )
    return found


def _rehearse(family: Family, d: int, classes: int) -> Rehearsal:
    with CPU.seeded(0):
        network = _users(f"build({d}, {classes}) of {family.name}", family.build, d, classes)
        if not isinstance(network, nn.Module):
            raise ValueError(
                f"build of {family.name} returned a {type(network).__name__}; return an nn.Module."
            )
        modules = dict(network.named_modules())
        layer = modules[check.one_of("layer", family.layer, [name for name in modules if name])]
        outputs: list[Any] = []
        layer.register_forward_hook(lambda module, inputs, output: outputs.append(output))
        images, what = torch.randn(IMAGES, 3, 32, 32), f"{family.name}, given (N, 3, 32, 32) images,"
        _users(what, network.eval(), images)  # lazy modules take their shapes
        _check_layer(family, outputs)
        # Three digits tell one initialisation from another, and do not depend on the CPU.
        start = [f"{p.detach().double().abs().mean():.3g} {p.requires_grad}" for p in network.parameters()]
        with _Trace([images, *network.parameters()]) as trace:
            logits = _users(what, network.train(), images)
        if not (isinstance(logits, Tensor) and logits.requires_grad):
            raise ValueError(f"{family.name} must return one tensor of logits, and have weights to train.")
        try:
            network.to(memory_format=torch.channels_last)(
                images.contiguous(memory_format=torch.channels_last)
            )  # type: ignore[call-overload]
            channels_last = True
        except RuntimeError:
            channels_last = False
    return Rehearsal(
        fingerprint=hashlib.sha256(repr([start, trace.calls]).encode()).hexdigest()[:16],
        logits=tuple(logits.shape[1:]),
        weights=sum(p.numel() for p in network.parameters()),
        activations=trace.elements // IMAGES,
        layer_outputs=outputs[0].numel() // IMAGES,
        channels_last=channels_last,
    )


def _check_layer(family: Family, outputs: list[Any]) -> None:
    if len(outputs) != 1:
        raise ValueError(
            f"{family.name} runs its layer {family.layer!r} {len(outputs)} times per batch; name one that it runs once."
        )
    shape = tuple(outputs[0].shape) if isinstance(outputs[0], Tensor) else ()
    if shape[:1] != (IMAGES,) or not (len(shape) == 2 or (len(shape) == 4 and shape[2] == shape[3])):
        found = f"the shape {shape} for {IMAGES} images" if shape else f"a {type(outputs[0]).__name__}"
        raise ValueError(
            f"The layer {family.layer!r} of {family.name} gives {found}; "
            "name one that gives (N, filters, side, side) or (N, filters)."
        )


def _users(what: str, call: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return call(*arguments)
    except Exception as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"{what} fails ({type(error).__name__}: {cause}); mend it and try again.") from error


class _Trace(TorchFunctionMode):
    """Notes each operation that gives a tensor: its name, its settings, and which tensors it read."""

    def __init__(self, known: list[Tensor]):
        super().__init__()
        self.tensors = {id(tensor): (number, tensor) for number, tensor in enumerate(known)}
        self.calls: list[Any] = []
        self.elements = 0

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        if isinstance(result, Tensor | tuple) and not isinstance(result, torch.Size):
            self.calls.append((func.__name__, self._describe([args, sorted((kwargs or {}).items()), result])))
            self.elements += result.numel() if isinstance(result, Tensor) else 0
        return result

    def _describe(self, value: Any) -> Any:
        if isinstance(value, Tensor):  # kept alive, so that no other takes its id
            return self.tensors.setdefault(id(value), (len(self.tensors), value))[0], tuple(value.shape)
        if isinstance(value, list | tuple):
            return [self._describe(item) for item in value]
        return value if isinstance(value, int | float | str | slice | None) else type(value).__name__
