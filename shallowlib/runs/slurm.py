"""Send a plan's runs to a Slurm job array through submitit."""

import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from typing import Any

from .. import _checks as check
from ..training.loop import Watcher
from .jobs import Job
from .progress import RunBar
from .record import read_record
from .store import RunFailed
from .sweep import Outcome

DEFAULT_MINUTES = 240
WARNING_SECONDS = 30  # before the time limit, Slurm signals a task and submitit requeues it
MAX_REQUEUES = 100
POLL_SECONDS = 10
# submitit finds its tasks and their results through these.
RESERVED = ("array", "output", "error", "signal")


def check_options(pairs: list[str]) -> dict[str, Any]:
    """``KEY=VALUE`` or ``FLAG`` as sbatch options, once it is clear that this machine can submit."""
    options: dict[str, Any] = {}
    for pair in pairs:
        if not (match := re.fullmatch(r"(?:--)?([a-z][a-z_-]*)(?:=(.+))?", pair)):
            raise ValueError(f"--slurm-option {pair!r} is no option of sbatch; write it like partition=gpu.")
        if match[1] in RESERVED:
            raise ValueError(f"shallowlib sets Slurm's {match[1]} option itself; leave it out.")
        options[match[1].replace("-", "_")] = match[2] or True
    try:
        import submitit  # noqa: F401
    except ImportError as error:
        raise OSError(
            '--slurm needs submitit; install it with `pip install ".[slurm]"` in your clone.'
        ) from error
    if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
        raise OSError(
            "This machine has no sbatch; run the command on a cluster's login node, or without --slurm."
        )
    return options


@dataclass(frozen=True)
class _Task:
    device: str
    threads: int | None

    def __call__(self, job: Job) -> None:
        job.run(self.device, self.threads, Watcher(RunBar(job.spec).report))

    def checkpoint(self, job: Job) -> Any:
        """submitit's hook at the time limit. The same call resumes from the run's own checkpoint."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, job)


def sweep(
    jobs: list[Job], options: dict[str, Any], device: str, threads: int | None, at_once: int | None
) -> dict[Job, Outcome]:
    """Submit ``jobs``, wait until they have left the queue, and judge them by their records.

    submitit's own view of a job comes from ``sacct``, and on a cluster without accounting it never
    learns that one was killed.
    """
    import submitit

    logs = jobs[0].folder.parent / "slurm-logs"
    executor = submitit.SlurmExecutor(logs, max_num_timeout=MAX_REQUEUES)
    executor.update_parameters(
        job_name="shallowlib",
        time=DEFAULT_MINUTES,
        cpus_per_task=threads or 1,
        signal_delay_s=WARNING_SECONDS,
        array_parallelism=len(jobs) if at_once is None else check.whole("--jobs", at_once, 1),
        stderr_to_stdout=True,
        additional_parameters={"requeue": True, **options},
    )
    try:
        tasks = executor.map_array(_Task(device, threads), jobs)
    except submitit.core.utils.FailedJobError as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise ValueError(f"Slurm refused the job ({reason}); change your --slurm-option values.") from error
    array = tasks[0].job_id.split("_")[0]
    print(f"Submitted Slurm job {array}, with logs in {logs}.", file=sys.stderr)
    print(f"Ctrl-C only stops the waiting; `scancel {array}` stops the runs.", file=sys.stderr, flush=True)

    left = set(jobs)
    while True:
        queued = _queued(array)  # first, so that no record can appear unseen before the loop ends
        for job in [job for job in jobs if job in left and job.state == "finished"]:
            left.remove(job)
            print(
                f"[{len(jobs) - len(left)}/{len(jobs)}] {job.folder.name} finished",
                file=sys.stderr,
                flush=True,
            )
        if not (queued and left):
            return {job: _outcome(job, task.paths.stdout) for job, task in zip(jobs, tasks, strict=True)}
        time.sleep(POLL_SECONDS)


def _queued(array: str) -> bool:
    """A controller that does not answer is no sign that the job has ended."""
    answer = subprocess.run(["squeue", "--noheader", "--jobs", array], capture_output=True, text=True)
    return bool(answer.stdout.strip()) if answer.returncode == 0 else "Invalid job id" not in answer.stderr


def _outcome(job: Job, log: object) -> Outcome:
    if job.state == "finished":
        return Outcome("finished")
    if job.state == "failed":
        return Outcome("failed", str(RunFailed(read_record(job.folder, "user"))))
    return Outcome(
        "failed", f"It left the queue unfinished; read {log}, then repeat the command to resume it."
    )
