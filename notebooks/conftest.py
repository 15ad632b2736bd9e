"""Makes `pytest --nbval notebooks` check the same thing on every machine."""

import os
import tempfile
from pathlib import Path
from unittest import mock

import pytest

from shallowlib.book.notebooks import isolated

collect_ignore_glob = ["*.py"]  # the sources, which --doctest-modules would execute
SCRATCH = tempfile.TemporaryDirectory()


def pytest_configure(config):
    config.add_cleanup(SCRATCH.cleanup)
    config.option.nbval_current_env = True
    config.option.nbval_sanitize_with = str(Path(__file__).with_name("nbval.cfg"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    """A notebook's kernel starts here, and must not see the user's runs or data."""
    with mock.patch.dict(os.environ, isolated(Path(SCRATCH.name)), clear=True):
        return (yield)
