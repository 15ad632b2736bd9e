# %% [markdown]
# # 2.2 VGG-5: does it hold with four layers?
#
# One network is an anecdote. The paper's second is twice as deep as [LeNet-3](2_1_lenet3.ipynb), and still shallow by
# today's standards. The law holds here too: a wider VGG-5 makes fewer errors, and each of its filters is less noisy.
# Our runs have the paper's errors, and their noise falls with an exponent near −0.6.
#
# This chapter draws the paper's Figure 3. On the way you will meet the **probe**, the tool with which any layer of any
# network can be measured, and look for the green negative elements, which the paper says are gone.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import shallowlib as sl

# %% tags=["parameters"]
d = 32  # the width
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

chapter = Chapter("2_2_vgg5", globals())
chapter.need_run("vgg5")

# %% [markdown]
# ## The network
#
# Each of the four layers halves the side of the map, and the number of filters doubles from $d$ up to $8d$. So the last
# layer has many filters, each with a tiny map of 2 × 2 numbers. We load a full run with $d = 32$.

# %%
run = sl.load_run(
    "vgg5", d, seed=seed, schedule=schedule, epochs=epochs, data=data, runs=runs
)
print(run)
print(run.class_means.shape)  # (class shown, filter, position in the map)

# %% tags=["remove-input"]
diagrams.architecture("vgg5", d, len(run.class_names))

# %% [markdown] figure="fig-vgg5" alt="An image passes through four convolutions, each followed by pooling, and then one fully connected layer."
# **VGG-5** at $d = 32$, after the paper's Fig. 3(a). Under each layer is the size of what it passes on.
# [The next chapter](2_3_vgg16.ipynb#Batch-norm-lets-a-layer-shrink) explains batch norm, which plays a large part
# there.

# %% [markdown]
# ## A probe
#
# A field matrix needs weights that lead from a filter straight to the outputs. Those weights are the **read-out**, and
# only a network's last layer has one. But we can give one to any layer: cut the trained network there, freeze it, and
# train a fresh read-out on what is left. That read-out is a **probe**.
#
# The paper measures both of its VGGs through a probe. VGG-5 is cut after its last layer, so here we can test the tool:
# the probe should do as well as the read-out that it replaces.

# %%
print(f"test error of the network: {run.summary['network_error']:.1%}")
print(f"test error of the probe:   {run.error:.1%}")

# %% [markdown]
# It does. Remember that, for in the next chapter it will not. From here on, errors and field matrices are the probe's.
#
# ## One filter
#
# The paper shows no matrix of VGG-5. Here is our typical filter, the one with the median noise.

# %%
typical = sl.find_clusters(run.fields[run.typical_filter(threshold)], threshold)
sl.plot.clusters(typical, class_names=run.class_names)

# %% [markdown] figure="fig-vgg5-filter" alt="A nearly black matrix, with a small white block in its corner, some yellow under it, and hardly any green."
# **The typical filter of VGG-5's last layer**, clipped and reordered, in the full run at $d = 32$, seed 0.

# %% tags=["remove-input"]
lenet = sl.load_run("lenet3", 42, schedule="paper", data="cifar100")
earlier = sl.find_clusters(lenet.fields[lenet.typical_filter()])
chapter.check(
    "the probe does as well as the read-out",
    lambda: abs(run.error - run.summary["network_error"]) < 0.005,
)
chapter.check(
    "about half as much yellow, and hardly any green",
    lambda: (
        0.35 < typical.noise / earlier.noise < 0.6
        and 0 < typical.negatives < earlier.negatives / 10
    ),
)

# %% [markdown]
# Set it beside [LeNet-3's typical filter](2_1_lenet3.ipynb#fig-clusters). It has the same parts, clusters in the corner
# and noise in the columns under them. But there is about half as much yellow, and hardly any green. We follow the
# yellow first.
#
# ## Error and noise against width
#
# As before, we keep the runs that differ from ours only in their width and their seed.

# %%
results = sl.load_results(runs, threshold=threshold)
dataset, variant = run.summary["dataset"], run.summary["variant"]
ours = results.query("arch == 'vgg5' and schedule == @schedule")
ours = ours.query("dataset == @dataset and variant == @variant")

# %% tags=["remove-input"]
show.text(census.sentence(chapter, "vgg5"))
chapter.need_widths("ours", widths=1)

# %%
paper = sl.paper.table("vgg5")  # the paper's Table 5
widths = sl.by_width(ours)[["seeds", "error", "noise"]]
headings = {"error": "paper's error", "noise": "paper's noise at 0.3"}
widths.join(paper[list(headings)].rename(columns=headings))

# %% [markdown] table="table-vgg5"
# **Error and noise by width**, as means over our full runs, beside the paper's Table 5.

# %%
sl.plot.scaling(ours, "error", paper=paper)

# %% [markdown] figure="fig-vgg5-error" alt="Test error against width on log-log axes. Our points lie on the paper's, along a falling curve that flattens towards the right."
# **Error against width** in our full runs of VGG-5, after the paper's Fig. 3(b).

# %% [markdown]
# Our errors are within one percentage point of the paper's, at all four of its widths.

# %%
sl.plot.scaling(ours, "noise", paper=paper)

# %% [markdown] figure="fig-vgg5-noise" alt="Mean noise per filter against width on log-log axes. Our points fall with the paper's, along a nearly straight line."
# **Noise against width** in the same runs, after the paper's Fig. 3(c). Where a point has a bar, that is the standard
# deviation between seeds, and the small dots beside it are the seeds.

# %% tags=["remove-input"]
chapter.check(
    "within one percentage point, at all four widths",
    lambda: all((widths.error - paper.error).abs() < 0.01),
)
chapter.check(
    "the noise falls at every step, and to under a third from d = 8 to 64",
    lambda: (
        widths.noise.is_monotonic_decreasing and widths.noise[64] < widths.noise[8] / 3
    ),
)
chapter.need_widths("ours")

# %% [markdown]
# The noise falls at every step, and eight times the width leaves under a third of it.
#
# ## Is it the paper's power law?
#
# We ask [the same two questions](2_1_lenet3.ipynb#table-lenet3-exponents) as of LeNet-3, and begin with the slope.

# %%
exponents = pd.DataFrame(columns=["ours", "low", "high"], dtype=float)
for y in ["error", "noise"]:
    law = sl.fit_scaling(ours, y, sigma=sl.paper.scatter(ours, y))
    exponents.loc[y, ["ours", "low", "high"]] = law.exponent, *law.interval
    if widths.index.isin(paper.index).all():  # the paper's, over the same widths
        theirs = sl.fit_scaling(paper.loc[widths.index], y)
        exponents.loc[y, "the paper's"] = theirs.exponent

exponents

# %% [markdown] table="table-vgg5-exponents"
# **VGG-5's exponents**, with the low and the high end of our 95% intervals.

# %% [markdown]
# We get both of the paper's exponents. The noise's is near −0.6, where the paper has −0.38 for
# LeNet-3. That is the paper's first hint that depth makes the noise fall faster, and
# [the discussion](3_discussion.ipynb) tests it. Now the bend.

# %%
bends = {}
for y in ["error", "noise"]:
    for whose, means in [("our", sl.by_width(ours)), ("paper's", paper)]:
        law = sl.fit_scaling(means, y)
        bends[f"{whose} {y}"] = means[y] / law(means.index) - 1

bends = pd.DataFrame(bends)
bends.map("{:+z.1%}".format, na_action="ignore").fillna("")

# %% [markdown] table="table-vgg5-bend"
# **How far each mean lies from its power law**, in our full runs and in the paper's Table 5. Each column has its own line.

# %% tags=["remove-input"]
error_bends = [bends[name].dropna() for name in ["our error", "paper's error"]]
chapter.check(
    "we get both of the paper's exponents",
    lambda: verdicts.of(chapter, "*-law-vgg5") == {"reproduced"},
)
chapter.check(
    "the noise's is near -0.6", lambda: abs(exponents.ours.noise + 0.6) < 0.12
)
chapter.check(
    "to a few per cent, and above the line at both ends",
    lambda: all(
        bend.abs().max() < 0.05 and bend.iloc[[0, -1]].min() > 0 for bend in error_bends
    ),
)

# %% [markdown]
# As in LeNet-3, the error stays within a few per cent of the line, and lies above it at both ends. Each doubling of the
# width buys less than the one before.
#
# ## Are the negative elements gone?
#
# LeNet-3's filters have hundreds of strong votes *against* an output. The paper says that VGG-5's have none, though not
# at which width it looked. One picture cannot settle that, so we count.

# %%
green = sl.by_width(ours, "negatives")[["negatives"]]
green.rename(columns={"negatives": "negative elements per filter"})

# %% tags=["remove-input"]
chapter.check(
    "over two hundred at d = 8, and a handful at d = 64",
    lambda: green.negatives[8] > 200 and 2 < green.negatives[64] < 8,
)
chapter.check(
    "they fall at every step", lambda: green.negatives.is_monotonic_decreasing
)
chapter.check(
    "they fade faster than the noise",
    lambda: sl.fit_scaling(ours, "negatives").exponent < 1.5 * exponents.ours.noise,
)

# %% [markdown]
# They fade with width, and much faster than the noise does. At $d = 8$ a filter has over two hundred, so depth alone
# does not remove them. At $d = 64$ a handful are left among a filter's 10,000 elements: nearly gone, but not quite.
# [Section 4.10](4_10_negative_elements.ipynb#table-deep-negatives) counts the filters that have none at all.
#
# ## Try it
#
# These are the filters of the run that we loaded. Can you find one with no green? Lower the threshold, and see how soon
# it comes back.

# %%
run.explorer(threshold)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
verdicts.table(chapter, "2_2_vgg5", "no-negatives-vgg5")

# %% [markdown]
# ## Exercises
#
# ### 1. What does a doubling buy?
#
# Under a power law, each doubling of $d$ takes the same share off the error. Does it, in the paper's own table? And off
# the noise?

# %% [markdown]
# #### Solution

# %%
saved = -100 * paper[["error", "noise"]].pct_change().dropna()
saved.add_suffix(" saved (%)")

# %% [markdown]
# For the error, no: the last doubling buys less than half of what the first did. The noise loses about a third each
# time.
#
# ### 2. Make the green go away
#
# A higher threshold leaves fewer negative elements. How high must it be for half of the filters of `run` to have none?
# And for all of them?

# %% [markdown]
# #### Solution

# %%
deepest = -run.fields[run.live].min(axis=(1, 2))  # each filter's most negative element
print(f"half of the filters: above {np.median(deepest):.2f}")
print(f"all of them:         above {deepest.max():.2f}")

# %% [markdown]
# The paper's 0.3 is only a little too low for half of the filters. For all of them, the threshold would have to be more
# than twice as high.
#
# ### 3. Should a faint filter count as much as a strong one?
#
# Each field matrix is divided by its largest element, so every filter counts alike in the mean noise, however little
# say it has in the answer. `run.table` keeps that element as the filter's `strength`. Are the faint filters the quiet
# ones?

# %% [markdown]
# #### Solution

# %%
filters = run.table(threshold).query("not dead")

plt.plot(filters["strength"], filters["noise"], ".")
plt.xlabel("strength: the largest element before the division")
plt.ylabel("noise")
plt.show()

# %% [markdown] figure="fig-vgg5-strength" alt="Noise against strength, with a dot for each filter. The dots fall from a high noise at a low strength to almost none at a high strength."
# **The faint filters are the noisy ones.** Each dot is a live filter of the full run at $d = 32$, seed 0.

# %% [markdown]
# The opposite: the filters with the most say have the least noise. The paper's mean takes no account of strength, and
# so neither does ours.

# %% tags=["remove-input"]
chapter.check(
    "less than half of what the first did; the noise loses about a third each time",
    lambda: saved.error[64] < saved.error[16] / 2 and saved.noise.between(27, 39).all(),
)
chapter.check(
    "a little too low for half, and more than twice as high for all",
    lambda: 0.3 < np.median(deepest) < 0.4 and deepest.max() > 0.6,
)
chapter.check(
    "the filters with the most say have the least noise",
    lambda: filters.noise.corr(filters.strength) < -0.5,
)

# %% [markdown]
# ## What we learnt
#
# - A **probe** is a fresh read-out on a frozen layer. On VGG-5's last layer it does as well as the network's own.
# - The law holds with four layers. Our VGG-5s have the paper's errors, and their noise falls with an exponent near
#   −0.6.
# - The error bends away from a power law by a few per cent, in our runs and in the paper's.
# - Negative elements fade quickly with width, from hundreds per filter to a handful.
#
# Next comes [a network that is really deep](2_3_vgg16.ipynb), in which we can watch the noise layer by layer.
