from itertools import combinations

import numpy as np

import shallowlib as sl


def test_every_machine_draws_the_same_set():
    data = sl.load_dataset("shapes")
    assert data.fingerprint == "1bdc0ec859ef54cf"
    assert np.bincount(data.test.labels).tolist() == [10] * 100
    assert len(set(data.class_names)) == 100


def test_clusters_share_a_shape_or_a_colour(shapes_run):
    """The positive control. Two labels drawn at random share one of the two 18 times in 99."""
    clusters = [cluster for matrix in shapes_run.fields for cluster in sl.find_clusters(matrix).clusters]
    pairs = [pair for cluster in clusters for pair in combinations(cluster, 2)]
    assert shapes_run.error < 0.3
    assert np.mean([a // 10 == b // 10 or a % 10 == b % 10 for a, b in pairs]) > 2 * 18 / 99
