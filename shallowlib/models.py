"""Generalized LeNet-3, VGG-5 and VGG-16 as plain ``nn.Sequential`` networks."""

from collections import OrderedDict
from collections.abc import Iterable
from itertools import pairwise

from torch import nn

from . import _checks as check
from .architectures import MAX_CLASSES, TITLES, Block, blocks

HIDDEN_UNITS = 4096


def build_model(
    arch: str, d: int, *, num_classes: int = 100, output_bias: bool = False, slim_head: bool = False
) -> nn.Sequential:
    """Build an untrained network that maps (N, 3, 32, 32) images in [-1, 1] to (N, num_classes) logits.

    Args:
        arch: ``"lenet3"``, ``"vgg5"`` or ``"vgg16"``.
        d: The width, which is the number of filters in the first layer.
        num_classes: The number of outputs.
        output_bias: Give the outputs biases, which the paper leaves out.
        slim_head: Leave out VGG-16's two hidden layers of 4,096 units. The other families have none.

    Returns:
        Modules named ``layer1``, ``layer2``, ..., ``flatten`` and ``readout``.

    >>> build_model("lenet3", 6).readout
    Linear(in_features=400, out_features=100, bias=False)
    """
    layers = blocks(arch, d)
    num_classes = check.whole("num_classes", num_classes, 2, MAX_CLASSES)
    weights = sum(block.weights for block in layers) + layers[-1].outputs * num_classes
    check.fits_in_memory(f"{TITLES[arch]} at d = {d:,}", 4 * weights, "choose a smaller d")
    modules = [_layer(block) for block in layers]
    if arch != "vgg16" or slim_head:
        return assemble(modules, nn.Linear(layers[-1].outputs, num_classes, bias=output_bias))
    hidden = [nn.Linear(*sizes) for sizes in pairwise([layers[-1].outputs, HIDDEN_UNITS, HIDDEN_UNITS])]
    return assemble(modules, nn.Sequential(*hidden, nn.Linear(HIDDEN_UNITS, num_classes, bias=output_bias)))


def build_cut(arch: str, d: int, layer: int, num_classes: int, output_bias: bool) -> nn.Sequential:
    """Build an untrained network that ends at ``layer`` in a read-out, to load a run's weights into."""
    layers = blocks(arch, d)[:layer]
    return assemble(map(_layer, layers), nn.Linear(layers[-1].outputs, num_classes, bias=output_bias))


def assemble(layers: Iterable[nn.Module], readout: nn.Module) -> nn.Sequential:
    named = OrderedDict((f"layer{number}", layer) for number, layer in enumerate(layers, 1))
    return nn.Sequential(OrderedDict(**named, flatten=nn.Flatten(), readout=readout))


def _layer(block: Block) -> nn.Sequential:
    parts: OrderedDict[str, nn.Module] = OrderedDict()
    parts["conv"] = nn.Conv2d(block.inputs, block.filters, block.kernel, padding=block.padding)
    if block.batch_norm:
        parts["norm"] = nn.BatchNorm2d(block.filters)
    if block.pool:
        # ReLU and max commute, and pooling first leaves ReLU a quarter of the work.
        parts["pool"] = nn.MaxPool2d(2)
    parts["relu"] = nn.ReLU(inplace=True)
    return nn.Sequential(parts)
