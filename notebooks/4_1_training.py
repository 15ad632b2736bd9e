# %% [markdown]
# # 4.1–4.7 Training: how were the networks made?
#
# This is the recipe, as the library carries it out. The tables on this page are printed from the code that
# trains, so they cannot drift from it. Where the paper is silent we had to choose, and
# [Errata and our choices](../book/choices.md) lists every such place.

# %% tags=["remove-cell"]
import pandas as pd

import shallowlib as sl
from shallowlib.architectures import TITLES, blocks
from shallowlib.book import readings, show, verdicts
from shallowlib.book.chapter import Chapter
from shallowlib.book.readings import number
from shallowlib.figures import families, training
from shallowlib.training.recipes import MEASURED_LAYER, SCHEDULES, TABLES, make_recipe

# %% tags=["parameters", "hide-input"]
d = None  # the width; None takes the widest run there is
seed = None  # None takes the lowest there is
schedule = None  # "paper", "short" or "smoke"; None takes the most faithful there is
threshold = 0.3
data = None  # as for `shallowlib train --data`
runs = None  # a folder of your own runs
allow_training = True  # train the run if there is none

# %% tags=["remove-input"]
chapter = Chapter(d, seed, schedule, threshold, data, runs, allow_training)
run = chapter.run("lenet3")

# %% [markdown]
# ## The architectures
#
# Each family is a stack of convolutions and a linear read-out. The outputs have no biases: a bias belongs to
# no filter, and would drown the small field that one filter makes on its own.

# %% tags=["remove-input"]
rows = [
    {
        "family": title,
        "convolutions": f"{len(blocks(arch, 6))} of {blocks(arch, 6)[0].kernel} × {blocks(arch, 6)[0].kernel}",
        "measured layer": MEASURED_LAYER[arch],
        "the paper's widths": ", ".join(map(str, TABLES[arch])),
        "parameters": readings.between([families.parameters(arch, width) for width in TABLES[arch]]),
    }
    for arch, title in TITLES.items()
]
show.table(
    pd.DataFrame(rows), "table-families", "Parameters are counted up to the measured layer, with a read-out."
)

# %% [markdown]
# They are drawn in their chapters: [LeNet-3](#fig-lenet3), [VGG-5](#fig-vgg5) and [VGG-16](#fig-vgg16). In PyTorch
# each is a plain `Sequential`:

# %%
model = sl.build_model("lenet3", 6)
for name, weights in model.named_parameters():
    print(f"{name:20}{tuple(weights.shape)}")

# %% [markdown]
# ## The probe
#
# To see through a filter, there must be weights that lead straight from it to the outputs. LeNet-3's own read-out
# has them. A VGG gets a **probe**: we cut the trained network after a layer's pooling, freeze what is left, and
# train a new bias-free layer from there to the outputs, on the same augmented images. Its weights start at random,
# so the probe's error measures what can be read linearly from that layer.
#
# ## The images
#
# CIFAR-100 has 50,000 training and 10,000 test photographs of 32 × 32 pixels, in 100 classes. Pixels are scaled to
# $[-1, 1]$. Each time a training image is used, it is mirrored with probability one half and moved by up to four pixels
# each way. Test images are left alone.

# %% tags=["remove-input"]
shapes = sl.load_dataset("shapes")
show.figure(
    training.augmentation(shapes.test.images[[515, 640, 172]]),
    "fig-augmentation",
    """**Augmentation**, by the function that training calls. What moves into view is mid-grey. The pictures are from
    `shapes`, so that the book builds without CIFAR-100. Its shapes are symmetric, so a mirror shows only in their place.""",
    alt="Three coloured shapes, each followed by nine shifted or mirrored copies with grey margins.",
)

# %% [markdown]
# ## The optimiser
#
# We minimise the cross-entropy by stochastic gradient descent on batches of 100 images, with learning rate $\eta$,
# Nesterov momentum $\mu$ and L2 penalty $\alpha$. The authors tuned these for each width. We take their values,
# and tune nothing on their schedule.


# %% tags=["remove-input"]
def numbers(stage):
    return {
        "η": stage.lr,
        "μ": stage.momentum,
        "α": stage.weight_decay,
        "epochs": stage.epochs,
        "decay": decay(stage.decay),
    }


def decay(rule):
    late = f", by {rule.late_q} from epoch {rule.switch}" if rule.late_q != rule.q else ""
    return f"by {rule.q} every {rule.interval} epochs{late}"


for table, (arch, title) in enumerate(TITLES.items(), 1):
    recipes = {width: make_recipe(arch, width, "paper") for width in TABLES[arch]}
    rows = [{"d": str(width), **numbers(recipe.network)} for width, recipe in recipes.items()]
    rows += [
        {"d": "probe", **numbers(probe)} for probe in {recipe.probe for recipe in recipes.values()} if probe
    ]
    remark = " At d = 8 the paper prints η = 0.02, which we take for a misprint." if arch == "vgg5" else ""
    remark += " The probe's length is our choice." if arch != "lenet3" else ""
    show.table(
        pd.DataFrame(rows),
        f"table-recipe-{arch}",
        f"**{title}**: the paper's Table {table}.{remark}",
        formats=dict.fromkeys("ημα", "g"),
    )

# %% [markdown]
# ## Three schedules
#
# The whole paper is about ten million steps, which is hundreds of hours on one CPU core. So beside the `paper` schedule
# we have a `short` one, with a tenth of the epochs and the decay squeezed to fit. Its VGGs learn at ten times the
# paper's rate, to make up for some of the lost time, and its VGG-16 has no hidden fully connected layers. A `smoke` run
# only shows that everything works. No mean or fit in this book mixes two schedules.


# %% tags=["remove-input"]
def length(recipe):
    return f"{recipe.network.epochs}" + (f" + {recipe.probe.epochs}" if recipe.probe else "")


rows = [
    {"schedule": name} | {title: length(make_recipe(arch, 8, name)) for arch, title in TITLES.items()}
    for name in SCHEDULES
]
show.table(pd.DataFrame(rows), "table-schedules", "Epochs of the network + epochs of its probes.")
show.figure(
    training.learning_rates({"lenet3": 6, "vgg5": 8, "vgg16": 16}),
    "fig-rates",
    "**The learning rate** on the two schedules that count as evidence. Note the scales of the two time axes.",
    alt="Staircases that descend by about three orders of magnitude, over 240 or 300 epochs and over a tenth of that.",
)

# %% [markdown]
# ## Learning curves
#
# We always report the last epoch and never the best one, so that the test images do not choose it.

# %% tags=["remove-input"]
others = [
    one
    for one in chapter.fellows(run).runs
    if one.summary["seed"] == run.summary["seed"] and one.path != run.path
]
show.figure(
    training.learning_curves(run, others),
    "fig-curves",
    f"""**LeNet-3 as it learns** (`{run.summary["schedule"]}` schedule, seed {run.summary["seed"]}, threshold 0.3). Each line
    ends in its width, and this page's run is blue.""",
    alt="Training loss, test error and noise per filter against the epoch, with a line for each width.",
)
first, last = run.record["curves"]["points"][0], run.summary
change = "rises" if (last["noise"] or 0) > (first["noise"] or 0) else "does not rise"
show.text(f"""
    In this run the error goes from {first["error"]:.3f} after the first epoch to {last["error"]:.3f} after the last.
    Over the same span the noise {change}: it goes from {number(first["noise"])} to {number(last["noise"])}. The paper's link between
    less noise and less error is a statement about finished networks of different widths, and not about the course of training.
""")

# %% [markdown]
# ## Two checks
#
# The paper mentions two controls without giving numbers. Leaving out the output biases should cost no accuracy.
# And the error on a fifth of the training images, held out, should agree with the error on the test images. We repeat
# both on LeNet-3 at $d = 6$.

# %% tags=["remove-input"]
verdicts.table(chapter, "output-bias", "validation")
