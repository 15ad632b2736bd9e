# %% [markdown]
# # 4.1–4.7 Training: how were the networks made?
#
# With an ordinary recipe, and with patience. The paper trains by stochastic gradient descent for 240 or 300 epochs, and our
# **full** runs do just that, with its own settings. Our **short** runs, with a tenth of the epochs, cost several points of error
# and hide much of the VGGs' fall in noise.
#
# This chapter gives the recipe of each family, watches two networks learn, and repeats two of the paper's controls.
# [The whole method](4_0_whole_method.ipynb) has the same recipe as code, and [Errata and our choices](../book/choices.md)
# lists every place where the paper is silent.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import shallowlib as sl

# %% tags=["parameters"]
d = 42  # the width
seed = 0
schedule = "paper"  # a full run; "short" has a tenth of the epochs, and "smoke" one
epochs = None  # None takes the schedule's own number
threshold = 0.3
data = None  # your own images, in place of CIFAR-100
runs = None  # a folder of your own runs
allow_training = True  # lets the notebook's folded cell train a missing run

# %% tags=["remove-input"]
from shallowlib.architectures import TITLES
from shallowlib.book import verdicts
from shallowlib.book.chapter import Chapter
from shallowlib.training.recipes import PROBE_TABLE, TABLES, make_recipe

chapter = Chapter("4_1_training", globals())
chapter.need_run("lenet3")

# %% [markdown]
# ## The networks
#
# Each family is a stack of convolutions and a read-out, and `sl.build_model("lenet3", 6)` gives one as a plain PyTorch
# `Sequential`. The outputs have no biases: a bias belongs to no filter, and the authors did not want it to drown the
# small field that one filter makes on its own.
#
# | family | convolutions | measured at | through |
# |:--|:--|:--|:--|
# | [LeNet-3](2_1_lenet3.ipynb) | 2 of 5 × 5 | layer 2 | its own read-out |
# | [VGG-5](2_2_vgg5.ipynb) | 4 of 3 × 3 | layer 4 | a probe |
# | [VGG-16](2_3_vgg16.ipynb) | 13 of 3 × 3 | layer 10 | a probe |
# | LeNet-5 | 2 of 5 × 5 | layer 2 | a probe |
# | VGG-6 | 5 of 3 × 3 | layer 5 | a probe |
#
# A [**probe**](4_0_whole_method.ipynb#The-probe) is a new read-out, trained on a layer of the finished, frozen network.
# LeNet-5 and VGG-6 are the networks that LeNet-3 and VGG-5 were cut down from. The paper [quotes their
# accuracies](4_8_raw_data.ipynb) and gives no recipe, so we train each like its smaller relative.
#
# ## The recipe
#
# CIFAR-100 has 50,000 training and 10,000 test photographs of 32 × 32 pixels, in 100 classes. Networks and probes alike
# learn from [shifted and mirrored](4_0_whole_method.ipynb#fig-augmentation) training images, in batches of 100.
#
# Stochastic gradient descent minimises the cross-entropy, with a learning rate $\eta$, Nesterov momentum $\mu$, and an L2
# penalty $\alpha$, also called weight decay. The authors tuned these three for each width. We take their values, and tune
# nothing in a full run.

# %% tags=["remove-input"]
settings = {}
for arch, table in TABLES.items():
    for width, row in table.items():
        settings[TITLES[arch], width] = [f"{value:g}" for value in row]
    if arch in PROBE_TABLE:
        settings[TITLES[arch], "probe"] = [f"{value:g}" for value in PROBE_TABLE[arch]]

labels = pd.MultiIndex.from_tuples(settings, names=["family", "d"])
pd.DataFrame(settings.values(), index=labels, columns=["η", "μ", "α"])

# %% [markdown] table="table-recipes"
# **The paper's Table 1, Table 2 and Table 3**, printed from the code that trains, with the probes' settings from its sections
# 4.6 and 4.7. For VGG-5 at $d = 8$ the paper has $\eta = 0.02$, ten times its neighbours', which we take for a misprint.

# %% [markdown]
# The learning rate does not stay at $\eta$. Every $\Delta t$ epochs it is multiplied by a factor $q$, and in the second half
# of a network's training by a smaller one.

# %% tags=["remove-input"]
stages = {
    "LeNet-3, d = 3": make_recipe("lenet3", 3, "paper").network,
    "other LeNet-3s": make_recipe("lenet3", 6, "paper").network,
    "VGGs": make_recipe("vgg5", 8, "paper").network,
    "their probes": make_recipe("vgg5", 8, "paper").probe,
}
staircases = {}
for name, stage in stages.items():
    steps = stage.decay
    later = f"{steps.late_q} from epoch {steps.switch}"
    if steps.late_q == steps.q:
        later = "the same"
    staircases[name] = [steps.interval, f"{steps.q}", later]

pd.DataFrame(staircases, index=["Δt", "q", "later q"]).T

# %% [markdown] table="table-decay"
# **How the learning rate falls**, from the paper's sections 4.5 to 4.7.

# %% [markdown]
# Every run keeps its recipe, so we can draw the staircase that one of them came down.

# %%
run = sl.load_run(
    "lenet3", d, seed=seed, schedule=schedule, epochs=epochs, data=data, runs=runs
)
print(run)

recipe = run.record["recipe"]["network"]
decay = recipe["decay"]
drops = np.arange(decay["interval"], decay["span"], decay["interval"])
factors = np.where(drops < decay["switch"], decay["q"], decay["late_q"])
rates = recipe["lr"] * np.cumprod([1, *factors])

plt.stairs(rates, np.linspace(0, recipe["epochs"], len(rates) + 1), baseline=None)
plt.yscale("log")
plt.xlabel("epoch")
plt.ylabel("learning rate")
plt.show()

# %% [markdown] figure="fig-rates" alt="A staircase that descends by about three orders of magnitude over 240 epochs, a little more steeply in its second half."
# **The learning rate of the full run of LeNet-3 at $d = 42$.** It ends at about a thousandth of where it began.

# %% tags=["remove-input"]
trained_with = make_recipe("lenet3", d, schedule).network
chapter.check(
    "the staircase is the one that trains",
    lambda: np.allclose(rates, [trained_with.rate(epoch) for epoch in [0, *drops]]),
)
chapter.check("about a thousandth", lambda: 0.0005 < rates[-1] / rates[0] < 0.002)

# %% [markdown]
# ## Two networks learn
#
# A run also keeps its test error and its noise at some twenty epochs along the way. Here is our LeNet-3, beside a VGG-5.

# %%
vgg5 = sl.load_run("vgg5", 32, seed=0, schedule="paper", data="cifar100")

ax = sl.plot.curves(run, "error")
sl.plot.curves(vgg5, "error", ax=ax)

# %% [markdown] figure="fig-curves" alt="Two test errors fall quickly at first, and are level over the last third of the epochs. VGG-5's is the lower."
# **The error during training.** We always report the last epoch and never the best, so that the test images do not choose it.

# %% [markdown]
# Both errors fall, and then level off. The paper ties a smaller error to less noise. So before you look: what does the noise
# do meanwhile?

# %%
ax = sl.plot.curves(run, "noise")
sl.plot.curves(vgg5, "noise", ax=ax)

# %% [markdown] figure="fig-noise-curve" alt="VGG-5's noise falls from about 500 to 150. LeNet-3's dips in the first twenty epochs, and then climbs to about 300, so the curves cross."
# **The noise during training**, at threshold 0.3. Each network is read through its own read-out, since a probe comes later.

# %% tags=["remove-input"]
ours, deeper = (one.curves.dropna(subset="noise") for one in (run, vgg5))
chapter.check(
    "VGG-5's noise falls to less than a third",
    lambda: deeper.noise.iloc[-1] < deeper.noise.iloc[0] / 3,
)
chapter.check(
    "after an early dip LeNet-3's noise more than doubles",
    lambda: ours.noise.iloc[-1] > 2 * ours.noise.min(),
)
chapter.check(
    "while its error falls",
    lambda: ours.error.iloc[-1] < ours.error[ours.noise.idxmin()] - 0.1,
)

# %% [markdown]
# VGG-5's noise falls to less than a third. But LeNet-3's, after an early dip, more than *doubles* while its error falls. So less
# noise does not always go with less error. The paper's link between them is about finished networks of different widths,
# and not about the course of training.
#
# ## What short runs cost
#
# The whole paper is over ten million steps, which is hundreds of hours on one CPU core. So the library has two cheaper
# schedules beside the paper's. No mean or fit in this book mixes two of them.
#
# | run | schedule | LeNet-3's epochs | a VGG's + its probe's |
# |:--|:--|--:|--:|
# | full | `paper` | 240 | 300 + 200 |
# | short | `short` | 24 | 30 + 20 |
# | a test of the code | `smoke` | 1 | 1 + 1 |
#
# A **short** run squeezes the same staircase into a tenth of the epochs. To make up for some of the lost time, a short VGG
# learns at ten times the paper's rate. A short VGG-16 also lacks the [two hidden layers](../book/speed.md) before its outputs.
#
# What does that cost? Take the widths that we trained in both ways.

# %%
families = {"lenet3": "LeNet-3", "vgg5": "VGG-5", "vgg16": "VGG-16"}
results = sl.load_results(runs, threshold=threshold)
results = results.query("dataset == 'cifar100' and status == 'finished'")

plain = results.query("variant == '' and schedule in ['paper', 'short']")
paired = plain.groupby(["arch", "d"]).filter(
    lambda rows: rows["schedule"].nunique() == 2
)

# %% tags=["remove-input"]
chapter.need_widths("paired", *(f"arch == '{arch}'" for arch in families))

# %%
costs = {}
for arch, name in families.items():
    family = paired[paired["arch"] == arch]
    full = family.query("schedule == 'paper'")
    short = family.query("schedule == 'short'")
    extra = sl.by_width(short)["error"] - sl.by_width(full)["error"]
    costs[name] = {
        ("extra error", "least"): extra.min(),
        ("extra error", "most"): extra.max(),
        ("noise's exponent", "full"): sl.fit_scaling(full, "noise").exponent,
        ("noise's exponent", "short"): sl.fit_scaling(short, "noise").exponent,
    }

pd.DataFrame(costs).T

# %% [markdown] table="table-short-runs"
# **Short runs against full ones**, in means over seeds. The extra error is a short run's less a full run's, at the
# widths where it is least and most.

# %% [markdown]
# At every width, a short run's error is several percentage points higher. LeNet-3's noise falls with width about as
# fast as in full runs. The VGGs' falls far more slowly, and VGG-5's levels off at $d = 32$. Here is the deeper of the two:

# %%
vgg16 = paired.query("arch == 'vgg16'").drop(columns="scaled_noise")

ax = sl.plot.scaling(vgg16.query("schedule == 'paper'"), "noise")
sl.plot.scaling(vgg16.query("schedule == 'short'"), "noise", ax=ax)

# %% [markdown] figure="fig-short-runs" alt="Noise against width on log-log axes. The line of the short runs lies above that of the full runs, and is far less steep."
# **VGG-16's noise at layer 10, in full and short runs.** The wider the network, the more a short run overstates its noise.

# %% tags=["remove-input"]
cost = pd.DataFrame(costs).T.set_axis(["least", "most", "full", "short"], axis=1)
chapter.check(
    "several percentage points higher",
    lambda: cost.least.min() > 0.02 and cost.most.max() < 0.15,
)
chapter.check("the noise still falls", lambda: (cost.short < -0.1).all())
short_vgg5 = sl.by_width(paired.query("arch == 'vgg5' and schedule == 'short'"))
chapter.check(
    "VGG-5's levels off at d = 32",
    lambda: abs(short_vgg5.noise[64] / short_vgg5.noise[32] - 1) < 0.1,
)
chapter.check(
    "short runs hide that the noise falls faster in deeper networks",
    lambda: not cost.short.is_monotonic_decreasing,
)
steepness = cost.short / cost.full
chapter.check("for LeNet-3 about as fast", lambda: 0.7 < steepness["LeNet-3"] < 1.3)
chapter.check(
    "in both VGGs far more slowly", lambda: all(steepness[["VGG-5", "VGG-16"]] < 0.6)
)

# %% [markdown]
# So a short run is good for trying an idea, or for comparing two variants of one network. It cannot test the paper's values,
# and it hides the paper's finding that the noise falls faster in deeper networks.
#
# ## Two controls
#
# The paper mentions two controls without giving numbers. Each compares two variants of one network and needs many seeds, so
# we repeat them in short runs of LeNet-3 at $d = 6$.
#
# First, leaving out the output biases should cost no accuracy.

# %%
controls = results.query("arch == 'lenet3' and d == 6 and schedule == 'short'")
biases = controls.query("variant in ['', 'output_bias']")
held_out = controls.query("variant == 'validation=0.2'")

# %% tags=["remove-input"]
chapter.need_widths("biases", "variant == ''", "variant != ''", widths=1, fitted=[])
chapter.need_widths("held_out", widths=1, fitted=[])

# %%
kind = biases["variant"].map({"": "without", "output_bias": "with"})
by_kind = biases["error"].groupby(kind.rename("output biases"))
bias_errors = by_kind.agg(["size", "mean", "sem"])
bias_errors.set_axis(["seeds", "test error", "its standard error"], axis=1)

# %% [markdown] table="table-output-bias"
# **LeNet-3 with and without output biases**, the control of the paper's section 4.1.

# %% [markdown]
# The two means differ by less than a percentage point.
#
# Second, tuning a recipe on the test images can flatter its test error. So the authors also held out a fifth of the training
# images, and report that the error on this **validation** set is within one standard deviation of the test error.

# %%
errors = pd.DataFrame(
    {"validation": held_out["validation_error"], "test": held_out["error"]}
)
errors["difference"] = errors["validation"] - errors["test"]

summary = errors.agg(["count", "mean", "std"]).T
summary.set_axis(["seeds", "mean error", "standard deviation"], axis=1)

# %% [markdown] table="table-validation"
# **Validation and test error of the same networks**, the control of the paper's section 4.2. Each seed holds out another fifth.

# %% tags=["remove-input"]
chapter.check(
    "the two means differ by less than a percentage point",
    lambda: np.ptp(bias_errors["mean"]) < 0.01,
)
chapter.check(
    "within a percentage point", lambda: abs(errors["difference"].mean()) < 0.01
)

# %% [markdown]
# The two errors are within a percentage point of each other, which is little beside the effect of width. The verdicts
# below ask more of both controls: that the difference stays small once we allow for the scatter between seeds.
#
# ## Verdicts

# %% tags=["remove-input"]
verdicts.table(chapter, "4_1_training")

# %% [markdown]
# ## Exercises
#
# ### 1. How well can two errors agree?
#
# The validation set and the test set each have 10,000 images. Suppose that both are fair samples of the same world. By how
# much would one network's two errors differ, from the luck of the draw alone? Compare that with the paper's standard
# deviation between seeds.

# %% [markdown]
# #### Solution

# %%
p = held_out["error"].mean()
luck = np.sqrt(2 * p * (1 - p) / 10_000)  # two counts of 10,000 coin tosses
between_seeds = sl.paper.table("lenet3").loc[6, "error_seed_std"]

print(f"standard deviation of the difference: {luck:.4f}")
print(f"the paper's, between seeds:           {between_seeds:.4f}")

# %% [markdown]
# Luck is the larger. All seeds share one test set, so their scatter does not show how lucky that set is. The two errors can
# therefore differ by more than "one standard deviation" with nothing amiss.
#
# ### 2. What if we had peeked?
#
# For each full run of LeNet-3, find the best test error among the epochs that were measured. How much better would our
# results look if we reported that one?

# %% [markdown]
# #### Solution

# %%
lenets = plain.query("arch == 'lenet3' and schedule == 'paper'").copy()

# %% tags=["remove-input"]
chapter.need_widths("lenets", widths=1, fitted=[])

# %%
runs_by_id = sl.load_runs(runs)
curves = [runs_by_id[name].curves["error"].dropna() for name in lenets["id"]]
lenets["last less best"] = [curve.iloc[-1] - curve.min() for curve in curves]
lenets.groupby("d")[["last less best"]].mean()

# %% [markdown]
# Hardly at all: less than half a percentage point. By the end the learning rate is so small that the network hardly moves.

# %% tags=["remove-input"]
chapter.check("luck is the larger", lambda: luck > between_seeds)
chapter.check(
    "less than half a percentage point",
    lambda: lenets.groupby("d")["last less best"].mean().max() < 0.005,
)

# %% [markdown]
# ## What we learnt
#
# - The recipe is plain: gradient descent with momentum and weight decay, a staircase of learning rates, mirrors and shifts.
# - As its error falls in training, our VGG-5's noise falls too, but our LeNet-3's rises.
# - Short runs have several points more error, and hide much of the VGGs' fall in noise. Only full runs test the paper's values.
# - In our two controls, output biases move the mean error by under a point, and validation and test errors are as close.
#
# [The next chapter](4_8_raw_data.ipynb) lists what the recipe gave, run by run.
