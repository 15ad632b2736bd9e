import json

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import shallowlib as sl
from shallowlib.book import readouts
from shallowlib.cli import questions

# Labels 0 and 1 are a cluster, column 2 holds noise, column 3 a negative element, and column 4 nothing.
MATRIX = np.array(
    [[1, 0.5, 0.4, 0, 0], [0.5, 0.6, 0.4, -0.5, 0], [0, -0.9, 0, 0, 0], [0.3, 0, 0, 0, 0], [0, 0, 0, 0, 0]]
)


def test_masks_keep_the_outputs_whose_columns_hold_each_kind():
    masks = readouts.block_masks(MATRIX[None])
    kept = {name: np.flatnonzero(mask[:, 0]).tolist() for name, mask in masks.items()}
    assert kept == {"clusters": [0, 1], "noise": [2], "no_negatives": [0, 1, 2, 4]}


@pytest.mark.slow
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
    for arch, d in questions.RUNS:
        study = json.loads(sl.results_path(f"questions/{arch}-d{d}.json").read_text())
        run = sl.load_run(arch, d)
        assert (study["id"], study["error"]) == (run.summary["id"], pytest.approx(run.error, abs=1e-3))


def explained(run, image, label):
    """A row of ``votes``, by way of ``explain``."""
    why, members = run.explain(image), run.memberships()
    table = why.table()
    rival = table.index.drop(label)[0]
    row = {"label": label, "answer": table.index[0], "rival": rival}
    centred = why.votes - np.einsum("ifp,jfp->fj", run.class_means, run.weight) / len(run.class_means)
    signal = [centred[members["filter"][members["label"] == j], j].sum() for j in table.index]
    table = table.assign(centred_signal=signal, centred_noise=centred.sum(0)[table.index] - signal)
    for part in ("signal", "noise", "centred_signal", "centred_noise"):
        row |= {part: table[part][label] - table[part][rival], f"{part}_answer": table[part].idxmax()}
    return row


@pytest.mark.slow
def test_the_stored_files_agree_with_explain_image_by_image(shapes_run, tmp_path):
    data = sl.load_dataset("shapes")
    questions.store_mistakes(shapes_run, data, tmp_path, {})
    votes = pd.read_csv(tmp_path / "votes.csv")
    first = votes.query("answer != label").index[0]
    np.testing.assert_array_equal(Image.open(tmp_path / "first.png"), data.test.images[first])
    for row in (first, 0, 333, len(votes) - 1):
        expected = explained(shapes_run, data.test.images[row], data.test.labels[row])
        assert votes.loc[row].to_dict() == pytest.approx(expected, rel=0.005, abs=0.01)


@pytest.mark.slow
def test_the_stored_mistake_is_the_published_runs_first():
    about = json.loads(sl.results_path("mistakes/about.json").read_text())
    run, votes = sl.load_run(about["id"]), pd.read_csv(sl.results_path("mistakes/votes.csv"))
    wrong = votes.query("answer != label")
    assert len(wrong) / len(votes) == pytest.approx(run.error, abs=1e-3)
    expected = explained(run, Image.open(sl.results_path("mistakes/first.png")), wrong["label"].iloc[0])
    assert wrong.iloc[0].to_dict() == pytest.approx(expected, rel=0.005, abs=0.01)
