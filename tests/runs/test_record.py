"""What a Run reads from its record, and what it says of a record that has been changed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shallowlib as sl
from shallowlib._stored import pack_arrays
from shallowlib.filters.statistics import statistics_by_threshold
from shallowlib.runs.record import read_arrays, write_record
from shallowlib.runs.store import read_runs

SAMPLE = Path(__file__).parent / "format-1/vgg5-d1-seed0-short-tiny-epochs2-b432e343"


@pytest.fixture(scope="module")
def twice_probed(tmp_path_factory):
    """The stored sample, with a second probe whose weight is the first one's negative."""
    run, folder = sl.load_run(SAMPLE), tmp_path_factory.mktemp("runs") / SAMPLE.name
    arrays = read_arrays(run)
    arrays |= {"scaled_weight": -arrays["weight"], "scaled_confusion": np.ones((4, 4), int)}
    fields = sl.Layer(run.class_means, -run.weight, run.confusion).fields
    probe = {"error": 0.75, "scale": 2.5, "statistics": statistics_by_threshold(fields)}
    record = run.record | {"scaled_probes": {str(run.record["recipe"]["measured_layer"]): probe}}
    folder.mkdir()
    write_record(folder, record, {"arrays.npz": pack_arrays(arrays)})
    return sl.load_run(folder)


def test_a_record_is_written_byte_for_byte_as_the_first_release_wrote_it(tmp_path):
    run = sl.load_run(SAMPLE)
    record = {key: value for key, value in run.record.items() if key not in ("format", "files")}
    write_record(tmp_path, record, {name: (SAMPLE / name).read_bytes() for name in run.record["files"]})
    assert (tmp_path / "record.json").read_text() == (SAMPLE / "record.json").read_text()


def test_curves_have_a_row_per_epoch():
    run = sl.load_run("vgg16", 4)
    curves, stored = run.curves, run.record["curves"]
    assert curves["epoch"].tolist() == list(range(1, 31)) and curves["loss"].tolist() == stored["loss"]
    assert curves["probe_loss"].dropna().tolist() == stored["probe_loss"]
    assert curves.drop(columns=["loss", "probe_loss"]).dropna().to_dict("records") == stored["points"]


def test_probes_are_by_layer_at_the_stored_thresholds():
    run = sl.load_run("vgg16", 4)
    measured = run.probes(0.5).set_index("layer").query("probe == 'printed'").loc[10]
    assert (measured["error"], measured["noise"]) == (run.error, run.statistics(0.5)["noise"])
    with pytest.raises(ValueError, match="no probes at threshold 0.25; choose one of 0.1, "):
        run.probes(0.25)
    assert sl.load_run("lenet3", 6).probes().empty


@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.25, 1])
def test_results_at_any_threshold_are_the_layers_own_statistics(threshold, twice_probed):
    row = sl.load_results([twice_probed], threshold=threshold).iloc[0]
    expected = twice_probed.statistics(threshold)
    np.testing.assert_array_equal(row[list(expected)].astype(float), np.array([*expected.values()], float))
    assert (row["scaled_error"], row["scaled_noise"]) == (
        0.75,
        twice_probed.scaled.statistics(threshold)["noise"],
    )


def test_a_stored_threshold_opens_no_arrays(tmp_path):
    (tmp_path / "run").mkdir()
    shutil.copy(SAMPLE / "record.json", tmp_path / "run")
    assert (
        sl.load_results(tmp_path, threshold=0.5)["noise"].item()
        == sl.load_run(SAMPLE).statistics(0.5)["noise"]
    )


def test_the_scaled_probe_is_a_layer_where_there_is_one(twice_probed):
    old = sl.load_run(SAMPLE)
    assert old.scaled is None and sl.load_results([old])[["scaled_error", "scaled_noise"]].isna().all(
        axis=None
    )
    assert twice_probed.scaled.error == 0.75 and (twice_probed.scaled.weight == -old.weight).all()
    assert twice_probed.probes().query("probe == 'scaled'")[["error", "scale"]].values.tolist() == [
        [0.75, 2.5]
    ]


def test_a_family_that_the_library_does_not_know_opens(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    (folder / "record.json").write_text((SAMPLE / "record.json").read_text().replace("vgg5", "mine"))
    run = sl.load_run(folder)
    assert str(run).startswith("mine d = 1") and run.fields.shape == (8, 4, 4)


def test_a_failed_run_says_why_it_has_no_fields(tmp_path):
    record = sl.load_run(SAMPLE).record | {"failure": "the loss turned NaN"}
    record["summary"] |= {"status": "failed", "error": None}
    (tmp_path / "run").mkdir()
    write_record(tmp_path / "run", record, {})
    assert sl.load_results(tmp_path, threshold=0.25)["status"].item() == "failed"
    with pytest.raises(ValueError, match="stored as failed because the loss turned NaN"):
        read_runs(tmp_path)[0].table()


def test_running_out_of_memory_is_not_called_damage(monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    monkeypatch.setattr(np.lib.npyio.NpzFile, "__getitem__", exhausted)
    with pytest.raises(MemoryError):
        sl.load_run(SAMPLE).table()


def read_whole(folder):
    """Everything that a reader gets from a record; or a refusal, which must be one of our sentences."""
    try:
        (run,) = read_runs(folder.parent)
        str(run), run.curves, run.probes(), run.scaled, run.table(), sl.load_results([run], threshold=0.5)
    except ValueError as error:
        assert str(error).endswith(("train the run again.", "upgrade shallowlib."))


def places(value):
    """Every (container, key) in a JSON value, with one threshold standing for the others."""
    for key in value if isinstance(value, dict) else range(len(value)):
        if key not in ("0.1", "0.2", "0.4", "0.6"):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.slow
@settings(max_examples=400)
@given(st.data(), st.sampled_from(["replace", "delete", "rename"]), JUNK)
def test_any_edit_of_a_record_gives_a_result_or_a_sentence(twice_probed, tmp_path_factory, data, edit, junk):
    folder = shutil.copytree(
        twice_probed.path, tmp_path_factory.getbasetemp() / "edits/run", dirs_exist_ok=True
    )
    record = json.loads((folder / "record.json").read_text())
    every = list(places(record))
    container, key = every[data.draw(st.integers(0, len(every) - 1))]
    if edit == "replace":
        container[key] = junk
    elif edit == "rename" and isinstance(container, dict):
        container[str(junk)] = container.pop(key)
    else:
        del container[key]
    (folder / "record.json").write_text(json.dumps(record))
    read_whole(folder)


@pytest.mark.slow
@given(
    st.sampled_from(["record.json", "arrays.npz"]), st.integers(0), st.integers(0, 99), st.binary(max_size=4)
)
def test_any_change_of_bytes_gives_a_result_or_a_sentence(tmp_path_factory, name, start, cut, junk):
    folder = shutil.copytree(SAMPLE, tmp_path_factory.getbasetemp() / "bytes/run", dirs_exist_ok=True)
    content = (folder / name).read_bytes()
    start %= len(content)
    (folder / name).write_bytes(content[:start] + junk + content[start + cut :])
    read_whole(folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_that_windows_saved_again_is_the_same(encoding, tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    (folder / "record.json").write_text((SAMPLE / "record.json").read_text(), encoding, newline="\r\n")
    assert sl.load_run(folder).record == sl.load_run(SAMPLE).record
