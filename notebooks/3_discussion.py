# %% [markdown]
# # 3 Discussion: wide or deep?
#
# Widening a network lowers its error at a similar rate in all three **families**, LeNet-3, VGG-5 and VGG-16, whether they are
# measured after 2, 4 or 10 layers. The noise is another matter: in VGG-16 it falls about twice as steeply as in VGG-5, and
# three times as steeply as in LeNet-3.
#
# We set those exponents side by side, and then take up the two remarks with which
# [Tevet et al. (2024)](../book/bibliography.md) go beyond their data: that a wide enough network reaches any error, and that
# GPUs are ill suited to such networks.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import shallowlib as sl

# %% tags=["parameters"]
threshold = 0.3
runs = None  # a folder of your own runs

# %% tags=["remove-input"]
from shallowlib.architectures import blocks, multiply_adds
from shallowlib.book import show, verdicts
from shallowlib.book.chapter import Chapter

chapter = Chapter("3_discussion", globals())

# %% [markdown]
# ## Does depth change the exponents?
#
# We take our full runs of the networks in the paper's Tables 4–6. [The raw data](4_8_raw_data.ipynb#table-raw-data) show how
# many seeds each has.

# %%
titles = {"lenet3": "LeNet-3", "vgg5": "VGG-5", "vgg16": "VGG-16"}
paper = sl.paper.table()  # indexed by arch and d

results = sl.load_results(runs, threshold=threshold).dropna(subset="error")
full = results.query("schedule == 'paper' and dataset == 'cifar100' and variant == ''")
full = full.merge(paper.index.to_frame(index=False))  # only the paper's networks
ours = full.groupby("arch").filter(lambda rows: rows["d"].nunique() >= 3)

# %% tags=["remove-input"]
chapter.need_widths("ours")

# %% [markdown]
# Two exponents differ only if the gap is more than another set of seeds would give. `sl.paper.scatter` is the standard
# deviation between seeds at each width, ours or the paper's, whichever is larger, and `fit_scaling` turns it into a 95%
# interval. The curves bend a little, so we fit the paper's table over the same widths as our runs.


# %%
def exponents(y):
    """A row per family: our exponent and the paper's, each with its 95% margin."""
    table = {}
    for arch, rows in ours.groupby("arch"):
        law = sl.fit_scaling(rows, y, sigma=sl.paper.scatter(rows, y))
        theirs = paper.loc[arch].loc[list(law.widths)]
        their_law = sl.fit_scaling(theirs, y, sigma=theirs[f"{y}_seed_std"])
        table[arch] = {
            "d": f"{law.widths[0]}–{law.widths[-1]}",
            "ours": law.exponent,
            "our ±": law.interval[1] - law.exponent,
            "paper's": their_law.exponent,
            "paper's ±": their_law.interval[1] - their_law.exponent,
        }
    table = pd.DataFrame.from_dict(table, orient="index")
    return table.reindex(list(titles)).dropna().rename(index=titles)


error = exponents("error")
error

# %% [markdown] table="table-error-exponents"
# **The error's exponents**, from our full runs and from the paper's Tables 4–6. Each ± is half of the 95% interval.

# %% [markdown]
# We draw them on an axis that will also hold the noise's exponents.


# %%
def draw(table, y, theirs="the paper"):
    places = pd.RangeIndex(len(table))
    x, margin = table["ours"], table["our ±"]
    plt.errorbar(x, places - 0.12, xerr=margin, fmt="o", label="full runs")
    x, margin = table["paper's"], table["paper's ±"]
    plt.errorbar(x, places + 0.12, xerr=margin, fmt="s", color="grey", label=theirs)
    plt.yticks(places, table.index)
    plt.ylim(len(table) - 0.5, -0.5)
    plt.xticks([-1.5, -1, -0.5, 0])
    plt.grid(axis="x")
    plt.xlabel(f"exponent of the {y}")
    plt.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    plt.show()


# %%
draw(error, "error")

# %% [markdown] figure="fig-error-exponents" alt="Three pairs of marks, one pair for each family, all near minus 0.25. Each of ours is level with the paper's."
# **How fast the error falls with width**, in our full runs and in the paper. Further left is faster. The 95% intervals are
# mostly narrower than the marks.

# %% [markdown]
# Every exponent is near −0.25, in our runs as in the paper's: twice the width removes about a sixth of the errors, at any of
# the three depths. The exponents are not *equal*: the two shallow families agree, and VGG-16's is steeper by more than the
# margins. But five times the layers change them little. Now the noise.

# %%
noise = exponents("noise")
noise

# %% [markdown] table="table-noise-exponents"
# **The noise's exponents**, from our full runs and from the paper's Tables 4–6, which are at threshold 0.3.

# %%
draw(noise, "noise", theirs="the paper, at threshold 0.3")

# %% [markdown] figure="fig-exponents" alt="Three pairs of marks that step to the left with depth: near minus 0.4 for LeNet-3, minus 0.6 for VGG-5, and beyond minus 1 for VGG-16. Ours lie near the paper's."
# **How fast the noise falls with width**, in our full runs and in the paper, with 95% intervals.

# %% tags=["remove-input"]
chapter.check(
    "every exponent is near −0.25, and twice the width removes about a sixth",
    lambda: ((error[["ours", "paper's"]] + 0.25).abs() < 0.08).all(axis=None),
)
low, high = error["ours"] - error["our ±"], error["ours"] + error["our ±"]
shallow = ["LeNet-3", "VGG-5"]
chapter.check(
    "the two shallow families agree, and VGG-16's is steeper by more than the margins",
    lambda: (
        abs(error["ours"]["LeNet-3"] - error["ours"]["VGG-5"]) < 0.02
        and high["VGG-16"] < low[shallow].min()
    ),
)
chapter.check(
    "our exponents come in the paper's order",
    lambda: (
        noise["ours"].is_monotonic_decreasing
        and noise["paper's"].is_monotonic_decreasing
    ),
)
chapter.check(
    "about twice as steep, far beyond the scatter",
    lambda: (
        1.6 < noise["ours"]["VGG-16"] / noise["ours"]["VGG-5"] < 2.5
        and noise["ours"]["VGG-5"] - noise["ours"]["VGG-16"]
        > 1.5 * noise["our ±"].iloc[1:].sum()
    ),
)
chapter.check(
    "three times as steeply as in LeNet-3",
    lambda: 2.6 < noise["ours"]["VGG-16"] / noise["ours"]["LeNet-3"] < 3.5,
)
if len(noise) < len(titles):
    chapter.leave_out("noise", "full runs of all three families, at three widths each")

# %% [markdown]
# **Our exponents come in the paper's order**: the deeper the family, the faster its filters quieten as it widens. The authors call
# this result preliminary. The step to VGG-16 is far beyond the seeds' scatter, and the step to VGG-5 is the smaller one.

# %% tags=["remove-input"]
steps = noise["ours"].diff()
margins = (noise["our ±"] ** 2).rolling(2).sum() ** 0.5
sentence = (
    f"The step from LeNet-3 to VGG-5 is {-steps['VGG-5']:.2f} ± {margins['VGG-5']:.2f}, "
    f"and the step from VGG-5 to VGG-16 is {-steps['VGG-16']:.2f} ± {margins['VGG-16']:.2f}."
)
(judged,) = verdicts.judged(chapter, "noise-exponent-depth")
show.text(f"{sentence} {judged['why']}" if threshold == 0.3 else sentence)

# %% tags=["remove-input"]
chapter.check(
    "the step to VGG-5 is the smaller one", lambda: steps["VGG-16"] < steps["VGG-5"]
)

# %% [markdown]
# Is depth the cause? The families also differ in their kernels, their batch norms and their read-outs, and we could test only the
# last. VGG-16's probe is held back more in a wider network, which steepens the fall. But
# [section 2.3](2_3_vgg16.ipynb#table-vgg16-confound) takes that effect away, and most of the fall is left: VGG-16 is still the steepest.
# Yet depth alone does not make the fall steep. Three layers deeper, at VGG-16's last layer,
# [width hardly lowers the noise at all](2_3_vgg16.ipynb#fig-vgg16-layers).
#
# ## Does the error go to zero?
#
# A power law never levels off, so the paper concludes that a wide enough LeNet-3 or VGG-5 reaches any error. But the
# measured curves flatten a little at their wide end. They could be heading for a **floor**, as in
# $\varepsilon_\infty + A\,d^{\,a}$, or falling to zero more slowly than a power law. `fit_floor` fits both, given four widths or more.

# %%
floors = {}
for arch in ["lenet3", "vgg5"]:
    floors[titles[arch], "paper's"] = sl.paper.fit_floor(paper.loc[arch])
    rows = full.query("arch == @arch")
    if rows["d"].nunique() >= 4:
        sigma = sl.paper.scatter(rows, "error")
        floors[titles[arch], "ours"] = sl.paper.fit_floor(rows, sigma=sigma)

columns = ["floor", "low", "high"]
rows = [[fit.floor, *fit.interval] for fit in floors.values()]
pd.DataFrame(rows, pd.MultiIndex.from_tuples(floors), columns)

# %% [markdown] table="table-floors"
# **The error's floor, if there is one**, with its 95% interval, from the paper's Tables 4 and 5 and from our full runs.

# %% tags=["remove-input"]
chapter.check(
    "all four allow anything from zero to above 0.3",
    lambda: all(
        fit.interval[0] == 0 < fit.interval[1] - 0.3 for fit in floors.values()
    ),
)
chapter.check(
    "a slower fall to zero fits them about as well",
    lambda: all(
        fit.chi_square["slower law"] - fit.chi_square["with a floor"] < 3.84
        for fit in floors.values()
    ),
)
chapter.check(
    "our runs show neither",
    lambda: verdicts.of(chapter, "error-to-zero-*") == {"inconclusive"},
)

# %% [markdown]
# All four curves, the paper's and ours, allow any floor from zero to above 0.3, and the slower fall to zero fits them about as
# well. So they show neither that any error can be reached, nor that it cannot.
# [The chapter on the floor](beyond_1_floor.ipynb) has the whole argument.
#
# ## What does width cost?
#
# At the same $d$, VGG-16 is far larger than LeNet-3, so width is no fair price. We count multiply-adds instead. A filter has a
# small square of weights for each filter of the layer before, and uses them once at every place in its map.

# %%
# The kernel's side, and for each layer its filters over d and the side of its map.
plans = {
    "lenet3": (5, [(1, 28), (16 / 6, 10)]),
    "vgg5": (3, [(1, 32), (2, 16), (4, 8), (8, 4)]),
    "vgg16": (3, 2 * [(1, 32)] + 2 * [(2, 16)] + 3 * [(4, 8)] + 3 * [(8, 4)]),
}


def cost(arch, d):
    """Multiply-adds per image, to the measured layer and on to 100 outputs."""
    kernel, layers = plans[arch]
    inputs = 3
    total = 0
    for multiple, side in layers:
        filters = round(multiple * d)
        total += filters * inputs * kernel**2 * side**2
        inputs = filters
    return total + 100 * filters * (side // 2) ** 2


# %%
prices = paper[["error"]].assign(cost=[cost(arch, d) for arch, d in paper.index])

for arch, marker in zip(titles, "os^", strict=True):
    family = prices.loc[arch]
    plt.semilogx(family["cost"], family["error"], marker=marker, label=titles[arch])
plt.xlabel("multiply-adds per image")
plt.ylabel("the paper's test error")
plt.legend()
plt.show()

# %% [markdown] figure="fig-costs" alt="Error against multiply-adds for three families. VGG-5's curve is the lowest over most of the range. Those of LeNet-3 and VGG-16 lie close together above it, and VGG-16's goes on to the lowest errors."
# **The errors of the paper's Tables 4–6 against our count of their cost.** Each step to the right is a wider network.

# %% [markdown]
# VGG-5 is the best bargain down to an error of about a third. At $d = 16$ it beats the widest LeNet-3 with under a third of the
# arithmetic. Only VGG-16 gets below 0.3.
#
# The paper closes with a remark about hardware: **a GPU copes with a hundred times more layers, but not with a hundred times
# more filters per layer.** Part of that is arithmetic. A hundred times the layers is a hundred times the work, but
# `filters * inputs` grows with the *square* of the width.

# %%
growth = cost("vgg5", 100 * 16) / cost("vgg5", 16)
print(f"VGG-5 with 100 times the filters of d = 16: {growth:,.0f} times the work")

# %% [markdown]
# A GPU's clock need not follow this count, since it works on a layer's filters all at once, and on the layers one after another.

# %% tags=["remove-input"]
chapter.check(
    "our count is the library's",
    lambda: all(
        cost(arch, d) == multiply_adds(blocks(arch, d)[:10], 100)
        for arch, d in paper.index
    ),
)
chapter.check(
    "VGG-5 is the best bargain down to about a third",
    lambda: all(
        prices.query(f"error <= {goal}")["cost"].idxmin()[0] == "vgg5"
        for goal in [0.5, 0.4, 0.34]
    ),
)
chapter.check(
    "it beats the widest LeNet-3 with under a third of the arithmetic",
    lambda: all(prices.loc["vgg5", 16] / prices.loc["lenet3", 42] < [1, 1 / 3]),
)
chapter.check(
    "only VGG-16 gets below 0.3",
    lambda: list(prices.query("error < 0.3").index.unique("arch")) == ["vgg16"],
)
(timed,) = verdicts.judged(chapter, "gpu-width")
if timed["verdict"] == "not tested":
    show.text(
        "Our records hold no timing of width against depth on a GPU, so the count is all that we can offer."
    )
else:
    show.text(f"Measured {timed['ours']}.")
verdicts.table(chapter, "gpu-width")

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
verdicts.table(chapter, "*-exponent-depth", "error-to-zero-*")

# %% [markdown]
# ## Exercises
#
# ### 1. Which widths?
#
# Fit the paper's errors twice for each family: over its three thinnest networks, and over its three widest. Is the choice of
# widths a small matter beside the choice of family?

# %% [markdown]
# #### Solution

# %%
ends = pd.DataFrame(columns=["thinnest three", "widest three"], dtype=float)
for arch, title in titles.items():
    parts = paper.loc[arch].head(3), paper.loc[arch].tail(3)
    ends.loc[title] = [sl.fit_scaling(part, "error").exponent for part in parts]

ends

# %% [markdown]
# No. Every family is flatter at its wide end, and VGG-5's two exponents are 0.1 apart, which is more than separates any two
# families over all their widths. That is why we compare with the paper over the same widths.
#
# ### 2. The price of a promise
#
# Take the paper at its word, and extend LeNet-3's power law. How wide must LeNet-3 be to reach an error of 0.25, which VGG-16
# has at $d = 64$? How much more arithmetic would it need?

# %% [markdown]
# #### Solution

# %%
law = sl.fit_scaling(paper.loc["lenet3"], "error")
needed = round((0.25 / law.prefactor) ** (1 / law.exponent))
ratio = cost("lenet3", needed) / cost("vgg16", 64)
print(f"d = {needed}, with {ratio:.1f} times the multiply-adds")

# %% [markdown]
# A width of some hundreds, and a few times the work. That is the hopeful case, since the curve flattens.

# %% tags=["remove-input"]
flatter = ends["widest three"] - ends["thinnest three"]
whole = [sl.fit_scaling(paper.loc[arch], "error").exponent for arch in titles]
chapter.check(
    "flatter at the wide end, and VGG-5's are 0.1 apart, more than any two families",
    lambda: flatter.min() > 0 and flatter["VGG-5"] > 0.1 > max(whole) - min(whole),
)
chapter.check(
    "some hundreds, and a few times the work",
    lambda: 200 < needed < 900 and 2 < ratio < 6,
)

# %% [markdown]
# ## What we learnt
#
# - The error falls with width at a similar rate in all three families, with an exponent near −0.25.
# - The noise falls more steeply in the deeper families, as the paper found, and most clearly in VGG-16. Its probe explains only
#   part of that.
# - Four or five widths, ours or the paper's, cannot say whether the error levels off or goes on to zero.
# - The work grows with the square of the width, and only in proportion to the depth.
#
# The next chapters are the paper's methods, beginning with [the whole method in a hundred lines](4_0_whole_method.ipynb).
