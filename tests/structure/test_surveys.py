"""The stored surveys, and the passes over real data that make them."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

import shallowlib as sl
from shallowlib import structure
from shallowlib.book import frames
from shallowlib.book.surveys import dynamics, networks
from shallowlib.book.surveys.dataset import survey_dataset
from shallowlib.runs.store import read_runs
from shallowlib.structure import load_survey
from shallowlib.structure.__main__ import main
from shallowlib.structure.stored import survey_paths, write_survey

NETWORKS = [name for name in survey_paths() if name.startswith("networks")]


@pytest.mark.slow
def test_the_structure_of_cifar100(cifar100):
    dataset, stored = survey_dataset(cifar100), load_survey("dataset")
    np.testing.assert_allclose(dataset["distances"], stored["distances"], rtol=1e-4)
    assert stored["superclasses"] == list(cifar100.superclasses)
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


@pytest.mark.slow
def test_the_dataset_survey_of_a_few_images_is_stored_and_has_no_superclasses(tmp_path):
    rng = np.random.default_rng(0)
    images, labels = rng.integers(256, size=(300, 6, 6, 3), dtype=np.uint8), np.arange(300) % 3
    split = SimpleNamespace(images=images, labels=labels)
    data = SimpleNamespace(name="few", fingerprint="0", class_names="abc", train=split, test=split)
    write_survey(survey_dataset(data), tmp_path, "dataset")
    found = load_survey("dataset", tmp_path)
    np.testing.assert_allclose(found["class_means"][1], images[1::3].mean(0), atol=0.5)
    assert found["u"].shape == (3, 2) and "superclasses" not in found


@pytest.mark.slow
def test_the_public_recordings(tmp_path):
    folder = os.environ.get("SHALLOWLIB_MEA") or pytest.skip("SHALLOWLIB_MEA does not name the recordings")
    assert main(["recordings", "--recordings", folder, "--out", str(tmp_path)]) == 0
    recordings = load_survey("recordings", tmp_path)
    assert recordings["days"] == [pytest.approx(day) for day in load_survey("recordings")["days"]]
    days = {day["day"]: day for day in recordings["days"]}
    assert len(days) == 11 and days[21]["dropped"] == pytest.approx(0.55, abs=0.005)
    for age, expected in {
        21: (15, 1.884, 0.004, 245),
        59: (14, 2.101, 0.279, 326),
        73: (14, 2.989, 0.493, 613),
    }.items():
        found = days[age]["active"], days[age]["rate"], recordings[f"mean_{age}"][0, 0], days[age]["bursts"]
        assert found == pytest.approx(expected, abs=5e-4)


@pytest.mark.slow
def test_following_modes_in_a_linear_map_ends_at_least_squares():
    data = np.random.default_rng(0).normal(size=(12, 2, 2)), np.arange(12) % 3
    effective, loss = dynamics.follow_modes(
        lambda: nn.Sequential(nn.Flatten(), nn.Linear(12, 3)), data, data, np.array([0, 400]), lr=0.2, seed=0
    )
    np.testing.assert_allclose(effective[-1], np.diag(structure.input_output_modes(*data).s), atol=1e-4)
    residual = np.linalg.lstsq(np.c_[data[0].reshape(12, 4), np.ones(12)], np.eye(3)[data[1]], rcond=None)[1]
    assert loss[-1] == pytest.approx(residual.sum() / 24, abs=1e-4)
    assert dynamics.best_linear_loss(data, data) == pytest.approx(loss[-1], rel=0.05)


@pytest.mark.slow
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
        networks.survey_network(run, data, np.arange(100) // 5)


@pytest.mark.slow
@pytest.mark.parametrize("arch, d", [("lenet3", 3), ("vgg16", 4)])
def test_the_untrained_control_is_the_stored_one(cifar100, arch, d):
    model = networks.untrained(sl.load_run(arch, d), cifar100)
    last = networks.activities(model, cifar100.test.images[::2])[-1]
    stored = load_survey(f"networks-{arch}-d{d}-seed0-short")["untrained_halves"]
    size = last.shape[1]
    np.testing.assert_allclose(
        np.triu(structure.connectivity(last)), np.triu(stored[-size:, -size:]), atol=2e-3
    )


def test_every_stored_network_is_a_published_run():
    weights = {run.summary["id"]: run.record["files"].get("weights.safetensors") for run in read_runs()}
    stored = list(map(load_survey, NETWORKS))
    assert stored and all(weights.get(found["id"]) == found["weights_sha256"] for found in stored)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_networks_superclasses_are_the_datasets_in_sorted_order(name):
    # Both dedications are linear in the mean rank, so with 100 test images a class one follows from the other.
    found, superclasses = load_survey(name), np.array(load_survey("dataset")["superclasses"])
    means = np.array(
        [found["trained_dedication"][superclasses == one].mean(0) for one in np.unique(superclasses)]
    )
    np.testing.assert_allclose(found["trained_superclass_dedication"], means * 9900 / 9500, atol=2e-3)


def test_the_atlas_takes_the_widest_surveyed_network(tmp_path):
    for name in ("networks-lenet3-d100-seed0-short", "networks-lenet3-d200-seed1-short"):
        write_survey({}, tmp_path, name)
    assert [frames.surveyed_width("lenet3", d, 0, "short", tmp_path) for d in (None, 6)] == [100, 6]
    with pytest.raises(LookupError, match="lenet3-d6.*summaries"):
        frames.surveyed_width("lenet3", 200, 0, "short", tmp_path)


def test_a_survey_of_format_1_still_loads():
    found = load_survey("tiny", Path(__file__).with_name("format1"))
    assert found["answer"] == 42 and found["test"].shape == (1, 4)


def test_missing_damaged_and_newer_surveys(tmp_path):
    with pytest.raises(LookupError, match="no survey networks-none, only dataset"):
        load_survey("networks-none", tmp_path)
    with pytest.raises(FileNotFoundError, match="no folder"):
        load_survey("dataset", tmp_path / "none")
    path = write_survey({"mine": True, "x": np.ones(2)}, tmp_path, "dataset")
    assert load_survey("dataset", tmp_path)["mine"]
    path.with_suffix(".npz").write_bytes(b"")
    with pytest.raises(ValueError, match="damaged"):
        load_survey("dataset", tmp_path)
    path.write_text(json.dumps({"format": 2}))
    with pytest.raises(ValueError, match="upgrade"):
        load_survey("dataset", tmp_path)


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
