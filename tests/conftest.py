import os

import numpy as np
import pytest
from hypothesis import settings

import shallowlib as sl

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = os.environ.get("SHALLOWLIB_DATA")


@pytest.fixture(autouse=True)
def _no_user_settings(monkeypatch, tmp_path):
    """No test reads or writes the user's runs, and none downloads a data set by forgetting to name one."""
    monkeypatch.setenv("SHALLOWLIB_RUNS", str(tmp_path / "default runs"))
    monkeypatch.setenv("SHALLOWLIB_DATA", str(tmp_path / "no data named.npz"))


@pytest.fixture(scope="session")
def tiny_npz(tmp_path_factory):
    """Four classes that differ in colour; 130 training images make one whole batch and a part."""
    rng = np.random.RandomState(0)
    colours = rng.randint(0, 128, (4, 1, 1, 3))
    arrays = {"class_names": ["ant", "bee", "cat", "dog"]}
    for split, count in (("train", 130), ("test", 42)):
        labels = arrays[f"y_{split}"] = np.arange(count) % 4
        arrays[f"x_{split}"] = (colours[labels] + rng.randint(0, 128, (count, 32, 32, 3))).astype(np.uint8)
    path = tmp_path_factory.mktemp("data") / "tiny.npz"
    np.savez(path, **arrays)
    return path


@pytest.fixture(scope="session")
def tiny(tiny_npz):
    return sl.load_dataset(tiny_npz)


@pytest.fixture(scope="session")
def shapes_run(tmp_path_factory):
    return sl.train(
        "lenet3", 6, data="shapes", runs=tmp_path_factory.mktemp("runs"), threads=1, progress=False
    )


@pytest.fixture(scope="session")
def cifar100():
    if not REAL_DATA:
        pytest.skip("set SHALLOWLIB_DATA to a copy of CIFAR-100")
    data = sl.load_dataset(REAL_DATA)
    # Known by its sizes alone: a wrong fingerprint must fail the tests, and not skip them.
    if (len(data.class_names), len(data.train.labels), len(data.test.labels)) != (100, 50_000, 10_000):
        pytest.skip(f"SHALLOWLIB_DATA is {data.name}, not CIFAR-100")
    return data


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: cli("train", ...) -> (status, stdout, stderr)."""
    from shallowlib.cli import main

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
