"""From a notebook's parameters to the runs that it shows."""

import os
import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from .. import _checks as check
from .._files import StrPath
from ..architectures import TITLES
from ..data.dataset import KNOWN, locate
from ..filters.clusters import THRESHOLD
from ..paper.claims import judge
from ..paper.evidence import Series, all_series, series
from ..paper.published import RESULTS
from ..paper.verdicts import Claim
from ..runs.record import Run
from ..runs.spec import Spec
from ..runs.store import read_runs, usable, user_folder
from ..training.recipes import SCHEDULES
from . import show

EVIDENCE = ("paper", "short")  # a smoke run shows that the path works, and nothing else
# Set while the stored notebooks are refreshed or checked: a missing record must not start a download.
NO_TRAINING = "SHALLOWLIB_NO_TRAINING"
T = TypeVar("T")


@dataclass(frozen=True)
class Chapter:
    """A notebook's parameters, checked. ``book/papermill.md`` says what each means."""

    d: int | None = None
    seed: int | None = None
    schedule: str | None = None
    threshold: float = THRESHOLD
    data: StrPath | None = None
    runs: StrPath | None = None
    allow_training: bool = False

    def __post_init__(self) -> None:
        Spec.of("lenet3", _or(self.d, 1), _or(self.seed, 0), _or(self.schedule, "short"))
        check.threshold(self.threshold)
        check.flag("allow_training", self.allow_training)
        for name in ("data", "runs"):
            if not isinstance(value := getattr(self, name), str | os.PathLike | None):
                raise ValueError(f"{name} must be text, not {value!r}; with papermill, pass it with -r.")
        if self.runs is not None and not self.allow_training and not user_folder(self.runs).is_dir():
            raise FileNotFoundError(
                f"There is no folder {self.runs}; set runs to the one that holds your runs."
            )

    def on_cifar100(self) -> "Chapter":
        """For a chapter that sets a run beside CIFAR-100's own structure, where no other run will do."""
        pinned = replace(self, data=locate(self.data))
        if pinned._dataset not in ("cifar100", KNOWN["cifar100"]):
            raise ValueError(
                f'This chapter is about CIFAR-100, not {pinned.data}; set data to "cifar100" or a copy.'
            )
        return pinned

    @cached_property
    def records(self) -> list[Run]:
        """What the means and fits are made of: the published runs, or with ``runs`` only the user's."""
        return read_runs() if self.runs is None else self._users

    @property
    def whose(self) -> str:
        return "our" if self.runs is None else "your"

    def series(self, arch: str) -> list[Series]:
        """A family's CIFAR-100 runs with an unchanged recipe, by schedule, the most faithful first."""
        return [found for schedule in EVIDENCE if (found := series(self.records, arch, schedule))]

    @cached_property
    def families(self) -> dict[str, list[Series]]:
        return {arch: self.series(arch) for arch in TITLES}

    @cached_property
    def claims(self) -> list[Claim]:
        return judge(self.records)

    def run(self, arch: str) -> Run:
        """The one run to look into. Trains it if need be and allowed, and says whose it is."""
        if not (run := self.find(arch)) and (not self.allow_training or NO_TRAINING in os.environ):
            raise LookupError(
                f"No finished {TITLES[arch]} run has these parameters, and training is not allowed; "
                f"set allow_training, or run `{self._command(arch)}`."
            )
        run = run or self.train(arch)
        summary, ours = run.summary, run.origin == "published"
        remarks = [f"**The run on this page:** {show.plain(run)}."]
        if ours and self.runs is not None:
            remarks.append("Your runs folder has nothing that fits better, so this one is from our records.")
        if summary["schedule"] == "smoke":
            remarks.append("A `smoke` run lasts one epoch, and is no evidence.")
        if summary["dataset"] != "cifar100":
            remarks.append("Whatever is compared with the paper uses CIFAR-100 runs only.")
        show.note(" ".join(remarks))
        return run

    def fellows(self, run: Run) -> Series:
        """The records that differ from ``run`` only in width and seed, or ``run`` alone if it is not one."""
        every = all_series(self.records) + all_series([run])
        return next(one for one in every if any(other.path == run.path for other in one.runs))

    def find(self, arch: str) -> Run | None:
        """The finished run that fits the parameters best, if any fits."""
        # Asked only for a folder, we would rather show its runs, on any data, than ours.
        browsing = self.runs is not None and self.d is None
        wanted = {"arch": arch, "variant": "", "d": self.d, "seed": self.seed, "schedule": self.schedule}

        def fits(run: Run) -> bool:
            s = run.summary
            any_data = browsing and self.data is None and run.origin == "user"
            return all(value is None or s[key] == value for key, value in wanted.items()) and (
                any_data or self._dataset in (s["dataset"], s["fingerprint"])
            )

        def rank(run: Run) -> tuple[int, ...]:
            s, ours = run.summary, run.origin == "published"
            first = (browsing and ours, s["dataset"] != "cifar100", s["schedule"] == "smoke")
            return (*first, -s["d"], SCHEDULES.index(s["schedule"]), s["seed"], ours)

        return min(filter(fits, usable([*self._users, *read_runs()])), key=rank, default=None)

    def spec(self, arch: str) -> Spec:
        """What is trained when no run fits."""
        return Spec.of(arch, _or(self.d, min(RESULTS[arch])), _or(self.seed, 0), _or(self.schedule, "short"))

    def _command(self, arch: str) -> str:
        spec = self.spec(arch)
        options = {
            "d": spec.d,
            "seed": spec.seed,
            "schedule": spec.schedule,
            "data": self.data,
            "runs": self.runs,
        }
        words = [
            word for name, value in options.items() if value is not None for word in (f"--{name}", str(value))
        ]
        return shlex.join(["shallowlib", "train", arch, *words])

    @cached_property
    def _users(self) -> list[Run]:
        folder = user_folder(self.runs)
        return read_runs(folder) if folder.is_dir() else []

    @cached_property
    def _dataset(self) -> str:
        """A built-in set's name, which needs no loading, or else the data's fingerprint."""
        if isinstance(source := locate(self.data), str):
            return source
        from ..data.sources import load_dataset

        return load_dataset(source).fingerprint

    def train(self, arch: str) -> Run:
        """Say how long ``spec`` will take, and train it. PyTorch is imported only here."""
        from ..data.sources import load_dataset
        from ..runs.estimate import estimate_seconds, say_duration
        from ..runs.train import check_memory, train
        from ..training.hardware import choose_hardware

        spec, hardware = self.spec(arch), choose_hardware()
        check_memory(spec, hardware)
        data = load_dataset(self.data)
        duration = say_duration(estimate_seconds(spec, data, hardware))
        print(
            f"There is no run of {spec} on {data.name} yet. Training it takes about {duration}.", flush=True
        )
        run = train(arch, spec.d, seed=spec.seed, schedule=spec.schedule, data=data, runs=self.runs)
        for stale in ("_users", "records", "families", "claims"):
            vars(self).pop(stale, None)
        return run


def _or(value: T | None, default: T) -> T:
    """Not ``value or default``: a width of 0 must be refused, not replaced."""
    return default if value is None else value
