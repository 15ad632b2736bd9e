"""The two ways from images to a result: through new probes, or through the model's own read-out."""

import math
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from torch import Tensor

from .. import _checks as check
from ..filters.fields import Tally
from .features import MEMORY_BYTES, FeatureStore, check_disk, pooled
from .feeds import Feed, Feeds
from .logistic import LogisticProbe, memory_needed
from .own import find_readout, model_order, note_disorder, wrong_outputs
from .result import Analysis
from .taps import Taps


def with_probes(taps: Taps, feeds: Feeds, pool: int | None, probe: LogisticProbe) -> dict[str, Analysis]:
    budget, results = MEMORY_BYTES // (2 * len(taps.layers)), {}
    with ExitStack() as files:
        train, test = (
            {name: files.enter_context(closing(FeatureStore(name, budget))) for name in taps.layers}
            for _ in range(2)
        )
        # The test images are fewer and go first, so that most mistakes show early.
        _extract(taps, feeds.test, test, pool, (feeds.test.length or 0) + (feeds.train.length or 0))
        if not 1 <= max(feeds.test.labels) < len(feeds.test.labels):
            # Only the training labels tell whether a class is missing here or everywhere.
            for _ in feeds.train.read():
                pass
            feeds.class_names()
        for store in test.values():
            _check_memory(store, len(feeds.test.labels))
        _extract(taps, feeds.train, train, pool, feeds.train.length or 0)
        for name in taps.layers:
            train[name].expect(test[name].shape)
            names, own_names = feeds.class_names()
            weight = probe.fit(train[name], len(names), taps.hardware.device, feeds.train.progress)
            tally = Tally(*weight.shape)
            for features, labels in test[name].batches():
                tally.add(features, labels, (features.flatten(1) @ weight.flatten(1).T).argmax(1))
            readout = {"kind": "probe", **vars(probe), "images": len(train[name])}
            weight = weight.view(len(names), *train[name].shape)
            results[name] = _result(name, taps, feeds, names, own_names, pool, readout, tally, weight)
    return results


def with_own_readout(taps: Taps, feeds: Feeds) -> dict[str, Analysis]:
    (name,) = taps.layers
    with closing(feeds.test.read()) as batches:
        first = next(batches)
        own = find_readout(taps, first[0][:1])
        outputs, filters = own.weight.shape[:2]
        if feeds.classes not in (None, outputs):
            raise wrong_outputs(outputs, f"{feeds.classes:,} classes")
        tally = Tally(outputs, filters, math.prod(own.weight.shape[2:]))
        for images, labels in chain([first], batches):
            if max(feeds.test.labels) < outputs:  # or else the labels are only read on, for the message
                maps, logits = taps(images, partial(pooled, images=images, side=own.pool))
                tally.add(maps[name], labels, own.check(taps, maps[name], logits).argmax(1))
    found = feeds.test.labels
    if len(found) not in (1, outputs):
        fault = (
            f"the label {max(found)}" if max(found) >= outputs else f"test images of {len(found):,} classes"
        )
        raise wrong_outputs(outputs, fault)
    names, own_names = feeds.class_names(test_only=True)
    if order := model_order(tally.confusion, own_names, names, taps.model):
        tally.sums, tally.confusion = tally.sums[order], tally.confusion[order]
        own_names = tuple(own_names[label] for label in order)
        if sorted(names) == sorted(own_names):  # other names are taken to be those of the outputs
            names = own_names
    note_disorder(tally.confusion)
    return {name: _result(name, taps, feeds, names, own_names, own.pool, {"kind": "own"}, tally, own.weight)}


def _extract(taps: Taps, feed: Feed, stores: dict[str, FeatureStore], pool: int | None, to_come: int) -> None:
    """Fill the stores. The first batch shows whether ``to_come`` images will fit."""
    with closing(feed.read()) as batches:
        for number, (images, labels) in enumerate(batches):
            for name, features in taps(images, partial(pooled, images=images, side=pool))[0].items():
                stores[name].append(features, labels)
            if number == 0:
                check_disk(4 * to_come * sum(math.prod(store.shape) for store in stores.values()))
                for store in stores.values():
                    _check_memory(store, 2)


def _check_memory(store: FeatureStore, classes: int) -> None:
    size = math.prod(store.shape)
    what = f"A probe on the {size:,} features of the layer {store.layer!r}"
    check.fits_in_memory(what, memory_needed(size, classes), "choose a smaller pool")


def _result(
    layer: str,
    taps: Taps,
    feeds: Feeds,
    names: tuple[str, ...],
    own_names: tuple[str, ...],
    pool: int | None,
    readout: dict[str, Any],
    tally: Tally,
    weight: Tensor,
) -> Analysis:
    """``weight`` is (classes, channels, ...), for the maps as pooled."""
    record: dict[str, Any] = {
        "layer": layer,
        "data": {
            "name": feeds.name,
            "fingerprint": feeds.fingerprint,
            "test_images": int(tally.confusion.sum()),
        },
        "inputs": feeds.describe(),
        "features": {"shape": list(taps.shapes[layer]), "read": list(weight.shape[1:])},
        "view": {"filter_axis": taps.axes[layer], "group": taps.group, "pool": pool, "head": taps.head},
        "readout": readout,
        "class_names": list(names),
    }
    if own_names != names:
        record["data"]["class_names"] = list(own_names)
    # A group's channels become positions of one filter, whose field is then the sum of theirs.
    shape = len(names), weight.shape[1] // taps.group, -1
    means = tally.class_means.astype(np.float32)  # as the file holds them
    return Analysis(record, tally.confusion, means.reshape(shape), weight.numpy().reshape(shape))
