import re
import shutil
import unicodedata
from hashlib import sha256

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
    assert "Skipped 1 file(s)" in (message := capsys.readouterr().err) and "notes.txt" in message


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
        (lambda root: shutil.rmtree(root / "test"), "no test/ or val/.*train:test=0.2"),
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
        Image.new("RGB", (32, 32), "red").save(tmp_path / folder / "1.png")
    assert sl.load_dataset(tmp_path).test.labels.tolist() == [0, 1]


def test_each_image_knows_its_file(root):
    data = sl.load_dataset(root)
    for split in ("train", "test"):
        files = [np.asarray(Image.open(root / name)) for name in data.origins[split]]
        assert np.array_equal(files, getattr(data, split).images)
    assert data.origins["test"][0] == "test/Zebra/1.png"


def test_white_strokes_on_a_transparent_ground_are_refused(root):
    for path in root.rglob("*.png"):
        strokes = Image.new("RGBA", (32, 32), "white")
        strokes.putalpha(Image.open(path).convert("L"))
        strokes.save(path)
    with pytest.raises(ValueError, match="7 of the 7 training images .* transparent"):
        sl.load_dataset(root)


def test_a_class_of_8_bit_values_in_16_bit_files_is_named(root, capsys):
    for path in root.glob("train/Zebra/*.png"):
        Image.fromarray(np.asarray(Image.open(path).convert("L")).astype(np.uint16)).save(path)
    sl.load_dataset(root)
    assert (
        "2 of the 7 training images of my photos are blank: in image train/Zebra/1.png"
        in capsys.readouterr().err
    )


@pytest.mark.parametrize("part", ["train", "test"])
def test_one_split_points_to_its_parent(root, part):
    with pytest.raises(ValueError, match="pass its parent folder, .*my photos.$"):
        sl.load_dataset(root / part)


@pytest.fixture
def unsplit(tmp_path):
    for name, count in {"ant": 20, "bee": 10, "cow": 2}.items():
        (tmp_path / "pets" / name).mkdir(parents=True)
        for index in range(count):
            Image.new("RGB", (32, 32), (99, count, index)).save(tmp_path / "pets" / name / f"{index}.png")
    return tmp_path / "pets"


def test_one_folder_of_classes_is_split_as_its_refusal_says(unsplit, capsys):
    with pytest.raises(ValueError) as refusal:
        sl.load_dataset(unsplit)
    data = sl.load_dataset(re.search("pass (.*) to hold out", str(refusal.value))[1])
    assert capsys.readouterr().err == "pets: held out 7 of 32 images for the test, by class, with seed 0.\n"
    assert (data.name, np.bincount(data.test.labels).tolist()) == ("pets", [4, 2, 1])
    every = [path.relative_to(unsplit).as_posix() for path in unsplit.rglob("*.png")]
    assert sorted([*data.origins["train"], *data.origins["test"]]) == sorted(every)


def test_the_split_depends_on_the_seed_and_the_names_alone(unsplit):
    def held_out(source):
        return set(sl.load_dataset(source).origins["test"])

    bees = sorted((f"bee/{i}.png" for i in range(10)), key=lambda x: sha256(f"0/{x}".encode()).digest())
    first = held_out(f"{unsplit}:test=0.2")
    assert first & set(bees) == set(bees[:2])
    moved = unsplit.rename(unsplit.with_name("moved"))
    assert first == held_out(f"{moved}/:test=.2,seed=0") != held_out(f"{moved}:test=0.2,seed=1")


@pytest.mark.parametrize("share", ["20", "20%", "0,2", "0.0", "", "0.2,seed=-1"])
def test_a_bad_share_is_named(unsplit, share):
    with pytest.raises(ValueError, match="no share between 0 and 1"):
        sl.load_dataset(f"{unsplit}:test={share}")


def test_what_cannot_be_split_is_refused(root, unsplit):
    with pytest.raises(ValueError, match="split already"):
        sl.load_dataset(f"{root}:test=0.2")
    (unsplit / "cow" / "0.png").unlink()
    with pytest.raises(ValueError, match="cow has one image"):
        sl.load_dataset(f"{unsplit}:test=0.2")
