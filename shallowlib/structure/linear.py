"""Gradient descent in a linear CNN, y = W K x, and its closed form (Pinson, Lenaerts and Ginis, 2023).

K is a circular convolution with one kernel as large as the image. The loss is half the squared error,
summed over the classes and averaged over the samples.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import fft

from .. import _checks as check
from ._inputs import numbers, one_hot, squares
from .fourier import power
from .modes import Modes, input_output_modes

Weights = tuple[np.ndarray, np.ndarray]  # the first layer's and the read-out's


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A linear network during training. Row t is the state after t steps.

    Attributes:
        modes: Those of the data set.
        effective: (steps + 1, modes, modes), the matrix A of ``effective_singular_values``.
        loss: (steps + 1,).
        kernels: (steps + 1, n, n).
    """

    modes: Modes = field(repr=False)
    effective: np.ndarray = field(repr=False)
    loss: np.ndarray = field(repr=False)
    kernels: np.ndarray = field(repr=False)

    @property
    def a(self) -> np.ndarray:
        """(steps + 1, modes), the diagonal of ``effective``."""
        return self.effective.diagonal(axis1=1, axis2=2)


def field_matrix(run: Trajectory, step: int) -> np.ndarray:
    """(classes, classes): the outputs for each class, where each is one image and has a mode of its own."""
    return (run.modes.u @ (run.effective[step] / run.modes.s) @ run.modes.u.T).T


def train_linear_cnn(
    images: Any, labels: Any, *, lr: float, steps: int, scale: float = 1e-5, seed: int = 0, start: Any = None
) -> Trajectory:
    """Train one circular convolution and a linear read-out by full-batch gradient descent.

    Args:
        images: (N, n, n), grey, used as given.
        labels: (N,).
        lr: The learning rate, for half the squared error summed over the classes.
        steps: How many steps to take.
        scale: The standard deviation of the initial weights.
        seed: Decides the initial weights.
        start: An (n, n) kernel and a (classes, n * n) read-out, in place of random weights.

    Returns:
        ``.modes`` of the data and, before the first step and after each, the effective singular values
        ``.a``, their whole matrix ``.effective``, the ``.loss`` and the ``.kernels``.
    """
    images = squares(images)
    count, n, _ = images.shape
    y, modes = one_hot(labels, count), input_output_modes(images, labels)
    lr, steps = check.number("lr", lr, 0), check.whole("steps", steps, 1)
    rank, shapes = len(modes.s), ((n, n), (y.shape[1], n * n))
    check.fits_in_memory(f"A history of {steps:,} steps", 8 * steps * (rank**2 + n * n), "take fewer steps")
    start = random_start(shapes, scale, seed) if start is None else start
    weights = [numbers("start", part, f"{shapes[0]} and {shapes[1]}", 2).copy() for part in start]
    if tuple(part.shape for part in weights) != shapes:
        raise ValueError(f"start must be a kernel of shape {shapes[0]} and a read-out of shape {shapes[1]}.")
    kernel, readout = weights

    waves, along_v = fft.rfft2(images), images.reshape(count, -1) @ modes.v / count
    history = Trajectory(modes, *(np.empty((steps + 1, *shape)) for shape in [(rank, rank), (), (n, n)]))
    with np.errstate(over="ignore", invalid="ignore"):
        for step in range(steps + 1):
            hidden = fft.irfft2(waves * fft.rfft2(kernel), (n, n)).reshape(count, -1)
            outputs = hidden @ readout.T
            history.effective[step] = (outputs @ modes.u).T @ along_v
            history.loss[step], history.kernels[step] = _loss(y - outputs, lr), kernel
            push = lr * (y - outputs) / count
            back = fft.rfft2((push @ readout).reshape(images.shape))
            kernel += fft.irfft2((back * waves.conj()).sum(0), (n, n))
            readout += push.T @ hidden
    return history


def train_dense(
    images: np.ndarray, start: Weights, *, lr: float, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """The same descent without the constraint on the first layer, on one image per class.

    Returns a (steps + 1, modes) and the trained first layer (hidden units, n, n).
    """
    x, y = images.reshape(len(images), -1), np.eye(len(images))
    modes = input_output_modes(x, np.arange(len(x)))
    first, readout = (part.copy() for part in start)
    along_v, a = x @ modes.v / len(x), np.empty((steps + 1, len(modes.s)))
    with np.errstate(over="ignore", invalid="ignore"):
        for step in range(steps + 1):
            hidden = x @ first.T
            outputs = hidden @ readout.T
            _loss(y - outputs, lr)
            a[step] = (outputs @ modes.u * along_v).sum(0)
            push = lr * (y - outputs) / len(x)
            first += (push @ readout).T @ x
            readout += push.T @ hidden
    return a, first.reshape(-1, *images.shape[1:])


def random_start(shapes: tuple[tuple[int, int], tuple[int, int]], scale: float, seed: int) -> Weights:
    rng, scale = np.random.default_rng(check.whole("seed", seed, 0)), check.number("scale", scale, 0)
    return rng.normal(0, scale, shapes[0]), rng.normal(0, scale, shapes[1])


def aligned_start(modes: Modes, weight: float, *, dense: bool = False) -> Weights:
    """Both layers along the modes and equally large: the start that the closed form assumes."""
    if dense:
        return weight * modes.v.T, weight * modes.u
    n = round(len(modes.v) ** 0.5)
    return weight * modes.v.sum(1).reshape(n, n), weight * modes.u @ modes.v.T


def gains(modes: Modes) -> np.ndarray:
    """How much faster a convolution learns each pure cosine: n times its largest Fourier coefficient."""
    n = round(len(modes.v) ** 0.5)
    return n * np.sqrt(power(modes.v.T.reshape(-1, n, n)).max((1, 2)))


def closed_form(
    modes: Modes, gain: np.ndarray | float, weight: float, *, lr: float, steps: int, exact: bool = True
) -> np.ndarray:
    """Predict a (steps + 1, modes) from ``aligned_start`` on pure cosines. A dense network has gain 1.

    The exact law is a recurrence; its limit for a small learning rate is a sigmoid.
    """
    s = modes.s
    a = [len(modes.u) * s**2 * gain * weight**2]
    if not exact:
        return s / (1 + (s / a[0] - 1) * np.exp(-2 * lr * gain * s * np.arange(steps + 1)[:, None]))
    for _ in range(steps):
        a.append(a[-1] * (1 + lr * gain * (s - a[-1])) ** 2)
    return np.array(a)


def convolution_matrix(kernel: np.ndarray) -> np.ndarray:
    """The (n * n, n * n) matrix that convolves a flattened image circularly with an (n, n) kernel."""
    n = len(kernel)
    shift = np.subtract.outer(np.arange(n), np.arange(n)) % n
    return kernel[shift[:, None, :, None], shift[None, :, None, :]].reshape(n * n, n * n)


def fourier_matrix(n: int) -> np.ndarray:
    """Q, the unitary 2-D transform of a flattened image."""
    transform = fft.fft(np.eye(n), norm="ortho")
    return np.kron(transform, transform)


def _loss(errors: np.ndarray, lr: float) -> float:
    loss = (errors**2).sum() / (2 * len(errors))
    if not np.isfinite(loss):
        raise ValueError(f"Training diverged at lr = {lr:g}; lower lr or the initial weights.")
    return loss
