"""A run's progress and time left, on standard error: a bar on a terminal, a line now and then in a log."""

import sys
import time

from tqdm import tqdm

from .._messages import note
from .spec import Spec

LOG_SECONDS = 30
_LINE = "{desc}: {percentage:.0f}%, {elapsed} spent, {remaining} left{postfix}"
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left{postfix}"


class RunBar:
    """Opens at the first report, so a finished run shows nothing and a resumed one starts where it was."""

    def __init__(self, spec: Spec, position: int = 0):
        self.spec, self.position = spec, position
        self.bar: tqdm | None = None
        self.start: tuple[float, float] | None = None  # time and fraction
        self.next_line = 0.0

    def report(self, fraction: float, activity: str) -> None:
        now = time.monotonic()
        if self.start is None:
            self.start, self.next_line = (now, fraction), now + 2
            self._open(fraction, activity)
        if self.bar is not None:
            self.bar.set_postfix_str(activity, refresh=False)
            self.bar.update(fraction - self.bar.n)
        elif now >= self.next_line:
            self.next_line = now + LOG_SECONDS
            layout = {
                "prefix": str(self.spec),
                "bar_format": _LINE,
                "postfix": activity,
                "initial": self.start[1],
            }
            note(tqdm.format_meter(fraction, 1, now - self.start[0], **layout))  # type: ignore[arg-type]

    def _open(self, fraction: float, activity: str) -> None:
        spec = self.spec
        if (table_d := spec.recipe.table_d) != spec.d:
            tqdm.write(
                f"The paper has no d = {spec.d}, so this run takes the hyper-parameters of d = {table_d}.",
                sys.stderr,
            )
        if fraction:
            tqdm.write(f"Resuming {spec} at {activity}.", sys.stderr)
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            self.bar = tqdm(
                desc=str(spec),
                total=1,
                initial=fraction,
                bar_format=_BAR,
                position=self.position,
                leave=False,
                smoothing=0,
                mininterval=0.5,
                miniters=0,
                dynamic_ncols=True,
            )

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
