import json
import shutil
from pathlib import Path

import pytest
import torch

import shallowlib as sl
from shallowlib.paper.evidence import all_series
from shallowlib.runs.publish import publish
from shallowlib.runs.record import read_record
from shallowlib.runs.store import read_runs, usable
from shallowlib.runs.verify import check_arrays, check_weights

# Written by the first release, and never to be regenerated: one finished run and one checkpoint.
FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def runs(tmp_path):
    return Path(shutil.copytree(FORMAT_1, tmp_path / "my runs"))


def load(runs, **options):
    return sl.load_run("vgg5", 1, **{"dataset": "tiny", "runs": runs, "epochs": 2} | options)


def edit(run, change):
    record = json.loads((run.path / "record.json").read_text())
    change(record)
    (run.path / "record.json").write_text(json.dumps(record))
    return read_record(run.path, "user")


def test_a_format_1_record_opens_whole(runs, tiny):
    run = load(runs)
    assert (run.origin, run.fields.shape, run.class_names[1]) == ("user", (8, 4, 4), "bee")
    assert run.model()(torch.zeros(1, 3, 32, 32)).shape == (1, 4)
    assert check_arrays(run) == check_weights(run, tiny) == []


def test_a_format_1_checkpoint_resumes(runs, tiny):
    run = sl.train("vgg5", 1, seed=1, epochs=2, data=tiny, runs=runs)
    assert [sitting["network_epochs"] for sitting in run.record["provenance"]["sittings"]] == [1, 1]


def test_readers_skip_unfinished_runs_and_stray_files(runs):
    (runs / ".DS_Store").write_bytes(b"\0")
    (runs / "notes").mkdir()
    assert sl.load_results(runs)[["seed", "variant"]].values.tolist() == [[0, "epochs=2"]]


def test_no_overrides_means_the_unchanged_recipe(runs):
    with pytest.raises(LookupError, match="no finished run of VGG-5 d = 1.*shallowlib train vgg5 --d 1"):
        load(runs, epochs=None)


def test_the_users_run_comes_before_the_published_one(tmp_path):
    published = sl.load_run("lenet3", 6, runs=tmp_path)
    shutil.copytree(published.path, tmp_path / published.path.name)
    assert (published.origin, sl.load_run("lenet3", 6, runs=tmp_path).origin) == ("published", "user")


def test_a_run_of_another_revision_opens_but_is_not_current(runs):
    edit(load(runs), lambda record: [record[part].update(revision=0) for part in ("identity", "summary")])
    assert len(read_runs(runs)) == 1 and usable(read_runs(runs)) == []
    with pytest.raises(LookupError):
        load(runs)


def test_a_renamed_data_file_is_the_same_run_and_the_same_series(runs, tiny_npz, tmp_path, capsys):
    renamed = shutil.copy(tiny_npz, tmp_path / "other name.npz")
    assert sl.train("vgg5", 1, epochs=2, data=renamed, runs=runs).path == load(runs).path
    assert "trained on as tiny" in capsys.readouterr().err
    with pytest.raises(LookupError, match="that you have it on: tiny"):
        load(runs, dataset="other name")
    sl.train("vgg5", 2, epochs=2, data=renamed, runs=runs)
    assert [(one.dataset, one.widths) for one in all_series(read_runs(runs))] == [("tiny", [1, 2])]


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record["summary"].pop("validation_error"),
        lambda record: record["identity"].pop("fingerprint"),
        lambda record: record["summary"].update(error=None),
        lambda record: record["summary"].update(classes=5),
    ],
)
def test_a_record_that_lacks_a_part_is_damaged(damage, runs):
    with pytest.raises(ValueError, match="record.json is damaged"):
        edit(load(runs), damage)


def test_training_does_not_return_a_run_with_damaged_arrays(runs, tiny):
    (load(runs).path / "arrays.npz").write_bytes(b"x")
    with pytest.raises(ValueError, match="arrays.npz is damaged"):
        sl.train("vgg5", 1, epochs=2, data=tiny, runs=runs)


def test_a_damaged_run_on_other_data_does_not_hide_a_published_one(tmp_path):
    (folder := tmp_path / "lenet3-d6-seed0-short-shapes-00000000").mkdir()
    (folder / "record.json").write_text("{")
    assert sl.load_run("lenet3", 6, runs=tmp_path).origin == "published"


@pytest.mark.parametrize("content", [b"", b'{"format": 1, "summ', b"[]", b'{"format": 1}', b"\xff\xfe\0"])
def test_a_damaged_record_is_named(content, runs):
    (load(runs).path / "record.json").write_bytes(content)
    with pytest.raises(ValueError, match="record.json is damaged; restore it"):
        load(runs)


@pytest.mark.parametrize("name", ["arrays.npz", "weights.safetensors"])
def test_a_damaged_array_file_is_named(name, runs):
    run = load(runs)
    (run.path / name).write_bytes((run.path / name).read_bytes()[:-1])
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        run.fields, run.model()  # noqa: B018


def test_a_newer_format_asks_for_an_upgrade(runs):
    with pytest.raises(ValueError, match="format 2 .* upgrade shallowlib"):
        edit(load(runs), lambda record: record.update(format=2))


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("summary", "error", 0.123),
        ("summary", "noise", 99.0),
        ("summary", "seed", 5),
        ("summary", "epochs", 300),
        ("summary", "dataset", "cifar100"),
        ("recipe", "table_d", 1),
    ],
)
def test_verification_catches_a_doctored_number(section, key, value, runs):
    doctored = edit(load(runs), lambda record: record[section].update({key: value}))
    assert [line.split()[0] for line in check_arrays(doctored)] == [f"{section}.{key}"]


def test_verification_catches_another_runs_weights(runs, tiny):
    other, run = sl.train("vgg5", 1, seed=2, epochs=2, data=tiny, runs=runs), load(runs)
    shutil.copy(other.path / "weights.safetensors", run.path)
    run = edit(
        run,
        lambda record: record["files"].update(
            {"weights.safetensors": other.record["files"]["weights.safetensors"]}
        ),
    )
    assert "its weights do not give its array weight" in check_weights(run, tiny)


def test_publishing_keeps_weights_for_seed_0_only(runs, tiny, tmp_path, monkeypatch):
    sl.train("vgg5", 1, seed=1, epochs=2, data=tiny, runs=runs)
    sl.train("vgg5", 1, schedule="smoke", data=tiny, runs=runs)
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="past its limit"):
        patch.setattr("shallowlib.runs.publish.MAX_BYTES", 1000)
        publish(read_runs(runs), tmp_path / "results")
    assert len(publish(read_runs(runs), tmp_path / "results")) == 2
    assert publish(read_runs(runs), tmp_path / "results") == []
    assert load(tmp_path / "results/runs").model() is not None
    with pytest.raises(LookupError, match="comes without weights"):
        load(tmp_path / "results/runs", seed=1).model()
