"""The package away from its checkout, installed from the site's wheel and from a git URL, with no network."""

import html
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from shallowlib._files import project_root
from shallowlib.book.build import pack_wheel

pytestmark = pytest.mark.slow
SHIPPED = ["shallowlib", "book", "notebooks", "results", "_config.yml", "_toc.yml"]
METADATA = ["pyproject.toml", "README.md", "LICENSE"]
ODD_NAMES = ["<b>ant</b>", "$5 or $6", "*cat* | `dog`", "{ref}`nowhere` [x](y)"]


def call(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def files(folder):
    paths = (path for path in (folder / "shallowlib").rglob("*.*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    root = tmp_path_factory.mktemp("installs")
    (source := root / "source").mkdir()
    for path in map(project_root().joinpath, SHIPPED + METADATA):
        if path.is_dir():
            shutil.copytree(path, source / path.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(path, source)
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for step in (["init"], ["add", "."], ["commit", "-m", "Everything"]):
        call(*git, *step, cwd=source)
    pack_wheel(root)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
    ]
    for name, origin in (("from wheel", next(root.glob("*.whl"))), ("from git", f"git+{source.as_uri()}")):
        call(*pip, root / name, origin)
    return root


def python_of(install, folder, **settings):
    """Run Python in `folder`, with `install` ahead of the checkout on its path."""
    environment = os.environ | {"PYTHONPATH": str(install), "OMP_NUM_THREADS": "1"} | settings
    return lambda *arguments: call(sys.executable, *map(str, arguments), cwd=folder, env=environment)


def test_both_installs_are_the_same_files(installs):
    assert files(installs / "from wheel") == files(installs / "from git")


@pytest.mark.parametrize("name", ["from wheel", "from git"])
def test_an_install_judges_its_own_copy_of_the_records(installs, name, tmp_path, cli):
    python = python_of(installs / name, tmp_path)
    root = python("-c", "from shallowlib._files import project_root; print(project_root())")
    assert Path(root.strip()).is_relative_to((installs / name).resolve())
    assert json.loads(python("-m", "shallowlib", "claims", "--json")) == json.loads(
        cli("claims", "--json")[1]
    )


def test_an_install_packs_the_wheel_that_it_came_from(installs, tmp_path):
    python_of(installs / "from wheel", tmp_path)(
        "-c", "from shallowlib.book.build import *; pack_wheel(Path.cwd())"
    )

    def content(folder):
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            return {file.filename: file.CRC for file in wheel.infolist()}

    assert content(tmp_path) == content(installs)


def test_a_downloaded_chapter_runs_without_the_extras(installs, tmp_path):
    """As on Colab, which has IPython and ipywidgets of its own."""
    extras = (
        "jupyter_book sphinx jupytext papermill nbformat nbclient bs4 yaml hatchling sklearn networkx h5py"
    )
    script = f"""
import json, sys
sys.modules.update(dict.fromkeys({extras.split()}))
for cell in json.load(open(sys.argv[1], encoding="utf-8"))["cells"]:
    if cell["cell_type"] == "code":
        exec("".join(cell["source"]))
"""
    notebook = shutil.copy(project_root() / "notebooks" / "2_1_lenet3.ipynb", tmp_path)
    python = python_of(installs / "from wheel", tmp_path, SHALLOWLIB_DATA="", MPLBACKEND="agg")
    assert "(published with shallowlib)" in python("-c", script, notebook)


def test_an_install_trains_a_run_and_builds_a_page_from_it(installs, tiny_npz, tmp_path):
    install = installs / "from git"
    python, before = python_of(install, tmp_path), files(install)
    np.savez(tmp_path / "odd.npz", **(dict(np.load(tiny_npz)) | {"class_names": ODD_NAMES}))
    train = ["train", "lenet3", "--d", 5, "--seed", 2, "--data", "odd.npz", "--runs", "my runs", "--json"]
    run = json.loads(python("-m", "shallowlib", *train))
    # One page will do, since test_papermill.py executes every notebook on a user's runs.
    python("-c", "from shallowlib.book.build import build; build('my book', 'my runs', only=['lenet3'])")

    lenet = (tmp_path / "my book" / "html" / "notebooks" / "2_1_lenet3.html").read_text(encoding="utf-8")
    assert "d = 5, seed 2, short schedule, on odd (your run)" in lenet
    assert f"{run['error']:.1%}" in lenet
    assert "What follows uses our published runs" in lenet
    assert "<b>ant" not in lenet and any(html.escape(name, quote=False) in lenet for name in ODD_NAMES)
    assert "your own parameters or runs" in lenet
    assert str(tmp_path) not in lenet
    assert files(install) == before
