"""The measurements behind the scoreboard. Each takes series of runs, and returns None if they are too few."""

from collections.abc import Callable

import numpy as np

from ..architectures import TITLES
from ..filters.statistics import THRESHOLDS, layer_statistics
from ..runs.record import Run
from . import published
from .evidence import FIT_WIDTHS, Quantity, Series, paper_fit, paper_values
from .fits import beats_exponential, fit_floored_law
from .verdicts import Finding, every, under

STYLE = {"error": ".3f", "noise": ".0f"}
CONTROL_SEEDS = 3
Reader = Callable[[Run], float | None]


def values(series: Series, key: str) -> Finding | None:
    if not (series := _tabulated(series)):
        return None
    ours, theirs = series.mean(key), paper_values(series.arch, key, series.widths)
    bound = 0.02 if key == "error" else 0.25 * theirs
    return _found(
        series,
        under(abs(ours - theirs), bound, _error_of_mean(series, key)),
        _by_width(series, ours, STYLE[key]),
    )


def law(series: Series, key: str) -> Finding | None:
    series = _tabulated(series)
    if not (fit := series.fit(key)):
        return None
    means, theirs = series.mean(key), paper_fit(series.arch, key, series.widths).exponent
    falls = bool((np.diff(means) < 0).all() if key == "error" else means[-1] < means[0])
    spread, power = _exponent_spread(series, key), beats_exponential(series.widths, means)
    close = under(abs(fit.exponent - theirs), 0.05 if key == "error" else 0.25 * abs(theirs), spread)
    ours = (
        f"exponent {fit.exponent:.3f} ± {spread:.3f}, against {theirs:.3f} for the paper's table over these widths; "
        f"{'falls' if falls else 'does not fall'}; {'a power law' if power else 'an exponential'} fits better"
    )
    return Finding(every(falls, close, power), ours, series.coverage, direction=falls)


def error_to_zero(series: Series) -> Finding | None:
    series = _tabulated(series)
    if len(series.widths) < 4 or not (series.mean("error") > 0).all():
        return None
    fit = fit_floored_law(series.widths, series.mean("error"), seed_spread(series, "error"))
    low, high = fit.floor_interval
    holds = False if low > 0 else True if high < 0.05 else None
    return _found(series, holds, f"floor {fit.floor:.3f}, 95% interval {low:.3f} to {high:.3f}")


def exponents_by_depth(families: list[Series], key: str) -> Finding | None:
    families = [_tabulated(series) for series in families]
    exponents = np.array([fit.exponent for series in families if (fit := series.fit(key))])
    if len(exponents) < len(families):
        return None
    spreads = np.array([_exponent_spread(series, key) for series in families])
    if key == "error":
        holds = under(
            np.ptp(exponents), 0.1, np.hypot(spreads[exponents.argmin()], spreads[exponents.argmax()])
        )
    else:
        holds = under(np.diff(exponents), 0, np.hypot(spreads[1:], spreads[:-1]))
    ours = ", ".join(
        f"{TITLES[s.arch]} {e:.3f} ± {u:.3f}" for s, e, u in zip(families, exponents, spreads, strict=True)
    )
    return Finding(holds, ours, _coverage(families))


def small_clusters(widest: Series) -> Finding | None:
    if not widest:
        return None
    targets = {"cluster_size": published.CLUSTER_SIZE, "clusters": published.CLUSTERS_PER_FILTER}
    holds = every(*(_near(widest, key, target) for key, target in targets.items()))
    return _found(
        widest,
        holds,
        f"size {widest.mean('cluster_size')[0]:.2f}, {widest.mean('clusters')[0]:.2f} per filter",
    )


def negatives_fall(series: Series) -> Finding | None:
    if len(series.widths) < FIT_WIDTHS:
        return None
    means, errors = series.mean("negatives"), _error_of_mean(series, "negatives")
    holds = every(
        under(100, means, errors), under(means[-1], means[0], np.hypot(*np.nan_to_num(errors[[0, -1]])))
    )
    return _found(series, holds, _by_width(series, means, ".0f"))


def repulsion_ratio(share: float, clusters: float, cluster_size: float, classes: int = 100) -> float:
    """Section 4.10: how much likelier a negative element is in the row of a clustered label than in another."""
    rows = clusters * cluster_size
    return (share / rows) / ((1 - share) / (classes - rows))


PAPER_REPULSION = repulsion_ratio(
    published.NEGATIVES_IN_CLUSTER_ROWS, published.CLUSTERS_PER_FILTER, published.CLUSTER_SIZE
)


def negatives_in_cluster_rows(widest: Series) -> Finding | None:
    def ratio(run: Run) -> float | None:
        share, clusters, size = (
            run.summary[key] for key in ("negatives_in_cluster_rows", "clusters", "cluster_size")
        )
        return None if share in (None, 1) or not size else repulsion_ratio(share, clusters, size)

    if not widest:
        return None
    return _found(widest, _near(widest, ratio, PAPER_REPULSION), f"{widest.mean(ratio)[0]:.2f} times")


def no_negatives(series: Series) -> Finding | None:
    if not series:
        return None
    means = series.mean("negatives")
    return _found(
        series, under(means, 1, _error_of_mean(series, "negatives")), _by_width(series, means, ".1f")
    )


def early_layers(series: Series) -> Finding | None:
    if not series:
        return None
    negatives, drop = _probed(2, "negatives"), _change(_probed(2, "noise"), _probed(10, "noise"))
    holds = every(
        under(100, series.mean(negatives), _error_of_mean(series, negatives)), _negative(series, drop)
    )
    noise = _paths(series, [_probed(2, "noise"), _probed(10, "noise")], ".0f")
    return _found(
        series,
        holds,
        f"negative elements {_by_width(series, series.mean(negatives), '.0f')}; noise at layers 2 and 10: {noise}",
    )


def noise_falls_with_layer(series: Series) -> Finding | None:
    if not series:
        return None
    noises = [_probed(layer, "noise") for layer in (2, 4, 7, 10)]
    holds = every(*(_negative(series, _change(*pair)) for pair in zip(noises, noises[1:], strict=False)))
    return _found(series, holds, f"at layers 2, 4, 7, 10: {_paths(series, noises, '.0f')}")


def saturation(series: Series) -> Finding | None:
    if not series:
        return None
    gap = _change(lambda run: run.summary["network_error"], lambda run: run.error)
    holds = under(abs(series.mean(gap)), 0.02, _error_of_mean(series, gap))
    return _found(
        series, holds, f"layer 10's error minus the network's: {_by_width(series, series.mean(gap), '+.3f')}"
    )


def noise_spread(series: Series) -> Finding | None:
    def ratio(run: Run) -> float | None:
        return run.summary["noise_std"] / run.noise if run.noise else None

    if len(series.widths) < 2:
        return None
    ratios = series.mean(ratio)
    factor, relative = ratios.max() / ratios.min(), np.nan_to_num(_error_of_mean(series, ratio) / ratios)
    holds = under(factor, 1.5, factor * np.hypot(relative[ratios.argmin()], relative[ratios.argmax()]))
    return _found(series, holds, f"{_by_width(series, ratios, '.2f')}: a factor of {factor:.2f}")


def any_threshold(families: list[Series]) -> Finding | None:
    if not (families := [series for series in families if series.fit("noise")]):
        return None
    noises = [_at_threshold(threshold) for threshold in THRESHOLDS]
    exponents = np.array(
        [[fit.exponent if (fit := s.fit(noise)) else np.nan for noise in noises] for s in families]
    )
    spreads = [[_exponent_spread(series, noise) for noise in noises] for series in families]
    ours = ", ".join(
        f"{TITLES[s.arch]} {row.min():.2f} to {row.max():.2f}"
        for s, row in zip(families, exponents, strict=True)
    )
    return Finding(under(exponents, 0, spreads), f"exponents: {ours}", _coverage(families))


def label_order(families: list[Series]) -> Finding | None:
    if not (families := [series for series in families if series]):
        return None
    moves: dict[str, list[float]] = {"noise": [], "cluster_size": []}
    for seeds in (series.at(d) for series in families for d in series.widths):
        backward = [layer_statistics(matrix[::-1, ::-1] for matrix in run._factors) for run in seeds.runs]
        for key, found in moves.items():
            found.append(np.array([b[key] for b in backward], dtype=float).mean() / seeds.mean(key)[0] - 1)
    noise, size = (f"{np.min(found):+.1%} to {np.max(found):+.1%}" for found in moves.values())
    ours = f"noise moves by {noise}, and cluster size by {size}"
    return Finding(under(np.abs(list(moves.values())), 0.02), ours, _coverage(families))


def output_bias(plain: Series, biased: Series) -> Finding | None:
    if min(len(plain.runs), len(biased.runs)) < CONTROL_SEEDS:
        return None
    without, with_bias = plain.mean("error")[0], biased.mean("error")[0]
    spread = np.hypot(_error_of_mean(plain, "error"), _error_of_mean(biased, "error"))[0]
    ours = f"{without:.3f} without, {with_bias:.3f} with: a difference of {without - with_bias:+.3f} ± {spread:.3f}"
    return Finding(under(abs(without - with_bias), 0.01, spread), ours, _coverage([plain, biased]))


def validation(series: Series) -> Finding | None:
    if len(series.runs) < CONTROL_SEEDS:
        return None
    gap = _change(lambda run: run.error, lambda run: run.summary["validation_error"])
    mean, spread = series.mean(gap)[0], _error_of_mean(series, gap)[0]
    ours = (
        f"validation {series.mean('validation_error')[0]:.3f}, test {series.mean('error')[0]:.3f}: "
        f"a difference of {mean:+.3f} ± {spread:.3f}"
    )
    return _found(series, under(abs(mean), 0.015, spread), ours)


def seed_spread(series: Series, quantity: Quantity) -> np.ndarray:
    """(widths,): the standard deviation between seeds, or the paper's where our seeds give none."""
    ours = series.std(quantity)
    if quantity not in STYLE or not series.comparable:
        return ours
    return np.where(ours > 0, ours, paper_values(series.arch, f"{quantity}_std", series.widths))


def _error_of_mean(series: Series, quantity: Quantity) -> np.ndarray:
    return seed_spread(series, quantity) / np.sqrt(series.seeds)


def _exponent_spread(series: Series, quantity: Quantity) -> float:
    """How far the seeds move the exponent. Curvature is left out, since the paper's fit has it too."""
    x = np.log(series.widths) - np.log(series.widths).mean()
    with np.errstate(invalid="ignore"):
        relative = np.nan_to_num(_error_of_mean(series, quantity) / series.mean(quantity))
    return float(np.linalg.norm(x * relative) / (x @ x))


def _near(series: Series, quantity: Quantity, target: float) -> bool | None:
    return under(abs(series.mean(quantity) - target), 0.25 * target, _error_of_mean(series, quantity))


def _negative(series: Series, quantity: Quantity) -> bool | None:
    return under(series.mean(quantity), 0, _error_of_mean(series, quantity))


def _change(before: Reader, after: Reader) -> Reader:
    return lambda run: float(np.diff(np.array([before(run), after(run)], dtype=float))[0])


def _probed(layer: int, key: str) -> Reader:
    return lambda run: run.record["probes"][str(layer)]["statistics"]["0.3"][key]


def _at_threshold(threshold: float) -> Reader:
    return lambda run: run.record["statistics"][str(threshold)]["noise"]


def _tabulated(series: Series) -> Series:
    return series.at(*published.RESULTS[series.arch])


def _found(series: Series, holds: bool | None, ours: str) -> Finding:
    return Finding(holds, ours, series.coverage)


def _coverage(families: list[Series]) -> str:
    return "; ".join(series.coverage for series in families)


def _by_width(series: Series, means: np.ndarray, style: str) -> str:
    return ", ".join(f"{mean:{style}} (d = {d})" for d, mean in zip(series.widths, means, strict=True))


def _paths(series: Series, quantities: list[Reader], style: str) -> str:
    rows = np.transpose([series.mean(quantity) for quantity in quantities])
    return ", ".join(
        f"{' → '.join(format(value, style) for value in row)} (d = {d})"
        for d, row in zip(series.widths, rows, strict=True)
    )
