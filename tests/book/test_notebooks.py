"""What must hold of every stored notebook. nbval executes them; see notebooks/conftest.py."""

import json
import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest

from shallowlib._files import project_root
from shallowlib.book import notebooks

SOURCES = notebooks.sources()
every_notebook = pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)


def stored(source):
    return nbformat.read(source.with_suffix(".ipynb"), as_version=4)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_every_notebook_has_a_source():
    assert {path.stem for path in project_root().glob("notebooks/*.ipynb")} == {path.stem for path in SOURCES}


@every_notebook
def test_the_stored_notebook_is_its_source(source):
    def content(notebook):
        return [(cell.cell_type, cell.source, cell.metadata.get("tags", [])) for cell in notebook.cells]

    assert content(stored(source)) == content(notebooks.read(source)), "run `make notebooks`"


@every_notebook
def test_it_was_executed_from_top_to_bottom_without_a_warning(source):
    notebook = stored(source)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert not [out for out in outputs(notebook) if out.output_type == "error" or out.get("name") == "stderr"]


@every_notebook
def test_nbval_has_numbers_to_compare_and_skips_no_cell(source):
    notebook = stored(source)
    texts = [out.get("text") or out.data.get("text/markdown", "") for out in outputs(notebook)]
    assert re.search(r"\d", "".join(texts))
    assert not re.search(r"nbval[-_](skip|ignore)", source.read_text(encoding="utf-8"), re.IGNORECASE)


@every_notebook
def test_it_is_small_and_holds_no_path(source):
    content = source.with_suffix(".ipynb").read_text(encoding="utf-8")
    assert len(content) < 1_500_000
    assert f"{project_root()}{os.sep}" not in content


@every_notebook
def test_papermill_sees_every_parameter(source):
    notebook = notebooks.read(source)
    cells = [cell.source for cell in notebook.cells if "parameters" in cell.metadata.tags]
    names = set(re.findall(r"^(\w+) =", "\n".join(cells), re.MULTILINE))
    assert notebooks.parameter_names(notebook) == names
    if "chapter.run(" in source.read_text(encoding="utf-8"):
        assert names >= {"d", "seed", "schedule", "threshold", "data", "runs", "allow_training"}


def test_nbval_ignores_the_users_runs_and_fails_on_a_changed_number(tmp_path, forge):
    folder = tmp_path / "notebooks"
    folder.mkdir()
    for name in ("conftest.py", "nbval.cfg"):
        shutil.copy(project_root() / "notebooks" / name, folder)
    notebook = stored(project_root() / "notebooks" / "2_1_lenet3.py")
    # Up to the first computed sentence, which is doctored. The cell before it names the run.
    last = next(i for i, cell in enumerate(notebook.cells) if "parameters. After" in json.dumps(cell))
    del notebook.cells[last + 1 :]
    sentence = notebook.cells[last].outputs[-1].data
    sentence["text/markdown"] = re.sub(
        r"\d", lambda m: str(9 - int(m[0])), sentence["text/markdown"], count=1
    )
    nbformat.write(notebook, folder / "doctored.ipynb")

    wider = forge(d=999)  # it would be the run shown, if the kernel could see it
    command = [sys.executable, "-m", "pytest", "--nbval", "-q", "-p", "no:cacheprovider", "notebooks"]
    environment = os.environ | {"SHALLOWLIB_RUNS": str(wider)}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "1 failed, 3 passed" in result.stdout, result.stdout
