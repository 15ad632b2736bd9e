import io
import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shallowlib as sl
from shallowlib.runs.spec import REVISION

RUNS = pd.DataFrame({"d": [6, 3, 3, 12], "error": [0.6, 0.7, 0.8, 0.5]})


@given(st.lists(st.tuples(st.integers(1, 4), st.floats(0, 1)), min_size=1, max_size=12))
def test_means_and_spreads_are_those_of_each_width(pairs):
    table = sl.by_width(pd.DataFrame(pairs, columns=["d", "error"]))
    assert list(table.index) == sorted({d for d, _ in pairs})
    for d, row in table.iterrows():
        errors = [error for width, error in pairs if width == d]
        spread = statistics.stdev(errors) if len(errors) > 1 else np.nan
        assert list(row) == pytest.approx(
            [len(errors), statistics.mean(errors), spread], nan_ok=True, abs=1e-9
        )


@pytest.mark.parametrize("function", [sl.by_width, sl.fit_scaling, sl.paper.fit_floor])
@pytest.mark.parametrize("column", ["arch", "schedule", "dataset", "variant", "fingerprint"])
def test_a_mixture_is_refused_by_its_column(function, column):
    with pytest.raises(ValueError, match=f"differ in {column} "):
        function(RUNS.assign(**{column: ["a", "a", "a", None]}), "error")


def test_each_width_has_its_own_network_but_only_one():
    assert sl.by_width(RUNS.assign(network=list("abbc"))).equals(sl.by_width(RUNS))
    with pytest.raises(ValueError, match="differ in network "):
        sl.fit_scaling(RUNS.assign(network=list("abcd")), "error")


def test_a_renamed_data_file_is_no_mixture():
    assert sl.by_width(RUNS.assign(dataset=list("aabb"), fingerprint="f")).equals(sl.by_width(RUNS))


@pytest.mark.parametrize("mark", [{"status": "failed"}, {"revision": REVISION - 1}, {"error": np.nan}])
def test_failed_stale_and_unmeasured_runs_are_left_out(mark):
    good = RUNS.assign(status="finished", revision=REVISION)
    assert sl.by_width(pd.concat([good, good.assign(error=0.1).assign(**mark)])).equals(sl.by_width(RUNS))


def test_a_run_in_two_joined_tables_counts_once():
    named = RUNS.assign(id=list("abcd"))
    assert sl.by_width(pd.concat([named, named[:2]])).equals(sl.by_width(RUNS))


def test_a_table_saved_as_csv_and_a_table_of_means_give_the_same():
    runs = sl.load_results().query("arch == 'vgg5' and schedule == 'short' and variant == ''")
    table = sl.by_width(runs, ["error", "noise"])
    assert list(table) == list(sl.paper.table("vgg5"))
    for again in (pd.read_csv(io.StringIO(runs.to_csv(index=False))), table, table.reset_index()):
        pd.testing.assert_frame_equal(sl.by_width(again, ["error", "noise"]), table)


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        (RUNS.drop(columns="d"), "no column 'd'"),
        (RUNS.drop(columns="error"), "no column 'error'"),
        (RUNS.assign(error="0,5"), "more than numbers"),
        (RUNS.assign(d=[1, 2, 3, None]), "no width"),
        ([0.5], "pass a DataFrame"),
        (sl.paper.table(), "differ in arch"),
    ],
)
def test_a_wrong_table_is_refused(results, cause):
    with pytest.raises(ValueError, match=cause):
        sl.by_width(results, "error")
