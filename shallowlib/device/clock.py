"""How long one process has trained, for a record's provenance."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Clock:
    """Keeps the times of a sitting up to date. CPU time still means something on a busy machine."""

    def __init__(self, sitting: dict[str, Any]):
        self.sitting, self.started = sitting, time.perf_counter()
        self.epochs: list[tuple[float, float]] = []
        sitting.update(seconds=0.0, network_epochs=0, epoch_seconds=None, epoch_cpu_seconds=None)

    @contextmanager
    def epoch(self, stage: str) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.sitting["seconds"] = round(time.perf_counter() - self.started, 2)
        if stage == "network":
            self.epochs.append((time.perf_counter() - wall, time.process_time() - cpu))
            wall, cpu = (round(statistics.median(times), 3) for times in zip(*self.epochs, strict=True))
            self.sitting.update(network_epochs=len(self.epochs), epoch_seconds=wall, epoch_cpu_seconds=cpu)
