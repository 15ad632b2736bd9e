"""Train many runs on one machine: a bounded number at a time, in plan order."""

import os
import sys
import time
from collections import deque
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any

import psutil
import torch
from tqdm import tqdm

from .. import _checks as check
from ..training.hardware import choose_hardware
from .jobs import Job
from .progress import RunBar
from .train import memory_needed
from .workers import Outcome, Worker, workers

RUNS_PER_GPU = 8
STREAMS = 32  # all that PyTorch has on a card
PROCESS_BYTES = 1_200_000_000  # PyTorch and a data set the size of CIFAR-100


def choose_slots(jobs: list[Job], device: str, count: int | None, threads: int) -> list[str]:
    """A device for each run at a time: one per core, or a few per card, as far as memory allows."""
    chosen = choose_hardware(device, threads=threads)
    devices = [str(chosen.device)]
    if devices == ["cuda"]:
        devices = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if count is None:
        count = max(1, _cores() // threads)
        largest = max((memory_needed(job.spec) for job in jobs), default=1)
        if chosen.device.type != "cpu":
            count = min(count, RUNS_PER_GPU * len(devices))
        if (on_card := chosen.free_memory()) is not None:
            count = min(count, len(devices) * (on_card // (largest + PROCESS_BYTES)))
            largest = 0
        count = max(1, min(count, psutil.virtual_memory().available // (largest + PROCESS_BYTES)))
    most = STREAMS * len(devices) if chosen.device.type == "cuda" else 4096
    return [devices[slot % len(devices)] for slot in range(check.whole("--jobs", count, 1, most))]


def sweep(
    jobs: list[Job], slots: list[str], threads: int, max_minutes: float | None = None
) -> dict[Job, Outcome]:
    """Train ``jobs``. After ``max_minutes`` none starts, and those under way stop at the end of an epoch."""
    deadline = time.time() + 60 * max_minutes if max_minutes else float("inf")
    waiting, outcomes = deque(jobs), dict.fromkeys(jobs, Outcome("paused"))
    running: dict[Any, _Running] = {}
    with workers(slots, threads) as crew:
        free = list(range(len(crew)))
        try:
            while True:
                while waiting and free and time.time() < deadline:
                    job, slot = waiting.popleft(), free.pop(0)
                    ours = crew[slot].start(job, deadline)
                    running[ours] = _Running(job, slot, crew[slot], RunBar(job.spec, position=slot))
                if not running:
                    return outcomes
                for pipe in wait(list(running)):
                    if outcome := running[pipe].listen(pipe):
                        done = running.pop(pipe)
                        done.worker.join()
                        done.bar.close()
                        free.append(done.slot)
                        outcomes[done.job] = outcome
                        count = f"[{len(jobs) - len(waiting) - len(running)}/{len(jobs)}]"
                        line = f"{count} {done.job.folder.name} {outcome.state}: {outcome.detail}"
                        tqdm.write(line, sys.stderr)
        finally:
            for left in running.values():  # on Ctrl-C; their checkpoints stay whole
                left.worker.stop()
            for left in running.values():
                left.worker.join()
                left.bar.close()


@dataclass
class _Running:
    job: Job
    slot: int
    worker: Worker
    bar: RunBar

    def listen(self, pipe: Any) -> Outcome | None:
        try:
            message = pipe.recv()
        except EOFError:
            return Outcome(
                "failed", f"{self.worker.epitaph()}; repeat the command, with fewer --jobs, to resume it."
            )
        if isinstance(message, Outcome):
            return message
        self.bar.report(*message)
        return None


def _cores() -> int:
    """The physical cores, or fewer where a scheduler or ``taskset`` allows fewer."""
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores
