# %% [markdown]
# # 2.3 VGG-16: is widening like deepening?
#
# With 13 layers of filters, VGG-16 has two dials. We can widen it, as before, or we can walk through it from layer to
# layer. The paper's Figure 4 says that both do the same thing to a filter. Here is what we found.
#
# 1. **Both dials make a filter less noisy**, and with width the noise falls as steeply as the paper says.
# 2. **Our VGG-16s have the paper's error as whole networks, but not when they are read at layer 10**, as it prescribes.
# 3. **Batch norm explains our gap**: it lets layer 10 shrink until the [probe](2_2_vgg5.ipynb#A-probe), the read-out that we
#    train on it, can no longer read it well. Why the
#    authors had no such gap, we can only guess.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator

import shallowlib as sl

# %% tags=["parameters"]
d = 16  # the width
seed = 0
schedule = "paper"  # a full run; "short" has a tenth of the epochs, and "smoke" one
epochs = None  # None takes the schedule's own number
threshold = 0.3
data = None  # your own images, in place of CIFAR-100
runs = None  # a folder of your own runs
allow_training = True  # lets the notebook's folded cell train a missing run

# %% tags=["remove-input"]
from shallowlib.book import census, diagrams, show, verdicts
from shallowlib.book.chapter import Chapter

chapter = Chapter("2_3_vgg16", globals())
chapter.need_run("vgg16")

# %% [markdown]
# ## The network
#
# The paper measures layer 10 and not the last one, because at $d = 64$ the authors had found that the error stops
# improving there ([Meir et al. 2023; Tzach et al. 2023](../book/bibliography.md)). So we cut the trained network after
# layer 10, and train [a probe](2_2_vgg5.ipynb#A-probe) on what it puts out. We load a full run with $d = 16$.

# %%
run = sl.load_run(
    "vgg16", d, seed=seed, schedule=schedule, epochs=epochs, data=data, runs=runs
)
print(run)
print(f"test error of the whole network: {run.summary['network_error']:.1%}")
print(f"test error of layer 10's probe:  {run.error:.1%}")

# %% tags=["remove-input"]
diagrams.architecture("vgg16", d, len(run.class_names))

# %% [markdown] figure="fig-vgg16" alt="An image passes through thirteen convolutions in five groups, each followed by pooling, and a read-out."
# **VGG-16** at $d = 16$. In a full run, two hidden layers of 4,096 units come before the outputs.

# %% [markdown]
# The two errors should be alike, and they are seven points apart. Hold that thought: we turn both dials first, and then
# [track it down](#The-error-that-does-not-match).
#
# ## The first dial: width

# %%
runs_by_id = sl.load_runs(runs)
results = sl.load_results(runs, threshold=threshold)
dataset, variant = run.summary["dataset"], run.summary["variant"]
ours = results.query("arch == 'vgg16' and schedule == @schedule")
ours = ours.query("dataset == @dataset and variant == @variant")
ours = ours.drop(columns=["scaled_error", "scaled_noise"])  # we meet these later
paper = sl.paper.table("vgg16")  # the paper's Table 6

# %% tags=["remove-input"]
show.text(census.sentence(chapter, "vgg16"))
chapter.check(
    "seven points apart",
    lambda: round(run.error - run.summary["network_error"], 2) == 0.07,
)
chapter.need_widths("ours", widths=1)

# %%
widths = sl.by_width(ours)[["seeds", "noise", "error", "network_error"]]
table = widths.rename(columns={"network_error": "whole network's error"})
table.insert(2, "paper's noise at 0.3", paper["noise"])
table.insert(4, "paper's error", paper["error"])
table

# %% [markdown] table="table-vgg16"
# **Noise and error at layer 10 by width**, as means over our full runs, beside the paper's Table 6.

# %%
sl.plot.scaling(ours, "noise", paper=paper)

# %% [markdown] figure="fig-vgg16-noise" alt="Mean noise per filter against width on log-log axes. The paper's points fall steeply, and ours with them."
# **Noise at layer 10 against width** in our full runs of VGG-16, after the paper's Fig. 4(b). Where a point has a
# bar, that is the standard deviation between seeds, and the small dots beside it are the seeds. Each slope in the
# legend is over that line's own widths; [below](#table-vgg16-exponents) we compare them over the same ones.

# %% [markdown]
# On average, a doubling of the width more than halves the noise, where in [VGG-5](2_2_vgg5.ipynb#fig-vgg5-noise) it took
# off a third. This steep fall is the paper's main evidence that depth matters, and we see it too.
#
# A mean can hide a lot. Do all the filters get quieter, or only a few?

# %%
drawn = ours.query("d == 8 or d == d.max()").groupby("d")["id"]

_, axes = plt.subplots(len(drawn), squeeze=False, figsize=(4.8, 4.4))
for ax, (width, names) in zip(axes.flat, drawn, strict=True):
    tables = [runs_by_id[name].table(threshold) for name in names]
    noise = pd.concat(tables)["noise"].dropna()
    ax.hist(noise, bins=20, edgecolor="white")
    ax.axvline(noise.mean(), color="black", linestyle="--")
    ax.set_title(f"d = {width}: {noise.mean():.0f} ± {noise.std():.0f}")
    ax.set(xlabel="noise of a filter", ylabel="filters")
    ax.locator_params("y", integer=True)

plt.show()

# %% [markdown] figure="fig-vgg16-distribution" alt="Two histograms of the noise of single filters, each with a long tail to the right. The axis of the wider network covers a much smaller range."
# **The noise of each filter of layer 10**, in our full runs at $d = 8$ and at our largest width, after the paper's
# Fig. 4(c). A title gives the mean (dashed) ± the standard deviation over the filters of all seeds. The paper has
# 162 ± 120 at $d = 8$ ([though 181.7 in its table](../book/choices.md)), and 15.3 ± 15 at $d = 64$.

# %% tags=["remove-input"]
chapter.check(
    "a doubling more than halves the noise",
    lambda: 0.37 < 2 ** sl.fit_scaling(ours, "noise").exponent < 0.5,
)
chapter.check(
    "the spread shrinks with the mean",
    lambda: (
        noise.std() < 0.6 * ours.query("d == 8").noise_std.mean()
        and 0.6 < noise.std() / noise.mean() < 1.5
    ),
)

# %% [markdown]
# Compare the two horizontal axes. The whole distribution shrinks towards zero, and its spread shrinks with its mean.
#
# ## The second dial: depth
#
# Each run has a probe after every pooling step, at layers 2, 4, 7, 10 and 13, and measures that layer as if the network
# ended there. `run.probes()` has a row for each. We keep the `printed` probes, which are trained as the paper prints
# its recipe. What a run leaves on disk is its [record](../book/records.md), which has those rows at six thresholds.

# %%
stored = threshold  # must be one of 0.1, 0.2, ... 0.6

# %% tags=["remove-input"]
if threshold not in (0.1, 0.2, 0.3, 0.4, 0.5, 0.6):
    chapter.leave_out("stored", "one of the thresholds 0.1, 0.2, … 0.6")

# %%
tables = [
    runs_by_id[row.id].probes(stored).assign(d=row.d) for row in ours.itertuples()
]
probes = pd.concat(tables).query("probe == 'printed'")

_, ax = plt.subplots(figsize=(4.8, 3.9))
for width, rows in probes.groupby("d"):
    sl.plot.by_layer(rows, "noise", label=f"d = {width}", ax=ax)

# %% [markdown] figure="fig-vgg16-layers" alt="Noise against the layer, with a line for each width. All start near a thousand at layer 2, and fall from layer 4 to layer 10, the wider networks further. At layer 13 they meet again."
# **Noise, layer by layer**, in our full runs of VGG-16.

# %% tags=["remove-input"]
noises = probes.pivot_table("noise", "d", "layer")
chapter.check("about a thousand at layer 2", lambda: noises[2].between(650, 1450).all())
chapter.check(
    "from layer 4 to layer 10 every step lowers it",
    lambda: (noises[4] > noises[7]).all() and (noises[7] > noises[10]).all(),
)
chapter.check(
    "a wider network falls further", lambda: noises[10].is_monotonic_decreasing
)
chapter.check(
    "at d = 16 to about a tenth, and then it rises again",
    lambda: (
        noises[10][16] / noises[2][16] < 0.12
        and (noises[13] > 2 * noises[10]).loc[16:].all()
    ),
)
chapter.check(
    "at layer 13 it is about 250 at every width",
    lambda: noises[13].between(190, 310).all(),
)

# %% [markdown]
# Follow a line, and you turn the dial of depth; step from line to line, and you turn that of width. A filter of layer 2
# has a noise of about a thousand, however wide the network. From layer 4 to layer 10 every step lowers the noise, and
# in a wider network it falls further: at $d = 16$, to about a tenth.
#
# The paper's claim ends at layer 10, and so does the pattern. **At the last layer, width hardly lowers the noise**: it is
# about 250 in all our networks, so in the wider ones it rises again.
#
# ### An early filter and a late one
#
# LeNet-3 *ends* at its second layer. If depth and width act alike, the second layer of VGG-16 should look like it. A
# record keeps the matrices of that layer's first eight filters, and we draw the one with the
# median noise.

# %%
with np.load(run.path / "arrays.npz") as arrays:
    second_layer = [sl.find_clusters(M, threshold) for M in arrays["layer2_fields"]]

second_layer.sort(key=lambda found: found.noise)
early = second_layer[len(second_layer) // 2]

_, (top, bottom) = plt.subplots(2, figsize=(4.8, 8.2))
sl.plot.clipped(early, class_names=run.class_names, ax=top)
sl.plot.clusters(early, class_names=run.class_names, ax=bottom)

# %% [markdown] figure="fig-vgg16-early" alt="Two matrices. The first is striped with white and green columns. In the second, white blocks lie in the corner, with whole columns of yellow under them and of green beside them."
# **A filter of layer 2**, clipped (top) and reordered (bottom), in the full run at $d = 16$, seed 0, after the paper's
# Fig. 4(d).

# %%
late = sl.find_clusters(run.fields[run.typical_filter(threshold)], threshold)
sl.plot.clusters(late, class_names=run.class_names)

# %% [markdown] figure="fig-vgg16-late" alt="An almost black matrix with small white blocks in its corner and a little yellow."
# **The typical filter of layer 10**, clipped and reordered, in the same run.

# %% tags=["remove-input"]
chapter.check(
    "whole columns of yellow, and about as much green",
    lambda: early.noise > 700 and 0.7 < early.negatives / early.noise < 1.5,
)
chapter.check(
    "little yellow and no green",
    lambda: late.clusters and late.noise < early.noise / 10 and late.negatives == 0,
)

# %% [markdown]
# The early filter is indeed of [LeNet-3's kind](2_1_lenet3.ipynb#fig-clusters), with whole columns of yellow and about
# as much green. Eight layers later the clusters are still there, with little yellow and no green.
#
# ## The error that does not match

# %%
whole = ours.assign(error=ours["network_error"])

ax = sl.plot.scaling(ours, "error", label="layer 10's probe")
sl.plot.scaling(whole, "error", label="the whole network", paper=paper, ax=ax)

# %% [markdown] figure="fig-vgg16-error" alt="Test error against width on log-log axes. Our whole networks lie on the paper's points. Our probes of layer 10 lie well above them."
# **Error against width** in our full runs of VGG-16, after the paper's Fig. 4(a), which gives its errors as layer 10's.

# %% tags=["remove-input"]
chapter.check(
    "at every width our probes make five to ten points more errors",
    lambda: (widths.error - paper.error)[widths.index].between(0.05, 0.1).all(),
)
chapter.check(
    "we do not reproduce the errors of Table 6",
    lambda: verdicts.of(chapter, "error-values-vgg16") == {"not reproduced"},
)
chapter.check(
    "our whole networks are within two points",
    lambda: (widths.network_error - paper.error).abs().max() < 0.02,
)

# %% [markdown]
# At every width, our probes' errors are five to ten points above the paper's. So **with the recipe as
# printed, we do not reproduce the errors of Table 6**. Yet nothing is wrong with the networks, which as wholes are
# within two points of that table.
#
# It is tempting to conclude that the last three layers still have work to do. But a probe's error measures the probe as
# well as the layer, and this probe has a handicap.
#
# ### Batch norm lets a layer shrink
#
# In a VGG, each convolution is followed by a **batch norm**. For each filter, it subtracts the mean of the responses
# over a batch of images and divides by their standard deviation. Then it multiplies by a *gain* and adds a shift, both
# of which are learnt. That keeps the signals steady, and makes a deep network much easier to train.
#
# It also makes a layer blind to the size of its inputs. Shrink them tenfold, and the standard deviation shrinks tenfold
# too, so the division undoes it.


# %%
def batch_norm(responses):
    return (responses - responses.mean(axis=0)) / responses.std(axis=0)


rng = np.random.default_rng(0)
inputs = rng.random((100, 8))  # (image, what layer 10 puts out)
weights = rng.normal(size=(8, 3))  # three filters of layer 11

np.allclose(batch_norm(inputs @ weights), batch_norm(inputs / 10 @ weights))

# %% [markdown]
# So the network does not care how large layer 10's outputs are. But training does. Its loss has an **L2 penalty**,
# which is $\alpha / 2$ times the sum of the squared weights, gains included. The penalty pushes layer 10's gains down,
# and almost nothing pushes back. Only layer 13 is safe, since no batch norm comes after it. Here is each layer's
# **scale**, the root mean square of its outputs.

# %%
walk = run.probes()
walk.pivot_table("scale", "layer")

# %% [markdown]
# Layer 10 has shrunk to about a seventeenth of layer 13. The network does not mind, but the probe does. To give the
# same answers from inputs that are $s$ times as large, it needs weights that are $1/s$ times as large, and it has an L2
# penalty of its own. **For the probe, a layer of scale $s$ turns $\alpha$ into $\alpha / s^2$**, here some 270 times as
# much. It is held back, however long it trains.
#
# If that is the cause, then dividing the layer's outputs by their scale should cure it, with nothing to tune. That is
# our **scaled** probe, which we added after we had seen the gap. Before you look: at which layer should it change
# nothing?

# %%
ax = sl.plot.by_layer(walk, "error")
ax.axhline(run.summary["network_error"], color="grey", linestyle=":")
ax.text(2, run.summary["network_error"], "the whole network", va="bottom")
plt.show()

# %% [markdown] figure="fig-vgg16-layer-errors" alt="The error of two probes against the layer. The printed probe reaches the whole network's error only at layer 13. The scaled probe is lower at every earlier layer, and reaches it at layer 10."
# **The probes' errors, layer by layer**, in the full run at $d = 16$, seed 0.

# %% tags=["remove-input"]
errors = walk.pivot_table("error", "layer", "probe")
scale = walk.groupby("layer")["scale"].max()
chapter.check(
    "about a seventeenth, and some 270 times as much",
    lambda: round(scale[13] / scale[10]) == 17 and round(scale[10] ** -2, -1) == 270,
)
chapter.check(
    "at layer 13 the two probes agree; scaled, layer 10 is a little better than the network",
    lambda: (
        np.ptp(errors.loc[13]) < 0.002
        and 0 < run.summary["network_error"] - errors.scaled[10] < 0.02
    ),
)
chapter.check("it raises the noise", lambda: run.scaled.noise > 1.5 * run.noise)

# %% [markdown]
# At layer 13, which has not shrunk, the two probes agree. At layer 10 the scaled probe closes the gap, and even does a
# little better than the whole network. So the paper is right that layer 10 knows all that this network knows, and the
# printed probe fails to read it.
#
# ## What did the authors do?
#
# We now know why our probe falls short, but not why theirs did not. The scaled probe is no answer, since it also raises
# the noise, in this run by more than half. But either of two **readings** of the paper would bring us near its Table 6.
#
# 1. **Its errors are the whole network's**, and only its noise is the probe's. The authors held the two errors to be
#    the same, so they may have tabulated either. But the caption of their Fig. 4 says layer 10.
# 2. **Its $\alpha$ is misprinted**, and was a tenth as large. Its Table 2
#    [seems to have such a slip](../book/choices.md). But the authors' later code has $\alpha = 10^{-3}$.
#
# Both are hypotheses, and we found them *after* we had seen seed 0 at $d = 4$, 8 and 16. So only other seeds and widths
# can test them.
#
# To see what $\alpha$ does, we stored a sweep. For each full run whose weights we have, it finds the best possible
# probe of layer 10 at seven values of $\alpha$. It leaves out the training's random shifts and flips, so at the printed
# $\alpha$ its errors are about a point lower than a record's. This section and the next always use the published runs,
# at the paper's threshold.

# %%
sweep = pd.read_csv(sl.results_path("probe_penalty/sweep.csv"))
full = sl.load_results().query("arch == 'vgg16' and schedule == 'paper'")
full = full.query("dataset == 'cifar100' and variant == ''")

PRINTED_ALPHA = 1.5e-3
readings = {
    "as printed": full,
    "1: whole network": full.assign(error=full["network_error"]),
    "2: α / 10": sweep.query("alpha == 1.5e-4").assign(arch="vgg16"),
}

# %%
_, ax = plt.subplots(figsize=(4.8, 4.8))
for width, rows in sweep.groupby("d"):
    curve = rows.groupby("alpha")[["noise", "error"]].mean()
    ax.plot(curve["noise"], curve["error"], ".-", color="silver")
    ax.annotate(f" d = {width}", curve.iloc[-1])

for (name, rows), marker in zip(readings.items(), "sx^", strict=True):
    ax.plot("noise", "error", marker, data=sl.by_width(rows), label=name)

points = paper[paper.index.isin(full["d"])]
ax.plot("noise", "error", "ko", data=points, fillstyle="none", ms=9, label="the paper")
ax.set(xscale="log", xlabel="noise per filter", ylabel="test error")
ax.xaxis.set_major_locator(LogLocator(subs=[1, 2, 3, 5]))
ax.xaxis.set_major_formatter("{x:g}")
ax.minorticks_off()
ax.legend()
plt.show()

# %% [markdown] figure="fig-vgg16-penalty" alt="Test error against noise, with a grey curve for each width that drops steeply and then turns to the right. The paper's points lie far below our printed probes, near the foot of each curve and to its left."
# **Error against noise as the probe's penalty weakens**, in our full runs of VGG-16. Each grey curve runs from
# $\alpha = 5 \cdot 10^{-3}$ at its top to $5 \cdot 10^{-6}$ at its foot. The paper prints $1.5 \cdot 10^{-3}$. Points
# are means over seeds.

# %% tags=["remove-input"]
swept = sweep.pivot_table(["error", "noise"], "d", "alpha")
exact = sweep.query("alpha == @PRINTED_ALPHA").set_index("id")
chapter.check(
    "seven values, from 5e-3 to 5e-6",
    lambda: list(swept.error.columns[[0, -1]]) == [5e-6, 5e-3] and swept.shape[1] == 14,
)
chapter.check(
    "its errors are about a point lower than a record's",
    lambda: 0.004 < (full.set_index("id").error - exact.error).mean() < 0.015,
)
chapter.check(
    "a weaker penalty lowers the error and raises the noise",
    lambda: (
        (swept.error[5e-5] < swept.error[PRINTED_ALPHA]).all()
        and (swept.noise[5e-5] > swept.noise[PRINTED_ALPHA]).all()
    ),
)

# %% [markdown]
# A weaker penalty lowers the error, and pays for it in noise. The first reading gets the lower error without paying.
#
# To weigh the readings, we measure each miss of Table 6 in standard errors, which allow for the scatter of our seeds
# and of the paper's. Chance seldom gives more than 2.


# %%
def misses_of(rows):
    means = sl.by_width(rows)
    table = pd.DataFrame({"seeds": means["seeds"]})
    for y in ["error", "noise"]:
        our_variance = sl.paper.scatter(rows, y) ** 2 / means["seeds"]
        their_variance = paper[f"{y}_seed_std"] ** 2 / paper["seeds"]
        table[y] = (means[y] - paper[y]) / np.sqrt(our_variance + their_variance)
    return table


misses = pd.concat({name: misses_of(rows) for name, rows in readings.items()})
misses.set_index("seeds", append=True).map("{:+z.1f}".format)

# %% [markdown] table="table-vgg16-readings"
# **Our mean minus the paper's, in standard errors**, under the printed recipe and under each reading.

# %% tags=["remove-input"]
shared = misses.loc["2: α / 10"].index
LATER = "seed > 0 or d > 16"


def typical_miss(rows):
    table = misses_of(rows[rows["d"].isin(shared)])
    return np.sqrt(np.mean(table[["error", "noise"]] ** 2))


printed_miss, first_miss, second_miss = map(typical_miss, readings.values())
_, first_later, second_later = (
    typical_miss(rows.query(LATER)) for rows in readings.values()
)
show.text(
    f"Over d&nbsp;=&nbsp;{show.listed(shared)}, the root mean square of the misses is "
    f"**{first_miss:.1f} for reading 1** and **{second_miss:.1f} for reading 2**, where the printed recipe has "
    f"{printed_miss:.1f} and a true reading would have about 1. "
    f"The fair test is the {len(full.query(LATER))} runs of the {len(full)} that came after the readings, "
    f"and those alone give {first_later:.1f} and {second_later:.1f}."
)
chapter.check(
    "either reading comes much nearer than the printed recipe",
    lambda: max(first_miss, second_miss) < printed_miss / 2,
)
chapter.check(
    "the runs favour the first",
    lambda: first_miss < second_miss / 1.5 and first_later < second_later / 1.5,
)
excess = misses["noise"].unstack(0)
chapter.check(
    "too much noise at every width, and most clearly at d = 32",
    lambda: excess["2: α / 10"].min() > 0 and excess["2: α / 10"].idxmax() == 32,
)
chapter.check(
    "the first is not perfect either, with a miss or two beyond 2",
    lambda: (
        (misses.loc["1: whole network", ["error", "noise"]].abs() > 2).sum().sum()
        in (1, 2)
    ),
)

# %% [markdown]
# Either reading comes much nearer than the printed recipe, and **the runs favour the first**. The second leaves too much
# noise at every width, and most clearly at $d = 32$, a run that came after the readings. The first is not perfect either,
# with a miss or two beyond 2, and only the authors can say what they did. So [our verdicts](#Verdicts) follow the recipe
# as printed.
#
# ## Is the steep fall the penalty's doing?
#
# The handicap casts a doubt on the first dial. A stronger penalty lowers the noise, and layer 10 tends to shrink
# further in a wider network.

# %%
published = sl.load_runs()
layer10 = [published[name].probes().query("layer == 10") for name in full["id"]]
full = full.assign(scale=[rows["scale"].max() for rows in layer10])

scales = sl.by_width(full)[["scale"]]
scales["α / scale²"] = PRINTED_ALPHA / scales["scale"] ** 2
scales

# %% [markdown]
# So the same printed $\alpha$ is over thirty times as strong at $d = 32$ as at $d = 4$. Some of the fall that the paper
# credits to width could be the penalty's. We can take that away in two ways. From the sweep we can read each run's
# noise under the penalty that $d = 4$ feels, as if all had its scale. And the scaled probe gives them all a scale of 1,
# which is a far weaker penalty.

# %%
covered = full[full["id"].isin(sweep["id"])].set_index("id")
alphas = PRINTED_ALPHA * (covered["scale"] / scales.loc[4, "scale"]) ** 2
for name, alpha in alphas.items():
    curve = sweep[sweep["id"] == name].sort_values("alpha")
    between = np.interp(np.log(alpha), np.log(curve["alpha"]), curve["noise"])
    covered.loc[name, "even_noise"] = between

columns = {
    "as printed": "noise",
    "all at the scale of d = 4": "even_noise",
    "all at a scale of 1": "scaled_noise",
}
slopes = pd.Series(
    {name: sl.fit_scaling(covered, y).exponent for name, y in columns.items()}
)
left = slopes / slopes["as printed"]
pd.DataFrame({"noise's exponent": slopes, "share left": left.map("{:.0%}".format)})

# %% [markdown] table="table-vgg16-confound"
# **The noise's exponent at equal scale**, in the full runs that the sweep covers.

# %% tags=["remove-input"]
vgg5 = sl.load_results().query(
    "arch == 'vgg5' and schedule == 'paper' and variant == ''"
)
chapter.check(
    "layer 10 tends to shrink further in a wider network; over thirty times as strong",
    lambda: (
        sl.fit_scaling(full, "scale").exponent < -0.2
        and 30 < (scales.scale[4] / scales.scale[32]) ** 2 < 45
    ),
)
chapter.check(
    "the sweep covers the penalties that we interpolate",
    lambda: alphas.between(sweep.alpha.min(), sweep.alpha.max()).all(),
)
chapter.check(
    "some of the steepness is the probe's, and most of it is left",
    lambda: left.iloc[1:].between(0.6, 0.99).all(),
)
chapter.check(
    "still steeper than VGG-5's",
    lambda: slopes.max() < sl.fit_scaling(vgg5, "noise").exponent - 0.1,
)

# %% [markdown]
# Some of the steepness is the probe's, so the exponent's value depends on how the layer is read. But **most of it is
# left at equal scale**, and either way the fall is still steeper than [VGG-5's](2_2_vgg5.ipynb#table-vgg5-exponents).
#
# ## Is it the paper's power law?
#
# Back to the printed probe, for [our two usual questions](2_1_lenet3.ipynb#table-lenet3-exponents): the slope, and the
# bend.

# %% tags=["remove-input"]
chapter.need_widths("ours")

# %%
exponents = pd.DataFrame(columns=["ours", "low", "high"], dtype=float)
for y in ["error", "noise"]:
    law = sl.fit_scaling(ours, y, sigma=sl.paper.scatter(ours, y))
    exponents.loc[y, ["ours", "low", "high"]] = law.exponent, *law.interval
    if widths.index.isin(paper.index).all():  # the paper's, over the same widths
        theirs = sl.fit_scaling(paper.loc[widths.index], y)
        exponents.loc[y, "the paper's"] = theirs.exponent

exponents

# %% [markdown] table="table-vgg16-exponents"
# **VGG-16's exponents at layer 10**, with the low and the high end of our 95% intervals.

# %%
bends = {}
for y in ["error", "noise"]:
    for whose, means in [("our", sl.by_width(ours)), ("paper's", paper)]:
        law = sl.fit_scaling(means, y)
        bends[f"{whose} {y}"] = means[y] / law(means.index) - 1

bends = pd.DataFrame(bends)
bends.map("{:+z.1%}".format, na_action="ignore").fillna("")

# %% [markdown] table="table-vgg16-bend"
# **How far each mean lies from its power law**, in our full runs and in the paper's Table 6. Each column has its own
# line, through the widths that it has.

# %% tags=["remove-input"]
largest = bends.abs().max()
chapter.check(
    "both slopes are the paper's",
    lambda: verdicts.of(chapter, "*-law-vgg16") == {"reproduced"},
)
chapter.check(
    "the error to a few per cent; the paper's own noise misses by over a fifth",
    lambda: (
        largest[["our error", "paper's error"]].max() < 0.05
        and largest["paper's noise"] > 0.2
    ),
)
chapter.check(
    "above the line at d = 8 and 16, and below it at d = 4 and 32",
    lambda: all(
        list(bends.loc[[4, 8, 16, 32], noise] > 0) == [False, True, True, False]
        for noise in ["our noise", "paper's noise"]
    ),
)

# %% [markdown]
# Both slopes are the paper's: our probe's errors are too high, but they fall at the same rate. The error keeps within a
# few per cent of its line. The noise is a much rougher power law, which the paper's own means miss by over a fifth.
# Ours bend in the same way, above the line at $d = 8$ and 16, and below it at $d = 4$ and 32.
#
# ## Try it
#
# Here is layer 10 of the run that we loaded. Search for a class, and see what company it keeps. How far can you lower
# the threshold before the green comes back?

# %%
run.explorer(threshold)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
(of_the_error,) = verdicts.judged(chapter, "error-values-vgg16")
if of_the_error["whole"]:
    show.text(
        "The first verdict is on the probe as printed. The *whole network* has these errors: "
        + show.plain(of_the_error["whole"])
    )
verdicts.table(chapter, "2_3_vgg16", "no-negatives-vgg16")

# %% [markdown]
# ## Exercises
#
# ### 1. Why was VGG-5 spared?
#
# VGG-5 has batch norms too, and yet its probe did as well as its network. Why? Check your answer with the size of each
# network's `class_means`.

# %% [markdown]
# #### Solution

# %%
sizes = {}
for arch in ["vgg5", "vgg16"]:
    maps = sl.load_run(arch, 16, schedule="paper", data="cifar100").class_means
    sizes[arch] = np.sqrt(np.mean(maps**2))

pd.DataFrame({"root mean square at d = 16, seed 0": sizes})

# %% [markdown]
# VGG-5 is measured at its last layer, which feeds the outputs and no batch norm. If that layer shrank, the answers
# would suffer, so it stays more than twenty times as large.
#
# ### 2. Does width help at every depth?
#
# Fit the noise against $d$ at each layer, from the table `probes`. Where does it fall fastest?

# %% [markdown]
# #### Solution

# %% tags=["remove-input"]
chapter.need_widths("probes", fitted=["noise"])

# %%
means = probes.pivot_table("noise", "d", "layer")
by_layer = means.apply(lambda noise: sl.fit_power_law(noise.index, noise).exponent)
by_layer.to_frame("noise's exponent")

# %% [markdown]
# Width does next to nothing for layer 2, ever more up to layer 10, and next to nothing again for layer 13. So the two
# dials are not independent, and in this respect layer 2 is *not* like LeNet-3's, whose noise falls with width. LeNet-3's second layer is trained to feed
# the outputs, and VGG-16's to feed eleven more layers.

# %% tags=["remove-input"]
chapter.check(
    "more than twenty times as large", lambda: sizes["vgg5"] > 20 * sizes["vgg16"]
)
chapter.check(
    "next to nothing for layer 2, and ever more up to layer 10",
    lambda: abs(by_layer[2]) < 0.17 and by_layer.loc[:10].is_monotonic_decreasing,
)
chapter.check("next to nothing for layer 13", lambda: abs(by_layer[13]) < 0.17)

# %% [markdown]
# ## What we learnt
#
# - Widening is like deepening: a filter is quieter in a wider VGG-16, and in a later layer, up to layer 10. The steep
#   fall with width is the paper's, and most of it is left when all widths have the same scale.
# - Our whole networks have the paper's error. Our probes of layer 10, trained as printed, do not.
# - A probe can fail where its layer does not. A layer that feeds a **batch norm** shrinks in training, and the probe's
#   L2 penalty then holds it back. Look at a layer's scale before you probe it.
#
# [The discussion](3_discussion.ipynb) sets the three networks side by side.
