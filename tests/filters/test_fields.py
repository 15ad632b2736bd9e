import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import shallowlib as sl
from shallowlib.filters.fields import fields_of

sizes = st.integers(1, 4)


@given(st.integers(0, 1000), st.integers(2, 5), sizes, sizes, sizes)
def test_fields_are_what_a_readout_gives_with_all_other_weights_silenced(
    seed, classes, filters, height, width
):
    rng = np.random.default_rng(seed)
    labels = rng.permutation([*range(classes), *rng.integers(classes, size=6)])
    features = rng.normal(size=(len(labels), filters, height, width))
    weight = rng.normal(size=(classes, filters * height * width))

    fields = sl.field_matrices(features, labels, weight, normalize=False)
    for kept in range(filters):
        silenced = weight * (np.arange(weight.shape[1]) // (height * width) == kept)
        outputs = features.reshape(len(labels), -1) @ silenced.T
        np.testing.assert_allclose(
            fields[kept], [outputs[labels == i].mean(0) for i in range(classes)], atol=1e-12
        )

    for raw, matrix in zip(fields, sl.field_matrices(features, labels, weight), strict=True):
        np.testing.assert_allclose(matrix, raw / raw.max() if raw.max() > 0 else 0)


def test_tensors_in_any_layout_and_precision_give_the_same():
    features = torch.arange(48.0).view(4, 3, 2, 2)
    weight, labels = torch.nn.Linear(12, 2).weight, torch.tensor([0, 1, 1, 0])
    expected = sl.field_matrices(features.numpy(), [0, 1, 1, 0], weight.detach().numpy())
    awkward = features.bfloat16().contiguous(memory_format=torch.channels_last).requires_grad_()
    np.testing.assert_allclose(sl.field_matrices(awkward, labels, weight), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": np.ones((2, 4))}, r"pass \(N, F, H, W\)"),
        ({"features": np.full((2, 1, 2, 2), np.nan)}, "NaN"),
        ({"weight": np.ones((4, 2))}, r"pass \(classes, 4\)"),
        ({"labels": ["cat", "dog"]}, "text in place of real numbers in labels"),
        ({"weight": [[1, 2, 3, 4], [1]]}, "rows of weight differ in length"),
        ({"labels": [0, 0]}, "No input has label 1"),
        ({"labels": [0, 2]}, "Label 2 has no row"),
        ({"labels": [0, 0.5]}, "Label 0.5 has no row"),
    ],
)
def test_bad_arrays_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        sl.field_matrices(
            **{"features": np.ones((2, 1, 2, 2)), "labels": [0, 1], "weight": np.ones((2, 4))} | change
        )


def test_a_stack_that_cannot_fit_is_refused():
    huge = np.broadcast_to(0.0, (1000, 10**7, 1))
    with pytest.raises(ValueError, match="MB of memory"):
        fields_of(huge, huge)
