import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import shallowlib as sl
from shallowlib.paper.evidence import paper_fit, paper_values
from shallowlib.paper.fits import beats_exponential, fit_floored_law
from shallowlib.paper.published import RESULTS

WIDTHS = np.array([3, 6, 12, 18, 42.0])


@pytest.mark.parametrize(
    ("arch", "error", "noise"),
    [("lenet3", -0.225, -0.382), ("vgg5", -0.230, -0.615), ("vgg16", -0.294, -1.222)],
)
def test_the_exponents_of_the_papers_tables(arch, error, noise):
    assert [paper_fit(arch, key).exponent for key in ("error", "noise")] == pytest.approx(
        [error, noise], abs=5e-4
    )


@given(st.lists(st.floats(0.01, 100), min_size=5, max_size=5))
def test_the_fit_is_a_regression_on_logarithms(y):
    fit, line = sl.fit_power_law(WIDTHS, y), stats.linregress(np.log(WIDTHS), np.log(y))
    assert (fit.exponent, np.log(fit.prefactor)) == pytest.approx((line.slope, line.intercept), abs=1e-9)
    assert fit.exponent_error == pytest.approx(np.nan_to_num(line.stderr), abs=1e-6)


def test_a_power_law_is_told_from_an_exponential():
    assert beats_exponential(WIDTHS, WIDTHS**-0.3) and not beats_exponential(WIDTHS, np.exp(-WIDTHS / 20))


@pytest.mark.parametrize("arch", RESULTS)
def test_the_floor_and_its_interval_agree_with_an_optimiser(arch):
    x, y, sigma = (
        np.array(list(RESULTS[arch]), float),
        paper_values(arch, "error"),
        paper_values(arch, "error_std"),
    )
    fit = fit_floored_law(x, y, sigma)
    best, _ = optimize.curve_fit(lambda x, c, a, b: c + a * x**b, x, y, [0.1, 1, -0.5], sigma)
    assert (fit.floor, fit.prefactor, fit.exponent) == pytest.approx(best, abs=2e-3)

    def chi_square(floor):
        (a, b), _ = optimize.curve_fit(lambda x, a, b: floor + a * x**b, x, y, [1, -0.5], sigma)
        return (((floor + a * x**b - y) / sigma) ** 2).sum()

    limit = fit.chi_square + 3.84 * max(1, fit.chi_square / (len(x) - 3))
    assert [chi_square(end) for end in fit.floor_interval] == pytest.approx([limit] * 2, rel=1e-2)
    assert fit_floored_law(x, y, sigma, with_floor=False).chi_square == pytest.approx(chi_square(0), rel=1e-2)


def test_a_pure_power_law_has_no_floor():
    fit = fit_floored_law(WIDTHS, 0.9 * WIDTHS**-0.5, [1e-3] * 5)
    assert fit.floor_interval[0] == 0 and fit.floor_interval[1] < 0.02
    assert fit.reaches(0.1) == pytest.approx(81, rel=0.01) and fit.reaches(0) == np.inf


@pytest.mark.parametrize(
    ("x", "y"), [([1, 2], [1, 0]), ([1, 2], [1, np.nan]), ([2, 2], [1, 3]), ([1, 2], [1]), ([], [])]
)
def test_what_cannot_be_fitted_is_refused(x, y):
    with pytest.raises(ValueError, match="; "):
        sl.fit_power_law(x, y)
