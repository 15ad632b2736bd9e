from itertools import permutations

import numpy as np
import pytest

import shallowlib as sl


def layer(filters, classes=4, seed=0, names=()):
    means, weight = np.random.default_rng(seed).normal(size=(2, classes, filters, 3))
    return sl.Layer(means, weight, np.eye(classes), names)


def best_pairs(ours, theirs):
    """By trying every pairing: (cosine, our filter, their filter), the most similar first."""

    def cosine(x, y):
        return (x * y).sum() / np.sqrt((x**2).sum() * (y**2).sum())

    pairings = (
        [(cosine(ours[f], theirs[g]), f, g) for f, g in enumerate(chosen)]
        for chosen in permutations(range(len(theirs)), len(ours))
    )
    return np.array(sorted(max(pairings, key=lambda pairs: sum(pair[0] for pair in pairs)), reverse=True))


@pytest.mark.parametrize("seed", range(3))
def test_the_pairs_are_the_best_of_all_pairings_whichever_layer_is_wider(seed):
    a, b = layer(3, seed=seed), layer(5, seed=seed + 10)
    expected = best_pairs(a.fields, b.fields)
    np.testing.assert_allclose(sl.compare(a, b)[["similarity", "a", "b"]], expected)
    np.testing.assert_allclose(sl.compare(b, a)[["similarity", "b", "a"]], expected)


def test_the_null_is_the_mean_over_every_order_of_the_labels():
    a, b = layer(2, classes=3), layer(3, classes=3, seed=1)
    orders = map(list, permutations(range(3)))
    expected = np.mean([best_pairs(a.fields, b.fields[:, p][:, :, p])[:, 0] for p in orders], axis=0)
    np.testing.assert_allclose(sl.compare(a, b, shuffles=400)["shuffled"], expected, atol=0.03)
    assert sl.compare(a, b).equals(sl.compare(a, b)) and not sl.compare(a, b).equals(sl.compare(a, b, seed=1))


def test_reordered_filters_are_found_again_and_dead_ones_are_left_out():
    a, order = layer(4, classes=12), [2, 0, 3, 1]
    b = sl.Layer(a.class_means[:, order], a.weight[:, order] * [[0], [1], [5], [1]], a.confusion)
    pairs = sl.compare(a, b).sort_values("b")
    assert pairs[["a", "b"]].values.tolist() == [[0, 1], [3, 2], [1, 3]]
    assert np.allclose(pairs["similarity"], 1) and pairs["shuffled"].max() < 0.5
    assert sl.compare(a, sl.Layer(a.class_means, 0 * a.weight, a.confusion)).empty


@pytest.mark.parametrize("other", [layer(2, classes=5), layer(2, names=list("abdc")), layer(2).fields])
def test_only_layers_on_the_same_classes_are_compared(other):
    assert len(sl.compare(layer(2, names=list("abcd")), layer(2))) == 2
    with pytest.raises(ValueError, match="differ in their classes|takes two layers"):
        sl.compare(layer(2, names=list("abcd")), other)
