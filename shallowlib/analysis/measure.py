"""The two ways from images to a result: through new probes, or through the model's own read-out."""

import math
from collections.abc import Iterable
from contextlib import ExitStack, closing
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _checks as check
from ..data.dataset import check_labels
from ..filters.fields import Factors
from .features import MEMORY_BYTES, FeatureStore, check_disk, pooled
from .feeds import Feed, Feeds
from .own import find_readout, read_through, wrong_outputs
from .probe import Probe, memory_needed
from .result import Analysis
from .taps import Taps


def with_probes(taps: Taps, feeds: Feeds, pool: int | None, probe: Probe) -> dict[str, Analysis]:
    budget, results = MEMORY_BYTES // (2 * len(taps.layers)), {}
    with ExitStack() as files:
        train, test = (
            {name: files.enter_context(closing(FeatureStore(name, budget))) for name in taps.layers}
            for _ in range(2)
        )
        # The test images are fewer and go first, so that most mistakes show early.
        _extract(taps, feeds.test, test, pool, (feeds.test.length or 0) + (feeds.train.length or 0))
        for store in test.values():
            labels = np.arange(max(store.labels.max() + 1, 2))
            check_labels(feeds.name, labels, store.labels)
            _check_memory(store, len(labels))
        _extract(taps, feeds.train, train, pool, feeds.train.length or 0)
        for name in taps.layers:
            train[name].expect(test[name].shape)
            names = feeds.class_names(train[name].labels, test[name].labels)
            weight = probe.fit(train[name], len(names), taps.hardware.device, feeds.train.progress)
            scored = ((x, y, x.flatten(1) @ weight.flatten(1).T) for x, y in test[name].batches())
            confusion, factors = _measure(scored, weight)
            readout = {"kind": "probe", **vars(probe), "images": len(train[name])}
            results[name] = _result(name, taps, feeds, names, train[name].shape, readout, confusion, factors)
    return results


def with_own_readout(taps: Taps, feeds: Feeds) -> dict[str, Analysis]:
    (name,) = taps.layers
    with closing(feeds.test.read()) as batches:
        first = next(batches)
        own = find_readout(taps, first[0][:1])
        if feeds.classes not in (None, len(own.weight)):
            raise wrong_outputs(len(own.weight), f"{feeds.classes:,} classes")
        confusion, factors = _measure(read_through(taps, own, chain([first], batches)), own.weight.flatten(2))
    present = np.flatnonzero(confusion.sum(1))
    if len(present) < len(confusion):
        raise wrong_outputs(len(confusion), f"test images of {len(present):,} classes")
    names, shape = feeds.class_names(present, present), tuple(own.weight.shape[1:])
    return {name: _result(name, taps, feeds, names, shape, {"kind": "own"}, confusion, factors)}


def _extract(taps: Taps, feed: Feed, stores: dict[str, FeatureStore], pool: int | None, to_come: int) -> None:
    """Fill the stores. The first batch shows whether ``to_come`` images will fit."""
    with closing(feed.read()) as batches:
        for number, (images, labels) in enumerate(batches):
            for name, features in taps(images, lambda output: pooled(output, pool))[0].items():
                stores[name].append(features, labels)
            if number == 0:
                check_disk(4 * to_come * sum(math.prod(store.shape) for store in stores.values()))
                for store in stores.values():
                    _check_memory(store, 2)


def _check_memory(store: FeatureStore, classes: int) -> None:
    size = math.prod(store.shape)
    what = f"A probe on the {size:,} features of the layer {store.layer!r}"
    check.fits_in_memory(what, memory_needed(size, classes), "choose a smaller pool")


def _measure(scored: Iterable[tuple[Tensor, Tensor, Tensor]], weight: Tensor) -> tuple[np.ndarray, Factors]:
    """The confusion matrix and the factors, from batches of (N, F, positions) features, labels and logits."""
    sums = torch.zeros(weight.shape, dtype=torch.float64)
    confusion = np.zeros((len(weight), len(weight)), np.int64)
    for features, labels, logits in scored:
        sums.index_add_(0, labels, features.double())
        np.add.at(confusion, (labels.numpy(), logits.argmax(1).numpy()), 1)
    means = sums.numpy() / confusion.sum(1).clip(min=1)[:, None, None]
    return confusion, Factors(means.astype(np.float32), weight.numpy())


def _result(
    layer: str,
    taps: Taps,
    feeds: Feeds,
    names: tuple[str, ...],
    read: tuple[int, ...],
    readout: dict[str, Any],
    confusion: np.ndarray,
    factors: Factors,
) -> Analysis:
    record = {
        "layer": layer,
        "data": {"name": feeds.name, "fingerprint": feeds.fingerprint, "test_images": int(confusion.sum())},
        "inputs": feeds.describe(),
        "features": {"shape": list(taps.shapes[layer]), "read": list(read)},
        "readout": readout,
        "class_names": list(names),
    }
    return Analysis(record, confusion, factors)
