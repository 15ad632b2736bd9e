"""The notebooks as a user reruns them: with papermill from another folder, and with `shallowlib grid`."""

import json
import re
import subprocess
import sys

import nbformat
import pytest

import shallowlib as sl
from shallowlib._files import project_root
from shallowlib.book import notebooks

NOTEBOOK = project_root() / "notebooks" / "2_1_lenet3.ipynb"
CHAPTERS = [source for source in notebooks.sources() if source.stem[0] in "234"]


def papermill(folder, **parameters):
    options = [word for name, value in parameters.items() for word in ("-p", name, str(value))]
    command = [sys.executable, "-m", "papermill", NOTEBOOK, "out.ipynb", "--no-progress-bar", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def said(path):
    cells = nbformat.read(path, as_version=4).cells
    return json.dumps([cell.get("outputs") for cell in cells], ensure_ascii=False)


def test_papermill_trains_a_missing_run_and_shows_its_numbers(tiny_npz, tmp_path):
    result = papermill(tmp_path, d=4, seed=3, threshold=0.45, data=tiny_npz, runs="my runs")
    assert result.returncode == 0, result.stderr
    run = sl.load_run("lenet3", 4, seed=3, dataset="tiny", runs=tmp_path / "my runs")
    text = said(tmp_path / "out.ipynb")
    assert "Training it takes about" in text
    assert "LeNet-3 d = 4, seed 3, short schedule, on tiny (your run)" in text
    assert f"{run.summary['parameters']:,} parameters" in text
    assert f"n = {run.statistics(0.45)['noise']:,.0f}**" in text


def test_a_bad_value_stops_in_the_cell_after_the_parameters(tmp_path):
    result = papermill(tmp_path, d=0, data="shapes")
    assert result.returncode == 1
    assert "d must be a whole number" in result.stderr
    cells = [
        cell for cell in nbformat.read(tmp_path / "out.ipynb", as_version=4).cells if cell.cell_type == "code"
    ]
    failed = next(index for index, cell in enumerate(cells) if cell.metadata.papermill.exception)
    assert "injected-parameters" in cells[failed - 1].metadata.tags


def test_grid_lists_first_then_trains_only_what_is_missing(cli, tiny_npz, tmp_path):
    runs, out = tmp_path / "runs", tmp_path / "grid"
    sl.train("lenet3", 2, seed=1, schedule="smoke", data=tiny_npz, runs=runs, progress=False)
    command = ["grid", "lenet3", "--d", 2, 3, "--seed", 1, "--schedule", "smoke"]
    command += ["--data", tiny_npz, "--runs", runs, "--out", out]
    status, listing, _ = cli(*command, "--dry-run")
    assert (status, listing.splitlines()) == (
        0,
        [
            "ready     LeNet-3 d = 2, seed 1, smoke schedule, on tiny (your run)",
            "to train  LeNet-3 d = 3, seed 1, smoke",
            "1 to train, 2 to execute",
        ],
    )
    assert len(sl.load_results(runs)) == 1 and not out.exists()

    status, printed, _ = cli(*command)
    assert status == 0 and printed.startswith(listing)
    for d in (2, 3):
        assert f"LeNet-3 d = {d}, seed 1" in said(out / f"2_1_lenet3-d{d}-seed1.ipynb")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["grid", "resnet9", "--d", 3], "No notebook has 'resnet9'"),
        (["grid", "vgg", "--d", 3], "give more of one"),
        (["grid", "scoreboard", "--d", 3], "has no parameters d and seed"),
        (["grid", "lenet3", "--d", 3, 0], "d must be a whole number"),
        (["grid", "lenet3", "--d", 3, "--threshold", 2], "threshold must be"),
        (["book", "--runs", "nowhere"], "There is no folder"),
        (["book", "--out", "taken"], "something other than a book"),
    ],
)
def test_bad_commands_get_one_sentence_and_touch_nothing(cli, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken" / "html").mkdir(parents=True)
    (tmp_path / "taken" / "html" / "thesis.html").write_text("mine")
    status, out, error = cli(*arguments)
    assert (status, out, error.count("\n")) == (1, "", 1) and cause in error
    assert [path.name for path in tmp_path.rglob("*.*")] == ["thesis.html"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("source", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_copes_with_the_least_that_a_user_can_ask_for(source, tiny_npz, tmp_path, shown):
    """One filter wide, one epoch, four classes, no other run, and a threshold that only the maximum reaches."""
    least = {"d": 1, "schedule": "smoke", "threshold": 1, "data": tiny_npz, "runs": tmp_path}
    names = {}
    for cell in notebooks.read(source).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
        if "parameters" in cell.metadata.tags:
            names |= least
    prose = " ".join(shown)
    assert "your" in prose and not re.search(r"\b(nan|inf|None)\b", prose)
