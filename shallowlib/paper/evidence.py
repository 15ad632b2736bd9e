"""Runs grouped so that a mean or a fit never mixes schedules, data sets or variants."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ..architectures import TITLES
from ..runs.record import Run
from ..runs.store import usable
from .fits import PowerLaw, fit_power_law
from .published import RESULTS

FIT_WIDTHS = 3  # the fewest that we fit a law to

# A key of a run's summary, or a function of the run.
Quantity = str | Callable[[Run], float | None]


@dataclass(frozen=True)
class Series:
    """The finished runs of one family, schedule, data set and variant, over widths and seeds."""

    arch: str
    schedule: str
    dataset: str
    variant: str
    runs: tuple[Run, ...]

    def __bool__(self) -> bool:
        return bool(self.runs)

    @property
    def widths(self) -> list[int]:
        return sorted({run.summary["d"] for run in self.runs})

    @property
    def seeds(self) -> list[int]:
        """How many runs there are at each width."""
        return [len(self.at(d).runs) for d in self.widths]

    @property
    def comparable(self) -> bool:
        """Whether the paper's tables are about this data set and recipe."""
        return self.dataset == "cifar100" and not self.variant

    def at(self, *widths: int) -> "Series":
        runs = tuple(run for run in self.runs if run.summary["d"] in widths)
        return Series(self.arch, self.schedule, self.dataset, self.variant, runs)

    def values(self, quantity: Quantity) -> np.ndarray:
        """(runs,), with NaN where a run has no such number."""
        read = (lambda run: run.summary[quantity]) if isinstance(quantity, str) else quantity
        return np.array([read(run) for run in self.runs], dtype=float)

    def mean(self, quantity: Quantity) -> np.ndarray:
        """(widths,), over seeds."""
        return np.array([self.at(d).values(quantity).mean() for d in self.widths])

    def std(self, quantity: Quantity) -> np.ndarray:
        """(widths,): the sample standard deviation between seeds, NaN where there is one seed."""
        groups = [self.at(d).values(quantity) for d in self.widths]
        return np.array([group.std(ddof=1) if len(group) > 1 else np.nan for group in groups])

    def fit(self, quantity: Quantity) -> PowerLaw | None:
        """The power law through the means; None with under three widths, or a mean that is not positive."""
        means = self.mean(quantity)
        return fit_power_law(self.widths, means) if len(means) >= FIT_WIDTHS and (means > 0).all() else None

    @property
    def coverage(self) -> str:
        """Such as ``LeNet-3, short, d = 3, 6, 12, 1-5 seeds``."""
        if not self.runs:
            return f"{TITLES[self.arch]}, no {self.schedule} runs"
        low, high = min(self.seeds), max(self.seeds)
        seeds = "1 seed" if high == 1 else f"{high} seeds" if low == high else f"{low}-{high} seeds"
        dataset = "" if self.dataset == "cifar100" else self.dataset
        widths = f"d = {', '.join(map(str, self.widths))}"
        return ", ".join(
            filter(None, [TITLES[self.arch], self.schedule, dataset, self.variant, widths, seeds])
        )


def all_series(runs: Iterable[Run]) -> list[Series]:
    """Data sets are told apart by their content: a renamed file is one set, and two files of one name are two."""
    groups = defaultdict(list)
    names: dict[str, str] = {}
    for run in sorted(usable(runs), key=lambda run: (run.summary["d"], run.summary["seed"])):
        s = run.summary
        names.setdefault(s["fingerprint"], s["dataset"])
        groups[s["fingerprint"], s["variant"], list(TITLES).index(s["arch"]), s["schedule"]].append(run)
    uses = Counter(names.values())
    titles = {key: name if uses[name] == 1 else f"{name} ({key})" for key, name in names.items()}
    return [
        Series(
            list(TITLES)[family],
            schedule,
            titles[key],
            variant,
            tuple(groups[key, variant, family, schedule]),
        )
        for key, variant, family, schedule in sorted(groups, key=lambda group: (titles[group[0]], *group[1:]))
    ]


def series(
    runs: Iterable[Run], arch: str, schedule: str, *, dataset: str = "cifar100", variant: str = ""
) -> Series:
    """One series out of ``runs``; it is empty, and false, if they have none such."""
    wanted = (arch, schedule, dataset, variant)
    found = (one for one in all_series(runs) if (one.arch, one.schedule, one.dataset, one.variant) == wanted)
    return next(found, Series(*wanted, ()))


def paper_values(arch: str, key: str, widths: Iterable[int] | None = None) -> np.ndarray:
    """A column of the paper's table at ``widths``, by default its own; NaN at a width that it lacks."""
    table = RESULTS[arch]
    return np.array(
        [getattr(table[d], key) if d in table else np.nan for d in (table if widths is None else widths)]
    )


def paper_fit(arch: str, key: str, widths: Iterable[int] | None = None) -> PowerLaw:
    """Our fit to the paper's table, over those of ``widths`` that it has."""
    shared = [d for d in (RESULTS[arch] if widths is None else widths) if d in RESULTS[arch]]
    return fit_power_law(shared, paper_values(arch, key, shared))
