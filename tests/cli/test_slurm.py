"""Against a real Slurm: set SHALLOWLIB_TEST_SLURM to a folder that its nodes can see. Takes some minutes."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import shallowlib as sl

SHARED = os.environ.get("SHALLOWLIB_TEST_SLURM")
pytestmark = pytest.mark.skipif(not SHARED, reason="set SHALLOWLIB_TEST_SLURM to submit jobs to Slurm")


@pytest.fixture
def folder(tiny_npz):
    with tempfile.TemporaryDirectory(dir=SHARED, prefix="with space ") as name:
        (Path(name) / "tiny.npz").write_bytes(tiny_npz.read_bytes())
        yield Path(name)


def submit(folder, table, *options):
    (folder / "plan.toml").write_text(f'[[runs]]\narch = "lenet3"\nd = 3\n{table}')
    command = [
        sys.executable,
        "-m",
        "shallowlib",
        "sweep",
        "plan.toml",
        "--slurm",
        "--data=tiny.npz",
        "--runs=runs",
    ]
    command += [f"--slurm-option={option}" for option in options]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_an_array_trains_every_run_and_reports_the_failed_one(folder, monkeypatch):
    # As from an interactive job, whose binding fits none of the tasks.
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    monkeypatch.setenv("SLURM_CPU_BIND", "quiet,mask_cpu:0x8000000000000000")
    process = submit(
        folder, "epochs = 2\nlr = [0.01, 1e20, 0.02]", "mem=2G", "time=00:10:00", "comment=a test"
    )
    out, err = process.communicate()
    assert (process.returncode, out) == (1, "2 finished, 1 failed.\n"), err
    assert sorted(sl.load_results(folder / "runs").status) == ["failed", "finished", "finished"]


def test_a_family_of_ones_own_trains_on_a_node(folder, own_models):
    (folder / own_models.name).write_bytes(own_models.read_bytes())
    out, err = submit(
        folder, 'epochs = 1\n[[runs]]\narch = "own_models:family"\nd = 2\nepochs = 1'
    ).communicate()
    assert out == "2 finished, 0 failed.\n", err
    assert sorted(sl.load_results(folder / "runs").arch) == ["lenet3", "patches"]


def test_a_refused_job_is_one_sentence(folder):
    _, err = submit(folder, "", "partition=nowhere").communicate()
    assert err.splitlines()[-1].startswith("Slurm refused the job") and "nowhere" in err


def test_a_run_is_requeued_at_the_time_limit_and_a_cancelled_one_is_reported(folder):
    process = submit(folder, "epochs = 100000", "time=1")
    array = next(
        match[1] for line in process.stderr if (match := re.match(r"Submitted Slurm job (\d+)", line))
    )
    try:
        deadline = time.monotonic() + 900
        while not any("Resuming" in log.read_text() for log in folder.glob("runs/slurm-logs/*.out")):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(2)
    finally:
        subprocess.run(["scancel", array], check=True)
    assert process.wait() == 1 and "left the queue unfinished" in process.stderr.read()
