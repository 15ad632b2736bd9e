"""What must hold of every stored notebook. nbval executes them; see notebooks/conftest.py."""

import ast
import builtins
import os
import re
import shutil
import subprocess
import symtable
import sys
from collections import Counter
from functools import cache

import nbformat
import papermill
import pytest
from matplotlib import pyplot

import shallowlib as sl
from shallowlib._errors import BadInput
from shallowlib._files import project_root
from shallowlib.book import notebooks
from shallowlib.book.chapter import defaults
from shallowlib.book.request import Request
from shallowlib.cli.book import author

SOURCES = notebooks.sources()
every_notebook = pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)


def stored(source):
    return nbformat.read(source.with_suffix(".ipynb"), as_version=4)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def code(source, *, hidden):
    cells = notebooks.read(source).cells
    return [cell.source for cell in cells if cell.cell_type == "code" and notebooks.is_hidden(cell) == hidden]


def private_names(cell):
    """What a cell imports or reads that the library does not promise to keep."""
    for node in ast.walk(ast.parse(cell)):
        if isinstance(node, ast.Attribute) and re.match(r"_[^_]", node.attr):
            yield node.attr
        paths = []
        if isinstance(node, ast.Import):
            paths = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            paths = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute):
            paths = [re.sub(r"^sl\.", "shallowlib.", ast.unparse(node))]
        yield from (
            path for path in paths if re.fullmatch(r"shallowlib(\.\w+)+", path) and not is_public(path)
        )


def is_public(path):
    _, first, *rest = path.split(".")
    if first in ("paper", "plot", "structure"):
        return not rest or rest[0] in getattr(sl, first).__all__
    return first in [*sl.__all__, "__version__"]


def undefined_names(cells):
    """What cells use before any of them defines it, in their code or as @name in a query."""

    def used(table):
        names = {one.get_name() for one in table.get_symbols() if one.is_global() and one.is_referenced()}
        return names.union(*map(used, table.get_children()))

    defined = {*dir(builtins), "display"}
    for cell in cells:
        table = symtable.symtable(cell, "cell", "exec")
        defined |= {one.get_name() for one in table.get_symbols() if one.is_assigned() or one.is_imported()}
        local = {node.arg for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.arg)}
        local |= {
            node.id
            for node in ast.walk(ast.parse(cell))
            if isinstance(getattr(node, "ctx", 0), ast.Store) and hasattr(node, "id")
        }
        yield from (used(table) | set(re.findall(r"[=<>n] @(\w+)", cell))) - defined - local


def test_the_rules_for_visible_cells_catch_what_they_should():
    cell = "from shallowlib.book import show\nsl.plot.style\nrun._arrays\nsl.runs\nsl.plot.matrix(sl.Layer)"
    assert set(private_names(cell)) == {
        "shallowlib.book.show",
        "shallowlib.plot.style",
        "_arrays",
        "shallowlib.runs",
    }
    cells = ["a = [x + b for x in range(3)]", "b = a.query('d == @c')\ndef f(y): return y + e"]
    assert sorted(undefined_names(cells)) == ["b", "c", "e"]


@every_notebook
def test_a_student_can_copy_the_visible_cells(source):
    cells = code(source, hidden=False)
    assert not [name for cell in cells for name in private_names(cell)]
    assert not list(undefined_names(cells))
    calls = [node for cell in cells for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Call)]
    for call in calls:
        if ast.unparse(call.func) == "sl.load_run" and len(call.args) > 1:
            assert "schedule" in [keyword.arg for keyword in call.keywords], "say which schedule it loads"


@every_notebook
def test_the_visible_cells_alone_load_the_run_that_the_page_shows(source, monkeypatch):
    monkeypatch.delenv("SHALLOWLIB_DATA")
    if not (families := notebooks.families(source)):
        pytest.skip("it shows no single run")
    names = {}
    for cell in code(source, hidden=False):
        if "run" not in names:
            exec(cell, names)
    pyplot.close("all")
    assert names["run"].path == Request.of(families[0], defaults(source.stem)).load().path
    assert (names["run"].origin, names["run"].summary["schedule"]) == ("published", "paper")


@every_notebook
def test_each_figure_has_a_caption_and_nothing_shows_as_an_object(source):
    cells = stored(source).cells
    for cell, following in zip(cells, cells[1:], strict=False):
        shown = [output.get("data", {}) for output in cell.get("outputs", [])]
        assert sum("image/png" in data for data in shown) == ("figure" in following.metadata), cell.source
        assert ("figure" in following.metadata) == bool(following.metadata.get("alt"))
        texts = [data["text/plain"] for data in shown if list(data) == ["text/plain"]]
        assert not re.search(r"<matplotlib|Text\(|np\.\w+\(| at 0x", "".join(texts)), cell.source


def prose(notebook):
    """Its Markdown, written and computed."""
    written = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    computed = [output.get("data", {}).get("text/markdown", "") for output in outputs(notebook)]
    return "\n".join(written + computed)


@cache
def anchors(path):
    """Where JupyterLab can land in a stored notebook."""
    text = prose(nbformat.read(path, as_version=4))
    headings = [heading.replace(" ", "-") for heading in re.findall(r"^#+ (.*)", text, re.MULTILINE)]
    return headings + re.findall(r' id="([^"]+)"', text)


@every_notebook
def test_its_markdown_and_its_links_work_in_jupyterlab(source):
    notebook = stored(source)
    text = prose(notebook)
    assert not re.search(r"\{[\w:]+\}`|```\{|:::", text), "only the book knows MyST's roles"
    assert text.count(notebooks.SOLUTION) == sum(cell.source == notebooks.SOLUTION for cell in notebook.cells)
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
        target = source.parent / file if file else source.with_suffix(".ipynb")
        assert target.exists()
        if anchor and target.suffix == ".ipynb":
            assert anchor in anchors(target)


def test_a_label_gets_an_anchor_above_its_cell_and_a_heading_starts_a_cell(tmp_path):
    source = tmp_path / "chapter.py"
    source.write_text(
        '# %%\ntable\n\n# %% [markdown] table="tab-one"\n# The answer.\n#\n# ### Next\n# Why?\n'
    )
    cells = [cell.source for cell in notebooks.read(source).cells]
    assert cells == ['<span id="tab-one"></span>', "table", "The answer.", "### Next\nWhy?"]
    source.write_text(source.read_text().replace("tab-one", "Table 1"))
    with pytest.raises(ValueError, match="'Table 1' is no label"):
        notebooks.read(source)


def test_printed_text_is_stored_whole_however_the_kernel_sends_it(tmp_path):
    source = tmp_path / "pieces.py"
    source.write_text('# %%\nprint("one", flush=True)\nprint("two", flush=True)\n')
    assert [output.text for output in outputs(notebooks.execute(source, {}))] == ["one\ntwo\n"]


def test_refresh_goes_on_after_a_notebook_with_errors_and_names_it(monkeypatch, capsys):
    def refresh(source):
        if source == SOURCES[0]:
            raise BadInput("It has errors.")

    monkeypatch.setattr(notebooks, "refresh", refresh)
    assert author(["refresh"]) == 1
    out, error = capsys.readouterr()
    assert len(out.splitlines()) == len(SOURCES) - 1 and SOURCES[0].stem in error


def test_no_two_captions_share_a_label():
    labels = Counter(notebooks.label(cell) for source in SOURCES for cell in notebooks.read(source).cells)
    assert not [label for label, count in labels.items() if label and count > 1]


@every_notebook
def test_the_stored_notebook_is_its_source(source):
    def content(notebook):
        return [(cell.cell_type, cell.source, cell.metadata) for cell in notebook.cells]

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
    texts = [
        out.get("text") or out.data.get("text/markdown") or out.data.get("text/html", "")
        for out in outputs(notebook)
    ]
    assert re.search(r"\d", "".join(texts))
    assert not re.search(r"nbval[-_](skip|ignore)", source.read_text(encoding="utf-8"), re.IGNORECASE)


@every_notebook
def test_it_is_small_and_holds_no_path(source):
    content = source.with_suffix(".ipynb").read_text(encoding="utf-8")
    assert len(content) < 3_500_000
    assert f"{project_root()}{os.sep}" not in content


@every_notebook
def test_papermill_sees_every_parameter_and_a_chapter_checks_them_first(source):
    names = defaults(source.stem).keys()
    assert papermill.inspect_notebook(source.with_suffix(".ipynb")).keys() == names
    cells = [cell for cell in notebooks.read(source).cells if cell.cell_type == "code"]
    tagged = [place + 1 for place, cell in enumerate(cells) if "parameters" in cell.metadata.tags]
    assert all(f'Chapter("{source.stem}", globals())' in cells[place].source for place in tagged)
    if notebooks.families(source):
        assert names >= {"d", "seed", "schedule", "epochs", "threshold", "data", "runs", "allow_training"}


@pytest.mark.slow
def test_nbval_ignores_the_users_runs_and_fails_on_a_changed_number(tmp_path):
    folder = tmp_path / "notebooks"
    folder.mkdir()
    for name in ("conftest.py", "nbval.cfg"):
        shutil.copy(project_root() / "notebooks" / name, folder)
    notebook = stored(project_root() / "notebooks" / "2_1_lenet3.py")
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    # Up to the first cell that prints, which names the run; then that cell again, with a digit changed.
    last = next(place for place, cell in enumerate(cells) if cell.outputs)
    doctored = nbformat.v4.new_code_cell(cells[last].source, execution_count=last + 2)
    text = re.sub(r"\d", lambda digit: str(9 - int(digit[0])), cells[last].outputs[0].text, count=1)
    doctored.outputs = [nbformat.v4.new_output("stream", text=text)]
    notebook.cells = [*cells[: last + 1], doctored]
    nbformat.write(notebook, folder / "doctored.ipynb")

    # A copy of the run shown, which the page would call yours if the kernel could see it.
    mine = tmp_path / "runs"
    shutil.copytree(sl.load_run("lenet3", 42, schedule="paper", data="cifar100").path, mine / "copy")
    command = [sys.executable, "-m", "pytest", "--nbval", "-q", "-p", "no:cacheprovider", "notebooks"]
    environment = os.environ | {"SHALLOWLIB_RUNS": str(mine)}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert f"1 failed, {last + 1} passed" in result.stdout, result.stdout
