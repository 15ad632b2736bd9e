"""Is less noise the mechanism? Measures of signal and noise that a run's matrices give."""

from functools import lru_cache

import numpy as np

from ..filters.clusters import CLUSTER, NOISE, element_kinds, find_clusters
from ..filters.layer import Layer, each_field
from ..runs.record import Run


def vote_ratios(layer: Layer, threshold: float) -> np.ndarray:
    """(classes,): the filters with a label in a cluster, over the noise votes that it gives an average wrong output.

    A label that gets no noise at all is NaN.
    """
    classes = len(layer.weight)
    signal, noise = np.zeros(classes), np.zeros(classes)
    for matrix in each_field(layer):
        kinds = element_kinds(find_clusters(matrix, threshold))
        signal += kinds.diagonal() == CLUSTER
        noise += (kinds == NOISE).sum(1) / (classes - 1)
    return signal / np.where(noise > 0, noise, np.nan)


def field_ratios(layer: Layer) -> np.ndarray:
    """(classes,): with all filters on, how many standard deviations a label's own output stands above the others."""
    means, weight = (factor.reshape(len(factor), -1) for factor in (layer.class_means, layer.weight))
    fields = means @ weight.T
    wrong = fields[~np.eye(len(fields), dtype=bool)].reshape(len(fields), -1)
    spread = wrong.std(1)
    return (fields.diagonal() - wrong.mean(1)) / np.where(spread > 0, spread, np.nan)


def off_diagonal_ratio(matrix: np.ndarray) -> float:
    """Noise with no threshold: the root mean square off the diagonal over that on it.

    It is 1 if the diagonal does not stand out, and 0 if there is nothing else.

    >>> off_diagonal_ratio(np.ones((3, 3))), off_diagonal_ratio(np.eye(3))
    (1.0, 0.0)
    """
    on = np.eye(len(matrix), dtype=bool)
    return float(np.sqrt((matrix[~on] ** 2).mean() / (matrix[on] ** 2).mean()))


@lru_cache(maxsize=512)
def measures(run: Run, threshold: float) -> dict[str, float]:
    """A run's numbers for the chapter; the two signal-to-noise ratios are medians over labels."""
    layer = run.statistics(threshold)
    noise = np.nan if layer["noise"] is None else layer["noise"]
    return {
        "error": run.error,
        "noise": noise,
        "total_noise": noise * (layer["filters"] - layer["dead"]),
        "vote_ratio": _middle(vote_ratios(run, threshold)),
        "field_ratio": _middle(field_ratios(run)),
        "off_diagonal": _middle(
            np.array([off_diagonal_ratio(m) for m in each_field(run) if m.diagonal().any()])
        ),
    }


def _middle(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan
