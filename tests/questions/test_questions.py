import numpy as np
import pytest
import torch

import shallowlib as sl
from shallowlib.questions import readouts, signal
from shallowlib.questions.stored import read_studies

# Labels 0 and 1 are a cluster, column 2 holds noise, column 3 a negative element, and column 4 nothing.
MATRIX = np.array(
    [[1, 0.5, 0.4, 0, 0], [0.5, 0.6, 0.4, -0.5, 0], [0, -0.9, 0, 0, 0], [0.3, 0, 0, 0, 0], [0, 0, 0, 0, 0]]
)


def layer_of(*matrices):
    return sl.Layer(np.stack(matrices, 1), np.stack([np.eye(5)] * len(matrices), 1), np.eye(5))


def test_masks_keep_the_outputs_whose_columns_hold_each_kind():
    masks = readouts.block_masks(MATRIX[None])
    kept = {name: np.flatnonzero(mask[:, 0]).tolist() for name, mask in masks.items()}
    assert kept == {"clusters": [0, 1], "noise": [2], "no_negatives": [0, 1, 2, 4]}


def test_vote_ratios_counted_by_hand():
    np.testing.assert_allclose(
        signal.vote_ratios(layer_of(MATRIX, np.eye(5)), 0.3), [8, 8, np.nan, 4, np.nan]
    )


def test_field_ratios_are_standard_scores_of_the_summed_fields():
    first, second = np.random.default_rng(0).normal(size=(2, 5, 5))
    expected = [
        (row[i] - np.delete(row, i).mean()) / np.delete(row, i).std() for i, row in enumerate(first + second)
    ]
    np.testing.assert_allclose(signal.field_ratios(layer_of(first, second)), expected)


def test_pruning_is_at_equal_sparsity_and_retraining_keeps_it(shapes_run, monkeypatch):
    shares, retrain = [], readouts._retrain

    def watched(layer, *rest):
        retrain(layer, *rest)
        shares.append(float(torch.count_nonzero(layer.weight) / layer.weight.numel()))

    monkeypatch.setattr(readouts, "_retrain", watched)
    found = readouts.study(shapes_run, sl.load_dataset("shapes"))
    kept = found["silenced"]["clusters"]["kept"]
    assert 0 < kept < 0.5 and shares == pytest.approx([1, kept, kept, kept, kept])
    assert found["error"] == pytest.approx(shapes_run.error, abs=0.002)
    assert found["pruned"]["clusters"]["error_before"] == found["silenced"]["clusters"]["error"]
    assert found["silenced"]["clusters"]["error"] < found["silenced"]["clusters"]["random_error"]


def test_the_stored_experiments_are_of_the_published_runs():
    assert (studies := read_studies())
    for study in studies:
        run = sl.load_run(study["arch"], study["d"])
        assert (study["id"], study["error"]) == (run.summary["id"], pytest.approx(run.error, abs=1e-3))
