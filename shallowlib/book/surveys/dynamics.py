"""The modes of the linear theory, followed in a LeNet-3 with its ReLUs and its pooling."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from ...data.dataset import Dataset
from ...device.hardware import CPU
from ...models import build_model
from ...structure._inputs import extra
from ...structure.modes import effective_singular_values, input_output_modes
from .dataset import grey

CLASSES, WIDTH, SEEDS, BATCH = 4, 6, 3, 50
RATES, STEPS = {"shapes": 0.02, "photographs": 0.05}, 2000
Labelled = tuple[np.ndarray, np.ndarray]  # (N, 32, 32) grey images, and their labels


def survey_dynamics(data: Dataset) -> dict[str, Any]:
    """Train on the four shapes, enlarged to 32 x 32, and on the first four classes of ``data``."""
    shapes = geometric_shapes().repeat(2, 1).repeat(2, 2), np.arange(CLASSES)
    train, test = first_classes(data)
    # Dense at first, where the modes are learned.
    steps = np.unique([0, *np.geomspace(5, STEPS, 48).round().astype(int)])
    arrays = {"steps": steps}
    for name, sets in {"shapes": (shapes, shapes), "photographs": (train, test)}.items():
        build = partial(build_model, "lenet3", WIDTH, num_classes=sets[0][1].max() + 1)
        runs = [follow_modes(build, *sets, steps, lr=RATES[name], seed=seed) for seed in range(SEEDS)]
        arrays[f"{name}_s"] = input_output_modes(*sets[0]).s
        arrays[f"{name}_effective"], arrays[f"{name}_loss"] = map(np.array, zip(*runs, strict=True))
    facts: dict[str, Any] = {
        "dataset": data.name,
        "fingerprint": data.fingerprint,
        "class_names": list(data.class_names[:CLASSES]),
        "d": WIDTH,
        "lr": RATES,
        "batch": BATCH,
        "best_linear_test_loss": best_linear_loss(train, test),
    }
    return facts | arrays


def geometric_shapes() -> np.ndarray:
    """(4, 16, 16): a disc, a square, a diamond and a cross."""
    u, v = abs(np.indices((16, 16)) - 7.5)
    near, far = np.minimum(u, v), np.maximum(u, v)
    return np.array([u**2 + v**2 <= 36, far <= 5, u + v <= 6, (near <= 2) & (far <= 6)], dtype=float)


def first_classes(data: Dataset) -> tuple[Labelled, Labelled]:
    """The training and the test images of the first four classes, grey, minus their mean training image."""
    train, test = (split.select(split.labels < CLASSES) for split in (data.train, data.test))
    mean = grey(train.images).mean(0)
    return (grey(train.images) - mean, train.labels), (grey(test.images) - mean, test.labels)


def follow_modes(
    build: Callable[[], nn.Module],
    train: Labelled,
    test: Labelled,
    steps: np.ndarray,
    *,
    lr: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Train by plain SGD on the theory's loss, with the grey image in all three channels.

    Returns, at each of ``steps``, A on the training images (modes, modes) and the loss on the test images.
    """
    with CPU.seeded(seed):
        model = build()
    optimiser, rng = torch.optim.SGD(model.parameters(), lr), np.random.default_rng(seed)
    modes, targets = input_output_modes(*train), torch.eye(train[1].max() + 1)

    def outputs(images: np.ndarray) -> torch.Tensor:
        return model(torch.from_numpy(images).float()[..., None].repeat(1, 1, 1, 3).permute(0, 3, 1, 2))

    def loss(images: np.ndarray, labels: np.ndarray) -> torch.Tensor:
        return ((outputs(images) - targets[labels]) ** 2).sum(1).mean() / 2

    effective, losses = [], []
    for step in range(steps[-1] + 1):
        if step in steps:
            with torch.no_grad():
                found = torch.cat(
                    [outputs(part) for part in np.array_split(train[0], len(train[0]) // 100 + 1)]
                )
                effective.append(effective_singular_values(modes, train[0], found))
                losses.append(loss(*test).item())
        rows = rng.permutation(len(train[0]))[:BATCH]
        optimiser.zero_grad()
        loss(train[0][rows], train[1][rows]).backward()
        optimiser.step()
    return np.array(effective), np.array(losses)


def best_linear_loss(train: Labelled, test: Labelled) -> float:
    """The lowest test loss of ridge regression over its penalty: a bar set in the linear map's favour."""
    ridge, targets = extra("sklearn.linear_model").Ridge, np.eye(train[1].max() + 1)
    x, held_out = (images.reshape(len(images), -1) for images, _ in (train, test))
    guesses = [ridge(penalty).fit(x, targets[train[1]]).predict(held_out) for penalty in np.logspace(0, 4, 9)]
    return min(float(((guess - targets[test[1]]) ** 2).sum(1).mean() / 2) for guess in guesses)
