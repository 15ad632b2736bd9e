"""Data in every form gives what plain loaders give, with the labels in the right order."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, TensorDataset
from torchvision.datasets import ImageFolder
from torchvision.transforms import ToTensor

import shallowlib as sl


class Stream(IterableDataset):
    def __init__(self, items):
        self.items = list(items)

    def __iter__(self):
        return iter(self.items)


def dicts(x, y):
    return [{"id": 0, "labels": int(label), "pixel_values": image} for image, label in zip(x, y, strict=True)]


FORMS = {
    "batches of dicts": lambda x, y: DataLoader(dicts(x, y), 8),
    "single dicts": dicts,
    "a Dataset": TensorDataset,
    "a Dataset with labels in a column": lambda x, y: TensorDataset(x, y[:, None]),
    "a stream of arrays": lambda x, y: Stream(zip(x.numpy(), y.numpy(), strict=True)),
    "a last batch of one, squeezed": lambda x, y: [(x[:-1], y[:-1]), (x[-1:], y[-1])],
    "a stream of batches": lambda x, y: Stream(zip(x.split(8), y.split(8), strict=True)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_data_gives_the_same(model, loaders, tensors, form):
    expected = sl.analyze(model, "pool", loaders, epochs=1)
    found = sl.analyze(model, "pool", [form(*split) for split in tensors], epochs=1, batch_size=8)
    np.testing.assert_allclose(found.fields, expected.fields, atol=1e-5)
    np.testing.assert_array_equal(found.confusion, expected.confusion)


@pytest.mark.parametrize("readout", [None, "own"])
@pytest.mark.parametrize(
    ("change", "message"),
    [(lambda y: y + 1, "run from 1 to 3 and skip 0"), (lambda y: 0 * y, "has 1 class; use a set with 2 to")],
)
def test_bad_labels_get_the_sentence_that_a_file_gets(model, tensors, readout, change, message):
    with pytest.raises(ValueError, match=message):
        sl.analyze(model, "pool", [TensorDataset(x, change(y)) for x, y in tensors], readout=readout)


def folders(root, names):
    """Class k, whose folder is ``names[k]``, is a picture whose column k is white."""
    for split in ("train", "test"):
        for column, name in enumerate(names):
            (root / split / name).mkdir(parents=True)
            pixels = np.full((32, 32, 3), 40, np.uint8)
            pixels[:, column] = 255
            Image.fromarray(pixels).save(root / split / name / "0.png")
    return root


def reader(columns):
    """A perfect classifier, whose output j is the brightness of the column ``columns[j]``."""
    model = nn.Sequential(
        nn.AdaptiveAvgPool2d((1, 32)), nn.Flatten(), nn.Linear(96, len(columns), bias=False)
    )
    model[2].weight.data = torch.eye(96)[list(columns)]
    return model


@pytest.mark.parametrize("pattern", ["{}", "class_{}"])
@pytest.mark.parametrize("form", ["folder", "Datasets"])
@pytest.mark.parametrize("trained_on", ["numbers", "text"])
def test_numbered_folders_are_read_in_the_models_order(tmp_path, capsys, pattern, form, trained_on):
    names = [pattern.format(number) for number in range(12)]
    data, order = folders(tmp_path, names), names if trained_on == "numbers" else sorted(names)
    if form == "Datasets":
        data = [ImageFolder(tmp_path / split) for split in ("train", "test")]
    model = reader([names.index(name) for name in order])
    result = sl.analyze(model, "0", data, readout="own", transform=ToTensor())
    assert (result.error, result.class_names) == (0, order)
    assert result.fields[0].argmax(1).tolist() == list(range(12))
    assert ("its error would be 0.83" in capsys.readouterr().err) == (trained_on == "numbers")
    top = result.top_images(0, data, 12)
    assert [order[label] for label in top["label"]] == top["name"].tolist()
    assert top.sort_values("row")["name"].tolist() == sorted(names)


def test_the_datas_own_names_in_another_order_renumber_the_labels(tmp_path, capsys):
    names = ["dog", "ant", "cat"]
    data, model = folders(tmp_path, names), reader(range(3))
    assert sl.analyze(model, "0", data, readout="own").error == 1
    assert "error is 1.00, and 0.00 with the classes in another order" in capsys.readouterr().err
    for readout in ("own", None):
        result = sl.analyze(model, "0", data, readout=readout, class_names=names, pool=None)
        assert (result.error, result.class_names) == (0, names)
        assert result.class_means[:, 0].argmax(1).tolist() == [0, 1, 2]


def test_labels_that_a_data_set_has_put_in_order_stay_so(tmp_path):
    names = [str(number) for number in range(12)]
    test = ImageFolder(folders(tmp_path, names) / "test", ToTensor(), lambda label: int(sorted(names)[label]))
    result = sl.analyze(reader(range(12)), "0", (test, test), readout="own", class_names=names)
    assert (result.error, result.class_names) == (0, names)


def test_one_folder_of_classes_is_split_on_request(tmp_path):
    for name, column in (("cat", 0), ("dog", 1)):
        (tmp_path / name).mkdir()
        for index in range(4):
            pixels = np.full((32, 32, 3), 40 + index, np.uint8)
            pixels[:, column] = 255
            Image.fromarray(pixels).save(tmp_path / name / f"{index}.png")
    with pytest.raises(ValueError, match=":test="):
        sl.analyze(reader(range(2)), "0", tmp_path)
    result = sl.analyze(reader(range(2)), "0", data := f"{tmp_path}:test=0.25", readout="own")
    assert result.confusion.tolist() == [[1, 0], [0, 1]]
    assert sorted(name[:4] for name in result.top_images(0, data)["origin"]) == ["cat/", "dog/"]


def test_the_order_that_a_model_declares_is_followed(tmp_path):
    names = list("fbeadc")[::-1]
    model = reader(range(6))
    model.config = SimpleNamespace(id2label=dict(enumerate(names)))
    result = sl.analyze(model, "0", folders(tmp_path, names), readout="own")
    assert (result.error, result.class_names) == (0, names)


def test_names_for_unnamed_labels_only_rename_them(model, tmp_path):
    x, y = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8), [0, 1, 2]
    np.savez(path := tmp_path / "a.npz", x_train=x, y_train=y, x_test=x, y_test=y)
    plain, named = (
        sl.analyze(model[:4], "pool", path, epochs=1, class_names=n) for n in (None, ["2", "0", "1"])
    )
    np.testing.assert_array_equal(named.class_means, plain.class_means)
