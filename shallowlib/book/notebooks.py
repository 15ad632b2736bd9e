"""Finding, executing and refreshing the notebooks."""

import os
import re
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from papermill.parameterize import parameterize_notebook

from .._errors import BadInput, NotFound
from .._files import project_root, write_atomically
from ..plot.style import in_256_colours
from . import contents
from .chapter import CHECKING, defaults

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
SOLUTION = "#### Solution"  # a cell with only this folds what follows, up to the next heading
MAX_KERNELS = 4
_WIDGET = "application/vnd.jupyter.widget-view+json"
_LABEL = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")


def sources(*parts: str) -> list[Path]:
    """The chapters' ``.py`` files: all of them, or those with one of ``parts`` in their name."""
    root = project_root()
    paths = sorted(root / f"{page}.py" for page in contents.pages(root) if contents.is_chapter(page))
    stems = [Path(part).stem for part in parts]
    for stem in stems:
        if not any(stem in path.stem for path in paths):
            names = ", ".join(path.stem for path in paths)
            raise NotFound(f"No notebook has {stem!r} in its name; _toc.yml lists {names}.")
    return [path for path in paths if not stems or any(stem in path.stem for stem in stems)]


def read(source: Path) -> NotebookNode:
    """A ``.py`` source as a notebook without outputs, the same every time."""
    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = nbformat.from_dict(_METADATA)
    notebook.cells = _with_anchors(_split_at_headings(notebook.cells), source)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        about = {key: cell.metadata[key] for key in ("figure", "table", "alt") if key in cell.metadata}
        cell.metadata = nbformat.from_dict({"tags": cell.metadata.get("tags", []), **about})
        if is_hidden(cell):
            cell.metadata.jupyter = {"source_hidden": True}
            cell.metadata.cellView = "form"  # the same, to Colab
        if cell.source == SOLUTION:
            cell.metadata["jp-MarkdownHeadingCollapsed"] = True
    return notebook


def label(cell: NotebookNode) -> str | None:
    """If the cell is a caption, the anchor of its figure or table, which the cell before it shows."""
    return cell.metadata.get("figure") or cell.metadata.get("table")


def _split_at_headings(cells: Iterable[NotebookNode]) -> Iterator[NotebookNode]:
    """JupyterLab folds whole cells, so an answer that shared one with the next heading would stay in view."""
    for cell in cells:
        if cell.cell_type != "markdown":
            yield cell
            continue
        cell.source, *sections = re.split(r"\n+(?=#{2,6} )", cell.source)
        yield cell
        yield from map(nbformat.v4.new_markdown_cell, sections)


def _with_anchors(cells: Iterable[NotebookNode], source: Path) -> list[NotebookNode]:
    """Give JupyterLab a place to land above each figure and table. A page has its own, and drops these."""
    result: list[NotebookNode] = []
    for cell in cells:
        if name := label(cell):
            if not _LABEL.fullmatch(name) or not result or result[-1].cell_type != "code":
                raise BadInput(
                    f"In {source.name}, {name!r} is no label; spell it like fig-lenet3-error, "
                    "on a caption that follows its code cell."
                )
            anchor = f'<span id="{name}"></span>'
            result.insert(-1, nbformat.v4.new_markdown_cell(anchor, metadata={"tags": ["remove-cell"]}))
        result.append(cell)
    return result


def is_hidden(cell: NotebookNode) -> bool:
    return "remove-input" in cell.metadata.get("tags", [])


def families(source: Path) -> list[str]:
    """The families of which a notebook asks for one run, with ``chapter.need_run``."""
    asked = re.findall(r'chapter\.need_run\("?(\w+)', source.read_text(encoding="utf-8"))
    return [defaults(source.stem).get(name, name) for name in asked]  # a name, or the parameter that holds it


def isolated(scratch: Path) -> dict[str, str]:
    """An environment in which a kernel sees no user's runs or data, trains no record, and takes one core."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SHALLOWLIB_")}
    return kept | {"SHALLOWLIB_RUNS": str(scratch / "runs"), CHECKING: "1", "OMP_NUM_THREADS": "1"}


def for_each(paths: Iterable[Path], job: Callable[[Path], None]) -> None:
    """Do a job that starts a kernel for each path, on several cores. The first failure ends the queue."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_KERNELS))
    try:
        list(pool.map(job, paths))
    finally:
        pool.shutdown(cancel_futures=True)


def execute(
    source: Path, parameters: Mapping[str, Any], *, isolate: bool = True, allow_errors: bool = False
) -> NotebookNode:
    """Execute a notebook with those of ``parameters`` that it has, in this Python's own kernel."""
    notebook = read(source)
    if given := {name: parameters[name] for name in parameters if name in defaults(source.stem)}:
        notebook.metadata.papermill = {}
        notebook = parameterize_notebook(notebook, given)
    # With no folders to search, "python3" is this interpreter, whatever kernels the user has installed.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook,
        kernel,
        startup_timeout=300,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,  # or a busy machine would store the same printed text in other pieces
        allow_errors=allow_errors,
    )
    client.extra_arguments = ["--log-level=ERROR"]
    # On Windows the kernel may still hold its folder.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        place = {"cwd": scratch, "env": isolated(Path(scratch))} if isolate else {}
        try:
            client.execute(cleanup_kc=True, **place)
        except CellExecutionError as error:
            raise BadInput(
                f"The notebook {source.stem} stopped with {error.ename}: {error.evalue}"
            ) from error
    notebook.metadata = nbformat.from_dict(_METADATA)
    for cell, following in pairwise([*notebook.cells, nbformat.v4.new_markdown_cell()]):
        for output in cell.get("outputs", []):
            _tidy(output, alt=following.metadata.get("alt", ""))
    return notebook


def _tidy(output: NotebookNode, alt: str) -> None:
    data = output.get("data", {})
    # The widget died with its kernel. Its empty output stays, since nbval counts them.
    data.pop(_WIDGET, None)
    if "image/png" in data:
        picture = in_256_colours(b64decode(data["image/png"]))
        data["image/png"] = b64encode(picture).decode()
        output.metadata.setdefault("image/png", {})["alt"] = alt


def write(notebook: NotebookNode, path: Path) -> None:
    write_atomically(path, nbformat.writes(notebook).encode() + b"\n")


def refresh(source: Path) -> None:
    """Execute a source and store the result beside it, where nbval checks it. All failing cells are reported."""
    notebook = execute(source, {}, allow_errors=True)
    write(notebook, source.with_suffix(".ipynb"))
    errors = [
        f"\n  [{cell.execution_count}] {cell.source.splitlines()[0][:40]} ... {output.ename}: {output.evalue}"
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if output.output_type == "error"
    ]
    if errors:
        raise BadInput(
            f"{source.stem} is stored with errors; mend them and refresh it again.{''.join(errors)}"
        )
