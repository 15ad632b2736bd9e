"""Data sets stored as ``train/<class>/`` and ``test/<class>/`` folders of images."""

import os
import unicodedata
from pathlib import Path

import numpy as np

from .originals import Originals, Stored, note
from .pixels import SUFFIXES

# In order of preference.
TRAIN_NAMES, TEST_NAMES = ("train", "training"), ("test", "testing", "val", "valid", "validation")
# What macOS, Synology and Windows leave in folders, apart from the names that start with a dot.
_LITTER = ("__macosx", "@eadir", "thumbs.db", "desktop.ini")


def find_split(root: Path, names: tuple[str, ...]) -> Path | None:
    folders = {folder.name.lower(): folder for folder in _subfolders(root)}
    return next((folders[name] for name in names if name in folders), None)


def read_folders(root: Path, train: Path) -> Originals:
    """List the images without opening them. Classes are numbered as torchvision's ImageFolder does."""
    candidates = [found for name in TEST_NAMES if (found := find_split(root, (name,)))]
    # A competition's test/ has no labels, and its val/ has.
    test = next(filter(_subfolders, candidates), next(iter(candidates), None))
    if test is None:
        raise ValueError(
            f"{root} has {train.name}/ but no test/ or val/; move some images of each class to test/<class>/."
        )
    train_classes, test_classes = _classes(train), _classes(test)
    names = list(train_classes)
    # "Cat" in one split is "cat" in the other, unless the training set tells the two apart.
    folded = {name.casefold().strip(): name for name in names}
    test_labels = []
    for name, folder in test_classes.items():
        if name not in train_classes and len(folded) == len(names):
            name = folded.get(name.casefold().strip(), name)
        if name not in train_classes:
            raise ValueError(f"{folder} has no match in {train}; give both splits the same class folders.")
        test_labels.append((names.index(name), folder))

    skipped = [path for split in (train, test) for path in _visible(split) if not path.is_dir()]
    splits = [_list(list(enumerate(train_classes.values())), skipped), _list(test_labels, skipped)]
    for folder, split in zip((train, test), splits, strict=True):
        if len(empty := np.setdiff1d(np.arange(len(names)), split.labels)):
            raise ValueError(
                f"{folder} has no image of the class {names[empty[0]]!r}; "
                "add one (JPEG, PNG, TIFF, WebP, BMP or GIF), or drop that class."
            )
    name = root.resolve().name
    if skipped:
        note(f"{name}: skipped {len(skipped):,} file(s) that are no image of a class, such as {skipped[0]}.")
    return Originals(name, splits[0], splits[1], names)


def _classes(split: Path) -> dict[str, Path]:
    # macOS may store an accent as a character of its own.
    classes = {unicodedata.normalize("NFC", folder.name): folder for folder in _subfolders(split)}
    if not classes:
        raise ValueError(f"{split} has no class folders; put each class's images in {split.name}/<class>/.")
    return dict(sorted(classes.items()))


def _list(classes: list[tuple[int, Path]], skipped: list[Path]) -> Stored:
    images, labels = [], []
    for label, folder in classes:
        for path in _files(folder, frozenset()):
            if path.suffix.lower() in SUFFIXES:
                images.append(path)
                labels.append(label)
            else:
                skipped.append(path)
    return Stored(images, np.array(labels, dtype=np.int64))


def _files(folder: Path, above: frozenset[Path]) -> list[Path]:
    """The files at any depth. Links are followed, but not in circles."""
    if (real := folder.resolve()) in above:
        return []
    groups = (_files(path, above | {real}) if path.is_dir() else [path] for path in _visible(folder))
    return [path for group in groups for path in group]


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in _visible(folder) if path.is_dir()]


def _visible(folder: Path) -> list[Path]:
    names = sorted(os.listdir(folder))  # noqa: PTH208 (paths sort differently on Windows)
    return [folder / name for name in names if not name.startswith(".") and name.lower() not in _LITTER]
