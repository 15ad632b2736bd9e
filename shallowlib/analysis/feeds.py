"""Whatever ``analyze`` is given as data, as batches of (images, labels) for the model."""

import sys
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence, Set, Sized
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Subset
from tqdm import tqdm

from ..architectures import MAX_CLASSES
from ..data.augment import scale
from ..data.dataset import Split, check_labels
from ..data.originals import Originals, Stored, shrink
from ..data.pixels import as_picture
from ..data.sources import open_source

Transform = Callable[[Any], Tensor]


class Feed:
    """One split's batches, checked as they pass. Remembers what the model was fed."""

    def __init__(self, name: str, batches: Iterable[Any], length: int | None, progress: bool):
        self.name, self.batches, self.length, self.progress = name, batches, length, progress
        self.shapes: set[tuple[int, ...]] = set()
        self.low, self.high = np.inf, -np.inf

    def read(self) -> Generator[tuple[Tensor, Tensor]]:
        with tqdm(desc=f"Reading {self.name} images", total=self.length, **bar_options(self.progress)) as bar:
            for batch in self.batches:
                images, labels = self._unpack(batch)
                self.shapes.add(tuple(images.shape[1:]))
                low, high = float(images.min()), float(images.max())
                if not np.isfinite([low, high]).all():
                    raise ValueError(f"A {self.name} image holds NaN or infinity; check its preprocessing.")
                self.low, self.high = min(self.low, low), max(self.high, high)
                yield images, labels
                bar.update(len(labels))
        if not self.shapes:
            raise ValueError(f"The {self.name} loader gives no batch; check its data set and drop_last.")

    def _unpack(self, batch: Any) -> tuple[Tensor, Tensor]:
        pair = batch[:2] if isinstance(batch, tuple | list) else ()
        if len(pair) != 2 or not all(isinstance(part, Tensor) for part in pair) or pair[0].ndim != 4:
            raise ValueError(
                f"The {self.name} loader does not give batches of (images, labels); "
                "pass a DataLoader that yields tensors of shapes (N, C, H, W) and (N,)."
            )
        images, labels = pair[0].detach(), pair[1].cpu().flatten()
        valid = (labels == labels.long()) & (labels.long() >= 0) & (labels.long() < MAX_CLASSES)
        if len(labels) != len(images) or not valid.all():
            raise ValueError(
                f"The {self.name} loader gives labels of shape {tuple(pair[1].shape)} from "
                f"{labels.min().item()} to {labels.max().item()}; "
                f"give one whole number from 0 to {MAX_CLASSES - 1} per image."
            )
        return images, labels.long()


@dataclass(frozen=True)
class Feeds:
    train: Feed
    test: Feed
    name: str
    preprocessing: str
    names: Sequence[str] | None
    # Unknown for loaders until they have been read.
    classes: int | None = None
    fingerprint: str | None = None
    # A loader's data set can only suggest names: it may be cut to fewer classes.
    suggested_names: Sequence[str] = ()

    def describe(self) -> dict[str, Any]:
        """What the model was fed, as measured on the batches."""
        shapes = self.train.shapes | self.test.shapes
        return {
            "shape": list(min(shapes)) if len(shapes) == 1 else None,
            "min": min(self.train.low, self.test.low),
            "max": max(self.train.high, self.test.high),
            "preprocessing": self.preprocessing,
        }

    def class_names(self, train_labels: np.ndarray, test_labels: np.ndarray) -> tuple[str, ...]:
        names = self.names
        if names is None and len(self.suggested_names) == len(np.union1d(train_labels, test_labels)):
            names = self.suggested_names
        return check_labels(self.name, train_labels, test_labels, names)


def open_feeds(
    data: Any, transform: Transform | None, names: Sequence[str] | None, batch_size: int, progress: bool
) -> Feeds:
    if isinstance(names, str | Mapping | Set) or not isinstance(names, Collection | None):
        raise ValueError(
            f"class_names is a {type(names).__name__}; pass a list with one name per label, in the labels' order."
        )
    if isinstance(data, tuple | list | torch.utils.data.DataLoader | torch.utils.data.Dataset):
        return _from_loaders(data, transform, names, progress)
    if transform is not None and not callable(transform):
        raise ValueError("transform must be a function from a PIL image to a tensor, or None.")
    known = source = open_source(data)
    if isinstance(source, Originals):
        # A transform gets the images at their own size. Arrays are still shrunk, to learn which set they are.
        if transform is None or not source.need_shrinking:
            known = source = shrink(source)
        elif isinstance(source.train.images, np.ndarray):
            known = shrink(source, quietly=True)
    names = check_labels(
        known.name, known.train.labels, known.test.labels, known.class_names if names is None else names
    )
    train, test = (
        Feed(name, _batches(split, transform, batch_size), len(split.labels), progress)
        for name, split in (("training", source.train), ("test", source.test))
    )
    preprocessing = "scaled to [-1, 1]" if transform is None else "your transform"
    return Feeds(
        train, test, known.name, preprocessing, names, len(names), getattr(known, "fingerprint", None)
    )


def bar_options(progress: bool) -> dict[str, Any]:
    """A bar for work that lasts; quick calls print nothing."""
    interval = 0.2 if sys.stderr.isatty() else 10  # a log needs few lines
    return {"disable": not progress, "delay": max(interval, 2), "mininterval": interval, "leave": False}


def _from_loaders(
    data: Any, transform: Transform | None, names: Sequence[str] | None, progress: bool
) -> Feeds:
    if not (isinstance(data, tuple | list) and len(data) == 2 and all(isinstance(x, Iterable) for x in data)):
        raise ValueError(
            "Pass data as a pair of DataLoaders, (train, test), or as a source such as a folder."
        )
    if transform is not None:
        raise ValueError("DataLoaders do their own preprocessing; drop transform=, or pass a source as data.")
    train, test = (
        Feed(name, x, _length(x), progress) for name, x in zip(("training", "test"), data, strict=True)
    )
    train_names, test_names = map(_suggested_names, data)
    if train_names and test_names and train_names != test_names:
        first, second = next(pair for pair in zip_longest(train_names, test_names) if pair[0] != pair[1])
        raise ValueError(
            f"The training loader has the class {first!r} where the test loader has {second!r}; "
            "give both the same classes in the same order."
        )
    return Feeds(train, test, "your data", "your DataLoaders", names, suggested_names=test_names)


def _suggested_names(loader: Any) -> list[str]:
    dataset = getattr(loader, "dataset", None)
    while isinstance(dataset, Subset):
        dataset = dataset.dataset
    return list(classes) if isinstance(classes := getattr(dataset, "classes", None), list | tuple) else []


def _length(loader: Any) -> int | None:
    with suppress(TypeError):  # a stream has a sampler without a length
        if isinstance(sampler := getattr(loader, "sampler", None), Sized) and loader.batch_size:
            return len(sampler)
    return None


def _batches(
    split: Split | Stored, transform: Transform | None, size: int
) -> Iterator[tuple[Tensor, Tensor]]:
    for start in range(0, len(split.labels), size):
        images, labels = split.images[start : start + size], torch.tensor(split.labels[start : start + size])
        if transform is None:
            # Contiguous, because many models call view() on their maps.
            yield scale(torch.tensor(images)).contiguous(), labels
            continue
        try:
            tensors = [transform(as_picture(image)) for image in images]
        except TypeError as error:
            raise ValueError(
                f"transform fails on a PIL image ({error}); put ToTensor() before steps such as Normalize."
            ) from error
        except RuntimeError as error:
            raise ValueError(
                f"transform fails on an RGB image ({error}); check that its steps agree on the channels and the size."
            ) from error
        if not all(isinstance(tensor, Tensor) and tensor.ndim == 3 for tensor in tensors):
            raise ValueError(
                "transform must return a (channels, height, width) tensor; end it with ToTensor()."
            )
        if len(shapes := sorted({tuple(tensor.shape) for tensor in tensors})) > 1:
            raise ValueError(
                f"transform gives both {shapes[0]} and {shapes[-1]}; resize or crop every image to one size."
            )
        yield torch.stack(tensors), labels
