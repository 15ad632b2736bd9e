"""The stored summaries, and the passes over real data that make them."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import shallowlib as sl
from shallowlib import structure
from shallowlib.runs.store import read_runs
from shallowlib.structure.__main__ import main
from shallowlib.structure.modes import half_times
from shallowlib.structure.superclasses import LABELS
from shallowlib.structure.surveys import dynamics, networks
from shallowlib.structure.surveys.dataset import survey_dataset
from shallowlib.structure.surveys.store import Summary, read_summary, summary_names, write_summary


@pytest.fixture(params=["stored", "recomputed"])
def dataset(request):
    stored = request.param == "stored"
    return read_summary("dataset") if stored else survey_dataset(request.getfixturevalue("cifar100"))


@pytest.fixture(params=["stored", "recomputed"])
def recordings(request, tmp_path):
    if request.param == "recomputed":
        folder = os.environ.get("SHALLOWLIB_MEA") or pytest.skip(
            "SHALLOWLIB_MEA does not name the recordings"
        )
        assert main(["recordings", "--recordings", folder, "--out", str(tmp_path)]) == 0
    return read_summary("recordings", tmp_path)


def test_the_structure_of_cifar100(dataset):
    assert list(dataset["accuracy"].values()) == pytest.approx([0.0670, 0.1004, 0.0887, 0.1075], abs=2e-4)
    shares = dataset["variance_shares"]
    assert [*shares[:3], shares[:10].sum()] == pytest.approx([0.3810, 0.1057, 0.0771, 0.7297], abs=5e-5)
    assert np.searchsorted(shares.cumsum(), 0.9) + 1 == 61
    assert sl.fit_power_law(range(1, 16), dataset["spectrum"][1:16]).exponent == pytest.approx(
        -2.748, abs=5e-4
    )
    assert dataset["energy_kept"][[9, 49, 199]] == pytest.approx([0.580, 0.823, 0.954], abs=5e-4)
    assert dataset["low_frequency_share"] == pytest.approx(0.917, abs=5e-4)
    assert dataset["s"][:3] == pytest.approx([0.20076, 0.12074, 0.09478], abs=5e-6)
    assert len(dataset["s"]) == 99
    assert [dataset["class_names"][label] for label in LABELS["people"]] == [
        "baby",
        "boy",
        "girl",
        "man",
        "woman",
    ]


def test_the_public_recordings(recordings):
    days = {day["day"]: day for day in recordings["days"]}
    assert len(days) == 11 and days[21]["dropped"] == pytest.approx(0.55, abs=0.005)
    for age, expected in {
        21: (15, 1.884, 0.004, 245),
        59: (14, 2.101, 0.279, 326),
        73: (14, 2.989, 0.493, 613),
    }.items():
        found = days[age]["active"], days[age]["rate"], recordings[f"mean_{age}"][0, 0], days[age]["bursts"]
        assert found == pytest.approx(expected, abs=5e-4)


def test_a_small_relu_network_learns_the_modes_of_four_classes(cifar100):
    def build():
        first, second = nn.Conv2d(1, 8, 5, 2, 2), nn.Conv2d(8, 16, 5, 2, 2)
        model = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), nn.Flatten(), nn.Linear(1024, 4))
        model.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])
        return model

    train, test = dynamics.first_classes(cifar100)
    s, steps = structure.input_output_modes(*train).s, np.r_[20:201:20, 800:1001:20]
    a = dynamics.follow_modes(build, train, test, steps, lr=0.05, seed=0)[0].diagonal(0, 1, 2)
    assert s == pytest.approx([1.147, 0.579, 0.308], abs=5e-4)
    assert half_times(a, s, steps) == pytest.approx([40, 60, 120], abs=20)
    assert a[steps >= 800].mean(0) / s == pytest.approx([1, 1, 1], abs=0.1)


def test_the_stored_lenet3_shows_what_its_chapter_says():
    found = read_summary("dynamics")
    s, a = found["photographs_s"], found["photographs_effective"].diagonal(0, 2, 3)
    assert a[:, found["steps"] >= 1000].mean(1) / s == pytest.approx(np.ones((3, 3)), abs=0.1)
    assert any((np.diff(half_times(curves, s)) < 0).any() for curves in a)
    assert found["photographs_loss"][:, -1].max() < found["best_linear_test_loss"]


def test_following_modes_in_a_linear_map_ends_at_least_squares():
    data = np.random.default_rng(0).normal(size=(12, 2, 2)), np.arange(12) % 3
    effective, loss = dynamics.follow_modes(
        lambda: nn.Sequential(nn.Flatten(), nn.Linear(12, 3)), data, data, np.array([0, 400]), lr=0.2, seed=0
    )
    np.testing.assert_allclose(effective[-1], np.diag(structure.input_output_modes(*data).s), atol=1e-4)
    residual = np.linalg.lstsq(np.c_[data[0].reshape(12, 4), np.ones(12)], np.eye(3)[data[1]], rcond=None)[1]
    assert loss[-1] == pytest.approx(residual.sum() / 24, abs=1e-4)
    assert dynamics.best_linear_loss(data, data) == pytest.approx(loss[-1], rel=0.05)


def test_a_network_survey_matches_the_measures_taken_by_hand(tiny_npz, tmp_path):
    data = sl.load_dataset(tiny_npz)
    run = sl.train("vgg5", 4, schedule="smoke", data=data, runs=tmp_path, progress=False)
    state = torch.get_rng_state()
    found = networks.survey_network(run, data, np.array([0, 0, 1, 1]))
    assert torch.equal(state, torch.get_rng_state())
    with torch.no_grad():
        first = (
            run.model().layer1(torch.tensor(data.test.images).permute(0, 3, 1, 2) / 127.5 - 1).mean((2, 3))
        )
    assert found["filters"] == [4, 8, 16, 32] and found["trained_sizes"][0] == 4
    np.testing.assert_allclose(
        found["trained_dedication"][:, :4], structure.dedication(first, data.test.labels), atol=0.02
    )
    halves = [structure.connectivity(first[start::2])[0, 1] for start in (0, 1)]
    assert [found["trained_halves"][0, 1], found["trained_halves"][1, 0]] == pytest.approx(halves, abs=1e-3)
    assert found["clustered"].shape == (4, found["trained_sizes"][-1])
    assert not np.array_equal(found["trained_halves"], found["untrained_halves"])
    with pytest.raises(ValueError, match="not trained on all of"):
        networks.survey_network(run, data)


def test_every_stored_network_is_a_published_run():
    weights = {run.summary["id"]: run.record["files"].get("weights.safetensors") for run in read_runs()}
    stored = [read_summary(name) for name in summary_names("networks")]
    assert stored and all(weights.get(found["id"]) == found["weights_sha256"] for found in stored)


def test_a_summary_of_format_1_still_loads():
    found = read_summary("tiny", Path(__file__).with_name("format1"))
    assert found["answer"] == 42 and found.comparisons("test")[0].p == 0.25


def test_missing_damaged_and_newer_summaries(tmp_path):
    with pytest.raises(LookupError, match="structure networks`"):
        read_summary("networks-none", tmp_path)
    with pytest.raises(FileNotFoundError, match="no folder"):
        read_summary("dataset", tmp_path / "none")
    path = write_summary(Summary({"mine": True}, {"x": np.ones(2)}), tmp_path, "dataset")
    assert read_summary("dataset", tmp_path)["mine"]
    path.with_suffix(".npz").write_bytes(b"")
    with pytest.raises(ValueError, match="damaged"):
        read_summary("dataset", tmp_path)
    path.write_text(json.dumps({"format": 2}))
    with pytest.raises(ValueError, match="upgrade"):
        read_summary("dataset", tmp_path)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["recordings"], "--recordings"),
        (["recordings", "--recordings", "."], "no file"),
        (["networks", "--runs", "."], "No run"),
    ],
)
def test_the_command_fails_with_one_sentence(tiny_npz, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main([*arguments, "--data", str(tiny_npz), "--out", "out"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
