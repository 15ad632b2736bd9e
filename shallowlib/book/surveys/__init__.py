"""The slow passes over real data. Each returns a small dict, which the companion chapters read from disk."""

import numpy as np

from ...structure.nulls import Comparison


def pack(comparisons: list[Comparison]) -> np.ndarray:
    """A row per test: the observation, and then its null."""
    return np.array([[found.observed, *found.null] for found in comparisons], dtype=np.float32)
