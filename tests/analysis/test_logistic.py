import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from torch import nn

import shallowlib as sl


def draw(count, classes, filters, offset=0.0):
    rng = torch.Generator().manual_seed(0)
    labels = torch.arange(count) ** 2 // 7 % classes  # unbalanced
    signal = torch.randn(classes, filters, 2, 1, generator=rng)[labels]
    return torch.randn(count, filters, 2, 1, generator=rng) + 0.5 * signal + offset, labels


def probe(maps, labels, **options):
    return sl.analyze(nn.Sequential(nn.Identity()), "0", [[(maps, labels)]] * 2, **options)


@pytest.mark.parametrize(
    ("count", "classes", "filters", "offset"),
    [(400, 4, 3, 0), (300, 3, 40, 2), (30, 3, 200, 1), (300, 4, 30, 300)],
)
def test_it_reaches_the_optimum_that_scikit_learn_finds(count, classes, filters, offset):
    maps, labels = draw(count, classes, filters, offset)
    units = maps.double().var(0, correction=0).mean((1, 2), keepdim=True).sqrt()
    oracle = LogisticRegression(C=1 / (0.1 * 2 * filters), fit_intercept=False, solver="newton-cg", tol=1e-9)
    expected = oracle.fit((maps / units).flatten(1), labels).coef_
    found = (probe(maps, labels).weight * units[..., 0].numpy()).reshape(classes, -1)
    assert np.linalg.norm(found - expected) < 0.06 * np.linalg.norm(expected)


@settings(max_examples=8)
@given(st.lists(st.floats(-12, 12), min_size=4, max_size=4))
def test_rescaling_filters_changes_no_field(exponents):
    maps, labels = draw(60, 3, 4, 1)
    scaled = maps * 10 ** torch.tensor(exponents)[:, None, None]
    np.testing.assert_allclose(*(probe(x, labels, epochs=3).fields for x in (maps, scaled)), atol=1e-3)


def test_the_test_images_do_not_touch_the_probe():
    maps, labels = draw(60, 3, 4)
    other = sl.analyze(nn.Sequential(nn.Identity()), "0", ([(maps, labels)], [(5 - maps, labels.flip(0))]))
    np.testing.assert_array_equal(other.weight, probe(maps, labels).weight)


def test_silent_and_constant_filters():
    maps, labels = draw(60, 3, 4)
    maps[:, 0], maps[:, 1] = 0, 0.1
    result = probe(maps, labels)
    assert result.statistics()["dead"] == 1 and np.isfinite(result.fields).all() and result.error < 0.5
    nothing = probe(0 * maps, labels)
    assert nothing.noise is None and "4, of which 4 dead" in str(nothing)


@pytest.mark.parametrize("classes", [2, 1000])
def test_one_image_per_class_at_both_ends_of_the_range(classes):
    maps = torch.randn(classes, 2, 4, 4, generator=torch.Generator().manual_seed(0))
    result = probe(maps, torch.arange(classes), epochs=5)
    assert result.fields.shape == (2, classes, classes) and result.error < 0.1
