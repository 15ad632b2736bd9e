"""Field matrices: what the outputs see of each label through one filter (section 4.9)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _checks as check


@dataclass(frozen=True, eq=False)
class Factors:
    """The two small arrays from which every filter's matrix follows, because the read-out is linear."""

    class_means: np.ndarray  # (classes, filters, positions): the mean test features of each label
    weight: np.ndarray  # (classes, filters, positions): the read-out

    def __len__(self) -> int:
        return self.weight.shape[1]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.matrix(index) for index in range(len(self)))

    def matrix(self, index: int, *, normalize: bool = True) -> np.ndarray:
        """One filter's (classes, classes) matrix; normalised, a dead filter's is all zeros."""
        # float64, so that no element crosses a threshold from one CPU to the next.
        matrix = self.class_means[:, index].astype(np.float64) @ self.weight[:, index].astype(np.float64).T
        if not normalize:
            return matrix
        return matrix / peak if (peak := matrix.max()) > 0 else np.zeros_like(matrix)

    def matrices(self, *, normalize: bool = True) -> np.ndarray:
        """Every filter's matrix: (filters, classes, classes)."""
        classes = len(self.weight)
        what = f"A stack of {len(self):,} matrices of {classes} x {classes}"
        check.fits_in_memory(what, 8 * len(self) * classes**2, "measure fewer filters at a time")
        stack = np.empty((len(self), classes, classes))
        for index in range(len(self)):
            stack[index] = self.matrix(index, normalize=normalize)
        return stack


def field_matrices(features: Any, labels: Any, weight: Any, *, normalize: bool = True) -> np.ndarray:
    """Return the mean output fields that each filter produces when all others are silenced.

    Args:
        features: (N, F, H, W), the read-out's input. Each argument is an array or a tensor.
        labels: (N,), whole numbers; every class must occur.
        weight: (classes, F * H * W), as ``nn.Linear`` holds it.
        normalize: Divide each matrix by its largest element. A dead filter, which has no positive
            element, is then all zeros.

    Returns:
        (F, classes, classes). ``[f, i, j]`` is the mean field of label-i inputs on output j through filter f.

    >>> features = np.array([1.0, 2.0]).reshape(2, 1, 1, 1)
    >>> field_matrices(features, [0, 1], [[-1.0], [2.0]])
    array([[[-0.25,  0.5 ],
            [-0.5 ,  1.  ]]])
    """
    features, labels, weight = as_array(features), as_array(labels), as_array(weight)
    if features.ndim != 4 or labels.shape != features.shape[:1] or not features.size:
        raise ValueError(
            f"Got features of shape {features.shape} and labels of shape {labels.shape}; pass (N, F, H, W) and (N,)."
        )
    if weight.ndim != 2 or weight.shape[1] != features[0].size:
        raise ValueError(
            f"The weight has shape {weight.shape}; pass (classes, {features[0].size}), which is F * H * W."
        )
    classes, filters = len(weight), features.shape[1]
    if len(strays := np.setdiff1d(labels, np.arange(classes))):
        raise ValueError(f"Label {strays[0]} has no row in the weight; use labels from 0 to {classes - 1}.")
    if len(missing := np.setdiff1d(np.arange(classes), labels)):
        raise ValueError(f"No input has label {missing[0]}; include every class.")
    means = np.stack([features[labels == label].mean(0, dtype=np.float64) for label in range(classes)])
    if not (np.isfinite(means).all() and np.isfinite(weight).all()):
        raise ValueError("The features or the weight hold NaN or infinity; pass finite numbers.")
    factors = Factors(means.reshape(classes, filters, -1), weight.reshape(classes, filters, -1))
    return factors.matrices(normalize=normalize)


def as_array(values: Any) -> np.ndarray:
    """A NumPy view of an array, a list, or a tensor on any device and in any precision."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()  # NumPy has no bfloat16
        return values.numpy()
    return np.asarray(values)
