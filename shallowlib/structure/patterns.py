"""Small data sets with a known structure. The image sets have one 16 x 16 image per class."""

import numpy as np

from .fourier import power

SIDE = 16
# Per class, {frequency: amplitude}, the strongest first.
PURE_COSINES: list[dict[tuple[int, int], float]] = [{(0, 0): 1}, {(1, 2): 1}, {(3, 1): 0.6}, {(2, 5): 0.3}]
SUMS_OF_COSINES: list[dict[tuple[int, int], float]] = [
    {(1, 0): 1, (2, 3): 0.7, (5, 1): 0.4},
    {(0, 2): 0.5, (3, 3): 0.35, (1, 6): 0.2},
]
SHAPES = ("disc", "square", "diamond", "cross")


def cosines(classes: list[dict[tuple[int, int], float]]) -> np.ndarray:
    i, j = np.indices((SIDE, SIDE)) * 2 * np.pi / SIDE
    return np.array([sum(b * np.cos(f * i + g * j) for (f, g), b in waves.items()) for waves in classes])


def geometric_shapes() -> np.ndarray:
    u, v = abs(np.indices((SIDE, SIDE)) - (SIDE - 1) / 2)
    near, far = np.minimum(u, v), np.maximum(u, v)
    return np.array([u**2 + v**2 <= 36, far <= 5, u + v <= 6, (near <= 2) & (far <= 6)], dtype=float)


def frequency_shares(filters: np.ndarray) -> np.ndarray:
    """(2, 3): how the power of (..., n, n) filters divides among each class's waves in SUMS_OF_COSINES."""
    total = power(filters).reshape(-1, SIDE, SIDE).sum(0)
    found = np.array([[total[frequency] for frequency in waves] for waves in SUMS_OF_COSINES])
    return found / found.sum(1, keepdims=True)


def plane_sets(seed: int, count: int = 200) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Three two-class sets of points in the plane, as {name: (points, labels)}."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 2
    side, noise = 2.0 * labels[:, None] - 1, rng.uniform(-1, 1, (count, 2))
    corner, turn = rng.choice([-1, 1], (count, 1)), np.linspace(1, 8, count)[:, None]
    points = {
        "two clouds": 0.6 * side * [1, 0.5] + 0.5 * noise,
        "XOR": 0.6 * np.hstack([corner, corner * side]) + 0.35 * noise,
        "swirl": side * turn / 8 * np.hstack([np.cos(turn), np.sin(turn)]) + 0.05 * noise,
    }
    return {name: (x, labels) for name, x in points.items()}
