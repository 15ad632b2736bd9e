"""The README says what the front page says, and the scoreboard leaves no claim out."""

import re
from types import SimpleNamespace

import nbformat
import pytest
from PIL import Image

import shallowlib as sl
from shallowlib._files import project_root
from shallowlib.book import census, notebooks, overview
from shallowlib.paper.rules import CLAIMS

ROOT = project_root()
README = (ROOT / "README.md").read_text(encoding="utf-8")


def findings(markdown):
    return [" ".join(item.split()) for item in re.findall(r"^\d\. .*(?:\n   .*)*", markdown, re.MULTILINE)]


def test_the_readme_has_the_front_pages_findings():
    page = "\n".join(cell.source for cell in notebooks.read(ROOT / "notebooks" / "index.py").cells)
    assert findings(README) == findings(page)
    assert len(findings(README)) in (3, 4)


def test_the_readmes_figure_shows_the_published_runs():
    with Image.open(overview.PICTURE) as picture:
        drawn = picture.info["Description"]
    assert drawn == overview.describe(sl.load_results()), "run `python -m shallowlib.book overview`"


def test_the_figure_has_the_papers_tables_and_a_point_for_the_mean_of_the_full_runs():
    results = sl.load_results().query("arch == 'lenet3' and d == 6")
    full = results.query("schedule == 'paper' and dataset == 'cifar100' and variant == ''")
    assert len(results) > len(full) > 0
    for ax, y in zip(overview.draw(results).axes, ["error", "noise"], strict=True):
        *papers, ours = ax.lines
        assert [point for line in papers for point in line.get_ydata()] == list(sl.paper.table()[y])
        assert ours.get_xydata().tolist() == [[6, pytest.approx(full[y].mean())]]


def test_the_figure_marks_what_is_of_vgg16s_layer_10_and_what_of_the_whole():
    run = sl.load_run("vgg16", 4, schedule="paper")
    errors, noises = overview.draw(sl.load_results([run])).axes
    drawn = {line.get_marker(): line.get_ydata()[0] for line in errors.lines[-2:]}
    assert drawn == pytest.approx({"o": run.summary["network_error"], "x": run.error})
    assert noises.lines[-1].get_marker() == "x"


def as_full(seeds):
    """Short runs of VGG-5, so many at each width, that pass for full ones."""
    runs = [sl.load_run("vgg5", d, seed=seed) for d in seeds for seed in range(seeds[d])]
    for run in runs:
        run.record["summary"]["schedule"] = "paper"
    return runs


@pytest.mark.parametrize(
    ("seeds", "phrase"),
    [
        ({8: 1, 16: 1, 32: 1}, "one seed at d = 8, 16 and 32"),
        ({8: 3, 16: 3, 32: 1}, "3 seeds at d = 8 and 16, and one seed at d = 32"),
        ({8: 3, 16: 2, 32: 1}, "3 seeds at d = 8, 2 seeds at d = 16, and one seed at d = 32"),
    ],
)
def test_the_census_counts_seeds_by_width(seeds, phrase):
    said = census.sentence(SimpleNamespace(runs=as_full(seeds)), "vgg5").replace("&nbsp;", " ")
    assert f"with {phrase}. The paper also has d = 64." in said


def test_the_census_counts_every_run_once():
    chapter = SimpleNamespace(runs=[*as_full({8: 3, 16: 3, 32: 1}), sl.load_run("lenet3", 6)])
    assert "no full run" in census.sentence(chapter, "lenet3")
    assert list(census.table(chapter)["runs"]) == [0, 7, 0, 1]


def test_the_readmes_links_lead_to_files():
    targets = re.findall(r'(?:\]\(|src=")([^)"#]+)', README)
    assert targets and not [target for target in targets if not (ROOT / target).exists()]


@pytest.mark.slow
def test_the_readmes_python_runs(capsys):
    names = {}
    for block in re.findall(r"```python\n(.*?)```", README, re.DOTALL):
        exec(block, names)
    assert names["run"].summary["schedule"] == "paper"
    assert "clusters" in capsys.readouterr().out


def test_the_scoreboard_shows_each_claim_once_and_each_change_of_a_rule():
    cells = nbformat.read(ROOT / "notebooks" / "scoreboard.ipynb", as_version=4).cells
    page = "".join(out.data.get("text/markdown", "") for cell in cells for out in cell.get("outputs", []))
    anchors = re.findall(r'id="claim-([\w-]+)"', page)
    assert sorted(anchors) == sorted(["changes", *(claim.id for claim in CLAIMS)])
    changed = re.findall(r"#claim-([\w-]+)", page.partition('id="claim-changes"')[2])
    assert sorted(changed) == sorted(claim.id for claim in CLAIMS if claim.changed)
