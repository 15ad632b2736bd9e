import shutil

import pytest

import shallowlib as sl
from shallowlib.book.chapter import CHECKING, Chapter, Wish


def chapter(**parameters):
    return Chapter("2_1_lenet3", parameters)


def load(page, arch="lenet3"):
    """As a chapter's visible cell does."""
    d, seed, schedule, data = page.choose(arch)
    return sl.load_run(
        arch, d, seed=seed, schedule=schedule, epochs=page.wish.epochs, data=data, runs=page.runs
    )


@pytest.fixture(autouse=True)
def _cifar100_by_default(_no_user_settings, monkeypatch):
    monkeypatch.delenv("SHALLOWLIB_DATA")
    monkeypatch.setenv(CHECKING, "1")  # so that no test can start a download


def found(wish, *keys):
    return tuple(wish.find("lenet3").summary[key] for key in keys)


@pytest.mark.parametrize(
    "name, value",
    [
        ("d", 0),
        ("d", 2.5),
        ("d", "six"),
        ("seed", -1),
        ("schedule", "long"),
        ("schedule", ""),
        ("epochs", 0),
        ("threshold", 0),
        ("threshold", "0.3"),
        ("allow_training", "false"),
        ("runs", 2024),
        ("data", 100),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        chapter(**{name: value})


def test_the_most_faithful_schedule_is_taken_unless_one_is_given(forge):
    for schedule in ("smoke", "paper", "short"):
        runs = forge(d=7, seed=3, schedule=schedule)
    assert found(Wish(7, 3, runs=runs), "schedule") == ("paper",)
    assert found(Wish(7, 3, "smoke", runs=runs), "schedule") == ("smoke",)
    assert Wish(7, 4, runs=runs).find("lenet3") is None


def test_with_no_width_the_users_widest_is_taken_at_its_lowest_seed(forge):
    for d, seed, schedule in [(1, 0, "paper"), (2, 5, "short"), (2, 4, "short"), (9, 0, "smoke")]:
        runs = forge(d=d, seed=seed, schedule=schedule)
    assert found(Wish(runs=runs), "d", "seed") == (2, 4)


@pytest.mark.parametrize(
    "change",
    [
        {"variant": "untrained"},
        {"status": "failed", "error": None},
        {"revision": 0},
        {"dataset": "shapes", "fingerprint": "0" * 16},
    ],
)
def test_other_runs_are_not_shown(forge, change):
    assert Wish(7, runs=forge(d=7, **change)).find("lenet3") is None


def test_a_run_with_other_epochs_is_shown_only_when_they_are_asked_for(forge):
    runs = forge(d=7, variant="epochs=2")
    assert found(Wish(7, epochs=2, runs=runs), "variant") == ("epochs=2",)
    assert Wish(7, runs=runs).find("lenet3") is Wish(7, epochs=3, runs=runs).find("lenet3") is None


def test_a_smoke_run_is_shown_with_a_warning(forge, shown):
    chapter(d=7, runs=forge(d=7, schedule="smoke")).choose("lenet3")
    assert "no evidence" in shown[-1]


def test_a_published_run_among_the_users_is_labelled(forge, shown):
    assert load(chapter(runs=forge(d=7)), "vgg5").origin == "published"
    assert "from our records" in shown[-1]


@pytest.mark.slow
def test_the_users_run_on_any_data_is_loaded_without_that_data(shapes_run, shown):
    assert load(chapter(runs=shapes_run.path.parent)).path == shapes_run.path


def test_a_chapter_about_cifar100_takes_no_other_data(forge, tiny_npz, monkeypatch, shown):
    runs = forge(d=7, dataset="shapes", fingerprint="0" * 16)
    assert chapter(runs=runs).choose("lenet3")[0] == 7
    assert chapter(runs=runs).choose("lenet3", cifar100_only=True)[0] != 7
    monkeypatch.setenv("SHALLOWLIB_DATA", str(tiny_npz))
    with pytest.raises(ValueError, match="about CIFAR-100, not .*npz"):
        chapter().choose("lenet3", cifar100_only=True)


def test_a_missing_run_is_not_trained_unasked(tmp_path, shown):
    with pytest.raises(
        LookupError, match="train lenet3 --d 7 --seed 0 --schedule paper --data shapes --runs "
    ):
        chapter(d=7, schedule="paper", data="shapes", runs=tmp_path).choose("lenet3")
    assert not any(tmp_path.iterdir())


def test_a_misspelt_runs_folder_is_refused_where_nothing_will_be_trained(tmp_path):
    with pytest.raises(FileNotFoundError, match="no folder"):
        chapter(runs=tmp_path / "rnus", allow_training=False)


@pytest.mark.slow
def test_a_run_is_trained_once_and_found_by_its_data_not_the_files_name(
    tiny_npz, tmp_path, shown, monkeypatch, capsys
):
    monkeypatch.delenv(CHECKING)
    run = load(chapter(d=2, seed=3, schedule="smoke", data=tiny_npz, runs=tmp_path / "new"))
    assert "takes about" in capsys.readouterr().out
    renamed = shutil.copy(tiny_npz, tmp_path / "renamed.npz")
    assert load(chapter(d=2, seed=3, data=renamed, runs=tmp_path / "new")).path == run.path
    assert not capsys.readouterr().out


def test_a_finding_that_fails_stops_the_build_but_no_reader(monkeypatch, shown):
    page = chapter(allow_training=False)
    page.check("one is less than two", lambda: 1 < 2)
    with pytest.raises(AssertionError, match="the noise rises"):
        page.check("the noise rises", lambda: False)
    monkeypatch.delenv(CHECKING)
    page.check("the noise rises", lambda: False)
    assert not shown


@pytest.mark.parametrize("parameters", [{"d": 6}, {"threshold": 0.5}, {"d": 999}, {}])
def test_with_other_parameters_or_runs_a_reader_is_told_once_and_nothing_is_checked(
    parameters, forge, monkeypatch, shown
):
    monkeypatch.setenv("SHALLOWLIB_RUNS", str(forge(d=999)))
    page = chapter(**parameters)
    page.choose("lenet3")
    page.check("never computed", lambda: 1 / 0)
    assert len(shown) == 1 and "describes the published runs" in shown[0]


def test_too_few_runs_give_way_to_the_published_ones_with_a_note(forge, shown):
    for d in (1, 2):
        runs = forge(d=d, noise=5)
    page, mine = chapter(runs=runs), sl.load_results(runs)
    assert page.enough(mine, widths=2) is mine and len(shown) == 1
    assert set(page.enough(mine, instead="arch == 'vgg5'")["arch"]) == {"vgg5"}
    assert len(page.enough(mine, "arch == 'lenet3'", "arch == 'vgg5'", widths=1)) == len(sl.load_results())
    assert len(page.enough(mine.assign(noise=0), widths=2)) > 2
    assert ["published runs**" in note for note in shown[1:]] == [True] * 3
    with pytest.raises(LookupError, match="published runs lack"):
        chapter().enough(mine)
