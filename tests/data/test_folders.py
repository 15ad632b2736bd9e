import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image
from torchvision.datasets import ImageFolder

import shallowlib as sl
from shallowlib.data.pixels import as_picture

NAMES = ("Zebra", "café au lait", "sea lion")


@pytest.fixture
def root(tmp_path, arrays):
    root = tmp_path / "my photos"
    for split in ("train", "test"):
        for index, (image, label) in enumerate(zip(arrays[f"x_{split}"], arrays[f"y_{split}"], strict=True)):
            (folder := root / split / NAMES[label]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / f"{index}.png")
    return root


def test_a_folder_is_the_same_set_as_its_arrays(root, load, capsys):
    data = sl.load_dataset(root)
    assert (data.name, data.fingerprint) == ("my photos", load().fingerprint)
    assert data.class_names == NAMES == tuple(ImageFolder(root / "train").classes)
    assert capsys.readouterr().err == ""


def test_a_lived_in_folder_is_the_same_set(root, load, capsys):
    pictures = sorted((root / "train").rglob("*.png"))
    for path, suffix in zip(pictures, [".BMP", ".tiff", ".webp", ".PNG", ".ppm"], strict=False):
        picture = Image.open(path).copy()
        path.unlink()
        picture.save(path.with_name(f"été {path.stem}{suffix}"), lossless=True)
    Image.open(pictures[5]).convert("RGBA").save(pictures[5])
    (deeper := pictures[6].parent / "day 2").mkdir()
    pictures[6].rename(deeper / "moved.png")
    for litter in (
        ".DS_Store",
        "Zebra/._1.png",
        "Zebra/Thumbs.db",
        ".ipynb_checkpoints/1.png",
        "__MACOSX/1.png",
    ):
        (root / "train" / litter).parent.mkdir(exist_ok=True)
        (root / "train" / litter).write_bytes(b"litter")
    (root / "train" / "Zebra" / "notes.txt").write_text("striped")
    (root / "test" / NAMES[1]).rename(root / "test" / unicodedata.normalize("NFD", NAMES[1]))
    (root / "test" / NAMES[2]).rename(root / "test" / NAMES[2].title())
    (root / "test").rename(root / "Val")
    (root / "train").rename(root / "TRAIN")

    data = sl.load_dataset(str(root) + "/")
    assert (data.fingerprint, data.class_names) == (load().fingerprint, NAMES)
    assert "skipped 1 file(s)" in (message := capsys.readouterr().err) and "notes.txt" in message


def test_test_is_preferred_to_val(root, load):
    shutil.copytree(root / "train", root / "val")
    assert sl.load_dataset(root).fingerprint == load().fingerprint


def test_links_are_followed_but_not_in_circles(root, load):
    (folder := root / "train" / "Zebra").rename(elsewhere := root.parent / "elsewhere")
    try:
        folder.symlink_to(elsewhere, target_is_directory=True)
    except OSError:
        pytest.skip("this user may not make links")
    (elsewhere / "again").symlink_to(elsewhere, target_is_directory=True)
    assert sl.load_dataset(root).fingerprint == load().fingerprint


def test_photos_are_turned_upright_and_resized(root, capsys):
    upright = Image.new("RGB", (900, 1200), "black")
    upright.paste("white", (0, 0, 900, 600))
    exif = Image.Exif()
    exif[0x0112] = 6  # "turn me clockwise"
    (root / "test" / "Zebra" / "1.png").unlink()
    upright.rotate(90, expand=True).save(root / "test" / "Zebra" / "IMG_1.JPG", exif=exif)
    image = sl.load_dataset(root).test.images[0]
    assert image[:15].min() > 250 and image[17:].max() < 5
    assert "resized 1 of 11 images" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "picture", "options", "colour"),
    [
        ("clear.png", Image.new("RGBA", (4, 4), (9, 200, 9, 0)), {}, (255, 255, 255)),
        ("clear grey.png", Image.new("LA", (4, 4), (9, 0)), {}, (255, 255, 255)),
        ("clear.gif", Image.new("P", (4, 4), 0), {"transparency": 0}, (255, 255, 255)),
        ("grey.png", Image.new("L", (4, 4), 77), {}, (77, 77, 77)),
        ("bits.png", Image.new("1", (4, 4), 1), {}, (255, 255, 255)),
        ("deep.png", Image.new("I;16", (4, 4), 100 * 257), {}, (100, 100, 100)),
        ("float.tif", Image.new("F", (4, 4), 0.2), {}, (51, 51, 51)),
        ("print.tif", Image.new("CMYK", (4, 4), (255, 0, 0, 0)), {}, (0, 255, 255)),
    ],
)
def test_every_mode_becomes_the_colour_that_a_viewer_shows(tmp_path, name, picture, options, colour):
    picture.save(tmp_path / name, **options)
    assert as_picture(tmp_path / name).getpixel((0, 0)) == colour


@pytest.mark.parametrize("kept", [0, 20, 1000])
def test_a_broken_image_is_named(root, kept):
    path = root / "test" / "Zebra" / "1.png"
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"Cannot read the image .*Zebra.1\.png .*replace or delete it"):
        sl.load_dataset(root)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda root: shutil.rmtree(root / "test"), "no test/ or val/"),
        (lambda root: shutil.rmtree(root / "train"), "arrange images as train/<class>/"),
        (lambda root: shutil.rmtree(root / "test" / "Zebra"), "test has no image of the class 'Zebra'"),
        (lambda root: (root / "train" / "yak").mkdir(), "train has no image of the class 'yak'"),
        (lambda root: (root / "test" / "yak").mkdir(), "yak has no match"),
        (lambda root: [shutil.rmtree(root / "test" / name) for name in NAMES], "has no class folders"),
    ],
)
def test_bad_layouts_are_refused_with_the_cause(root, spoil, message):
    spoil(root)
    with pytest.raises(ValueError, match=message):
        sl.load_dataset(root)


def test_a_folder_trains(root, tmp_path):
    run = sl.train("lenet3", 1, schedule="smoke", data=root, runs=tmp_path / "runs", progress=False)
    assert run.class_names == list(NAMES) and np.shape(run.fields)[1:] == (3, 3)


def test_an_unlabelled_test_folder_gives_way_to_val(tmp_path):
    for folder in ("train/a", "train/b", "val/a", "val/b", "test"):
        (tmp_path / folder).mkdir(parents=True)
        Image.new("RGB", (32, 32), "white").save(tmp_path / folder / "1.png")
    assert sl.load_dataset(tmp_path).test.labels.tolist() == [0, 1]
