"""From a model, a layer and data to that layer's field matrices."""

import hashlib
import sys
import time
from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch
from torch import nn

from .. import _checks as check
from ..runs.provenance import provenance
from ..training.hardware import Hardware, choose_hardware
from .feeds import Transform, open_feeds
from .measure import with_own_readout, with_probes
from .probe import EPOCHS, PENALTY, Probe
from .taps import Taps, borrowed

POOL = 5  # the side of LeNet-3's maps, the largest that the paper's width laws rest on


def analyze(
    model: nn.Module,
    layer: str | list[str],
    data: Any = None,
    *,
    transform: Transform | None = None,
    class_names: Sequence[str] | None = None,
    readout: str | None = None,
    pool: int | None = POOL,
    epochs: int = EPOCHS,
    seed: int = 0,
    penalty: float = PENALTY,
    batch_size: int = 16,
    precision: str = "float32",
    progress: bool = True,
) -> Any:
    """Look at any image classifier through one filter at a time.

    The model runs on the device where it is, in eval mode, and comes back as it was.

    Args:
        model: Any ``torch.nn.Module`` that takes a batch of images.
        layer: A name from ``model.named_modules()`` whose output is (N, F, H, W). A list of names gives a
            list of results from one pass over the images.
        data: Anything that ``load_dataset`` takes or returns, or a pair of (train, test) DataLoaders.
        transform: From an RGB PIL image, at its own size, to the model's input tensor. Without one, a
            source's images are 32 x 32 and scaled to [-1, 1].
        class_names: One per label, in place of the data's own.
        readout: None trains a probe. ``"own"`` takes the model's output as the logits, and a module's name
            that module's output; they must be linear in the layer.
        pool: A probe reads maps averaged down to at most ``pool`` x ``pool``; None reads them whole.
        epochs: The probe's passes over the training features.
        seed: Decides the probe's batches, and what PyTorch draws for your loaders or transform.
        penalty: The strength of the probe's L2 term.
        batch_size: Images per forward pass, for a source.
        precision: Of the forward pass: ``"float32"``, ``"bfloat16"``, or ``"auto"`` for the faster.
        progress: Show progress bars on standard error.

    Returns:
        An ``Analysis``, or for a list of layers a list of them.

    >>> model = nn.Sequential(nn.AvgPool2d(8), nn.Flatten())
    >>> analyze(model, "0", "shapes", epochs=1, progress=False).fields.shape
    (3, 100, 100)
    """
    if not isinstance(model, nn.Module):
        raise ValueError(f"model must be a torch.nn.Module, not a {type(model).__name__}; build it first.")
    if not isinstance(readout, str | None):
        raise ValueError(f"readout must be None, 'own' or the name of a module, not {readout!r}.")
    layers = list(layer) if isinstance(layer, list | tuple) else [layer]
    if not layers or (readout is not None and len(layers) > 1):
        raise ValueError("Name one layer, or with a probe a list of one or more.")
    probe = Probe(
        check.whole("epochs", epochs, 1),
        check.whole("seed", seed, 0, 2**63 - 1),
        check.number("penalty", penalty, 0),
    )
    pool = None if pool is None else check.whole("pool", pool, 1)
    hardware = _hardware(model, check.one_of("precision", precision, ("float32", "bfloat16", "auto")))
    taps = Taps(model, layers, hardware, "" if readout == "own" else readout)
    feeds = open_feeds(data, transform, class_names, check.whole("batch_size", batch_size, 1), progress)

    started, origin = time.perf_counter(), provenance()
    with (
        torch.inference_mode(False),
        torch.no_grad(),
        torch.random.fork_rng(devices=[]),
        hardware.tuned(),
        borrowed(model),
    ):
        torch.default_generator.manual_seed(probe.seed)
        results = with_probes(taps, feeds, pool, probe) if readout is None else with_own_readout(taps, feeds)
    origin |= hardware.describe() | {"seconds": round(time.perf_counter() - started, 1)}
    description = _describe(model)
    for result in results.values():
        result.record.update(model=description, provenance=origin)
    return [results[name] for name in layers] if isinstance(layer, list | tuple) else results[layer]


def _hardware(model: nn.Module, precision: str) -> Hardware:
    device = next(
        (tensor.device for tensor in chain(model.parameters(), model.buffers())), torch.device("cpu")
    )
    if device.type == "meta":
        raise ValueError("The model is on the meta device and has no weights; load them first.")
    if precision == "auto":
        return Hardware(device, choose_hardware(str(device) if device.type == "cuda" else device.type).dtype)
    return Hardware(device, getattr(torch, precision))


def _describe(model: nn.Module) -> dict[str, Any]:
    """The model's class, the package that defines it, and a hash that tells its weights from others."""
    digest = hashlib.sha256()
    for parameter in model.parameters():
        digest.update(parameter.detach().cpu().float().contiguous().numpy().data)
    package = type(model).__module__.partition(".")[0]
    version = getattr(sys.modules.get(package), "__version__", "")
    return {
        "class": type(model).__name__,
        "package": f"{package} {version}".strip(),
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "fingerprint": digest.hexdigest()[:16],
    }
