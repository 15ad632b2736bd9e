"""The chapter on training restates the recipe for its reader. It must be the recipe that trains."""

import ast
from dataclasses import astuple
from itertools import product

import numpy as np
import pytest
import torch

from shallowlib._files import project_root
from shallowlib.architectures import TITLES, blocks
from shallowlib.data.augment import augment
from shallowlib.training.recipes import SCHEDULES, make_recipe

CHAPTER = (project_root() / "notebooks" / "4_1_training.py").read_text(encoding="utf-8")


def test_its_augmentation_is_the_librarys():
    (function,) = (node for node in ast.parse(CHAPTER).body if getattr(node, "name", "") == "augment")
    names = {"np": np}
    exec(ast.unparse(function), names)
    images = np.random.default_rng(0).integers(256, size=(1, 32, 32, 3), dtype=np.uint8)
    draws = list(product([0], range(9), range(9), [0, 1]))
    batch = augment(torch.from_numpy(images), torch.tensor(draws)).permute(0, 2, 3, 1)
    np.testing.assert_allclose([names["augment"](images[0], *draw[1:]) for draw in draws], batch, atol=1e-6)


@pytest.mark.parametrize("arch", TITLES)
def test_its_table_of_families(arch):
    layers, recipe = blocks(arch, 6), make_recipe(arch, 6, "paper")
    (row,) = (
        line for line in CHAPTER.splitlines() if line.replace("[", "").startswith(f"# | {TITLES[arch]}")
    )
    assert row.split(" | ")[2:] == [
        f"{len(layers)} of {layers[0].kernel} × {layers[0].kernel}",
        f"layer {recipe.measured_layer}",
        "a probe |" if recipe.probe else "its own read-out |",
    ]


@pytest.mark.parametrize("schedule, vgg", list(product(SCHEDULES, ["vgg5", "vgg16"])))
def test_its_table_of_schedules(schedule, vgg):
    lenet, vgg = make_recipe("lenet3", 6, schedule), make_recipe(vgg, 8, schedule)
    assert f"| `{schedule}` | {lenet.network.epochs} | {vgg.network.epochs} + {vgg.probe.epochs} |" in CHAPTER


def test_its_staircases():
    prose = CHAPTER.replace("\n# ", " ")
    vgg = make_recipe("vgg5", 8, "paper")
    thin, lenet = (make_recipe("lenet3", d, "paper").network for d in (3, 6))
    for words, stage in [
        ("every {2} epochs, by {0} and from epoch {3} by {1};", lenet),
        ("at $d = 3$, by {0} and {1}.", thin),
        ("every {2}, by {0} and from epoch {3} by {1}.", vgg.network),
        ("probes keep to {1}.", vgg.probe),
    ]:
        assert words.format(*astuple(stage.decay)) in prose
