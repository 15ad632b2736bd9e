"""Reading layers out of a model that we only borrow."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from difflib import get_close_matches
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ..training.hardware import Hardware

Edit = Callable[[Tensor], Tensor]


def find_module(model: nn.Module, name: object) -> nn.Module:
    modules = dict(model.named_modules(remove_duplicate=False))
    if not isinstance(name, str):
        known = next((f" such as {key!r}," for key, module in modules.items() if module is name), "")
        raise ValueError(f"Give a layer by its name,{known} not as a {type(name).__name__}.")
    if name not in modules:
        names = [key for key in modules if key]
        # Ends count too, since a wrapper such as DataParallel puts its own name in front.
        ends = {key: ".".join(key.split(".")[-1 - name.count(".") :]) for key in names}
        close = get_close_matches(name.lower(), set(ends.values()), n=3)
        near = get_close_matches(name.lower(), names, n=5)
        near += [key for end in close for key in names if ends[key] == end]
        offer = ", ".join(map(repr, list(dict.fromkeys(near or names))[:8]))
        raise LookupError(
            f"The model has no layer {name!r}; choose a name from model.named_modules(), such as {offer}."
        )
    if isinstance(modules[name], torch.jit.ScriptModule):
        raise ValueError(f"The layer {name!r} is TorchScript, which hides its output; pass the Python model.")
    return modules[name]


@contextmanager
def borrowed(model: nn.Module) -> Iterator[None]:
    """Put the model in eval mode, and afterwards restore each module's mode and buffers."""
    modes = [(module, module.training) for module in model.modules()]
    # Most buffers rest in eval mode, but counters and quantisation observers do not.
    buffers = [
        (module, name, buffer, buffer.clone())
        for module in model.modules()
        for name, buffer in module.named_buffers(recurse=False)
        if not (nn.parameter.is_lazy(buffer) or buffer.is_sparse)
    ]
    try:
        model.eval()
        # Compiled code skips new hooks. Without the compiler, which is slow to import, there is none.
        with torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext():
            yield
    finally:
        model.train(modes[0][1])
        for module, training in modes:
            module.training = training
        for module, name, buffer, before in buffers:
            if not torch.equal(buffer, before):
                buffer.data = before
            setattr(module, name, buffer)


class Taps:
    """Calls a model and catches the outputs of some layers on the way.

    Args:
        logits: The module whose output is the logits ("" is the model), or None where they are not needed.
    """

    def __init__(self, model: nn.Module, layers: list[str], hardware: Hardware, logits: str | None = None):
        self.model, self.hardware = model, hardware
        self.layers = dict(zip(layers, [find_module(model, name) for name in layers], strict=True))
        self.head = None if logits is None else find_module(model, logits)
        self.shapes: dict[str, tuple[int, ...]] = {}  # each layer's latest (F, H, W)
        self.dtype = next((p.dtype for p in model.parameters() if p.is_floating_point()), torch.float32)

    def __call__(
        self, images: Tensor, read: Edit = torch.clone, replace: Edit | None = None
    ) -> tuple[dict[str, Tensor], Any]:
        """Return ``read`` of each layer's (N, F, H, W) output, and the logits.

        ``read`` must copy, since a later in-place ReLU would change the original. With ``replace``, the
        rest of the model sees ``replace(output)`` instead of the output.
        """
        maps: dict[str, Tensor] = {}
        logits = []

        def catch(name: str, _module: nn.Module, _inputs: Any, output: Any) -> Tensor | None:
            _check_output(name, output, len(images), seen=name in maps)
            maps[name], self.shapes[name] = read(output.detach()), tuple(output.shape[1:])
            return replace(output) if replace else None

        def catch_logits(_module: nn.Module, _inputs: Any, output: Any) -> None:
            output = getattr(output, "logits", output)  # Hugging Face wraps them
            logits.append(output.clone() if isinstance(output, Tensor) else output)

        with ExitStack() as hooks, self.hardware.autocast():
            for name, module in self.layers.items():
                hooks.enter_context(module.register_forward_hook(partial(catch, name)))
            if self.head is not None:
                hooks.enter_context(self.head.register_forward_hook(catch_logits))
            self._forward(images)
        if unused := [name for name in self.layers if name not in maps]:
            raise ValueError(f"The model never calls the layer {unused[0]!r} in eval mode; choose another.")
        return maps, logits[-1] if logits else None

    def _forward(self, images: Tensor) -> None:
        dtype = self.dtype if images.is_floating_point() else images.dtype
        try:
            # A copy, because a model may normalise its input in place.
            self.model(images.to(self.hardware.device, dtype, copy=True))
        except torch.OutOfMemoryError as error:
            raise ValueError("The model ran out of device memory; choose a smaller batch size.") from error
        except (RuntimeError, AssertionError) as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise ValueError(
                f"The model fails on a batch of shape {tuple(images.shape)} ({cause}); "
                "preprocess the images as it expects, with transform= or in your DataLoaders."
            ) from error


def _check_output(name: str, output: Any, count: int, *, seen: bool) -> None:
    if seen:
        raise ValueError(
            f"The layer {name!r} is called more than once in a pass, so it has no single output; "
            "choose the module before it or the block around it."
        )
    if not isinstance(output, Tensor) or output.ndim != 4 or len(output) != count:
        found = f"shape {tuple(output.shape)}" if isinstance(output, Tensor) else f"a {type(output).__name__}"
        raise ValueError(
            f"The layer {name!r} gives {found} for {count} images; "
            "choose one that gives (images, filters, height, width), such as a convolutional block."
        )
