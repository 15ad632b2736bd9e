# %% [markdown]
# # 4.10 Negative elements: does a filter also say no?
#
# A green element of [a clipped matrix](2_1_lenet3.ipynb#fig-clusters) is a strong vote *against* an output.
# [Tevet et al. (2024)](../book/bibliography.md) find about five times as much green in the rows of a cluster's classes as in other
# rows, and read it as a second mechanism: a filter that sees one of its own classes also pushes other outputs down.
#
# We get the same count, but most of it has a plainer cause: those rows are louder, in both directions. We also find that the
# negative elements fade as a network widens, and much faster in the VGGs than in LeNet-3.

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
from shallowlib.book import census, show, verdicts
from shallowlib.book.chapter import Chapter

chapter = Chapter("4_10_negative_elements", globals())
chapter.need_run("lenet3")

# %%
run = sl.load_run(
    "lenet3", d, seed=seed, schedule=schedule, epochs=epochs, data=data, runs=runs
)
print(run)

# %% [markdown]
# ## The paper's count
#
# Make a long table with a line for every element of every live filter. It says whether the element is strong, and with
# which sign, and whether its row and its column belong to a class in one of that filter's clusters.


# %%
def elements_of(run):
    fields = run.fields[run.live]  # (filter, class shown, output)
    clustered = np.zeros(fields.shape[:2], dtype=bool)  # (filter, label)
    for f, M in enumerate(fields):
        clustered[f, sl.find_clusters(M, threshold).members] = True

    f, row, column = np.indices(fields.shape).reshape(3, -1)
    table = pd.DataFrame()
    table["negative"] = fields.ravel() <= -threshold
    table["positive"] = fields.ravel() >= threshold
    table["cluster_row"] = clustered[f, row]
    table["cluster_column"] = clustered[f, column]
    return table


elements = elements_of(run)

# %% [markdown]
# The mean of a column of yes and no is a probability. We take it in the two kinds of row, and divide.


# %%
def chances(elements, kinds):
    inside = elements.loc[elements["cluster_row"], kinds].mean()
    outside = elements.loc[~elements["cluster_row"], kinds].mean()
    table = {"in a cluster's row": inside, "in another row": outside}
    return pd.DataFrame(table | {"ratio": inside / outside})


chances(elements, ["negative"])

# %% [markdown]
# The paper's figures for this network give 0.115 and 0.021, a ratio of 5.5. (It prints 5.33, through
# [a slip in the arithmetic](../book/choices.md).) This run's figures are close.
#
# ## A control
#
# But there is a plainer way to get such a ratio. A filter fires more for its own classes, and a stronger signal magnifies
# the *whole* row, with both its signs. A row that is merely louder has more strong elements of every kind. So do the
# positive elements gather in the clusters' rows too?
#
# We must take care where we look, because the two signs live in different columns.

# %%
in_columns = elements["cluster_column"]
shares = elements.loc[in_columns].sum() / elements.sum()
print(f"The clusters' columns are {in_columns.mean():.0%} of all columns.")
for sign in ["positive", "negative"]:
    print(f"They hold {shares[sign]:.1%} of the {sign} elements.")

# %% [markdown]
# The clusters' own few columns hold most of the positive elements, and next to none of the negative ones. Where they cross
# the clusters' rows lie the clusters themselves, which are positive by definition. A fair comparison leaves those columns
# out. In the others both signs are free to appear, and every positive element is noise.

# %%
control = chances(elements[~in_columns], ["negative", "positive"])
control

# %% [markdown]
# Noise gathers in the clusters' rows even more than the negative elements do. Those rows are loud in both directions.
#
# We can also put it to the test directly. Measure each row's loudness, as the root mean square of its elements, and turn all
# the rows of a filter to the same volume. If its own classes make a filter say *no* in a special way, that should survive.


# %%
def at_equal_loudness(run):
    """Whether each element is negative, once a filter's rows are all equally loud."""
    fields = run.fields[run.live]
    loudness = np.sqrt((fields**2).mean(axis=2, keepdims=True))
    loudness /= loudness.mean(axis=1, keepdims=True)  # 1 for the filter's average row
    # To turn a row down is to raise its threshold.
    return (fields < -threshold * loudness).ravel()


evened = elements.assign(negative=at_equal_loudness(run))
chances(evened, ["negative"])

# %% tags=["remove-input"]
chapter.check(
    "ours are close",
    lambda: np.allclose(
        chances(elements, ["negative"]), [[0.115, 0.021, 5.5]], rtol=0.15
    ),
)
chapter.check(
    "most of the positive elements, and next to none of the negative",
    lambda: (
        shares.positive > 0.6 and shares.negative < 0.01 and in_columns.mean() < 0.1
    ),
)
chapter.check(
    "noise gathers even more",
    lambda: control.ratio.positive > control.ratio.negative > 2,
)
chapter.check(
    "about one and a half",
    lambda: 1.35 < chances(evened, ["negative"]).ratio.item() < 1.65,
)

# %% [markdown]
# The ratio drops from about six to about one and a half. Is that so in other networks too? We repeat all three counts in every
# full run of LeNet-3.

# %%
runs_by_id = sl.load_runs(runs)
results = sl.load_results(runs, threshold=threshold).dropna(subset="noise")
dataset, variant = run.summary["dataset"], run.summary["variant"]
alike = results.query("schedule == @schedule")
alike = alike.query("dataset == @dataset and variant == @variant")
ours = alike.query("arch == 'lenet3'")

# %% tags=["remove-input"]
if (schedule, dataset, variant) == ("paper", "cifar100", ""):
    show.text(census.sentence(chapter, "lenet3"))
chapter.need_widths("ours", widths=1, fitted=[])


# %%
def ratios_of(run):
    elements = elements_of(run)
    outside = chances(elements.query("not cluster_column"), ["negative", "positive"])
    evened = elements.assign(negative=at_equal_loudness(run))
    return {
        "the paper's count": chances(elements, ["negative"])["ratio"].item(),
        "negative, outside": outside["ratio"]["negative"],
        "noise, outside": outside["ratio"]["positive"],
        "at equal loudness": chances(evened, ["negative"])["ratio"].item(),
    }


by_run = [ratios_of(runs_by_id[name]) for name in ours["id"]]
ratios = pd.DataFrame(by_run, ours["d"]).groupby("d").mean()
ratios

# %% [markdown] table="table-cluster-rows"
# **How many times likelier a strong element is in a cluster's row than in another**, in full runs of LeNet-3, as means over seeds. The paper has
# 5.5 at $d = 42$. "Outside" counts only the columns outside the clusters.

# %% tags=["remove-input"]
excess = ratios - 1
chapter.check(
    "five or six times at d = 42, and smaller in a thin network",
    lambda: (
        4.5 < ratios["the paper's count"][42] < 6.5
        and ratios["the paper's count"][3] < 0.7 * ratios["the paper's count"][42]
    ),
)
chapter.check(
    "at every width the noise gathers more",
    lambda: all(ratios["noise, outside"] > ratios["negative, outside"]),
)
chapter.check(
    "equal loudness removes most of the excess",
    lambda: (excess["at equal loudness"] / excess["the paper's count"]).mean() < 0.4,
)
chapter.need_widths("ours", fitted=["noise", "negatives"])

# %% [markdown]
# Counted the paper's way, our ratio is five or six at $d = 42$, and smaller in a thin network. At every width the noise gathers in the clusters'
# rows more than the negative elements do. Equal loudness removes most of the excess. **So the ratio is poor evidence of a
# separate mechanism.** The negative elements may still help the network, but this count cannot say.
#
# ## Fewer with width?
#
# The paper says that LeNet-3's negative elements become fewer as it widens, but shows no numbers.

# %%
ax = sl.plot.scaling(ours, "negatives", label="negative elements")
sl.plot.scaling(ours, "noise", label="noise", ax=ax)
ax.set_ylabel("elements per filter")
plt.show()

# %% [markdown] figure="fig-negatives" alt="Negative elements and noise per filter against width on log-log axes. The two fall together, almost on one line."
# **LeNet-3's negative elements and its noise against width**, in the runs of the table above.

# %% tags=["remove-input"]
means = sl.by_width(ours)
chapter.check(
    "they fall, and a filter has about as many as it has noise",
    lambda: (
        sl.fit_scaling(ours, "negatives").falls
        and (means["negatives"] / means["noise"]).between(0.75, 1.3).all()
    ),
)

# %% [markdown]
# They do fall, and nearly in step with the noise: at every width a filter has about as many negative elements as noise.
# [A later chapter](beyond_3_negatives.ipynb) asks how they scale, which the paper leaves open.
#
# ## None with depth?
#
# The paper also says that negative elements have "completely disappeared" in the measured layers of VGG-5 and VGG-16. It
# does not say at which width it looked, or at how many filters. So we count them in every filter at every width, and give the mean
# filter, the median filter, and the share of filters that have none.

# %%
titles = {"vgg5": "VGG-5", "vgg16": "VGG-16"}
vggs = alike.query("arch in @titles")

# %% tags=["remove-input"]
chapter.need_widths("vggs", widths=1, fitted=[])


# %%
def summary_of(layer):
    counts = (layer.fields[layer.live] <= -threshold).sum(axis=(1, 2))  # by filter
    return {
        "mean": counts.mean(),
        "median": np.median(counts),
        "% with none": 100 * np.mean(counts == 0),
    }


# %%
by_run = [summary_of(runs_by_id[name]) for name in vggs["id"]]
groups = pd.DataFrame(by_run, vggs.index).groupby([vggs["arch"], vggs["d"]])

green = groups.mean().sort_index(ascending=[False, True])
green.insert(0, "seeds", groups.size())
green.rename(index=titles)

# %% [markdown] table="table-deep-negatives"
# **Negative elements per filter in the VGGs' measured layers**, in full runs, as means over seeds. A matrix has 10,000 elements.

# %%
for arch in green.index.unique("arch"):
    style = {"vgg5": "C1s-", "vgg16": "C2^-"}[arch]
    plt.semilogx(green.loc[arch, "% with none"], style, label=titles[arch])
plt.axhline(100, color="black", linestyle="--", label="the paper's claim")
plt.xticks([4, 8, 16, 32, 64], [4, 8, 16, 32, 64])
plt.minorticks_off()
plt.xlabel("width d")
plt.ylabel("filters with no negative element, %")
plt.legend(loc="upper left", bbox_to_anchor=(0, 0.92))
plt.show()

# %% [markdown] figure="fig-deep-negatives" alt="Two lines that rise with width from near zero towards a dashed line at 100%. VGG-16's rises much sooner than VGG-5's."
# **The share of filters that have no negative element**, from the table above.

# %% [markdown]
# **It takes width as well as depth.** The thinnest VGGs have hundreds of negative elements per filter, as LeNet-3 has. But widening
# removes them quickly. The median filter of VGG-16 has none from $d = 16$ on. At $d = 32$, VGG-16 is as the paper describes it:
# over 99% of its filters have none.
#
# The verdicts judge the claim at $d = 64$, the width of the standard networks. At that width, a little over half of
# VGG-5's filters have none, and the rest bring the mean to a handful. So the claim holds narrowly for a typical filter, and fails
# for the layer as a whole. The paper does not say which of the two it means.
#
# In VGG-16 the count also depends on the probe. Here is one run, with the probe as the paper prints it and with
# [our scaled probe](2_3_vgg16.ipynb#Batch-norm-lets-a-layer-shrink).

# %%
vgg16 = sl.load_run("vgg16", 16, schedule="paper", data="cifar100")
print(vgg16)

probes = {"as printed": vgg16, "scaled": vgg16.scaled}
by_probe = pd.DataFrame([summary_of(layer) for layer in probes.values()], list(probes))
by_probe

# %% [markdown] table="table-negatives-by-probe"
# **Negative elements per filter of VGG-16's layer 10, through two probes**, in the full run at $d = 16$, seed 0.

# %% tags=["remove-input"]
thinnest = green.groupby("arch").first()
chapter.check(
    "the thinnest VGGs have hundreds", lambda: thinnest["mean"].between(150, 600).all()
)
chapter.check(
    "a little over half of VGG-5's filters have none at d = 64, and the mean is a handful",
    lambda: (
        50 < green["% with none"]["vgg5", 64] < 65 and 2 < green["mean"]["vgg5", 64] < 8
    ),
)
chapter.check(
    "in VGG-16 most filters have none from d = 16 on",
    lambda: green["% with none"]["vgg16"].loc[16:].min() > 50,
)
chapter.check("at d = 32, over 99%", lambda: green["% with none"]["vgg16", 32] > 99)
chapter.check(
    "through the scaled probe nearly every filter has some",
    lambda: (
        by_probe["% with none"]["scaled"] < 10 < by_probe["% with none"].iloc[0] / 5
    ),
)

# %% [markdown]
# The filters are the same, and through the scaled probe nearly every one has negative elements. A field matrix belongs to a
# filter *and* its read-out.
#
# ## Verdicts

# %% tags=["remove-input"]
verdicts.table(chapter, "4_10_negative_elements")

# %% [markdown]
# ## Exercises
#
# ### 1. A control that misleads
#
# Do the control carelessly: count the noise over whole rows, taking out only the clusters' own elements. What would you
# have concluded?

# %% [markdown]
# #### Solution

# %%
fields = run.fields[run.live]
noise = fields >= threshold
for f, M in enumerate(fields):
    for cluster in sl.find_clusters(M, threshold).clusters:
        noise[f][np.ix_(cluster, cluster)] = False

careless = chances(elements.assign(noise=noise.ravel()), ["negative", "noise"])
careless

# %% [markdown]
# The opposite: that the negative elements gather more than the noise does. But in a cluster's row we have taken away the
# very places where a positive element is likeliest, and in the other rows we have left them in.
#
# ### 2. No votes against at all?
#
# Take the filters of the VGG-16 above that have no negative element. What share of their elements lies below zero?

# %% [markdown]
# #### Solution

# %%
matrices = vgg16.fields[vgg16.live]
without = matrices[matrices.min(axis=(1, 2)) > -threshold]
print(f"{len(without)} filters, with {np.mean(without < 0):.0%} of elements below zero")

# %% [markdown]
# More than half. These filters do vote against most outputs, but they spread those votes so thinly that none reaches the threshold.

# %% tags=["remove-input"]
chapter.check("the opposite", lambda: careless.ratio.negative > careless.ratio.noise)
chapter.check("more than half", lambda: np.mean(without < 0) > 0.5)

# %% [markdown]
# ## What we learnt
#
# - We get the paper's count: in LeNet-3 at $d = 42$, a negative element is five or six times as likely in a cluster's row.
# - Mostly, those rows are just louder. The noise gathers there even more, and at equal loudness little of the excess is left.
# - LeNet-3's negative elements fall with width, along with its noise.
# - Depth alone does not remove them, since thin VGGs have hundreds per filter. They fade quickly as a VGG widens.
#   VGG-16 has next to none at $d = 32$, and VGG-5 a handful per filter at $d = 64$.
#
# That was the paper's last result. [The scoreboard](scoreboard.ipynb) gathers them all.
