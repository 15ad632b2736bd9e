# %% [markdown]
# # Is less noise the mechanism, or a side effect?
#
# The paper's account of learning goes like this. Each filter votes for the classes in its clusters, and also casts strong
# votes for wrong classes, its **noise**. A wider network has quieter filters, and *therefore* makes fewer mistakes.
#
# Error and noise do fall together, but any two things that depend on the width will, and the noise
# [falls even with shuffled labels](4_9_clusters_and_noise.ipynb#table-chance). So we try to pull them apart, and
# find that less noise is at most a part of the mechanism. In the VGGs the noise does mark classes that get confused, but
# a network can gain from width with no sign that its filters get quieter.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from PIL import Image

import shallowlib as sl

# %% tags=["parameters"]
threshold = 0.3  # for the sections that compare widths
runs = None  # a folder of your own runs, for the same sections

# %% tags=["remove-input"]
from shallowlib.book.chapter import Chapter

chapter = Chapter("beyond_2_mechanism", globals())

# %% [markdown]
# ## One mistake
#
# Take the full run of VGG-5 at $d = 16$, which has 128 filters in its last layer. So that we cannot pick a mistake for its
# looks, we take the *first* test image that it gets wrong. The image is stored with the library.
#
# An output's field, or **logit**, is the sum of 128 votes, one from each filter, and `explain` keeps them apart. Call the
# votes of the filters that have the class in a cluster the **signal**, and the votes of all the other filters the **rest**.
# The rest is much more than the noise: it includes the weak votes, the votes against, and votes for the right class.

# %%
vgg = sl.load_run("vgg5", 16, seed=0, schedule="paper", data="cifar100")
image = Image.open(sl.results_path("mistakes/first.png"))
why = vgg.explain(image, label=vgg.class_names.index("apple"))
why.plot(labels=[why.label, why.answer])

# %% [markdown] figure="fig-votes" alt="A blurred photograph of pink fruit, and bars for apple and orchid. The apple has the longer signal bar, but the rest points backwards for the apple and forwards for the orchid, which ends ahead."
# **How an apple became an orchid**, in VGG-5 at $d = 16$, seed 0. The bar of the rest starts where the signal ends, and ends
# at the logit. The photograph is from CIFAR-100, by Alex Krizhevsky, Vinod Nair and Geoffrey Hinton.

# %% tags=["remove-input"]
signal = why.table()["signal"]
chapter.check(
    "the signal prefers the apple, and the rest makes it an orchid",
    lambda: (
        vgg.class_names[why.answer] == "orchid"
        and signal[why.label] > signal[why.answer]
    ),
)

# %% [markdown]
# The filters that know apples outvote those that know orchids. Then the rest have their say, and turn the answer round.
# That is how the paper pictures a mistake: the clusters are right, and votes from outside them spoil the answer.
#
# ## How typical is that mistake?
#
# We have stored the same split for all 10,000 test images. For each image, the table says by how much the signal and the
# rest prefer the true class to its **rival**, the wrong class with the largest logit.

# %%
votes = pd.read_csv(sl.results_path("mistakes/votes.csv"))
# The file, like why.table(), has the rest under the heading "noise".
votes.columns = votes.columns.str.replace("noise", "rest")
wrong = votes["answer"] != votes["label"]

plt.figure(figsize=(4.8, 4.2))
for chosen, name in [(~wrong, "right"), (wrong, "wrong")]:
    plt.plot("signal", "rest", ".", data=votes[chosen], ms=2, alpha=0.4, label=name)
plt.plot("signal", "rest", "k*", data=votes[wrong].head(1), ms=11, label="our apple")
plt.axhline(0, color="grey", linewidth=0.8)
plt.axvline(0, color="grey", linewidth=0.8)
plt.xlabel("the signal's lead for the true class")
plt.ylabel("the rest's lead for the true class")
for mark in plt.legend().get_lines():
    mark.set(markersize=10, alpha=1)
plt.show()

# %% [markdown] figure="fig-all-votes" alt="A cloud of 10,000 points, cut by a falling diagonal into right answers above and wrong ones below. The wrong ones spread over three quadrants, and the apple is in the lower right one."
# **Every test image of the same run.** The answer is right where the two leads add up to more than zero.

# %% [markdown]
# If the paper's picture were the whole story, the wrong answers would gather where our apple is, at the lower right. They
# spread over three quadrants instead. We count the answers that the rest **spoils**, and the answers at the upper left,
# which it **saves** from a wrong signal. As a control, we count the same answers again with the
# [baseline](beyond_7_noise.ipynb), the vote that ignores the image, taken out of both leads.


# %%
def count(signal, rest):
    return {
        "mistakes": wrong.sum(),
        "spoilt by the rest": (wrong & (signal > 0) & (rest < 0)).sum(),
        "saved by the rest": (~wrong & (signal < 0) & (rest > 0)).sum(),
    }


counts = {
    "as it is": count(votes["signal"], votes["rest"]),
    "no baseline": count(votes["centred_signal"], votes["centred_rest"]),
}
counts = pd.DataFrame(counts)
counts

# %% tags=["remove-input"]
mistakes, spoilt, saved = counts.to_numpy()
chapter.check(
    "one mistake in three, or in four",
    lambda: np.allclose(spoilt / mistakes, [1 / 3, 1 / 4], atol=0.02),
)
chapter.check("it saves more than it spoils", lambda: all(saved > spoilt))

# %% [markdown]
# **Our apple is in the minority.** One mistake in three is of its kind, and one in four without the baseline. In the other
# mistakes the signal itself fails to prefer the true class. And the rest saves more answers than it spoils, so a filter knows
# something about the classes outside its clusters too. [The chapter on pruning](beyond_5_pruning.ipynb) takes those votes
# away, and measures the loss.
#
# ## Do mistakes follow the noise?
#
# Now for the noise itself. A noise element at $(i, j)$ says that the filter, shown class $i$, votes strongly for the wrong
# output $j$. If such votes do harm, the network should often call an $i$ a $j$.
#
# So for each pair of classes we count the filters that have a noise element there, and the filters that hold both classes
# in one cluster. Then we average the network's confusions over the pairs, weighted by each count, and divide by the
# plain average. A ratio of 1 means that the count says nothing about mistakes. We use every full run.

# %%
runs_by_id = sl.load_runs(runs)
results = sl.load_results(runs, threshold=threshold).dropna(subset="error")
results = results.query("dataset == 'cifar100'")

titles = {"lenet3": "LeNet-3", "vgg5": "VGG-5", "vgg16": "VGG-16"}
full = results.query("schedule == 'paper' and variant == '' and arch in @titles")
full = full.groupby("arch").filter(lambda rows: rows["d"].nunique() >= 3)

# %% tags=["remove-input"]
chapter.need_widths("full")


# %%
def at_the_mistakes(layer):
    strong = np.zeros(layer.confusion.shape)
    together = np.zeros(layer.confusion.shape)
    for M in layer.fields[layer.live]:
        strong += M >= threshold
        for cluster in sl.find_clusters(M, threshold).clusters:
            together[np.ix_(cluster, cluster)] += 1

    pairs = ~np.eye(len(strong), dtype=bool)
    filters = pd.DataFrame(
        {"noise": (strong - together)[pairs], "clusters": together[pairs]}
    )
    mistakes = layer.confusion[pairs]
    return mistakes @ filters / filters.sum() / mistakes.mean()


ratios = full["id"].apply(lambda name: at_the_mistakes(runs_by_id[name]))
ranges = ratios.groupby(full["arch"]).agg(["min", "max"])
ranges.reindex(titles).dropna(how="all").rename(titles).rename_axis(None)

# %% [markdown] table="table-mistakes"
# **How many times as often as an average pair a network confuses two classes** that a filter joins by a noise element, or
# holds in one cluster. The least and the most among a family's full runs.

# %% tags=["remove-input"]
in_lenet = full["arch"] == "lenet3"
chapter.check(
    "in LeNet-3 barely", lambda: ratios.noise[in_lenet].between(0.8, 1.4).all()
)
chapter.check("in the VGGs clearly", lambda: all(ratios.noise[~in_lenet] > 1.2))
chapter.check(
    "in every run a cluster is the stronger warning",
    lambda: all(ratios.clusters > ratios.noise),
)

# %% [markdown]
# In the VGGs the mistakes do follow the noise, as the paper's account needs. In LeNet-3 they barely do. And in every run
# a *cluster* is the stronger warning: a network tends to fail where its filters cannot tell two classes apart. Neither
# ratio proves a cause, since two classes that look alike will share filters and be confused for that one reason.
#
# ## Quieter filters, but more of them
#
# An output hears all the filters at once, and a wider layer has more of them. So we add up the noise of the whole layer.
# We also measure what the outputs make of it, with no threshold and no clusters: by how many standard deviations does a
# class's own output stand above the wrong outputs? The median over the classes is the **separation**.


# %%
def separation(name):
    layer = runs_by_id[name]
    fields = np.tensordot(layer.class_means, layer.weight, axes=([1, 2], [1, 2]))
    others = np.ma.masked_array(fields, mask=np.eye(len(fields)))
    return np.ma.median((fields.diagonal() - others.mean(axis=1)) / others.std(axis=1))


full = full.assign(
    total=full["noise"] * (full["filters"] - full["dead"]),
    separation=full["id"].map(separation),
)
headings = {
    "noise": "noise per filter",
    "total": "noise of the layer",
    "separation": "separation",
}

exponents = pd.DataFrame(dtype=float)
for arch, rows in full.groupby("arch"):
    for y, heading in headings.items():
        exponents.loc[titles[arch], heading] = sl.fit_scaling(rows, y).exponent

exponents.sort_values("noise per filter", ascending=False)

# %% [markdown] table="table-layer-noise"
# **Exponents of the width**, fitted to the full runs. A positive exponent is a rise.

# %% tags=["remove-input"]
of_the_layer = exponents["noise of the layer"]
chapter.check(
    "the layer's noise rises in LeNet-3 and VGG-5, and falls only slowly in VGG-16",
    lambda: (
        all(of_the_layer[["LeNet-3", "VGG-5"]] > 0.2)
        and -0.35 < of_the_layer["VGG-16"] < 0
    ),
)
chapter.check(
    "only VGG-16 gets past -1 in the paper's tables too",
    lambda: (
        [sl.fit_scaling(sl.paper.table(arch), "noise").exponent < -1 for arch in titles]
        == [False, False, True]
    ),
)
chapter.check(
    "the separation rises in all three", lambda: all(exponents.separation > 0.1)
)

# %% [markdown]
# The number of filters grows as $d$, so the layer's noise falls only if the exponent per filter is below −1. In the paper's
# own tables, only VGG-16 gets that far. A wider LeNet-3 or VGG-5 has *more* noise in all, and VGG-16's total falls only slowly.
#
# The separation rises in all three families. So the paper's better ratio of signal to noise is real, but it does not need
# less noise to reach the outputs.
#
# ## Filters that learnt nothing
#
# Leave LeNet-3's filters at their random initial weights, and train only the last layer. If quieter filters are the only
# way in which width helps, then here too the error can fall only as the noise does. This control and the exercise below use
# [short runs](4_1_training.ipynb).

# %%
short = results.query("arch == 'lenet3' and schedule == 'short'")

# %% tags=["remove-input"]
chapter.need_widths("short", "variant == ''", "variant == 'untrained'")

# %%
trained = short.query("variant == ''")
untrained = short.query("variant == 'untrained'")

figure, (top, bottom) = plt.subplots(2, figsize=(4.8, 6.4))
for label, rows in [("trained filters", trained), ("random filters", untrained)]:
    sl.plot.scaling(rows, "error", label=label, ax=top)
    sl.plot.scaling(rows, "noise", label=label, ax=bottom)

# %% [markdown] figure="fig-untrained" alt="Above, the error falls with the width for trained and, more slowly, for random filters. Below, the noise falls for trained filters and wanders for random ones."
# **LeNet-3 with trained and with random filters.** Where a width has several seeds, each is a small dot.

# %%
print(sl.fit_scaling(untrained, "error"))
print(sl.fit_scaling(untrained, "noise"))

# %% tags=["remove-input"]
chapter.check(
    "the error falls, and the noise shows no trend",
    lambda: (
        sl.fit_scaling(untrained, "error").falls
        and sl.fit_scaling(untrained, "noise").trend == "shows no clear trend"
    ),
)
chapter.check(
    "at d = 3 and 6 the random filters are the quieter",
    lambda: all((sl.by_width(untrained).noise < sl.by_width(trained).noise)[[3, 6]]),
)

# %% [markdown]
# With random filters the error still falls, though more slowly, and the noise shows no trend, within a wide
# interval. At $d = 3$ and $d = 6$ the random filters are even *quieter* than the trained ones, and far worse.
# Training tells the same story: [LeNet-3's noise rises while it learns](4_1_training.ipynb#fig-noise-curve).
#
# ## Exercises
#
# ### 1. Do two seeds find the same clusters?
#
# If clusters are what a network learns, a second network should learn them again. Load seeds 0 and 1 of VGG-5 at
# $d = 16$, and pair their filters with `sl.compare`. How alike are the pairs? How many clusters do both networks have?

# %% [markdown]
# #### Solution

# %%
first = sl.load_run("vgg5", 16, seed=0, schedule="paper", data="cifar100")
second = sl.load_run("vgg5", 16, seed=1, schedule="paper", data="cifar100")

pairs = sl.compare(first, second, shuffles=5)
print(f"mean similarity: {pairs['similarity'].mean():.2f}")
print(f"with the classes shuffled: {pairs['shuffled'].mean():.2f}")


# %%
def groups(layer):
    """Its different clusters of two classes or more."""
    clusters = layer.memberships().groupby(["filter", "cluster"])["name"]
    return {frozenset(names) for _, names in clusters if len(names) > 1}


shared = groups(first) & groups(second)
print(f"{len(groups(first))} and {len(groups(second))} clusters, {len(shared)} in both")

# %% tags=["remove-input"]
chapter.check(
    "over twice as alike as chance",
    lambda: pairs.similarity.mean() > 2 * pairs.shuffled.mean(),
)
chapter.check("hardly any recurs", lambda: len(shared) < 0.05 * len(groups(first)))

# %% [markdown]
# A similarity of 1 would be the same matrix. The paired filters are over twice as alike as chance makes them, but hardly
# any cluster recurs member for member. Two seeds share themes, and not clusters.
#
# ## What we learnt
#
# - In the VGG-5 that we took apart, votes from outside the clusters cause one mistake in three, and save more answers than
#   they spoil.
# - Mistakes follow the noise in the VGGs and barely in LeNet-3. Classes that share a cluster are confused more often still.
# - A wider LeNet-3 or VGG-5 has quieter filters but more noise in all, and random filters gain from width with no sign of getting
#   quieter. So less noise is at most a part of why width helps.
