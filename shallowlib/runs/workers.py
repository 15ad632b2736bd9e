"""What trains a sweep's runs, one after another: a process on a core, or a thread on a card."""

import multiprocessing
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

import torch

from ..training.hardware import choose_hardware
from ..training.loop import Paused, Watcher
from .jobs import Job


@dataclass(frozen=True)
class Outcome:
    state: str  # finished, paused or failed
    detail: str = ""


class InProcess:
    def __init__(self, device: str, threads: int):
        self.device, self.threads = device, threads

    def start(self, job: Job, deadline: float) -> Connection:
        """Return the pipe on which the run sends its progress, and at last its ``Outcome``."""
        context = multiprocessing.get_context("spawn")  # a fork would inherit PyTorch's threads
        ours, theirs = context.Pipe(duplex=False)
        self.process = context.Process(target=_child, args=(job, self.device, self.threads, deadline, theirs))
        self.process.start()
        theirs.close()
        return ours

    def stop(self) -> None:
        self.process.kill()

    def join(self) -> None:
        self.process.join()

    def epitaph(self) -> str:
        self.join()
        return f"Its process ended with code {self.process.exitcode}, as when memory runs out"


class OnStream:
    """Processes take turns on a card, whereas the streams of one process share it."""

    def __init__(self, device: str, threads: int):
        self.device, self.threads, self.stream = device, threads, torch.cuda.Stream(device)

    def start(self, job: Job, deadline: float) -> Connection:
        self.pipe, theirs = multiprocessing.Pipe(duplex=False)

        def work() -> None:
            with theirs, torch.cuda.stream(self.stream):
                _work(job, self.device, self.threads, deadline, theirs)

        self.thread = threading.Thread(target=work)
        self.thread.start()
        return self.pipe

    def stop(self) -> None:
        self.pipe.close()

    def join(self) -> None:
        self.thread.join()

    def epitaph(self) -> str:
        return "It ended with the error above"


Worker = InProcess | OnStream


@contextmanager
def workers(slots: list[str], threads: int) -> Iterator[list[Worker]]:
    """A worker for each device in ``slots``."""
    if not slots[0].startswith("cuda"):
        yield [InProcess(device, threads) for device in slots]
        return
    # Set once around all threads, so that a run which ends puts back what the others still need.
    with choose_hardware(slots[0], threads=threads).tuned():
        yield [OnStream(device, threads) for device in slots]


def _child(job: Job, device: str, threads: int, deadline: float, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    _work(job, device, threads, deadline, pipe)


def _work(job: Job, device: str, threads: int, deadline: float, pipe: Connection) -> None:
    # Once nobody listens, the next report breaks the pipe and ends the run.
    watcher = Watcher(lambda *progress: pipe.send(progress), lambda: time.time() >= deadline)
    try:
        run = job.run(device, threads, watcher)
        key = "validation_error" if job.spec.recipe.validation else "error"
        outcome = Outcome("finished", f"{key.replace('_', ' ')} {run.summary[key]:.3f}")
    except Paused:
        outcome = Outcome("paused", "its checkpoint is saved")
    except (ValueError, LookupError, OSError) as error:
        outcome = Outcome("failed", str(error))
    with suppress(BrokenPipeError):
        pipe.send(outcome)
