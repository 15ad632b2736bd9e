# %% [markdown]
# # What is the noise?
#
# In all but our widest VGG-16, most of a filter's noise is a fixed vote that ignores the image. That vote can be moved out
# of the filters and into a bias, and the network then gives the same answers with a fraction of the noise.
#
# This finding is ours, and not in the paper. There the **noise**, the number of strong votes that a filter casts outside
# its clusters, explains why a wide network beats a thin one. The word suggests something scattered and random, but
# [the first matrix that we drew](2_1_lenet3.ipynb#fig-field-matrix) was striped. We follow the stripes.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import shallowlib as sl

# %% tags=["remove-input"]
from shallowlib.book import frames
from shallowlib.book.chapter import Chapter

chapter = Chapter("beyond_7_noise", globals())

# %% [markdown]
# ## A ballot times a loudness
#
# Take the filter of section 2.1 again. In its field matrix $M$, row $i$ is the class shown and column $j$ an output.
# Stripes mean that the rows are nearly copies of each other, some brighter and some dimmer.
#
# So suppose that the filter has just one **ballot** $v$, a vote for or against each output. The class shown cannot change
# the ballot. It only sets the **loudness** $u$ with which the ballot is cast:
#
# $$M(i, j) \approx u_i \, v_j.$$
#
# We take the average row as the ballot, and fit each row's loudness by least squares. The average loudness is then 1.


# %%
def two_vectors(M):
    ballot = M.mean(axis=0)
    loudness = M @ ballot / (ballot @ ballot)
    return loudness, ballot


def explained(M):
    """The share of a matrix's sum of squares that its two vectors give."""
    missed = M - np.outer(*two_vectors(M))
    return 1 - np.sum(missed**2) / np.sum(M**2)


run = sl.load_run("lenet3", 42, seed=0, schedule="paper", data="cifar100")
M = run.fields[run.typical_filter()]
loudness, ballot = two_vectors(M)
print(f"200 numbers explain {explained(M):.0%} of these 10,000")
print(f"largest loudness: {loudness.max():.1f}; largest vote: {ballot.max():.2f}")

# %% tags=["remove-input"]
from shallowlib.filters.clusters import NEGATIVE
from shallowlib.plot.matrices import FIELD_COLOURS, KIND_COLOURS
from shallowlib.plot.style import BLUE, INK

figure, panels = plt.subplot_mosaic(
    [[".", "ballot", "."], ["loudness", "product", "matrix"]],
    figsize=(4.8, 3.2),
    width_ratios=[0.45, 1, 1],
    height_ratios=[0.55, 1],
)
places = np.arange(len(M))
small = {"fontsize": "small", "textcoords": "offset points", "va": "center"}

colours = np.where(ballot > 0, INK, KIND_COLOURS[NEGATIVE])
panels["ballot"].bar(places, ballot, width=1, color=colours)
panels["ballot"].set(title="the ballot", xlim=(-0.5, 99.5), xticks=[])
panels["ballot"].set(ylim=(-0.3, 0.5), yticks=[])
panels["ballot"].spines[:].set_visible(False)
for output in np.argsort(-ballot)[:2]:
    tip = (output, ballot[output])
    panels["ballot"].annotate(
        run.class_names[output], tip, (0, 7), ha="center", **small
    )

panels["loudness"].barh(places, loudness, height=1, color=BLUE)
panels["loudness"].axvline(1, color=INK, linestyle="--", linewidth=0.8)
panels["loudness"].set(xlabel="the loudness", xlim=(2.6, 0), xticks=[2, 1, 0])
panels["loudness"].set(ylim=(99.5, -0.5))
named = [*np.argsort(-loudness)[:2], *np.argsort(loudness)[:2]]
panels["loudness"].set_yticks(named, [run.class_names[i] for i in named], size="small")

pictures = {"product": np.outer(loudness, ballot), "matrix": M}
for name, picture in pictures.items():
    panels[name].imshow(picture, cmap=FIELD_COLOURS, vmin=-0.5, vmax=0.5, aspect="auto")
    panels[name].set(xticks=[], yticks=[])
panels["product"].set_xlabel("their product")
panels["matrix"].set_xlabel("the real matrix")
plt.show()

# %% [markdown] figure="fig-ballot" alt="A bar chart of the ballot lies above a striped matrix, and one of the loudness to its left. The real matrix, to the right, looks the same as this product."
# **A filter is a ballot times a loudness.** The ballot has a bar for each output, and the loudness one for each class
# shown. In the matrices, white is a vote of 0.5 or more for an output, and green a vote against it. The filter is from
# seed 0 of the full LeNet-3 at $d = 42$.

# %% tags=["remove-input"]
names = np.array(run.class_names)
chapter.check("the two can hardly be told apart", lambda: explained(M) > 0.98)
chapter.check(
    "its ballot is for tiger and leopard",
    lambda: list(names[np.argsort(-ballot)[:2]]) == ["tiger", "leopard"],
)
chapter.check(
    "a tiger makes it 2.5 times as loud, and a plain makes it whisper",
    lambda: (
        round(loudness.max(), 1) == 2.5
        and names[loudness.argmax()] == "tiger"
        and names[loudness.argmin()] == "plain"
    ),
)
chapter.check("it never falls silent", lambda: loudness.min() > 0)
chapter.check("an average class votes 0.37", lambda: round(ballot.max(), 2) == 0.37)

# %% [markdown]
# The product and the real matrix can hardly be told apart. This filter always says "tiger, or else leopard". It shouts
# that at a tiger and whispers it at an empty plain, but it never falls silent. A filter ends in a ReLU, so its map is
# never negative, and the map's average over a class stays above zero.
#
# Now we can see where noise comes from. A tiger makes the filter only 2.5 times as loud as an average class does. So
# even an average class votes 0.37 for *tiger*, which passes the threshold of 0.3 and counts as noise.
#
# ## Move the baseline into a bias
#
# Split the loudness into its average, 1, and the rest:
#
# $$u_i \, v_j = v_j + (u_i - 1) \, v_j.$$
#
# The first term is the **baseline**, the average row of the matrix. It is the same whatever the filter is shown, and a
# constant that is added to an output has a name: a bias. The paper's networks were built to have no bias on their
# outputs, but their filters carry one all the same.
#
# So let us build a twin of the network. We subtract from each filter its average map, and give each output one bias, the
# sum of all the baselines that it has lost. The slider does this a tenth at a time.
#
# **Predict before you slide.** Where will the red dot end, when the whole baseline has moved? Watch the yellow columns, and
# the count of changed answers under the picture.

# %% tags=["remove-input"]
frames.baseline(run)

# %% [markdown]
# `run.centred()` is the slider's far end. We call the noise that is left there the **centred noise**. It is counted by
# the paper's rules, with each matrix divided by its new largest element.

# %%
print(f"noise per filter: {run.noise:.0f}")
print(f"centred noise:    {run.centred().noise:.0f}")

# %% [markdown]
# Two thirds of the noise are gone, and no answer has changed. None can: every output loses a constant through its filters,
# and gets the same constant back as a bias.
#
# The slider tries this on the 100 class averages, which are all that this run's record holds. Single images need the
# weights. For some runs that have them, `results/centring/make.py` has put the 10,000 test images through the twin,
# and also through a network whose baselines were simply thrown away.

# %%
titles = {"lenet3": "LeNet-3", "vgg5": "VGG-5", "vgg16": "VGG-16"}

images = pd.read_csv(sl.results_path("centring/images.csv"), index_col=["arch", "d"])
images = images.query("schedule == 'paper'").rename(titles).rename_axis([None, "d"])
changed = 10_000 * images[["changed with a bias", "answers changed"]]
changed.round().set_axis(["moved into a bias", "thrown away"], axis="columns")

# %% [markdown] table="table-twin"
# **How many of the 10,000 test images get another answer**, by what is done with the baseline. Full runs of seed 0;
# VGG-16 is read at layer 10, as in the paper.

# %% tags=["remove-input"]
chapter.check(
    "two thirds are gone", lambda: 0.3 < run.centred().noise / run.noise < 0.36
)
chapter.check("not one answer changes", lambda: all(images["changed with a bias"] == 0))
chapter.check(
    "thrown away, hundreds or thousands change and the error rises",
    lambda: (
        all(images["answers changed"] > 0.02)
        and all(images["centred error"] > images["error"])
    ),
)

# %% [markdown]
# The twin gives every image the same answer. Without the bias, hundreds or thousands of answers change and the error
# rises. So the network needs its baseline, but it does not matter *where* the baseline is kept, except to the count of
# the noise.
#
# ## All three families
#
# One filter and one network prove little, so we measure every full run of LeNet-3, VGG-5 and VGG-16.


# %%
def measure(layer):
    matrices = layer.fields[layer.live]
    return {
        "explained": np.median([explained(M) for M in matrices]),
        "loudest": np.median([two_vectors(M)[0].max() for M in matrices]),
        "centred": layer.centred().noise,
    }


runs_by_id = sl.load_runs()
results = sl.load_results().query("dataset == 'cifar100' and arch in @titles")
full = results.query("schedule == 'paper' and variant == ''")
measured = [measure(runs_by_id[name]) for name in full["id"]]
full = full.join(pd.DataFrame(measured, full.index))

# %%
families = {title: full[full["arch"] == arch] for arch, title in titles.items()}
widths = pd.concat({title: sl.by_width(rows) for title, rows in families.items()})
widths["kept"] = widths["centred"] / widths["noise"]
widths[["seeds", "explained", "loudest", "kept"]]

# %% [markdown] table="table-ballots"
# **Full runs, as means over their seeds.** `explained` is the share of the median filter's matrix that its two vectors
# give, and `loudest` is the median filter's largest loudness. `kept` is the centred noise over the noise.

# %% tags=["remove-input"]
shallower = widths.loc[["LeNet-3", "VGG-5"]]
vgg16 = widths.loc["VGG-16"]
chapter.check(
    "over 95%, and at most two fifths kept",
    lambda: all(shallower.explained > 0.95) and all(shallower.kept < 0.4),
)
chapter.check(
    "VGG-16 outgrows the two vectors, and keeps more as it widens",
    lambda: (
        vgg16.explained.is_monotonic_decreasing
        and vgg16.kept.iloc[-1] > vgg16.kept.iloc[0]
    ),
)
chapter.check(
    "under half up to d = 16, but over half at d = 32",
    lambda: vgg16.kept.loc[:16].max() < 0.5 < vgg16.kept[32],
)
chapter.check(
    "the loudest class stands further out in a wider network",
    lambda: all(
        sl.fit_scaling(rows, "loudest").exponent > 0.05 for rows in families.values()
    ),
)

# %% [markdown]
# Our filter was typical. In LeNet-3 and VGG-5, two vectors explain over 95% of a matrix, and the twin keeps at most
# two fifths of the noise. VGG-16's filters outgrow a single ballot as the network widens, and its twin keeps more:
# under half up to $d = 16$, but over half at $d = 32$. There the finding reaches its limit, one step short of the
# standard VGG-16, which has $d = 64$.
#
# The column `loudest` shows one thing that width does in all three families. The filters become more **selective**: their
# favourite class stands further above the average, so fewer rows reach the threshold.
#
# ### Does the paper's law survive?
#
# The paper's law is that the noise falls as a power of the width, and falls more steeply in deeper families. A twin is as
# accurate as its original, so the errors of the twins fall exactly as before.
#
# **Predict before you scroll.** Will the twins' noise still fall with the width: in all three families, in some, or in none?

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(4.8, 4.4), sharex=True, sharey=True)
for title, rows in families.items():
    sl.plot.scaling(rows[["arch", "d", "seed", "noise"]], "noise", label=title, ax=left)
    sl.plot.scaling(rows, "centred", label=title, ax=right)

left.set_title("as the paper counts")
right.set(title="baseline in a bias", ylabel="")
right.set_xticks([4, 8, 16, 32, 64])
right.set_xticks([], minor=True)
plt.show()

# %% [markdown] figure="fig-noise-families" alt="Two log-log plots of noise against width. On the left all three families fall. On the right, without the baseline, all lie lower: LeNet-3 is much flatter, while VGG-5 and VGG-16 keep most or all of their slope."
# **Without the baseline, LeNet-3's noise loses most of its fall with the width, while the VGGs' noise keeps falling.** On the
# left are our full runs, and on the right their twins, which give the same answers. A mark is the mean over seeds.

# %% [markdown]
# Could another seed change that? We hold each slope against the scatter between seeds. The paper gives that scatter for
# the noise alone, so we assume that the centred noise scatters at least as much in proportion to its mean.

# %%
slopes = {}
for title, rows in families.items():
    means = sl.by_width(rows)
    share = sl.paper.scatter(rows, "noise") / means["noise"]
    for y in ["noise", "centred"]:
        sigma = np.fmax(share * means[y], means[f"{y}_seed_std"])
        law = sl.fit_scaling(rows, y, sigma=sigma)
        slopes[title, y] = law.exponent, *law.interval

slopes = pd.DataFrame(slopes, index=["slope", "low", "high"]).T
slopes

# %% [markdown] table="table-centred-slopes"
# **The slopes of the figure**, which are the laws' exponents, with their 95% intervals.

# %% tags=["remove-input"]
before = slopes.xs("noise", level=1)
after = slopes.xs("centred", level=1)
left_over = after.slope / before.slope
chapter.check(
    "LeNet-3 loses over half of its slope, by more than the seeds allow",
    lambda: (
        left_over["LeNet-3"] < 0.5 and after.low["LeNet-3"] > before.high["LeNet-3"]
    ),
)
chapter.check(
    "both VGGs keep most or all of theirs",
    lambda: all(left_over[["VGG-5", "VGG-16"]] > 0.6),
)
chapter.check(
    "a deeper family is still steeper", lambda: after.slope.is_monotonic_decreasing
)

# %% [markdown]
# The answer has two halves. **LeNet-3's law is mostly the baseline's**: its twins lose over half of the slope, which is far
# more than another seed would change. **The VGGs' law is not**: their twins keep most or all of the slope, so a deeper
# family still has the steeper fall, as the paper says. That second half needs each matrix to be normalised afresh, as
# exercise 1 shows.
#
# ## What this means for the paper
#
# The paper's measurement stands. Counted its way, the noise falls as a network widens, and the fall reflects something
# real: the filters become more selective. That says how few classes excite a filter, and not which ones, so the noise
# [also falls when the labels are shuffled](4_9_clusters_and_noise.ipynb#table-chance).
#
# But the count cannot be what *sets* the error. A network and its twin make exactly the same mistakes, and one can have
# several times the other's noise. So read the noise as a sign of how selective the filters are, and not as a count
# of harmful votes. [The next chapter](beyond_2_mechanism.ipynb) looks for the noise in the mistakes themselves.
#
# ## Exercises
#
# A new finding deserves suspicion. The first three exercises try to explain it away, and their solutions are our controls.
#
# ### 1. Have we only raised the bar?
#
# A vote is strong if it reaches 0.3 of the filter's largest element, and centring changes that element. If it grew, fewer
# votes would pass for that reason alone. Count the centred noise again, but leave the bar where it was.

# %% [markdown]
# #### Solution


# %%
def noise_at_the_old_bar(M):
    centred = M - M.mean(axis=0)
    peak = centred.max()  # it was 1
    if peak < 0.3:
        return 0
    return sl.find_clusters(centred / peak, 0.3 / peak).noise


def at_the_old_bar(name):
    layer = runs_by_id[name]
    return np.mean([noise_at_the_old_bar(M) for M in layer.fields[layer.live]])


old_bar = {}
for title, rows in families.items():
    rows = rows.assign(old=rows["id"].map(at_the_old_bar))
    means = sl.by_width(rows)
    old_bar[title] = {
        "old bar / centred": (means["old"] / means["centred"]).mean(),
        "slope at the old bar": sl.fit_scaling(rows, "old").exponent,
    }

old_bar = pd.DataFrame(old_bar).T
old_bar

# %% [markdown]
# We have *lowered* the bar. The largest element shrinks, and at the old bar still less noise is left.
#
# What is left at the old bar falls only slowly with the width, in the VGGs too. So the VGGs keep their slope only when
# each centred matrix is divided by its own largest element, as the paper's method prescribes. LeNet-3 loses its slope
# either way.
#
# ### 2. Is 0.3 a lucky threshold?
#
# Fit the centred noise of each family at thresholds 0.1 and 0.5.

# %% [markdown]
# #### Solution

# %%
by_threshold = pd.DataFrame(dtype=float)
for title, rows in families.items():
    twins = [runs_by_id[name].centred() for name in rows["id"]]
    for threshold in [0.1, 0.5]:
        counts = [twin.statistics(threshold)["noise"] for twin in twins]
        law = sl.fit_scaling(rows.assign(centred=counts), "centred")
        by_threshold.loc[title, f"slope at {threshold}"] = law.exponent

by_threshold

# %% [markdown]
# No. At both thresholds, LeNet-3's centred noise falls slowly, and the VGGs' falls more steeply.
#
# ### 3. Do the filters only stand in for a missing bias?
#
# Perhaps a network that *had* an output bias would keep its baseline there. Compare LeNet-3 at $d = 6$ with the variant
# `output_bias`, and with `untrained`, whose filters stay at their random start. These controls exist only as
# [short runs](4_1_training.ipynb).

# %% [markdown]
# #### Solution

# %%
six = results.query("arch == 'lenet3' and schedule == 'short' and d == 6")
variants = {"as usual": "", "with a bias": "output_bias", "untrained": "untrained"}

controls = {}
for title, variant in variants.items():
    rows = six[six["variant"] == variant]
    rows = rows.assign(
        centred=[runs_by_id[name].centred().noise for name in rows["id"]]
    )
    controls[title] = sl.by_width(rows).loc[6, ["seeds", "error", "noise", "centred"]]

controls = pd.DataFrame(controls).T
controls

# %% [markdown]
# No. Given a bias, training still leaves the baseline in the filters, and centring removes most of the noise as before.
# The baseline is there before any filter has learnt anything, since the ReLU makes it.
#
# The untrained network is very poor, and yet has the least centred noise. So the centred count is no better measure of a
# good filter, and the rest of this book keeps the paper's count.
#
# ### 4. Which vector makes a wide network quiet?
#
# Make up filters from the loudness of a LeNet-3 at $d = 3$ or $d = 42$ and the ballot of either, and count their noise.

# %% [markdown]
# #### Solution

# %%
loudnesses = {3: [], 42: []}
ballots = {3: [], 42: []}
for row in families["LeNet-3"].query("d in [3, 42]").itertuples():
    layer = runs_by_id[row.id]
    for matrix in layer.fields[layer.live]:
        u, v = two_vectors(matrix)
        loudnesses[row.d].append(u)
        ballots[row.d].append(v)

rng = np.random.default_rng(0)
mixed = pd.DataFrame(dtype=float)
for a in loudnesses:
    for b in ballots:
        us = rng.choice(loudnesses[a], 400)
        vs = rng.choice(ballots[b], 400)
        made_up = map(np.outer, us, vs)
        counts = [sl.find_clusters(one / one.max()).noise for one in made_up]
        mixed.loc[f"loudness of d = {a}", f"ballot of d = {b}"] = np.mean(counts)

mixed.round()

# %% [markdown]
# Both do. Either vector of the wide network lowers the noise, and the two together lower it most.

# %% tags=["remove-input"]
chapter.check("several times the other's noise", lambda: widths.kept.min() < 1 / 3)
chapter.check(
    "at the old bar still less is left", lambda: all(old_bar["old bar / centred"] < 0.8)
)
chapter.check(
    "what is left falls only slowly",
    lambda: all(old_bar["slope at the old bar"] > 0.6 * before.slope),
)
chapter.check(
    "at both, LeNet-3's falls slowly, and the VGGs' more steeply",
    lambda: (
        all(by_threshold.loc["LeNet-3"] > -0.3)
        and all(by_threshold.idxmax() == "LeNet-3")
    ),
)
chapter.check(
    "centring removes most of the noise as before",
    lambda: all(controls.centred < 0.4 * controls.noise),
)
chapter.check(
    "very poor, and the least centred noise",
    lambda: controls.error.idxmax() == controls.centred.idxmin() == "untrained",
)
chapter.check(
    "either lowers the noise, and both most",
    lambda: mixed.stack().argmax() == 0 and mixed.stack().argmin() == 3,
)

# %% [markdown]
# ## What we learnt
#
# - A filter casts nearly one fixed **ballot**, and the class shown only sets its **loudness**.
# - Most noise is that ballot at its average loudness, the **baseline**, which can be moved into a bias without changing
#   one answer. A wide VGG-16 outgrows this picture.
# - Without the baseline, LeNet-3's noise loses most of its fall with the width, while the VGGs' noise keeps falling, and
#   more steeply in the deeper family.
