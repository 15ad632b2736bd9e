"""Data in every form gives what plain loaders give, with the labels in the right order."""

import re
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


def test_the_datas_own_names_in_the_models_order_put_the_labels_right(tmp_path, capsys):
    names = list("bcdefa")
    data, model = folders(tmp_path, names), reader(range(6))
    assert sl.analyze(model, "0", data, readout="own").error == 1
    assert "error is 1.00, and 0.00 with the classes in another order" in capsys.readouterr().err
    result = sl.analyze(model, "0", data, readout="own", class_names=names)
    assert (result.error, result.class_names) == (0, names)
    assert result.class_means[:, 0].argmax(1).tolist() == list(range(6))
    assert "as class_names does" in capsys.readouterr().err


@pytest.mark.parametrize("readout", [None, "own"])
def test_the_datas_own_names_in_another_order_otherwise_only_rename_the_labels(tmp_path, readout):
    data, model, names = folders(tmp_path, "abcdef"), reader(range(6)), list("bcdefa")
    plain, named = (
        sl.analyze(model, "0", data, readout=readout, class_names=given, pool=None) for given in (None, names)
    )
    np.testing.assert_array_equal(named.fields, plain.fields)
    np.testing.assert_array_equal(named.confusion, plain.confusion)
    named.save(tmp_path / "named.npz")
    top = sl.load_analysis(tmp_path / "named.npz").top_images(0, data, model=model).sort_values("row")
    assert (named.class_names, top["name"].tolist(), top["label"].tolist()) == (names, names, [*range(6)])


def test_names_for_numbered_folders_are_those_of_the_models_outputs(tmp_path):
    data, names = folders(tmp_path, [str(number) for number in range(12)]), list("abcdefghijkl")
    result = sl.analyze(reader(range(12)), "0", data, readout="own", class_names=names)
    assert (result.error, result.class_names) == (0, names)
    top = result.top_images(0, data)
    assert [names[int(origin.split("/")[1])] for origin in top["origin"]] == top["name"].tolist()


@pytest.mark.parametrize(
    ("mode", "colour", "cause"),
    [("RGBA", (255, 255, 255, 0), "transparent"), ("I;16", 255, "pixel is 1 of 255")],
)
def test_blank_files_are_named_though_a_transform_reads_them(tmp_path, capsys, mode, colour, cause):
    data = folders(tmp_path, "ab")
    sl.analyze(reader(range(2)), "0", data, transform=ToTensor(), epochs=1)
    assert capsys.readouterr().err == ""
    Image.new(mode, (32, 32), colour).save(data / "test/b/0.png")
    sl.analyze(reader(range(2)), "0", data, transform=ToTensor(), epochs=1)
    assert re.search(
        f"1 of the 2 test images .* blank: in image test/b/0.png, .*{cause}", capsys.readouterr().err
    )


def test_a_data_sets_pictures_are_read_as_a_folders_are():
    pictures = [(Image.new("I;16", (4, 4), 257 * 51), 0), (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), 1)]
    result = sl.analyze(
        nn.Sequential(nn.Identity()), "0", [pictures] * 2, transform=ToTensor(), pool=1, epochs=1
    )
    np.testing.assert_allclose(result.class_means[..., 0], [[0.2] * 3, [1] * 3], atol=1e-6)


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
