"""Know a user's network by what it computes and how it starts, whatever code says so."""

import hashlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")  # learnt, and so no constants


class Trace(TorchFunctionMode):
    """Notes each operation that gives a tensor: its name, its settings, and which tensors it read."""

    def __init__(self, network: nn.Module, images: Tensor):
        super().__init__()
        self.tensors = {id(x): (number, x) for number, x in enumerate([images, *network.parameters()])}
        self.statistics = {id(x) for name, x in network.named_buffers() if name.endswith(_STATISTICS)}
        self.calls: list[Any] = []
        self.constants: list[str] = []  # tensors from elsewhere, such as a pruning mask
        self.elements = 0

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        if isinstance(result, Tensor | tuple) and not isinstance(result, torch.Size):
            read = self._describe([args, sorted((kwargs or {}).items())], read=True)
            self.calls.append((func.__name__, [*read, self._describe(result)]))
            self.elements += result.numel() if isinstance(result, Tensor) else 0
        return result

    def _describe(self, value: Any, read: bool = False) -> Any:
        if isinstance(value, Tensor):  # kept alive, so that no other takes its id
            if read and id(value) not in self.tensors and id(value) not in self.statistics:
                self.constants.append(_summary(value))
            return self.tensors.setdefault(id(value), (len(self.tensors), value))[0], tuple(value.shape)
        if isinstance(value, list | tuple):
            return [self._describe(item, read) for item in value]
        return value if isinstance(value, int | float | str | slice | None) else type(value).__name__


def fingerprint(network: nn.Module, training: Trace, testing: Trace) -> str:
    """From a pass in each mode. Three digits tell one initialisation from another, and do not depend on the CPU."""
    start = [
        f"{'-' * bool((p < 0).all())}{p.detach().double().abs().mean():.3g} {p.requires_grad}"
        for p in network.parameters()
    ]
    known = [_settings(call) for call in training.calls]
    only_in_tests = [found for call in testing.calls if (found := _settings(call)) not in known]
    rest = [*training.constants, *testing.constants, *only_in_tests]
    return hashlib.sha256(repr([start, training.calls, *rest]).encode()).hexdigest()[:16]


def _summary(constant: Tensor) -> str:
    """Its positive and its negative part, weighted by place, so that the order counts and nothing cancels."""
    values = torch.view_as_real(constant) if constant.is_complex() else constant.detach().to_dense()
    values = values.double().flatten() * torch.linspace(1, 2, values.numel())
    return f"{values.clamp(min=0).sum():.4g} {values.clamp(max=0).sum():.4g}"


def _settings(call: Any) -> Any:
    """A call without its tensors' numbers and its flags, in which the two modes differ as a matter of course."""
    if isinstance(call, tuple):
        return [call[0], _settings(call[1])] if isinstance(call[0], str) else call[1]
    return list(map(_settings, call)) if isinstance(call, list) else None if isinstance(call, bool) else call
