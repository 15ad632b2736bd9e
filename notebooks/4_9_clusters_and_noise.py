# %% [markdown]
# # 4.9 Clusters and noise: does it matter how we count?
#
# The paper's case rests on a short algorithm, which makes two arbitrary choices: a threshold, and the order in which it visits
# the classes, or *labels*. The noise falls with width whichever we choose, but the clusters of a single filter often change with the order.
#
# We also run a control that the paper lacks, and give the algorithm the wrong labels. It then finds many clusters too, though
# smaller ones, and a noise that still falls with width.

# %%
from itertools import combinations, permutations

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
from shallowlib.book import verdicts
from shallowlib.book.chapter import Chapter

chapter = Chapter("4_9_clusters_and_noise", globals())
chapter.need_run("lenet3")

# %% [markdown]
# We use the LeNet-3 of [section 2.1](2_1_lenet3.ipynb), and the field matrices of its live filters. Tables by family use
# [all our full runs](4_8_raw_data.ipynb#table-raw-data).

# %%
run = sl.load_run(
    "lenet3", d, seed=seed, schedule=schedule, epochs=epochs, data=data, runs=runs
)
fields = run.fields[run.live]  # (filter, class shown, output)
print(run)

titles = {"lenet3": "LeNet-3", "vgg5": "VGG-5", "vgg16": "VGG-16"}
dataset, variant = run.summary["dataset"], run.summary["variant"]
runs_by_id = sl.load_runs(runs)
results = sl.load_results(runs, threshold=threshold).dropna(subset="noise")
ours = results.query("arch in @titles and schedule == @schedule")
ours = ours.query("dataset == @dataset and variant == @variant")

# %% tags=["remove-input"]
chapter.need_widths("ours", widths=1, fitted=[])

# %% [markdown]
# ## The algorithm
#
# It is easiest to watch on an invented filter, in a world of six classes.

# %%
things = np.array(["cat", "bus", "dog", "oak", "fox", "van"])
toy = np.array([
    [ 1.0, -0.5,  0.7,  0.0,  0.5, -0.1],
    [ 0.1,  0.6,  0.4,  0.1,  0.0,  0.5],
    [ 0.8, -0.4,  0.9,  0.2,  0.4,  0.0],
    [ 0.0,  0.1,  0.4,  0.2, -0.1,  0.1],
    [ 0.6, -0.2,  0.2,  0.0,  0.5,  0.1],
    [-0.1,  0.4,  0.1,  0.0,  0.2,  0.7],
])  # fmt: skip

# %% [markdown]
# Only a label with a strong vote for itself can be in a cluster. Call two such labels **friends** if each votes strongly
# for the other. The first label starts a cluster, each later one joins if it is a friend of every member, and those that
# are left over try again among themselves. The strong votes outside the clusters are the noise.

# %%
strong = toy >= 0.3
waiting = list(np.flatnonzero(strong.diagonal()))
clusters = []
while waiting:
    cluster = []
    for j in waiting:
        if all(strong[i, j] and strong[j, i] for i in cluster):
            cluster.append(j)
    clusters.append(cluster)
    waiting = [j for j in waiting if j not in cluster]
noise = strong.sum() - sum(len(cluster) ** 2 for cluster in clusters)

found = sl.find_clusters(toy, 0.3)
assert (found.clusters, found.noise) == (clusters, noise)  # the library agrees
sl.plot.clusters(found, class_names=things)

# %% [markdown] figure="fig-by-hand" alt="A six by six matrix with three white blocks on its diagonal, for cat and dog, bus and van, and fox, and five yellow squares."
# **The invented filter**, clipped and reordered.

# %% [markdown]
# The fox is a near miss. It is a friend of the cat but not of the dog, so it ends as a cluster of one, and its three
# strong links to those two count as noise. Noise need not be nonsense.
#
# ## Why 0.3?
#
# The paper describes 0.3 as the cut between a matrix's high and low values. If there were two kinds of value, a histogram
# of all the elements would have a valley between them.

# %%
plt.hist(fields.ravel(), bins=np.linspace(-1, 1, 41), log=True, edgecolor="white")
for cut in (-threshold, threshold):
    plt.axvline(cut, color="black", linestyle="--")
plt.xticks([-1, -0.5, 0, 0.5, 1])
plt.xlabel("element of a field matrix")
plt.ylabel("elements")
plt.show()

# %% [markdown] figure="fig-elements" alt="A histogram on a logarithmic scale, peaked at zero, with tails on both sides that fall smoothly through the threshold."
# **The elements of every live filter** of the run above, apart from the few below −1. The dashed lines are the threshold.
# The last bar holds each matrix's largest element.

# %% tags=["remove-input"]
chapter.check(
    "there is no valley",
    lambda: (
        all(np.diff(np.histogram(fields, np.linspace(0, 0.9, 19))[0]) < 0)
        and np.mean(fields < -1) < 0.001
    ),
)

# %% [markdown]
# There is no valley. The counts fall smoothly through 0.3, so the threshold is a convention. That does no harm if the
# conclusion survives a change in it, and the paper reports similar results from 0.1 to 0.6. We fit the noise against width at
# each of those.

# %%
cuts = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
by_cut = pd.concat(sl.load_results(runs, threshold=cut) for cut in cuts)
by_cut = by_cut[by_cut["id"].isin(ours["id"])]
by_cut = by_cut.groupby("arch").filter(lambda rows: rows["d"].nunique() >= 3)

# %% tags=["remove-input"]
chapter.need_widths("by_cut", fitted=["noise"])

# %%
exponents = pd.DataFrame(columns=list(titles), dtype=float)
for (cut, arch), rows in by_cut.groupby(["threshold", "arch"]):
    exponents.loc[f"threshold {cut}", arch] = sl.fit_scaling(rows, "noise").exponent

exponents.dropna(axis=1).rename(columns=titles)

# %% [markdown] table="table-thresholds"
# **The noise's exponent at six thresholds**, from our full runs.

# %% tags=["remove-input"]
chapter.check("the noise falls wherever we cut", lambda: exponents.max(axis=None) < 0)
chapter.check(
    "always most steeply in VGG-16", lambda: all(exponents.idxmin(axis=1) == "vgg16")
)
chapter.check(
    "LeNet-3's is several times as steep at 0.6 as at 0.1",
    lambda: exponents["lenet3"].iloc[-1] / exponents["lenet3"].iloc[0] > 2.5,
)

# %% [markdown]
# The noise falls wherever we cut, and always most steeply in VGG-16. But LeNet-3's exponent is several times as steep at 0.6
# as at 0.1, so quote an exponent of the noise with its threshold.
#
# ## What does chance give?
#
# A filter has a few clusters. Would it have any if its votes had nothing to do with the class shown? `run.shuffled()` deals each
# class's images to another label, so every matrix keeps its rows, and none of them is in its place. Guess before you read on:
# how many clusters will there be, and what happens to the noise?

# %%
measures = ["clusters", "cluster_size", "noise"]
layers = {"real": run, "shuffled": run.shuffled()}

rows = [layer.statistics(threshold) for layer in layers.values()]
chance = pd.DataFrame(rows, list(layers), dtype=float)[measures]
chance.insert(0, "error", [layer.error for layer in layers.values()])
chance

# %% [markdown]
# The shuffled network is almost always wrong. Yet it has about 70% as many clusters, and its noise rises by under a tenth.
#
# Both have a plain reason. A filter's strong votes [lie in a few columns](2_1_lenet3.ipynb#fig-field-matrix), and a column crosses
# the diagonal wherever the rows are put. And a shuffle keeps every strong vote: it only moves a few from the clusters to the noise.
#
# Now the same for all the paper's networks, with five shuffles of every run.

# %%
draws = []
for row in ours.itertuples():
    one = runs_by_id[row.id]
    for draw in range(5):
        statistics = one.shuffled(draw).statistics(threshold)
        draws.append({"arch": row.arch, "d": row.d, **statistics})

families = [arch for arch in titles if arch in set(ours["arch"])]  # by depth
real = ours.groupby(["arch", "d"])[measures].mean().loc[families]
shuffled = pd.DataFrame(draws).groupby(["arch", "d"])[measures].mean()
shuffled = shuffled.reindex(real.index).astype(float)

both = real.map("{:.1f}".format) + shuffled.map(" / {:.1f}".format)
both.rename(index=titles)

# %% [markdown] table="table-chance"
# **Real / shuffled**: the clusters per filter, their size, and the noise per filter, as means over our full runs and their shuffles.

# %% [markdown]
# The number of clusters alone says little: a thin LeNet-3 has about as many by chance. But real clusters are larger, at every
# width of every family. Number times size is how many classes a filter has in its clusters, and we compare that with chance.

# %%
classes = real["clusters"] * real["cluster_size"]
above_chance = classes / (shuffled["clusters"] * shuffled["cluster_size"])

for arch, marker in zip(families, "os^", strict=False):
    plt.loglog(above_chance[arch], marker=marker, label=titles[arch], base=2)
plt.axhline(1, color="black", linestyle="--", label="chance")
plt.gca().xaxis.set_major_formatter("{x:g}")
plt.gca().yaxis.set_major_formatter("{x:g}")
plt.xlabel("width d")
plt.ylabel("classes in clusters, real ÷ shuffled")
plt.legend(loc="upper left")
plt.show()

# %% [markdown] figure="fig-chance" alt="Three rising lines, all above the dashed line of chance. LeNet-3's is the lowest, from about 1.5 to about 2, and VGG-16's the highest."
# **How far the clusters are above chance**, from the table before.

# %% tags=["remove-input"]
kept = chance.loc["shuffled"] / chance.loc["real"]
chapter.check(
    "almost always wrong, with 70% as many clusters and under a tenth more noise",
    lambda: (
        chance["error"]["shuffled"] > 0.99
        and 0.65 < kept["clusters"] < 0.75
        and 1 < kept["noise"] < 1.1
    ),
)
chapter.check(
    "a thin LeNet-3 has about as many by chance",
    lambda: abs((shuffled / real)["clusters"]["lenet3", 3] - 1) < 0.25,
)
chapter.check(
    "real clusters are larger at every width",
    lambda: all(real["cluster_size"] > shuffled["cluster_size"]),
)
chapter.check(
    "above chance, and further in wider and in deeper networks",
    lambda: (
        above_chance.min() > 1
        and all(above_chance[a].iloc[-1] > above_chance[a].iloc[0] for a in titles)
        and above_chance.groupby("arch").mean()[list(titles)].is_monotonic_increasing
    ),
)
chapter.check(
    "chance fills about half of a wide LeNet-3's clusters",
    lambda: 1.7 < above_chance["lenet3", 42] < 2.6,
)
chapter.check(
    "the shuffled noise falls with width too",
    lambda: all(
        shuffled["noise"][a].iloc[-1] < shuffled["noise"][a].iloc[0] / 2 for a in titles
    ),
)

# %% [markdown]
# **The clusters are real**, and further above chance in wider and in deeper networks. Still, chance alone would put about half
# as many classes into the clusters of a wide LeNet-3. And the table's shuffled noise falls with width just as the real noise does. So
# a low noise says that a filter casts few strong votes, and not that they are the right ones.
#
# ## Does the order matter?
#
# The algorithm is greedy: a label joins the first cluster that will have it. And CIFAR-100's labels come in alphabetical
# order, which has nothing to do with what they look like. Visit our six backwards, and the fox gets to the cat before the
# dog does.


# %%
def clusters_in_order(M, order, threshold):
    order = np.array(order)
    found = sl.find_clusters(M[np.ix_(order, order)], threshold)
    return sorted(sorted(order[cluster].tolist()) for cluster in found.clusters)


for order in ([0, 1, 2, 3, 4, 5], [5, 4, 3, 2, 1, 0]):
    print([things[cluster].tolist() for cluster in clusters_in_order(toy, order, 0.3)])

# %% [markdown]
# The paper knows this. It expects such cases in "a negligible number of filters", and the averages to stay the same when the
# order is reversed. We count both, in every run.


# %%
def changes(run, order):
    """What another order of the labels does to a run, in per cent."""
    before = run.statistics(threshold)
    reordered = sl.Layer(run.class_means[order], run.weight[order], run.confusion)
    after = reordered.statistics(threshold)
    means = pd.DataFrame([before, after], dtype=float).pct_change().iloc[1]

    other_members, other_sizes = [], []
    for M in run.fields[run.live]:
        usual = clusters_in_order(M, sorted(order), threshold)
        now = clusters_in_order(M, order, threshold)
        other_members.append(now != usual)
        other_sizes.append(sorted(map(len, now)) != sorted(map(len, usual)))
    return {
        "change in mean noise": 100 * means["noise"],
        "change in mean cluster size": 100 * means["cluster_size"],
        "filters with other clusters": 100 * np.mean(other_members),
        "filters with other cluster sizes": 100 * np.mean(other_sizes),
    }


# %%
backwards = np.arange(len(run.class_names))[::-1]
by_run = [changes(runs_by_id[name], backwards) for name in ours["id"]]

moved = pd.DataFrame(by_run, ours["arch"]).groupby("arch").mean().loc[families]
moved.rename(index=titles).T.map("{:.1f}%".format).rename_axis(columns=None)

# %% [markdown] table="table-order"
# **What reversing the labels changes**, as means over each family's full runs.

# %% tags=["remove-input"]
chapter.check(
    "the mean noise and cluster size move by under 1%",
    lambda: all(moved.abs().max().iloc[:2] < 1),
)
chapter.check(
    "most of them in every family",
    lambda: moved["filters with other clusters"].min() > 50,
)
chapter.check(
    "the sizes change in over a third",
    lambda: moved["filters with other cluster sizes"].between(35, 65).all(),
)

# %% [markdown]
# The paper is right about the averages. The mean noise and the mean cluster size move by under 1%. It
# could hardly be otherwise for the noise: the strong votes are the same in any order, and only the few in and around the
# clusters can change sides.
#
# **But the number of filters that change is not negligible.** It is most of them, in every
# family. The paper's own example is narrower, a change in the clusters' *sizes*, and even that happens to over a third of
# the filters. So a list such as "can, fox, leopard, tiger" is partly an accident of the alphabet. Which part?
#
# ## Clusters without an order
#
# We cannot try all 100! orders, and a sample of them could miss the one that parts a pair. Happily, we need not try any:
#
# > Two labels share a cluster in **every** order exactly when they are friends, and have the same other friends.
#
# Suppose that they are such **twins**. A cluster that turns one away turns the other away too. And once a cluster has taken
# one, all its members, then and later, are friends of that one and hence of its twin, who gets in as well.
#
# Now suppose that $a$ has a friend $c$ that $b$ lacks. Start with $c$ and then $a$: they form a cluster, and $b$ is shut out.
# By the same trick, any two friends share a cluster in *some* order, namely one that starts with them.


# %%
def pairs(M, threshold):
    """The pairs of labels that share a cluster in some order, and in every order."""
    strong = M >= threshold
    known = np.flatnonzero(strong.diagonal())
    friends = {i: set(known[strong[i, known] & strong[known, i]]) for i in known}
    some = {(i, j) for i, j in combinations(known, 2) if j in friends[i]}
    every = {(i, j) for i, j in some if friends[i] == friends[j]}
    return some, every


names = np.array(run.class_names)
some, every = pairs(run.fields[run.typical_filter(threshold)], threshold)
for title, chosen in {"in every order": every, "only in some": some - every}.items():
    print(f"{title}:", ", ".join(f"{names[i]}–{names[j]}" for i, j in sorted(chosen)))

# %% [markdown]
# That is the filter of section 2.1. Fox, leopard and tiger belong together whatever the order, and so do hamster and wolf.
# Hamster and wolf would have joined the other three, had the tin can not got there first. Now the whole layer:

# %%
counts = pd.DataFrame(columns=["some order", "the usual order", "every order"])
for f, M in enumerate(fields):
    some, every = pairs(M, threshold)
    sizes = [len(cluster) for cluster in sl.find_clusters(M, threshold).clusters]
    usual = sum(size * (size - 1) // 2 for size in sizes)
    counts.loc[f] = len(some), usual, len(every)

settled = (counts["some order"] == counts["every order"]).sum()
print(f"{settled} of {len(fields)} filters have the same clusters in every order")
counts.sum().to_frame("pairs that share a cluster")


# %% tags=["remove-input"]
def together(clusters):
    return {pair for cluster in clusters for pair in combinations(cluster, 2)}


def theorem_holds(M, order):
    some, every = pairs(M, threshold)
    return every <= together(clusters_in_order(M, order, threshold)) <= some


def can_got_there_first():
    M = run.fields[run.typical_filter()]
    fox, hamster, leopard, tiger, wolf = five = [34, 36, 42, 88, 97]
    twins = together([[fox, leopard, tiger], [hamster, wolf]])
    wolf_first = [wolf, *np.delete(np.arange(100), wolf)]
    return pairs(M, 0.3)[1] == twins and five in clusters_in_order(M, wolf_first, 0.3)


chapter.check(
    "twins stay together in any order, and only friends meet",
    lambda: all(
        theorem_holds(M, np.random.RandomState(draw).permutation(len(M)))
        for M in fields
        for draw in range(3)
    ),
)
chapter.check("hamster and wolf would have joined the other three", can_got_there_first)
chapter.check(
    "about a third of the pairs, and under a quarter of the filters",
    lambda: (
        0.3 < counts["every order"].sum() / counts["the usual order"].sum() < 0.38
        and settled < len(fields) / 4
    ),
)

# %% [markdown]
# In this run, about a third of the pairs that the usual order puts together hold in every order, and under a quarter of the
# filters have clusters that no order can change.
#
# ## Verdicts
#
# The rule on the order judges only the averages. The claim of "a negligible number of filters" has no rule, and
# [the count above](#table-order) contradicts it.

# %% tags=["remove-input"]
verdicts.table(chapter, "4_9_clusters_and_noise")

# %% [markdown]
# ## Exercises
#
# ### 1. Trust, but verify
#
# Six labels have only 720 orders. Try them all on the invented filter, and count how often each pair shares a cluster. Does
# `pairs` predict it?

# %% [markdown]
# #### Solution

# %%
met = []
for order in permutations(range(6)):
    for cluster in clusters_in_order(toy, order, 0.3):
        met += combinations(cluster, 2)

times = {pair: met.count(pair) for pair in sorted(set(met))}
assert pairs(toy, 0.3) == (set(times), {pair for pair in times if times[pair] == 720})
for (i, j), count in times.items():
    print(f"{things[i]} and {things[j]}: {count} orders")

# %% [markdown]
# Bus and van are twins. The cat goes with whichever of dog and fox comes first.
#
# ### 2. Any order
#
# The reverse is only one order. Try three random ones on our LeNet-3. Do the means still hold?

# %% [markdown]
# #### Solution

# %%
rng = np.random.RandomState(0)
orders = [rng.permutation(len(run.class_names)) for _ in range(3)]
at_random = pd.DataFrame([changes(run, order) for order in orders], [1, 2, 3])
at_random.T.map("{:.1f}%".format)

# %% [markdown]
# They do, to within 1% for the noise and 3% for the size, while about half of the filters change their clusters.
#
# ### 3. A power law without labels
#
# Fit the shuffled noise of each family against width. How far is its exponent from the real one?

# %% [markdown]
# #### Solution

# %%
slopes = pd.DataFrame(columns=["real", "shuffled"], dtype=float)
for arch in exponents.dropna(axis=1):
    for name, table in {"real": real, "shuffled": shuffled}.items():
        noises = table["noise"][arch]
        slopes.loc[titles[arch], name] = sl.fit_power_law(noises.index, noises).exponent

slopes

# %% [markdown]
# Hardly at all for LeNet-3 and VGG-5: their power laws would be there if every label were wrong. VGG-16's shuffled noise falls
# less steeply than its real noise, since its clusters hold a growing share of the strong votes.

# %% tags=["remove-input"]
chapter.check(
    "within 1% and 3%, while about half of the filters change",
    lambda: (
        all(at_random.abs().max().iloc[:2] < [1, 3])
        and at_random["filters with other clusters"].between(40, 62).all()
    ),
)
flatter = slopes["shuffled"] - slopes["real"]
chapter.check(
    "hardly at all for LeNet-3 and VGG-5, and less steeply for VGG-16",
    lambda: flatter[["LeNet-3", "VGG-5"]].abs().max() < 0.07 and flatter["VGG-16"] > 0,
)

# %% [markdown]
# ## What we learnt
#
# - The threshold is a convention. The noise falls with width at each one from 0.1 to 0.6, but its exponent depends on the choice.
# - Clusters are above chance, and further in deeper networks. Chance alone makes many, so compare yours with `shuffled()`.
# - The noise falls with width even when the labels are wrong. It counts strong votes, and says little about whether they are right.
# - The order of the labels hardly moves a layer's means, but it changes the clusters of most filters. Before you tell a story
#   about two classes in one cluster, check that they are twins.
#
# So much for white and yellow. [The next chapter](4_10_negative_elements.ipynb) is about green.
