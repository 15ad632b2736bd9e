from copy import deepcopy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from shallowlib.device.thin import Thin


def maps(filters, height, width, seed):
    """Columns differ in mean and spread, which a batch norm by column would wrongly take out."""
    rng = torch.Generator().manual_seed(seed)
    values = torch.randn(3, filters, height, width, generator=rng, dtype=torch.float64)
    return (values * torch.linspace(0.5, 2, width) + torch.linspace(-1, 3, width)).contiguous(
        memory_format=torch.channels_last
    )


def both_ways(module, inputs):
    """The output, the gradients and the state of the module, by PyTorch and by rows."""
    found = []
    for fast in (False, True):
        copy, x = deepcopy(module), inputs.clone().requires_grad_()
        with Thin() if fast else torch.enable_grad():
            out = copy(x)
        name = type(out.grad_fn).__name__
        (out.relu_() * maps(*out.shape[1:], 1).to(out.dtype)).sum().backward()
        found.append([out, x.grad, [p.grad for p in copy.parameters()], copy.state_dict()])
    return *found, name


SHAPES = st.tuples(st.integers(1, 12), st.sampled_from([2, 6, 28]), st.sampled_from([24, 28, 32]))


@given(SHAPES, st.integers(0, 99))
def test_pooling_is_pytorchs(shape, seed):
    expected, found, name = both_ways(nn.MaxPool2d(2), maps(*shape, seed))
    assert name == "_PoolBackward"
    torch.testing.assert_close(found, expected, atol=0, rtol=0)


@pytest.mark.parametrize(("filters", "by_rows"), [(7, True), (8, False)])
def test_float32_that_fills_a_register_keeps_pytorchs_kernels(filters, by_rows):
    for module in (nn.MaxPool2d(2), norm(filters)):
        assert both_ways(module, maps(filters, 32, 32, 0).float())[2].startswith("_") == by_rows


def test_a_tie_gets_the_gradient_once():
    expected, found, _ = both_ways(nn.MaxPool2d(2), torch.ones_like(maps(4, 32, 32, 0)))
    torch.testing.assert_close(found, expected, atol=0, rtol=0)


def norm(filters):
    module = nn.BatchNorm2d(filters)
    module.weight.data, module.bias.data = torch.linspace(-1, 2, filters), torch.linspace(1, -0.5, filters)
    return module


@given(SHAPES, st.integers(0, 99))
def test_batch_norm_is_pytorchs(shape, seed):
    expected, found, name = both_ways(norm(shape[0]).double(), maps(*shape, seed))
    assert name == "_NormBackward"
    torch.testing.assert_close(found, expected)


def test_batch_norm_in_bfloat16_keeps_its_statistics_in_float32():
    expected, found, _ = both_ways(norm(4), maps(4, 32, 32, 0).bfloat16())
    torch.testing.assert_close(found[2:], expected[2:], atol=1e-4, rtol=1e-3)
    assert (found[1] - expected[1]).norm() < expected[1].norm() / 256


@pytest.mark.parametrize(
    ("module", "width"),
    [
        (nn.MaxPool2d(3, 2), 32),
        (nn.MaxPool2d(2, 1), 32),
        (nn.MaxPool2d(2, padding=1), 32),
        (nn.MaxPool2d(2), 25),
        (nn.BatchNorm2d(4).eval(), 32),
        (nn.BatchNorm2d(4, affine=False), 32),
        (nn.BatchNorm2d(4, track_running_stats=False), 32),
    ],
)
def test_any_other_layer_is_left_to_pytorch(module, width):
    expected, found, _ = both_ways(module, maps(4, 32, width, 0).float())
    torch.testing.assert_close(found, expected, atol=0, rtol=0)
