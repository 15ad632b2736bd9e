import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from shallowlib.book import headlines, readings, verdicts
from shallowlib.book.chapter import NO_TRAINING, Chapter
from shallowlib.filters.fields import Factors
from shallowlib.paper.published import RESULTS


@pytest.fixture(autouse=True)
def _cifar100_by_default(_no_user_settings, monkeypatch):
    monkeypatch.delenv("SHALLOWLIB_DATA")
    monkeypatch.setenv(NO_TRAINING, "1")  # so that no test can start a download


def found(chapter, *keys):
    return tuple(chapter.find("lenet3").summary[key] for key in keys)


@pytest.mark.parametrize(
    "name, value",
    [
        ("d", 0),
        ("d", 2.5),
        ("d", "six"),
        ("seed", -1),
        ("schedule", "long"),
        ("schedule", ""),
        ("threshold", 0),
        ("threshold", "0.3"),
        ("allow_training", "false"),
        ("runs", 2024),
        ("data", 100),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        Chapter(**{name: value})


def test_the_most_faithful_schedule_is_taken_unless_one_is_given(forge):
    for schedule in ("smoke", "paper", "short"):
        runs = forge(d=7, seed=3, schedule=schedule)
    assert found(Chapter(7, 3, runs=runs), "schedule") == ("paper",)
    assert found(Chapter(7, 3, "smoke", runs=runs), "schedule") == ("smoke",)
    assert Chapter(7, 4, runs=runs).find("lenet3") is None


def test_with_no_width_the_users_widest_is_taken_at_its_lowest_seed(forge):
    for d, seed, schedule in [(1, 0, "paper"), (2, 5, "short"), (2, 4, "short"), (9, 0, "smoke")]:
        runs = forge(d=d, seed=seed, schedule=schedule)
    assert found(Chapter(runs=runs), "d", "seed") == (2, 4)


@pytest.mark.parametrize(
    "change",
    [{"variant": "untrained"}, {"status": "failed", "error": None}, {"revision": 0}, {"dataset": "shapes"}],
)
def test_other_runs_are_neither_shown_nor_averaged(forge, change):
    chapter = Chapter(7, runs=forge(d=7, **change))
    assert chapter.find("lenet3") is None
    assert chapter.series("lenet3") == []


def test_a_smoke_run_is_shown_with_a_warning_and_is_no_evidence(forge, shown):
    chapter = Chapter(7, runs=forge(d=7, schedule="smoke"))
    chapter.run("lenet3")
    assert "no evidence" in shown[0] and "your run" in shown[0]
    assert chapter.series("lenet3") == []


def test_a_published_run_is_labelled_and_stays_out_of_the_users_means(forge, shown):
    chapter = Chapter(runs=forge(d=7))
    run = chapter.run("vgg5")
    assert "published with shallowlib" in shown[0] and "from our records" in shown[0]
    assert chapter.series("vgg5") == []
    assert chapter.fellows(run).runs == (run,)


def test_a_chapter_about_cifar100_takes_no_other_data(forge, tiny_npz, monkeypatch):
    runs = forge(d=7, dataset="shapes")
    assert Chapter(runs=runs).find("lenet3").origin == "user"
    assert Chapter(runs=runs).on_cifar100().find("lenet3").origin == "published"
    monkeypatch.setenv("SHALLOWLIB_DATA", str(tiny_npz))
    with pytest.raises(ValueError, match="about CIFAR-100, not .*npz"):
        Chapter().on_cifar100()


def test_a_missing_run_is_not_trained_unasked(tmp_path):
    with pytest.raises(
        LookupError, match="train lenet3 --d 7 --seed 0 --schedule paper --data shapes --runs "
    ):
        Chapter(7, schedule="paper", data="shapes", runs=tmp_path, allow_training=True).run("lenet3")
    assert not any(tmp_path.iterdir())


def test_a_misspelt_runs_folder_is_refused_where_nothing_will_be_trained(tmp_path):
    with pytest.raises(FileNotFoundError, match="no folder"):
        Chapter(runs=tmp_path / "rnus")


def test_dead_and_faint_filters_are_counted_apart():
    means = np.stack([np.eye(2), np.eye(2), np.eye(2), np.ones((2, 2)) / 1e6, -np.ones((2, 2))], 1)
    means[0, :3, 1] = 1  # one noise element in each of three ordinary filters
    factors = Factors(means, np.stack([np.eye(2)] * 5, 1))
    words = readings.dead_filters(SimpleNamespace(_factors=factors, fields=factors.matrices()), 0.3)
    assert "has 1 such filter." in words and "has 1 filter with under" in words and "n would be 1," in words
    assert "negative elements 0.0 per filter" in words


def test_a_run_is_trained_once_and_found_by_its_data_not_the_files_name(
    tiny_npz, tmp_path, shown, monkeypatch, capsys
):
    monkeypatch.delenv(NO_TRAINING)
    chapter = Chapter(2, 3, "smoke", data=tiny_npz, runs=tmp_path / "new", allow_training=True)
    assert chapter.records == []
    run = chapter.run("lenet3")
    assert "takes about" in capsys.readouterr().out
    assert [record.path for record in chapter.records] == [run.path]
    renamed = shutil.copy(tiny_npz, tmp_path / "renamed.npz")
    assert Chapter(2, 3, data=renamed, runs=tmp_path / "new").run("lenet3").path == run.path


@pytest.mark.parametrize(
    "slip, says, verdict",
    [
        (0, "recipe gives the paper's numbers", "reproduced"),
        (0.0199, "error needs more seeds to judge", "inconclusive"),
        (0.1, "error does not match the paper's", "not reproduced"),
    ],
)
def test_doctored_records_change_the_headline_and_the_verdict(forge, shown, slip, says, verdict):
    for d in (3, 6, 12):
        row = RESULTS["lenet3"][d]
        runs = forge(d=d, schedule="paper", error=row.error + slip, noise=row.noise)
    chapter = Chapter(runs=runs)
    findings = headlines.findings(chapter)
    assert says in findings[0]
    named = any("Not reproduced: “LeNet-3 has the error of Table 4.”" in line for line in findings)
    assert named == (verdict == "not reproduced")
    verdicts.table(chapter, "error-values-lenet3")
    assert f">{verdict}<" in shown[0]
    assert ("too uncertain" in shown[0]) == (verdict == "inconclusive")


@pytest.mark.parametrize(
    "errors, trend, headline",
    [
        ([0.7, 0.6, 0.5], "falls from 0.700 to 0.500", "are more"),
        ([0.5, 0.6, 0.7], "rises from", "are not more"),
        ([0.7, 0.5, 0.6], "moves unevenly", "are more"),
    ],
)
def test_the_prose_follows_the_records(forge, shown, errors, trend, headline):
    for d, error in zip((3, 6, 12), errors, strict=True):
        runs = forge(d=d, error=error)
    chapter = Chapter(runs=runs)
    readings.scaling(chapter, "lenet3")
    assert f"your error {trend}" in shown[0]
    assert ("It does not fall from d = 6 to 12 (0.500, then 0.600)" in shown[0]) == ("unevenly" in trend)
    assert "`short` schedule: LeNet-3 at d = 18 and 42" in shown[1]
    assert headline in headlines.findings(chapter)[0]
