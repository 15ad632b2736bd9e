import gzip
import hashlib
import io
import pickle
import tarfile

import numpy as np
import pytest
from torchvision import datasets

import shallowlib as sl


@pytest.fixture
def arrays():
    """Three classes of unequal size, as a clean .npz holds them."""
    rng = np.random.default_rng(0)
    y_train, y_test = np.array([2, 0, 1, 2, 0, 2, 2]), np.array([1, 0, 2, 2])
    x_train, x_test = (rng.integers(256, size=(len(y), 32, 32, 3), dtype=np.uint8) for y in (y_train, y_test))
    return {"x_train": x_train, "y_train": y_train, "x_test": x_test, "y_test": y_test}


@pytest.fixture
def load(tmp_path, arrays):
    """Save ``arrays`` with some changes (None drops one), and load the file."""

    def load(name="mine.npz", **changes):
        np.savez(tmp_path / name, **{key: x for key, x in (arrays | changes).items() if x is not None})
        return sl.load_dataset(tmp_path / name)

    return load


@pytest.fixture
def publish(tmp_path, arrays, monkeypatch):
    """Write a tiny set in a publisher's format to ``tmp_path / "site"``; give torchvision its checksums."""
    site = tmp_path / "site"
    site.mkdir()

    def md5(content):
        return hashlib.md5(content).hexdigest()

    def cifar(publisher):
        key = "fine_labels" if publisher is datasets.CIFAR100 else "labels"
        files = {publisher.meta["filename"]: pickle.dumps({publisher.meta["key"]: ["ant", "bee", "cow"]})}
        monkeypatch.setattr(publisher, "meta", publisher.meta | {"md5": md5(*files.values())})
        for split in ("train", "test"):
            name = getattr(publisher, f"{split}_list")[0][0]
            rows = arrays[f"x_{split}"].transpose(0, 3, 1, 2).reshape(-1, 3072)
            files[name] = pickle.dumps({"data": rows, key: arrays[f"y_{split}"].tolist()})
            monkeypatch.setattr(publisher, f"{split}_list", [[name, md5(files[name])]])
        with tarfile.open(path := site / publisher.filename, "w:gz") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(f"{publisher.base_folder}/{name}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        monkeypatch.setattr(publisher, "tgz_md5", md5(path.read_bytes()))
        return path

    def fashion():
        resources = []
        for split, prefix in (("train", "train"), ("test", "t10k")):
            images, labels = arrays[f"x_{split}"][:, :28, :28, 0], arrays[f"y_{split}"].astype(np.uint8)
            for kind, values in (("images-idx3", images), ("labels-idx1", labels)):
                header = bytes([0, 0, 8, values.ndim]) + np.array(values.shape, ">u4").tobytes()
                (path := site / f"{prefix}-{kind}-ubyte.gz").write_bytes(
                    gzip.compress(header + values.tobytes())
                )
                resources.append((path.name, md5(path.read_bytes())))
        monkeypatch.setattr(datasets.FashionMNIST, "resources", resources)
        return site

    return lambda name: fashion() if name == "fashion-mnist" else cifar(getattr(datasets, name.upper()))
