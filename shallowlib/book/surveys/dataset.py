"""The geometry, the spectra and the modes of a set of images."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist, pdist

from ...data.dataset import Dataset
from ...structure.fourier import energy_kept, power, radial_spectrum, rings
from ...structure.geometry import (
    class_means,
    discriminants,
    linearly_separable,
    principal_components,
)
from ...structure.modes import input_output_modes

SHOWN = 10  # components and modes whose pictures are stored
COMPONENTS = 100  # that the discriminants are fitted on
PAIRS, PER_CLASS, DIMENSIONS = 20, 50, (2, 5, 10, 20, 30, 40, 45, 50, 55, 60, 70)


def grey(images: np.ndarray) -> np.ndarray:
    """(N, n, n, 3) uint8 -> (N, n, n) in [0, 1]."""
    return images.sum(3, dtype=np.uint16) / 765


def survey_dataset(data: Dataset) -> dict[str, Any]:
    """Everything is fitted on the training images; accuracies and reconstructions are of the test images."""
    labels, classes = data.train.labels, range(len(data.class_names))
    x, test = grey(data.train.images), grey(data.test.images)
    spectra = np.array([radial_spectrum(x[labels == label]) for label in classes])
    spectrum, kept = np.average(spectra, axis=0, weights=np.bincount(labels)), energy_kept(test)
    test -= x.mean(0)
    x -= x.mean(0)
    pca, modes = principal_components(x), input_output_modes(x, labels)
    scores, test_scores = (images.reshape(len(images), -1) @ pca.axes[:COMPONENTS].T for images in (x, test))
    on_pixels, on_scores = discriminants(x, labels), discriminants(scores, labels)
    colour_means = np.array([data.train.images[labels == label].mean(0) for label in classes]) / 255
    means = class_means(x, labels)
    # For each space: the class means, and the test images.
    spaces = {
        "grey pixels": (means, test.reshape(len(test), -1)),
        "colour pixels": (
            colour_means.reshape(len(classes), -1),
            data.test.images.reshape(len(test), -1) / 255,
        ),
        "LDA of grey pixels": (on_pixels(means), on_pixels(test)),
        f"LDA of {COMPONENTS} PCs": (class_means(on_scores(scores), labels), on_scores(test_scores)),
    }
    best = spaces[f"LDA of {COMPONENTS} PCs"]
    described = {
        "mean colour": colour_means.mean((1, 2)),
        "class mean, colour": spaces["colour pixels"][0],
        "class mean, grey": means,
        "LDA": best[0],
        "log power spectrum": np.log(spectra[:, 1:17]),
    }
    components = pca.axes[:SHOWN].reshape(-1, *x.shape[1:])
    facts: dict[str, Any] = {
        "dataset": data.name,
        "fingerprint": data.fingerprint,
        "class_names": list(data.class_names),
        "accuracy": {name: nearest_mean_accuracy(*space, data.test.labels) for name, space in spaces.items()},
        "low_frequency_share": power(components)[:, rings(x.shape[1]) <= 2].sum(1).mean(),
        "spaces": list(described),
        "separability": _separability(scores, labels),
    }
    precise = {
        "variance_shares": pca.shares,
        "spectrum": spectrum,
        "energy_kept": kept,
        "s": modes.s,
        "u": modes.u,
        "distances": np.array([pdist(points) for points in described.values()]),
        "on_components": class_means(scores[:, :2], labels),
        "on_discriminants": best[0][:, :2],
    }
    coarse = {
        "components": components,
        "v": modes.v.T[:SHOWN].reshape(-1, *x.shape[1:]),
        "pair_accuracies": pair_accuracies(*best, data.test.labels),
    }
    return (
        facts
        | {"class_means": (255 * colour_means).round().astype(np.uint8)}
        | {name: array.astype(np.float32) for name, array in precise.items()}
        | {name: array.astype(np.float16) for name, array in coarse.items()}
    )


def _separability(scores: np.ndarray, labels: np.ndarray) -> dict[str, object]:
    """The share of random pairs of classes that a plane separates in the first few components."""
    rng, found = np.random.default_rng(0), []
    count = min(PER_CLASS, np.bincount(labels).min())
    for _ in range(PAIRS):
        pair = rng.choice(labels.max() + 1, 2, replace=False)
        rows = np.concatenate([rng.choice(np.flatnonzero(labels == c), count, replace=False) for c in pair])
        versions = labels[rows], rng.permutation(labels[rows])
        found.append([[linearly_separable(scores[rows, :k], y) for k in DIMENSIONS] for y in versions])
    true, shuffled = np.mean(found, axis=0).tolist()
    return {
        "pairs": PAIRS,
        "images": 2 * int(count),
        "dimensions": DIMENSIONS,
        "true": true,
        "shuffled": shuffled,
    }


def nearest_mean_accuracy(means: np.ndarray, x: np.ndarray, labels: np.ndarray) -> float:
    """The share of (N, features) samples that lie nearest to their own class's mean."""
    return float(np.mean(np.argmax(x @ means.T - (means**2).sum(1) / 2, axis=1) == labels))


def pair_accuracies(means: np.ndarray, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(classes, classes): the balanced accuracy of the nearer of two means, on those two classes."""
    distances = cdist(x, means)
    own = distances[np.arange(len(x)), labels, None]
    wins = class_means((own < distances) + (own == distances) / 2, labels)
    return (wins + wins.T) / 2
