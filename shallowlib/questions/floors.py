"""Does the error go to zero? A power law against a power law plus a floor."""

from dataclasses import dataclass

import numpy as np

from ..architectures import TITLES
from ..paper.evidence import Series, paper_values
from ..paper.findings import seed_spread
from ..paper.fits import FlooredLaw, fit_floored_law
from ..paper.published import RESULTS

FLOOR_WIDTHS = 4  # three parameters, and one point to test them


@dataclass(frozen=True, eq=False)
class Contest:
    """Both laws, fitted with the same weights to one family's errors."""

    arch: str
    source: str
    widths: np.ndarray
    errors: np.ndarray
    sigma: np.ndarray
    power: FlooredLaw
    floored: FlooredLaw
    forecasts: tuple[float, float]  # of the widest error by each law, fitted without it

    @property
    def name(self) -> str:
        return f"{TITLES[self.arch]}, {self.source}"

    @property
    def aic_gain(self) -> float:
        """By how much the floor lowers Akaike's criterion, which charges 2 for its extra parameter."""
        return self.power.chi_square - self.floored.chi_square - 2

    @property
    def needs_floor(self) -> bool:
        return self.floored.floor_interval[0] > 0

    @property
    def rests_on_widest(self) -> bool:
        """The floor is needed, but the other widths alone would allow none."""
        others = fit_floored_law(self.widths[:-1], self.errors[:-1], self.sigma[:-1])
        return self.needs_floor and not others.floor_interval[0] > 0

    @property
    def forecasts_tie(self) -> bool:
        """With a floor of zero the two laws are one, and differ only by the optimiser's rounding."""
        return abs(self.forecasts[0] - self.forecasts[1]) < 1e-4

    @property
    def floor_forecasts_better(self) -> bool:
        power, floored = (abs(forecast - self.errors[-1]) for forecast in self.forecasts)
        return bool(floored < power) and not self.forecasts_tie


def contest(arch: str, source: str, widths: np.ndarray, errors: np.ndarray, sigma: np.ndarray) -> Contest:
    def both(count: int) -> list[FlooredLaw]:
        points = widths[:count], errors[:count], sigma[:count]
        return [fit_floored_law(*points, with_floor=with_floor) for with_floor in (False, True)]

    power, floored = both(len(widths))
    by_power, by_floored = (float(law(widths[-1])) for law in both(len(widths) - 1))
    return Contest(arch, source, widths, errors, sigma, power, floored, (by_power, by_floored))


def paper_contests() -> list[Contest]:
    return [
        contest(
            arch,
            "the paper",
            np.array(list(table)),
            paper_values(arch, "error"),
            paper_values(arch, "error_std"),
        )
        for arch, table in RESULTS.items()
    ]


def series_contest(series: Series, whose: str) -> Contest | None:
    """None without four of the paper's widths, where a spread between seeds is always known."""
    series = series.at(*RESULTS[series.arch])
    if len(series.widths) < FLOOR_WIDTHS:
        return None
    source = f"{whose} {series.schedule} runs"
    return contest(
        series.arch, source, np.array(series.widths), series.mean("error"), seed_spread(series, "error")
    )
