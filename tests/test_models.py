import pytest
import torch
from torch import nn
from torch.nn import functional as F

import shallowlib as sl
from shallowlib.architectures import blocks, multiply_adds


def filters(model):
    return [module.out_channels for module in model.modules() if isinstance(module, nn.Conv2d)]


@pytest.mark.parametrize(
    ("arch", "d", "expected", "read"),
    [
        ("lenet3", 42, [42, 112], 25 * 112),
        ("lenet3", 1, [1, 3], 25 * 3),
        ("vgg5", 8, [8, 16, 32, 64], 4 * 64),
        ("vgg6", 8, [8, 16, 32, 64, 64], 64),
        ("vgg16", 3, [3, 3, 6, 6, 12, 12, 12] + [24] * 6, 24),
    ],
)
def test_families_have_the_papers_layers(arch, d, expected, read):
    model = sl.build_model(arch, d, num_classes=7, slim_head=True)
    assert filters(model) == expected
    assert (model.readout.in_features, model.readout.bias) == (read, None)
    assert model(torch.zeros(2, 3, 32, 32)).shape == (2, 7)


def test_vgg16_has_the_wide_head_and_two_by_two_outputs_at_layer_10():
    model = sl.build_model("vgg16", 2)
    assert [layer.out_features for layer in model.readout] == [4096, 4096, 100]
    assert model.readout[-1].bias is None
    assert nn.Sequential(*list(model)[:10])(torch.zeros(2, 3, 32, 32)).shape == (2, 16, 2, 2)


def test_lenet5_is_lenet3_with_the_classic_hidden_layers():
    model = sl.build_model("lenet5", 6)
    assert filters(model) == [6, 16]
    assert [getattr(layer, "in_features", "relu") for layer in model.readout] == [
        400,
        "relu",
        120,
        "relu",
        84,
    ]


def test_lenet3_computes_convolution_relu_pool():
    model, images = sl.build_model("lenet3", 4, output_bias=True), torch.randn(3, 3, 32, 32)
    hidden = F.max_pool2d(F.relu(model.layer1.conv(images)), 2)
    hidden = F.max_pool2d(F.relu(model.layer2.conv(hidden)), 2)
    torch.testing.assert_close(model(images), hidden.flatten(1) @ model.readout.weight.T + model.readout.bias)


@pytest.mark.parametrize("arch", ["lenet3", "vgg5", "vgg16"])
def test_multiply_adds_agree_with_pytorchs_counter(arch):
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        sl.build_model(arch, 5, slim_head=True).eval()(torch.zeros(1, 3, 32, 32))
    assert counter.get_total_flops() == 2 * multiply_adds(blocks(arch, 5), 100)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("LeNet3", 6), "did you mean 'lenet3'"),
        (("vgg5", 0), "d must be a whole number"),
        (("vgg5", 2.5), "d must be a whole number"),
        (("vgg5", True), "d must be a whole number"),
        (("vgg16", 10**6), "MB of memory.*smaller d"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        sl.build_model(*arguments)
