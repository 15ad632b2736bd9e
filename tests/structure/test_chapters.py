"""The manual's examples, and a user's file in the last chapter."""

import re

import pytest

from shallowlib._files import project_root
from shallowlib.book import notebooks
from shallowlib.structure.bursts import plant_bursts


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    page = (project_root() / "book" / "structure.md").read_text(encoding="utf-8")
    (table,) = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spikes.csv").write_text(table)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["test"].observed < names["test"].chance and names["positions"].shape == (20, 3)
    assert [len(times) for times in names["trains"].values()] == [2, 1, 0]


@pytest.mark.parametrize(
    "electrodes, expected", [(2, "Clusters at threshold 0.3: E0, E1."), (1, "needs two")]
)
def test_the_bursts_chapter_reads_a_users_file(tmp_path, electrodes, expected):
    trains, _ = plant_bursts([electrodes], background=0)
    rows = [f"E{index};{time:.5f}".replace(".", ",") for index, times in enumerate(trains) for time in times]
    path = tmp_path / "my spikes.csv"
    path.write_text("\n".join(["Day 3", "electrode;time", *rows, "$quiet^$;"]), encoding="utf-8-sig")
    notebook = notebooks.execute(*notebooks.sources("structure_4"), {"spikes": str(path), "duration": 300})
    outputs = [output["data"] for cell in notebook.cells for output in cell.get("outputs", [])]
    text = " ".join(" ".join(output.get("text/markdown", "") for output in outputs).split())
    assert "| E0 | 1 | 30 | 100% |" in text and expected in text
