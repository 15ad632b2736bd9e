"""Finding, executing and refreshing the notebooks."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from papermill.inspection import _infer_parameters
from papermill.parameterize import parameterize_notebook

from .._files import project_root, write_atomically
from .chapter import NO_TRAINING

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
_WIDGET = "application/vnd.jupyter.widget-view+json"


def sources(*parts: str) -> list[Path]:
    """The notebooks' ``.py`` files: all of them, or those with one of ``parts`` in their name."""
    paths = sorted(path for path in (project_root() / "notebooks").glob("*.py") if path.stem != "conftest")
    for part in parts:
        if not any(Path(part).stem in path.stem for path in paths):
            names = ", ".join(path.stem for path in paths)
            raise LookupError(f"No notebook has {part!r} in its name; choose one of {names}.")
    return [path for path in paths if not parts or any(Path(part).stem in path.stem for part in parts)]


def read(source: Path) -> NotebookNode:
    """A ``.py`` source as a notebook without outputs, the same every time."""
    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = nbformat.from_dict(_METADATA)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = nbformat.from_dict({"tags": cell.metadata.get("tags", [])})
    return notebook


def parameter_names(notebook: NotebookNode) -> set[str]:
    return {parameter.name for parameter in _infer_parameters(notebook)}


def isolated(scratch: Path) -> dict[str, str]:
    """An environment in which a kernel sees no user's runs or data, trains no record, and takes one core."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SHALLOWLIB_")}
    return kept | {"SHALLOWLIB_RUNS": str(scratch / "runs"), NO_TRAINING: "1", "OMP_NUM_THREADS": "1"}


def execute(source: Path, parameters: Mapping[str, Any], *, isolate: bool = True) -> NotebookNode:
    """Execute a notebook with those of ``parameters`` that it has, in this Python's own kernel."""
    notebook = read(source)
    if given := {name: parameters[name] for name in parameters if name in parameter_names(notebook)}:
        notebook.metadata.papermill = {}
        notebook = parameterize_notebook(notebook, given)
    # With no folders to search, "python3" is this interpreter, whatever kernels the user has installed.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook, kernel, startup_timeout=300, record_timing=False, store_widget_state=False
    )
    client.extra_arguments = ["--log-level=ERROR"]
    with tempfile.TemporaryDirectory() as scratch:
        place = {"cwd": scratch, "env": isolated(Path(scratch))} if isolate else {}
        try:
            client.execute(cleanup_kc=True, **place)
        except CellExecutionError as error:
            raise ValueError(
                f"The notebook {source.stem} stopped with {error.ename}: {error.evalue}"
            ) from error
    notebook.metadata = nbformat.from_dict(_METADATA)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(_WIDGET, None)  # it died with its kernel; the HTML sliders remain
    return notebook


def write(notebook: NotebookNode, path: Path) -> None:
    write_atomically(path, nbformat.writes(notebook).encode() + b"\n")


def refresh(source: Path) -> None:
    """Execute a source and store the result beside it, where nbval checks it."""
    write(execute(source, {}), source.with_suffix(".ipynb"))
