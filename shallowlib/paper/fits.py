"""Power laws, and the two rivals that they are held against: an exponential, and a floor."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..filters.fields import as_array


@dataclass(frozen=True)
class PowerLaw:
    """``y = prefactor * x ** exponent``. Call it to predict y.

    Attributes:
        exponent: The slope on log-log axes.
        prefactor: The value at x = 1.
        exponent_error: The slope's standard error, from the residuals; NaN for two points.
    """

    exponent: float
    prefactor: float
    exponent_error: float

    def __call__(self, x: Any) -> Any:
        return self.prefactor * np.asarray(x, dtype=float) ** self.exponent


def fit_power_law(x: Any, y: Any) -> PowerLaw:
    """Fit ``y = prefactor * x ** exponent`` by least squares on the logarithms.

    Args:
        x: (N,) positive numbers, at least two of them different.
        y: (N,) positive numbers.

    >>> law = fit_power_law([1, 4, 16], [8, 4, 2])
    >>> round(law.exponent, 6), round(law.prefactor, 6)
    (-0.5, 8.0)
    """
    x, y = _positive(x, y)
    slope, intercept, squares = _line(np.log(x), np.log(y))
    variance = squares / (len(x) - 2) / (len(x) * np.log(x).var()) if len(x) > 2 else math.nan
    return PowerLaw(slope, math.exp(intercept), math.sqrt(variance))


def beats_exponential(x: Any, y: Any) -> bool:
    """Whether log y is nearer a line in log x than a line in x; both fits have two parameters."""
    x, y = _positive(x, y)
    return _line(np.log(x), np.log(y))[2] < _line(x, np.log(y))[2]


@dataclass(frozen=True)
class FlooredLaw:
    """``y = floor + prefactor * x ** exponent``, fitted with weights."""

    floor: float
    prefactor: float
    exponent: float
    chi_square: float
    floor_interval: tuple[float, float]  # 95%

    def __call__(self, x: Any) -> Any:
        return self.floor + self.prefactor * np.asarray(x, dtype=float) ** self.exponent

    def reaches(self, y: float) -> float:
        """The x at which the law falls to ``y``; infinite if it never does."""
        if y <= self.floor or self.prefactor <= 0:
            return math.inf
        with np.errstate(over="ignore"):
            return float(np.float64((y - self.floor) / self.prefactor) ** (1 / self.exponent))


def fit_floored_law(x: Any, y: Any, sigma: Any, *, with_floor: bool = True) -> FlooredLaw:
    """Fit a floor of at least 0 plus a falling power law, or with the floor held at 0.

    At a fixed exponent the fit is linear and chi-square is a parabola in the floor, so a scan over
    exponents finds the optimum and the profile-likelihood interval with no starting guess. Where the
    points scatter more than ``sigma`` says, the interval widens to match.
    """
    x, y = _positive(x, y)
    weights = _positive(x, sigma)[1] ** -2.0
    if len(set(x)) < 2 + with_floor:
        raise ValueError("A floor and a power law have three parameters; give at least three different x.")
    exponents = -np.geomspace(1e-3, 5, 20_000)
    powers = (x / x.min()) ** exponents[:, None]  # (exponents, N)

    def fit_prefactor(target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        prefactors = (powers * target) @ weights / (powers**2 @ weights)
        return prefactors, target - prefactors[:, None] * powers

    # What the power leaves of y and of a constant: the floor is the regression of one on the other.
    left, constant = fit_prefactor(y)[1], fit_prefactor(np.ones_like(y))[1]
    curvature = constant**2 @ weights
    free_floors = (left * constant) @ weights / curvature
    least = (left - free_floors[:, None] * constant) ** 2 @ weights
    floors = free_floors.clip(min=0) if with_floor else np.zeros_like(free_floors)
    chi_squares = least + curvature * (floors - free_floors) ** 2
    best = int(chi_squares.argmin())

    interval = (0.0, 0.0)
    if with_floor:
        limit = chi_squares[best] + 3.84 * max(1, chi_squares[best] / max(1, len(x) - 3))
        inside = chi_squares <= limit
        centres, reach = free_floors[inside], np.sqrt((limit - least[inside]) / curvature[inside])
        interval = (max(0.0, float((centres - reach).min())), float((centres + reach).max()))
    prefactor = fit_prefactor(y - floors[best])[0][best] / x.min() ** exponents[best]
    return FlooredLaw(
        float(floors[best]), float(prefactor), float(exponents[best]), float(chi_squares[best]), interval
    )


def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """Slope, intercept and the sum of squared residuals."""
    slope, intercept = np.polyfit(x, y, 1)
    return float(slope), float(intercept), float(((y - slope * x - intercept) ** 2).sum())


def _positive(x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    x, y = as_array(x).astype(float), as_array(y).astype(float)
    if x.ndim != 1 or x.shape != y.shape:
        raise ValueError(f"x has shape {x.shape} and y has shape {y.shape}; pass two lists of one length.")
    if not (np.isfinite([x, y]).all() and (x > 0).all() and (y > 0).all()):
        raise ValueError(
            "A power law is fitted to logarithms; leave out values that are zero, negative or NaN."
        )
    if len(set(x)) < 2:
        raise ValueError("A power law cannot be fitted to one x; give at least two different values.")
    return x, y
