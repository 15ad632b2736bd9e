"""Experiments on a run's read-out. They need the real images, so ``python -m shallowlib.questions`` stores them.

An element (i, j) of a filter's matrix comes from the block of weights that joins the filter to output j,
so a mask keeps or drops whole blocks.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import prune

from ..data.augment import scale
from ..data.dataset import Dataset, Split
from ..device.hardware import CPU
from ..filters.clusters import CLUSTER, NEGATIVE, NOISE, THRESHOLD, element_kinds, find_clusters
from ..filters.fields import field_matrices
from ..runs.record import Run
from ..training.recipes import BATCH_SIZE, Stage, make_recipe

RETRAINING_EPOCHS = 6
RANDOM_MASKS = 5
Features = tuple[Tensor, Tensor]  # (N, filters * positions) and (N,) labels


def block_masks(fields: np.ndarray, threshold: float = THRESHOLD) -> dict[str, np.ndarray]:
    """(filters, classes, classes) matrices -> which (output, filter) blocks each experiment keeps."""
    kinds = np.stack([element_kinds(find_clusters(matrix, threshold)) for matrix in fields])
    cluster, noise, negative = ((kinds == kind).any(1).T for kind in (CLUSTER, NOISE, NEGATIVE))
    return {"clusters": cluster, "noise": noise & ~cluster, "no_negatives": cluster | ~negative}


def study(run: Run, data: Dataset) -> dict[str, Any]:
    """The test errors of one run's read-out with weights silenced, and with weights pruned and retrained.

    The masks come from the training images' matrices, never the test set's.
    """
    model, summary, rng = run.model(), run.summary, np.random.default_rng(0)
    weight = model.get_parameter("readout.weight").detach()
    train, test = _features(model, data.train), _features(model, data.test)
    masks = block_masks(
        field_matrices(train[0].view(len(train[0]), summary["filters"], -1, 1), train[1], weight)
    )

    def spread(blocks: np.ndarray) -> Tensor:
        return torch.from_numpy(blocks).repeat_interleave(weight.shape[1] // summary["filters"], 1)

    def shuffled(blocks: np.ndarray) -> np.ndarray:
        return rng.permutation(blocks.ravel()).reshape(blocks.shape)

    silenced = {
        name: {
            "kept": float(blocks.mean()),
            "error": _error(weight * spread(blocks), test),
            "random_error": float(
                np.mean([_error(weight * spread(shuffled(blocks)), test) for _ in range(RANDOM_MASKS)])
            ),
        }
        for name, blocks in masks.items()
    }

    # The recipe that first trained this read-out, compressed: nothing is tuned for any mask.
    recipe = make_recipe(summary["arch"], summary["d"], summary["schedule"])
    stage = recipe.probe or recipe.network
    assert stage is not None
    mask = spread(masks["clusters"])
    dropped = int((~mask).sum())
    methods = {
        "none": lambda layer: prune.identity(layer, "weight"),
        "clusters": lambda layer: prune.custom_from_mask(layer, "weight", mask),
        "random_blocks": lambda layer: prune.custom_from_mask(
            layer, "weight", spread(shuffled(masks["clusters"]))
        ),
        "random": lambda layer: prune.random_unstructured(layer, "weight", dropped),
        "magnitude": lambda layer: prune.l1_unstructured(layer, "weight", dropped),
    }
    pruned = {}
    for name, method in methods.items():
        with CPU.seeded(0):
            layer = nn.Linear(weight.shape[1], len(weight), bias=False)
            layer.load_state_dict({"weight": weight})
            method(layer)
            before, kept = _error(layer.weight, test), layer.get_buffer("weight_mask")
            _retrain(layer, train, replace(stage, epochs=RETRAINING_EPOCHS))
        pruned[name] = {
            "kept": float(kept.double().mean()),
            "cut_off_labels": int((kept.sum(1) == 0).sum()),
            "error_before": before,
            "error": _error(layer.weight, test),
        }
    about = {key: summary[key] for key in ("id", "arch", "d", "seed", "schedule", "dataset")}
    settings = {"threshold": THRESHOLD, "epochs": RETRAINING_EPOCHS, "random_masks": RANDOM_MASKS}
    return {**about, **settings, "error": _error(weight, test), "silenced": silenced, "pruned": pruned}


def votes(run: Run, data: Dataset) -> pd.DataFrame:
    """``Explanation.table``'s split into signal and noise, for every test image at once.

    Returns:
        A row per test image: its ``label``, the network's ``answer``, and the ``rival``, which is the wrong label
        with the largest logit. ``signal`` and ``noise`` are by how much that part prefers the label to the rival,
        and ``signal_answer`` and ``noise_answer`` what it would answer alone. The ``centred_`` columns are the
        same with the baseline, the mean features of all labels, taken from each image's.
    """
    model, members = run.model(), run.memberships()
    features, labels = _features(model, data.test)[0].double().numpy(), data.test.labels
    weight = model.get_parameter("readout.weight").detach().double().numpy()
    clustered = np.zeros(run.weight.shape, bool)
    clustered[members["label"], members["filter"]] = True
    clustered = clustered.reshape(weight.shape)

    rows, logits = np.arange(len(labels)), features @ weight.T
    rivals = np.where(np.arange(len(weight)) == labels[:, None], -np.inf, logits).argmax(1)
    columns = {"label": labels, "answer": logits.argmax(1), "rival": rivals}
    for prefix, baseline in (("", 0), ("centred_", run.class_means.mean(0).ravel())):
        for part, mask in (("signal", clustered), ("noise", ~clustered)):
            fields = (features - baseline) @ (weight * mask).T
            columns[f"{prefix}{part}"] = fields[rows, labels] - fields[rows, rivals]
            columns[f"{prefix}{part}_answer"] = fields.argmax(1)
    return pd.DataFrame(columns)


@torch.no_grad()
def _features(model: nn.Sequential, split: Split) -> Features:
    body = nn.Sequential(*list(model)[:-1]).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    batches = torch.from_numpy(split.images).split(BATCH_SIZE)
    return torch.cat([body(scale(batch)) for batch in batches]), torch.from_numpy(split.labels)


def _retrain(layer: nn.Linear, train: Features, stage: Stage) -> None:
    features, labels = train
    optimiser = torch.optim.SGD(
        layer.parameters(),
        stage.lr,
        stage.momentum,
        weight_decay=stage.weight_decay,
        nesterov=True,
        fused=True,
    )
    for epoch in range(stage.epochs):
        optimiser.param_groups[0]["lr"] = stage.rate(epoch)
        for batch in torch.from_numpy(np.random.default_rng(epoch).permutation(len(labels))).split(
            BATCH_SIZE
        ):
            optimiser.zero_grad()
            functional.cross_entropy(layer(features[batch]), labels[batch]).backward()
            optimiser.step()
    prune.remove(layer, "weight")


@torch.no_grad()
def _error(weight: Tensor, test: Features) -> float:
    return float(((test[0] @ weight.T).argmax(1) != test[1]).double().mean())
