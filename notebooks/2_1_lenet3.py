# %% [markdown]
# # 2.1 LeNet-3: what does one filter know?
#
# A trained network sorts photographs into 100 classes, and every one of its filters has a say in every answer. What
# would it answer if only *one* filter were allowed to speak?
#
# We ask this of LeNet-3, about the smallest network that can be called convolutional. You will compute a filter's
# **field matrix** in one line, find its **clusters** by hand, and see what happens to them when the network gets wider.
# Everything else in this book is built from these three steps, which are section 2.1 of
# [Tevet et al. (2024)](../book/bibliography.md).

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
from shallowlib.book import census, diagrams, show, verdicts
from shallowlib.book.chapter import Chapter

chapter = Chapter("2_1_lenet3", globals())
chapter.need_run("lenet3")

# %% [markdown]
# ## The network
#
# LeNet-3 has two layers of filters, and then the answer. The first layer has $d$ filters and the second has $16d/6$, so
# one number sets the size of the whole network. We call $d$ the **width**.
#
# Training is the slow part, so the library comes with finished runs. We load one with $d = 42$, the width of the
# paper's Figure 1. It is a **full run**: it was trained on the small photographs of CIFAR-100 with the authors' own
# recipe, and for as long as they trained.

# %%
run = sl.load_run(
    "lenet3", d, seed=seed, schedule=schedule, epochs=epochs, data=data, runs=runs
)
print(run)
print(f"test error: {run.error:.1%}")

# %% tags=["remove-input"]
diagrams.architecture("lenet3", d, len(run.class_names))
chapter.check("three photographs in five", lambda: abs(run.error - 0.4) < 0.03)

# %% [markdown] figure="fig-lenet3" alt="An image passes through two convolutions, each followed by pooling, and then one fully connected layer."
# **LeNet-3** at $d = 42$, after the paper's Fig. 1(a). Under each layer is the size of what it passes on.

# %% [markdown]
# It names three photographs in five correctly, where guessing would get one in a hundred.
#
# ## Silence every filter but one
#
# Each filter of the second layer ends in a small map, 5 × 5 numbers that say how strongly it responds in each part of
# the image. Each of the 100 outputs adds up all the maps, with weights. That sum is the output's **field**, and the
# largest field names the class.
#
# Now keep the weights of one filter, and set all the others to zero. The outputs see the image through a keyhole.

# %% tags=["remove-input"]
diagrams.silencing(len(run.class_names))

# %% [markdown] figure="fig-silencing" alt="Five grids of 25 units are wired to a row of outputs. One grid and its wires are red; the rest are grey."
# **One filter on its own**, after the paper's Fig. 1(b). Each line stands for 25 weights.

# %% [markdown]
# Show this network every test image of class $i$, and average the field on output $j$. That is one element $M(i, j)$ of
# the filter's **field matrix**.
#
# We need not run the network again to get it. A field is a weighted sum, and the average of a weighted sum is the
# weighted sum of the averages. So two arrays are enough, and every run keeps them: each class's average maps, and the
# weights.

# %%
print(run.class_means.shape)  # (class shown, filter, position in the map)
print(run.weight.shape)  # (output, filter, position in the map)

# %% [markdown]
# Pick one filter from both, and multiply. So that we cannot be accused of choosing the prettiest, `typical_filter`
# picks it by a fixed rule, which we will meet [below](#All-the-filters). Then divide by the largest element, which puts
# all filters on one scale.

# %%
f = run.typical_filter(threshold)
M = run.class_means[:, f] @ run.weight[:, f].T  # (class shown, output)
M /= M.max()

assert np.allclose(M, run.fields[f])  # the library has them all ready
sl.plot.matrix(M, class_names=run.class_names)

# %% [markdown] figure="fig-field-matrix" alt="A 100 by 100 matrix, mostly dark, with a few white and green columns. The brightest points are in the rows of tiger and leopard."
# **The field matrix of one filter**, in the full run at $d = 42$, seed 0, after the top of the paper's Fig. 1(c). A row
# is the class shown, which the paper calls its *label*, and a column is an output. White is a vote for that output, and green a vote against it.

# %% [markdown]
# A filter that recognised every class would have a white diagonal and nothing else. This one has *columns*. Whatever it
# is shown, it votes for the same few outputs and against a few others, and little changes from row to row but how
# loudly. It is loudest for a tiger.
#
# ## Find its clusters
#
# To get from shades of grey to something that we can count, we call a vote *strong* if it reaches a **threshold**, for
# which the paper takes 0.3. Start with the diagonal: which classes give a strong vote to their own output? And how do
# those classes vote for each other?

# %%
names = np.array(run.class_names)
strong = M >= threshold
known = np.flatnonzero(strong.diagonal())

pd.DataFrame(M[np.ix_(known, known)], index=names[known], columns=names[known])

# %% [markdown]
# Read along the row of the leopard. Leopards excite the output for *leopard*, but they excite the one for *tiger* even
# more, and foxes do much the same. The filter says "it is one of these", and cannot say which.
#
# Such a group is a **cluster**: a set of classes that all vote strongly for themselves and for each other. To find one,
# go through these classes in order, and let each join if it and every member so far vote for each other.

# %%
cluster = []
for j in known:
    if all(strong[i, j] and strong[j, i] for i in cluster):
        cluster.append(j)

names[cluster].tolist()

# %% [markdown]
# Three furry hunters, and a tin can. Nobody told the filter what belongs together, and it need not agree with us. The
# table shows how close a call it was: the can only just reaches the threshold, and the wolf is shut out because its
# vote for the can only just fails to. The order matters too: had the wolf come first, it and the hamster would have
# taken the can's place. [Section 4.9](4_9_clusters_and_noise.ipynb) finds the pairs that hold in every order.
#
# `find_clusters` repeats our loop on the classes that are left over, until there are none. It also keeps the
# **clipped** matrix, in which a vote is only strong, weak, or strongly negative.

# %%
found = sl.find_clusters(M, threshold)
for members in found.clusters:
    print(", ".join(names[members]))

sl.plot.clipped(found, class_names=run.class_names)

# %% [markdown] figure="fig-clipped" alt="A black matrix with a few broken white columns and scattered green points. The rows of can, fox, hamster, leopard, tiger and wolf are marked, and lie far apart."
# **The same matrix, clipped at the threshold**, after the middle of the paper's Fig. 1(c).

# %% [markdown]
# The clusters are hard to see, because the classes stand in alphabetical order and the fox is far from the tiger. If we
# reorder, or *permute*, them so that each cluster's members are neighbours, the clusters become blocks on the diagonal.

# %%
sl.plot.clusters(found, class_names=run.class_names)

# %% [markdown] figure="fig-clusters" alt="A black matrix with two small white blocks in its top left corner, yellow columns under them, and scattered green columns to the right."
# **The same matrix, clipped and reordered**, after the bottom of the paper's Fig. 1(c).

# %%
sl.plot.clusters(found, class_names=run.class_names, corner=True)

# %% [markdown] figure="fig-corner" alt="A white block of four by four for can, fox, leopard and tiger, and one of two by two for hamster and wolf, with yellow elements around them."
# **Its top left corner, magnified**, like the red box in the paper's Fig. 1(c).

# %% tags=["remove-input"]
chapter.check("it is loudest for a tiger", lambda: names[M.max(1).argmax()] == "tiger")
chapter.check(
    "leopards excite tiger even more",
    lambda: names[M[42].argmax()] == "tiger" == names[M[34].argmax()],
)
chapter.check(
    "three animals and a can",
    lambda: list(names[cluster]) == ["can", "fox", "leopard", "tiger"],
)
chapter.check(
    "the can only just reaches the threshold",
    lambda: M[16, 16] < 0.32 and 0.28 < M[97, 16] < 0.3,
)
chapter.check("our loop finds the first cluster", lambda: found.clusters[0] == cluster)
chapter.check(
    "most noise lies under the clusters",
    lambda: strong[:, known].sum() > 0.75 * strong.sum(),
)

# %% [markdown]
# There are three things to see.
#
# - **Clusters**, the two small white blocks in the top left corner. They are what the filter knows.
# - **Noise**, in yellow: strong votes outside the clusters. Most lie in the columns under them, where an image that is
#   no tiger still gets a vote for *tiger*. The number of yellow elements is the filter's noise, $n$.
# - **Negative elements**, in green: strong votes *against* an output.
#   [Section 4.10](4_10_negative_elements.ipynb) asks whether they help.
#
# ## All the filters
#
# `run.table` does the same for every filter of the layer. Here are the first few, with a bar between clusters.

# %%
filters = run.table(threshold)
filters[["clusters", "noise", "classes"]].head()

# %% [markdown]
# Each has its own few favourites. A filter whose matrix has no positive element at all is **dead**: there is no vote to
# divide by, so we leave it out of every mean. Here are the means over the live ones.

# %%
reported = {"clusters": 2.88, "cluster_size": 2.62}  # the paper's section 4.10
both = [run.statistics(threshold), reported]
sizes = pd.DataFrame(both, index=["our run", "the paper, d = 42"], columns=[*reported])
sizes.rename(columns={"clusters": "clusters per filter", "cluster_size": "their size"})

# %% [markdown] table="table-lenet3-clusters"
# **How many clusters a filter has, and how many classes a cluster has**, in the full run at $d = 42$, seed 0. The
# paper's numbers are at its threshold, 0.3.

# %% tags=["remove-input"]
chapter.check(
    "about three clusters of two or three classes, here as in the paper",
    lambda: np.allclose(sizes, [3, 2.5], atol=0.2),
)

# %% [markdown]
# A filter has about three clusters of two or three classes each, here as in the paper. In their noise, the filters
# differ a great deal.

# %%
noise = filters["noise"].dropna()
print(f"{len(noise)} live filters of {len(filters)}; mean noise {noise.mean():.0f}")

plt.hist(noise, bins=20, edgecolor="white")
plt.axvline(found.noise, color="black", linestyle="--", label=f"filter {f}")
plt.xlabel("noise of a filter")
plt.ylabel("filters")
plt.legend()
plt.show()

# %% [markdown] figure="fig-lenet3-filters" alt="A histogram of the filters' noise, with most filters at a few hundred and a long tail to the right."
# **Quiet filters and noisy ones**, in the same run. The dashed line is the filter that we took apart.

# %% [markdown]
# Ours sits in the middle, and that was the rule: the typical filter is the one with the median noise.
#
# If every filter is this vague, how does the network get anything right? Let them all speak again. Their fields add up,
# so we can add up their matrices, and count the classes whose strongest vote goes to the right output.

# %%
votes = np.einsum("ifp,jfp->fij", run.class_means, run.weight)  # every M, undivided
right = np.arange(len(names))

alone = (votes.argmax(axis=2) == right).sum(axis=1)
together = (votes.sum(axis=0).argmax(axis=1) == right).sum()
print(f"classes right: {alone.max()} by the best filter, {together} by all together")

# %% tags=["remove-input"]
chapter.check(
    "no filter gets more than a handful",
    lambda: alone.max() <= 5 and together == 100,
)

# %% [markdown]
# No filter gets more than a handful, and together they get every one. Each filter is wrong in its own way, and the
# right class is the one on which they agree. (These are class averages. A single photograph is harder, as the test
# error shows.)
#
# ## Try it
#
# Choose any filter, and move the threshold. Raise it, and the noise thins out while the clusters shrink to the filter's
# favourites. At which threshold does the tin can drop out? Can you find a filter for trees, or for things with wheels?

# %%
run.explorer(threshold)

# %% [markdown]
# Names go only so far. For the thinner full run at $d = 18$, seed 0, the library also keeps the test photographs that
# excite each filter most. See whether you can guess from the clusters what they will have in common.

# %%
sl.load_run("lenet3", 18, schedule="paper", data="cifar100").explorer(threshold)

# %% [markdown]
# ## More filters, and quieter ones
#
# Here is the paper's central claim, its Figure 2. A wider network makes fewer errors, which surprises nobody: it has
# more voters. But the paper finds that each voter gets *better* too. The error $\varepsilon$ and the mean noise per
# filter $n$ both fall as **power laws** of the width,
#
# $$\varepsilon \propto d^{\,a}, \qquad n \propto d^{\,b},$$
#
# with negative **exponents** $a$ and $b$. To test this we need many runs. `load_results` has a row for each, and we
# keep those that differ from ours only in their width and their random seed.

# %%
runs_by_id = sl.load_runs(runs)
results = sl.load_results(runs, threshold=threshold)
dataset, variant = run.summary["dataset"], run.summary["variant"]
ours = results.query("arch == 'lenet3' and schedule == @schedule")
ours = ours.query("dataset == @dataset and variant == @variant")

# %% tags=["remove-input"]
show.text(census.sentence(chapter, "lenet3"))
chapter.need_widths("ours", widths=1)

# %%
paper = sl.paper.table("lenet3")  # the paper's Table 4
widths = sl.by_width(ours)[["seeds", "error", "noise"]]
headings = {"error": "paper's error", "noise": "paper's noise at 0.3"}
widths.join(paper[list(headings)].rename(columns=headings))

# %% [markdown] table="table-lenet3"
# **Error and noise by width**, as means over our full runs, beside the paper's Table 4.

# %% [markdown]
# Both fall at every step. On logarithmic axes a power law is a straight line, and its exponent is the slope.

# %%
sl.plot.scaling(ours, "error", paper=paper)

# %% [markdown] figure="fig-lenet3-error" alt="Test error against width on log-log axes. Our points lie on the paper's, along a falling, nearly straight line."
# **Error against width** in our full runs of LeNet-3, after the paper's Fig. 2(a).

# %% [markdown]
# Our errors are within about one percentage point of the paper's at every width, so our points sit inside its rings.

# %%
sl.plot.scaling(ours, "noise", paper=paper)

# %% [markdown] figure="fig-lenet3-noise" alt="Mean noise per filter against width on log-log axes. Our points and the paper's fall together."
# **Noise against width** in the same runs, after the paper's Fig. 2(b). Where a point has a bar, that is the standard
# deviation between seeds, and the small dots beside it are the seeds.

# %% tags=["remove-input"]
chapter.check(
    "both fall at every step",
    lambda: (widths[["error", "noise"]].diff().dropna() < 0).all(axis=None),
)
chapter.check(
    "within about one percentage point",
    lambda: (widths.error - paper.error).abs().max() < 0.0125,
)
chapter.check(
    "about a third of the noise",
    lambda: 0.27 < widths.noise[42] / widths.noise[3] < 0.41,
)
chapter.need_widths("ours")

# %% [markdown]
# The noise falls too: a filter at $d = 42$ has about a third of the noise of one at $d = 3$. It varies more from seed
# to seed than the error does, above all at the thin end, where the mean is over only eight filters.
#
# ## Is it the paper's power law?
#
# That is two questions. The first is whether we get the paper's *slope*. Another seed would give a slightly different
# one, so `fit_scaling` adds a 95% interval. It takes that from the scatter between seeds, for which `sl.paper.scatter`
# gives ours or the paper's, whichever is larger.

# %%
exponents = pd.DataFrame(columns=["ours", "low", "high"], dtype=float)
for y in ["error", "noise"]:
    law = sl.fit_scaling(ours, y, sigma=sl.paper.scatter(ours, y))
    exponents.loc[y, ["ours", "low", "high"]] = law.exponent, *law.interval
    if widths.index.isin(paper.index).all():  # the paper's, over the same widths
        theirs = sl.fit_scaling(paper.loc[widths.index], y)
        exponents.loc[y, "the paper's"] = theirs.exponent

exponents

# %% [markdown] table="table-lenet3-exponents"
# **LeNet-3's exponents**, with the low and the high end of our 95% intervals.

# %% [markdown]
# The error's exponent is the paper's to within 0.01. The noise falls faster than the error does, here as in the paper,
# and its exponent is far less certain. The paper's comes from a few seeds too, and [the verdicts](#Verdicts) allow for
# both.
#
# The second question is whether the points lie on a *line* at all, since any falling curve has a slope. So we measure
# the **bend**: how far each mean lies above or below the fitted law.

# %%
bends = {}
for y in ["error", "noise"]:
    for whose, means in [("our", sl.by_width(ours)), ("paper's", paper)]:
        law = sl.fit_scaling(means, y)
        bends[f"{whose} {y}"] = means[y] / law(means.index) - 1

bends = pd.DataFrame(bends)
bends.map("{:+z.1%}".format, na_action="ignore").fillna("")

# %% [markdown] table="table-lenet3-bend"
# **How far each mean lies from its power law**, in our full runs and in the paper's Table 4.

# %% tags=["remove-input"]
reach = exponents.high - exponents.low
error_bends = bends[["our error", "paper's error"]]
chapter.check(
    "the error's exponent is the paper's to within 0.01",
    lambda: abs(exponents.ours.error - exponents["the paper's"].error) < 0.01,
)
chapter.check(
    "the noise falls faster than the error, and its exponent is far less certain",
    lambda: (
        exponents.high.noise < exponents.low.error and reach.noise > 3 * reach.error
    ),
)
chapter.check(
    "to a few per cent: above the line at both ends and below it in the middle",
    lambda: (
        error_bends.abs().max(axis=None) < 0.04
        and (error_bends.loc[[3, 42]] > 0).all(axis=None)
        and (error_bends.loc[[12, 18]] < 0).all(axis=None)
    ),
)

# %% [markdown]
# The error follows a power law to a few per cent. But it misses in a pattern, the same in our runs and in the paper's:
# above the line at both ends, and below it in the middle. The curve is slowly flattening, and
# [a later chapter](beyond_1_floor.ipynb) asks whether it would ever reach zero. [Another](beyond_2_mechanism.ipynb)
# asks what no fit can show, whether the quieter filters are the *cause* of the smaller error.
#
# ## Verdicts

# %% tags=["remove-input"]
verdicts.table(chapter, "2_1_lenet3")

# %% [markdown]
# ## Exercises
#
# ### 1. The quietest filter
#
# Find the filter with the least noise, and draw its clusters. What might it be looking for?

# %% [markdown]
# #### Solution

# %%
quietest = sl.find_clusters(run.fields[noise.idxmin()], threshold)
sl.plot.clusters(quietest, class_names=run.class_names)

# %% [markdown] figure="fig-quietest" alt="An almost black matrix with one small white block in its corner, for apple, orange and pear, and a little yellow under it."
# **The quietest filter** of the full run at $d = 42$, seed 0.

# %% [markdown]
# Apples, oranges and pears: perhaps something round, smooth and warm in colour. Hardly any other class makes it vote.
#
# ### 2. Does the threshold matter?
#
# The paper's 0.3 is a choice. Fit the noise again at a threshold of 0.5. Does it still fall? With the same exponent?

# %% [markdown]
# #### Solution

# %%
same_runs = [runs_by_id[name] for name in ours["id"]]
stricter = sl.load_results(same_runs, threshold=0.5)

ax = sl.plot.scaling(ours, "noise", label="as above")
sl.plot.scaling(stricter, "noise", label="threshold 0.5", ax=ax)

# %% [markdown] figure="fig-stricter" alt="Two falling lines of noise against width on log-log axes. The one for threshold 0.5 is lower and a little steeper."
# **The noise at two thresholds**, in our full runs of LeNet-3.

# %% [markdown]
# There is far less noise, and it still falls, somewhat more steeply. So the *trend* belongs to the network, while the
# exponent's value also depends on where we draw the line.
#
# ### 3. Predict the widest network
#
# A law is worth what it predicts. Fit the error without the widest network, and predict that one. Before you run it:
# given the bend, will the prediction be too hopeful or too gloomy?

# %% [markdown]
# #### Solution

# %%
widest = ours["d"].max()
forecast = sl.fit_scaling(ours.query("d < @widest"), "error")(widest)
measured = widths.loc[widest, "error"]
print(f"at d = {widest}: predicted {forecast:.1%}, measured {measured:.1%}")

# %% [markdown]
# Too hopeful, by a few percentage points. A small bend among the widths that we have is a larger miss beyond them.

# %% tags=["remove-input"]
chapter.check(
    "apples, oranges and pears",
    lambda: filters.classes[noise.idxmin()] == "apple, orange, pear",
)
chapter.check(
    "it still falls, and more steeply",
    lambda: (
        sl.fit_scaling(stricter, "noise").falls
        and sl.fit_scaling(stricter, "noise").exponent
        < sl.fit_scaling(ours, "noise").exponent
    ),
)
chapter.check(
    "too hopeful, by a few points", lambda: 0.015 < measured - forecast < 0.05
)

# %% [markdown]
# ## What we learnt
#
# - A filter's **field matrix** is its average vote on each output for each class shown, and one matrix product gives
#   it.
# - One filter knows little: a few small **clusters** of classes that it cannot tell apart, and much **noise** around
#   them.
# - The network knows what its filters agree on.
# - As LeNet-3 widens, its error and its noise per filter both fall, roughly as power laws. Our errors match the
#   paper's closely, and our noise more loosely.
#
# Two layers are very few. [The next chapter](2_2_vgg5.ipynb) doubles them.
