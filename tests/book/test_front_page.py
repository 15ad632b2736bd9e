"""The README says what the front page says, and the scoreboard leaves no claim out."""

import re

import nbformat
import pytest
from PIL import Image

import shallowlib as sl
from shallowlib._files import project_root
from shallowlib.book import notebooks, overview
from shallowlib.paper.rules import CLAIMS

ROOT = project_root()
README = (ROOT / "README.md").read_text(encoding="utf-8")


def findings(markdown):
    return [" ".join(item.split()) for item in re.findall(r"^\d\. .*(?:\n   .*)*", markdown, re.MULTILINE)]


def test_the_readme_has_the_front_pages_five_sentences():
    page = "\n".join(cell.source for cell in notebooks.read(ROOT / "notebooks" / "index.py").cells)
    assert findings(README) == findings(page)
    assert len(findings(README)) == 5


def test_the_readmes_figure_shows_the_published_runs():
    with Image.open(overview.PICTURE) as picture:
        drawn = picture.info["Description"]
    assert drawn == overview.describe(sl.load_results()), "run `python -m shallowlib.book overview`"


def test_the_figure_has_a_point_for_each_mean_and_none_for_a_control():
    results = sl.load_results().query("arch == 'lenet3' and schedule == 'short' and d == 6")
    plain = results.query("dataset == 'cifar100' and variant == ''")
    assert len(results) > len(plain) > 1
    for ax, y in zip(overview.draw(results).axes, ["error", "noise"], strict=True):
        *papers, ours = ax.lines
        assert [point for line in papers for point in line.get_ydata()] == list(sl.paper.table()[y])
        assert ours.get_xydata().tolist() == [[6, pytest.approx(plain[y].mean())]]


def test_the_figure_shows_both_probes_of_a_run_that_has_two():
    run = sl.load_run("vgg16", 4, schedule="paper")
    for ax, y in zip(overview.draw(sl.load_results([run])).axes, ["error", "noise"], strict=True):
        drawn = {line.get_fillstyle(): line.get_ydata()[0] for line in ax.lines[-2:]}
        assert drawn == pytest.approx({"full": getattr(run, y), "left": getattr(run.scaled, y)})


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
    page = "".join(out.data["text/markdown"] for cell in cells for out in cell.get("outputs", []))
    anchors = re.findall(r'id="claim-([\w-]+)"', page)
    assert sorted(anchors) == sorted(["changes", *(claim.id for claim in CLAIMS)])
    changed = re.findall(r"#claim-([\w-]+)", page.partition('id="claim-changes"')[2])
    assert sorted(changed) == sorted(claim.id for claim in CLAIMS if claim.changed)
