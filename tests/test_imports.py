import subprocess
import sys

import pytest

import shallowlib as sl

HEAVY = {"torch", "matplotlib", "IPython", "ipywidgets", "pandas", "sklearn"}


def heavy_imports(code):
    script = f"import sys, shallowlib as sl\n{code}\nprint(*{{name.split('.')[0] for name in sys.modules}})"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return HEAVY & set(done.stdout.splitlines()[-1].split())


def test_help_imports_nothing_heavy():
    code = "import contextlib, shallowlib.cli as c\nwith contextlib.suppress(SystemExit): c.main(['--help'])"
    assert heavy_imports(code) == set()


def test_training_imports_no_plotting_or_notebook_package(tiny_npz):
    assert heavy_imports(f"sl.train('vgg5', 1, schedule='smoke', data={str(tiny_npz)!r})") == {"torch"}


def test_reading_a_run_needs_no_torch():
    assert heavy_imports("sl.find_clusters(sl.load_run('lenet3', 6).fields[0])") == set()


@pytest.mark.parametrize("name", sl.__all__)
def test_public_names_are_documented_functions(name):
    assert callable(getattr(sl, name)) and getattr(sl, name).__doc__
