# %% [markdown]
# # How do the negative elements scale?
#
# A **negative element** is a filter's strong vote *against* an output: an element of its field matrix at or below −0.3. The
# paper notes that they become fewer as LeNet-3 widens, and leaves open by what law.
#
# In LeNet-3 they fall as a power law, almost in step with the noise. In the VGGs they fall far faster. Yet the votes
# against never go away: they only spread too thinly to be counted.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import shallowlib as sl

# %% tags=["parameters"]
d = 42  # the width of the LeNet-3 that we look into
seed = 0
schedule = "paper"  # a full run; "short" has a tenth of the epochs, and "smoke" one
epochs = None  # None takes the schedule's own number
threshold = 0.3
data = None  # your own images, in place of CIFAR-100
runs = None  # a folder of your own runs
allow_training = True  # lets the notebook's folded cell train a missing run

# %% tags=["remove-input"]
from shallowlib.book.chapter import Chapter

chapter = Chapter("beyond_3_negatives", globals())
chapter.need_run("lenet3")

# %% [markdown]
# ## Against the width
#
# We load one LeNet-3 to look into, and the table of all the runs that were trained like it, in the paper's three families.
# Zero has no logarithm, so a width with no negative element at all cannot enter a power law.

# %%
run = sl.load_run(
    "lenet3", d, seed=seed, schedule=schedule, epochs=epochs, data=data, runs=runs
)
print(run)

dataset, variant = run.summary["dataset"], run.summary["variant"]
titles = {"lenet3": "LeNet-3", "vgg5": "VGG-5", "vgg16": "VGG-16"}

runs_by_id = sl.load_runs(runs)
results = sl.load_results(runs, threshold=threshold).dropna(subset="noise")
results = results.query("arch in @titles and schedule == @schedule")
results = results.query("dataset == @dataset and variant == @variant")
ours = results.groupby(["arch", "d"]).filter(lambda rows: rows["negatives"].any())
ours = ours.groupby("arch").filter(lambda rows: rows["d"].nunique() >= 3)

# %% tags=["remove-input"]
chapter.need_widths("ours", fitted=["noise"])

# %%
families = {title: ours[ours["arch"] == arch] for arch, title in titles.items()}
families = {title: rows for title, rows in families.items() if len(rows)}

figure, ax = plt.subplots(figsize=(4.8, 4.4))
for title, rows in families.items():
    sl.plot.scaling(rows, "negatives", label=title, ax=ax)

# %% [markdown] figure="fig-negatives-scaling" alt="Negative elements against width on log-log axes. LeNet-3's fall gently along a line. VGG-5's fall more steeply, and VGG-16's curve downwards, far from their line."
# **Negative elements against width**, in the full runs. A mark is the mean over seeds.

# %% [markdown]
# They fall in every family. A slope alone does not make a power law, so we also measure the **bend**: the most by which a
# width's mean misses the fitted line, in per cent of the line's value. The noise is there for comparison.

# %%
laws = {}
for title, rows in families.items():
    means = sl.by_width(rows)
    for y in ["negatives", "noise"]:
        law = sl.fit_scaling(rows, y)
        misses = means[y] / law(means.index) - 1
        laws[title, y] = {"slope": law.exponent, "bend": 100 * misses.abs().max()}

laws = pd.DataFrame(laws).T
laws.assign(bend=laws["bend"].map("{:.0f}%".format))

# %% [markdown] table="table-negatives-laws"
# **Power laws of the width**, fitted to the full runs.

# %% tags=["remove-input"]
of_negatives = laws.xs("negatives", level=1)
of_noise = laws.xs("noise", level=1)
steeper = of_negatives.slope / of_noise.slope
chapter.check(
    "LeNet-3's stay within about a tenth of a power law",
    lambda: of_negatives.bend["LeNet-3"] < 13,
)
chapter.check("a little steeper than the noise's", lambda: 1 < steeper["LeNet-3"] < 1.6)
chapter.check(
    "VGG-5's follow one too, about three times as steep as its noise's",
    lambda: of_negatives.bend["VGG-5"] < 13 and round(steeper["VGG-5"]) == 3,
)
chapter.check(
    "VGG-16's fall faster still", lambda: of_negatives.slope.idxmin() == "VGG-16"
)
chapter.check(
    "VGG-16's follow no power law",
    lambda: of_negatives.bend["VGG-16"] > max(40, 1.5 * of_noise.bend["VGG-16"]),
)
chapter.check(
    "each doubling takes a larger share",
    lambda: (
        (
            sl.by_width(families["VGG-16"]).negatives.pct_change().dropna()
        ).is_monotonic_decreasing
    ),
)
chapter.check(
    "at d = 32 next to none are left",
    lambda: sl.by_width(families["VGG-16"]).negatives[32] < 0.1,
)

# %% [markdown]
# So for LeNet-3 the answer is a power law. Its negative elements stay within about a tenth of one,
# whose slope is a little steeper than the noise's. VGG-5's follow one too, about three times as steep as its noise's. VGG-16's
# fall faster still, but follow no power law, so their slope means little: each doubling of the width takes a larger share of them, and at $d = 32$ next to none are left.
#
# ## The noise's mirror image?
#
# If negative elements and noise were one thing with two signs, there would be about as many of each.

# %%
balance = {}
for (title, rows), marker in zip(families.items(), "os^", strict=False):
    means = sl.by_width(rows)
    balance[title] = means["negatives"] / means["noise"]
    plt.semilogx(balance[title], marker=marker, label=title)

plt.axhline(1, color="black", linewidth=0.8)
plt.xticks([4, 8, 16, 32, 64], [4, 8, 16, 32, 64])
plt.minorticks_off()
plt.xlabel("width d")
plt.ylabel("negative elements / noise")
plt.ylim(bottom=0)
plt.legend(loc="lower left")
plt.show()

# %% [markdown] figure="fig-negatives-ratio" alt="The ratio of negative elements to noise against width. LeNet-3's stays near one, and the VGGs' fall towards zero."
# **Negative elements per noise element**, in the full runs. On the black line there are as many of each.

# %% tags=["remove-input"]
vggs = ["VGG-5", "VGG-16"]
chapter.check(
    "LeNet-3 stays near 1", lambda: balance["LeNet-3"].between(0.7, 1.3).all()
)
chapter.check(
    "the thinnest VGGs have over half as many, and the wide ones under a fifth",
    lambda: all(
        balance[vgg].iloc[0] > 0.5 and balance[vgg].iloc[-1] < 0.2 for vgg in vggs
    ),
)

# %% [markdown]
# In LeNet-3 there are, at every width. In the wide VGGs the ratio drops below a fifth.
#
# ## Where do the votes against go?
#
# Add up all the positive elements of a layer's matrices, and all the negative ones, whether or not they reach the
# threshold. We do it for our LeNet-3, and for a VGG-16 that has few negative elements.

# %%
deep = sl.load_run("vgg16", 16, seed=0, schedule="paper", data="cifar100")

sums = {}
for name, layer in [(f"LeNet-3, d = {d}", run), ("VGG-16, d = 16", deep)]:
    fields = layer.fields[layer.live]
    sums[name] = {
        "votes for": fields.clip(min=0).sum() / len(fields),
        "votes against": -fields.clip(max=0).sum() / len(fields),
        "negative elements": layer.statistics(threshold)["negatives"],
    }

sums = pd.DataFrame(sums).T
sums

# %% [markdown] table="table-votes-against"
# **A filter votes against as much as it votes for.** The numbers are means per filter.

# %% tags=["remove-input"]
chapter.check(
    "every row sums to zero",
    lambda: all(abs(one.fields.sum(axis=2)).max() < 0.01 for one in [run, deep]),
)
chapter.check(
    "half as much against, and under a twentieth of the negative elements",
    lambda: (
        round(sums["votes against"].iloc[1] / sums["votes against"].iloc[0], 1) == 0.5
        and sums["negative elements"].iloc[1] < 0.05 * sums["negative elements"].iloc[0]
    ),
)

# %% [markdown]
# The two sums are equal, and in fact every single row of every matrix sums to zero, near enough. That is no coincidence. Adding the same
# field to all outputs changes no answer, so the loss has no use for such a common part, and weight decay wears it away.
#
# So negative votes need no mechanism of their own, and the only freedom is in how they are spread. The VGG-16 casts
# half as much against as the LeNet-3 does, but has under a twentieth of its negative elements. Its votes against are
# spread over many outputs, and few of them reach the threshold.
#
# ## When do they form?
#
# In [section 4.1](4_1_training.ipynb#fig-noise-curve), training lowered a VGG-5's noise and raised a LeNet-3's. Do their negative
# elements do the same? A run keeps both counts from about twenty points of its training, always at threshold 0.3.

# %%
vgg = sl.load_run("vgg5", 32, seed=0, schedule="paper", data="cifar100")

figure, axes = plt.subplots(2, 2, figsize=(4.8, 4.4), sharex="col", sharey="row")
shown = {f"LeNet-3, d = {d}": run, "VGG-5, d = 32": vgg}
for (top, bottom), (name, one) in zip(axes.T, shown.items(), strict=True):
    history = one.curves.dropna(subset="error").set_index("epoch")
    top.plot(history["error"], ".-", color="black")
    top.set_title(name)
    bottom.plot(history["noise"], "o-", markersize=3, label="noise")
    bottom.plot(history["negatives"], "s--", markersize=3, label="negatives")
    bottom.set_xlabel("epoch")

axes[0, 0].set_ylabel("error")
axes[1, 0].set(ylabel="per filter", ylim=(0, None))
axes[1, 1].legend()
plt.show()

# %% [markdown] figure="fig-formation" alt="Error, noise and negative elements against the epoch. The error falls in both networks. In LeNet-3 the two counts dip and then rise together to about twice their first values. In VGG-5 both fall, the negative elements almost to zero."
# **Error, noise and negative elements during training.** Full runs of seed 0; the first point is after one epoch.

# %% [markdown]
# They do. In VGG-5 they fall with the noise, and in LeNet-3, after a short dip, they *rise* with it while the error
# falls. To see whether these two runs are special, we divide the last count by the first in
# every run of both families. (A record follows the last layer, which in VGG-16 is not the layer that the paper measures.)

# %%
growth = {}
for row in ours.query("arch != 'vgg16'").itertuples():
    history = runs_by_id[row.id].curves.dropna(subset="error")
    counts = history[["noise", "negatives"]]
    growth[titles[row.arch], row.id] = counts.iloc[-1] / counts.iloc[0]

growth = pd.DataFrame(growth, index=["noise", "negatives"]).T
growth.groupby(level=0).agg(["min", "max"])

# %% [markdown] table="table-growth"
# **The count after the last epoch, over the count after the first.** The least and the most among a family's full runs.

# %% tags=["remove-input"]
lenet_noise = run.curves.dropna(subset="error").set_index("epoch")["noise"]
chapter.check(
    "after a short dip the noise rises",
    lambda: 1 < lenet_noise.idxmin() < 30 and lenet_noise.idxmax() > 200,
)
chapter.check(
    "every LeNet-3 ends with more of both, and every VGG-5 with less",
    lambda: (
        (growth.loc["LeNet-3"] > 1).all(axis=None)
        and (growth.loc["VGG-5"] < 1).all(axis=None)
    ),
)

# %% [markdown]
# They are not special. Every LeNet-3 ends with more noise and more negative elements than it had after one epoch, and every
# VGG-5 with fewer. So a network can learn without removing noise. [The chapter on the noise](beyond_7_noise.ipynb) shows what
# most of that noise is made of.
#
# ## What we learnt
#
# - LeNet-3's negative elements fall as a power of the width, and are about as many as its noise elements.
# - The VGGs' negative elements fall far faster than their noise: VGG-5's as a power law, and VGG-16's faster than one.
# - A filter votes against as much as it votes for. Few negative elements mean that those votes are spread thinly.
# - Training raises both counts in LeNet-3, and lowers both in VGG-5.
