"""The package away from its checkout, installed from a wheel and from a git URL, with no network."""

import html
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from shallowlib._files import project_root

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
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", root, source)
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


def python_of(install, folder):
    """Run Python in `folder`, with `install` ahead of the checkout on its path."""
    environment = os.environ | {"PYTHONPATH": str(install), "OMP_NUM_THREADS": "1"}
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


def test_an_install_trains_a_run_and_builds_the_book_from_it(installs, tiny_npz, tmp_path):
    install = installs / "from git"
    python, before = python_of(install, tmp_path), files(install)
    np.savez(tmp_path / "odd.npz", **(dict(np.load(tiny_npz)) | {"class_names": ODD_NAMES}))
    train = ["train", "lenet3", "--d", 5, "--seed", 2, "--data", "odd.npz", "--runs", "my runs", "--json"]
    run = json.loads(python("-m", "shallowlib", *train))
    python("-m", "shallowlib", "book", "--runs", "my runs", "--out", "my book")

    def page(name):
        return (tmp_path / "my book" / "html" / "notebooks" / f"{name}.html").read_text(encoding="utf-8")

    lenet = page("2_1_lenet3")
    assert "d = 5, seed 2, short schedule, on odd (your run)" in lenet
    assert f"{run['error']:.1%} of the test images" in lenet
    assert "Missing from your CIFAR-100 runs" in lenet
    assert "<b>ant" not in lenet and all(html.escape(name) in lenet for name in ODD_NAMES)
    assert "from our records" in page("2_2_vgg5")
    assert "built from your runs" in page("index")
    assert str(tmp_path) not in lenet
    assert files(install) == before
