# %% [markdown]
# # Shallow learning, one filter at a time
#
# Can a shallow network catch up with a deep one by growing *wider*, with more pattern detectors, or *filters*, in each layer?
# [Tevet et al. (2024)](../book/bibliography.md) found that a network's test error falls as a power of its width. So does the
# *noise* of each filter: the number of strong votes that it casts for wrong classes. We rebuilt their three networks, the
# shallow LeNet-3 and VGG-5 and the deep VGG-16, and trained them on the photographs of CIFAR-100.

# %% tags=["parameters", "remove-input"]
runs = None  # a folder of your own runs

# %% tags=["remove-input"]
import matplotlib.pyplot as plt

import shallowlib as sl
from shallowlib.book import census, overview, show, verdicts
from shallowlib.book.chapter import Chapter

chapter = Chapter("index", globals())
results = sl.load_results(runs)
overview.draw(results, chapter.whose)
plt.show()

# %% [markdown] figure="fig-overview" alt="Test error and noise per filter against width, on log-log axes, for LeNet-3, VGG-5 and VGG-16. Our points lie on or near the paper's lines, apart from the errors of VGG-16 cut at layer 10, which lie above."
# **Our runs (dots and crosses) beside the paper's (rings).** The crosses are VGG-16 cut at layer 10, where the paper
# measures it, and its dots are the whole network. On these axes a power law is a straight line, and its exponent is the slope.

# %% [markdown]
# 1. **Wider networks err less, just as the paper measured.** Taken whole, all three of our networks have the paper's test
#    errors, to within two percentage points, and the errors fall with the paper's exponents.
# 2. **Their filters grow quieter too, and fastest in the deepest network.** The noise falls with width in all three, and
#    VGG-16's about twice as steeply as VGG-5's, as in the paper.
# 3. **One main result did not come out, and one promise stays open.** The paper gets VGG-16's error from its first ten layers
#    alone. Cut there and read by its recipe, ours err several points more. The paper also promises that enough width
#    takes the error to zero, which neither our runs nor its own can show.
# 4. **New here: most of the noise is a fixed vote that ignores the image**, in all but our widest VGG-16. That vote can be
#    moved out of the filters without changing one answer. LeNet-3's noise then falls far more slowly with width, while the
#    VGGs' keeps falling.

# %% tags=["remove-input"]
show.text(f"[The scoreboard](scoreboard.ipynb) has all {verdicts.tally(chapter)}.")

# %% tags=["remove-input"]
full = results.query("dataset == 'cifar100' and variant == '' and schedule == 'paper'")
runs_by_id = sl.load_runs(runs)
families = {arch: full[full.arch == arch] for arch in ["lenet3", "vgg5", "vgg16"]}


def gaps(arch, column):
    return (sl.by_width(families[arch])[column] - sl.paper.table(arch).error).dropna()


def noise_law(arch):
    ours = families[arch]
    return sl.fit_scaling(ours, "noise", sigma=sl.paper.scatter(ours, "noise"))


def centred(arch):
    ours = families[arch]
    return ours.assign(noise=[runs_by_id[name].centred().noise for name in ours.id])


def widths_that_keep_most(arch):
    kept = sl.by_width(centred(arch)).noise / sl.by_width(families[arch]).noise
    return list(kept.index[kept >= 0.5])


def failed():
    rows = verdicts.judged(chapter, "*")
    return [row["id"] for row in rows if row["verdict"] == "not reproduced"]


def centred_exponent(arch):
    return sl.fit_scaling(centred(arch), "noise").exponent


chapter.check(
    "all three have its errors, to within two percentage points",
    lambda: all(gaps(arch, "network_error").abs().max() < 0.02 for arch in families),
)
chapter.check(
    "their errors fall with its exponents",
    lambda: verdicts.of(chapter, "error-law-*") == {"reproduced"},
)
chapter.check(
    "the noise falls in all three",
    lambda: all(noise_law(arch).falls for arch in families),
)
chapter.check(
    "VGG-16's about twice as steeply as VGG-5's",
    lambda: 1.6 < noise_law("vgg16").exponent / noise_law("vgg5").exponent < 2.5,
)
chapter.check(
    "one main result did not come out",
    lambda: failed() == ["error-values-vgg16"],
)
chapter.check(
    "ours err several points more at layer 10",
    lambda: 0.03 < gaps("vgg16", "error").mean() < 0.1,
)
chapter.check(
    "neither our runs nor the paper's can show that the error falls to zero",
    lambda: (
        verdicts.of(chapter, "error-to-zero-*") == {"inconclusive"}
        and sl.paper.fit_floor(sl.paper.table("lenet3")).interval[1] > 0.2
        and sl.paper.fit_floor(sl.paper.table("vgg5")).interval[1] > 0.2
    ),
)
chapter.check(
    "most of the noise is a fixed vote, in all but our widest VGG-16",
    lambda: (
        [widths_that_keep_most(arch) for arch in families]
        == [[], [], [families["vgg16"].d.max()]]
    ),
)
chapter.check(
    "without it LeNet-3's noise falls far more slowly, while the VGGs' keeps falling",
    lambda: (
        centred_exponent("lenet3") > -0.25
        and max(centred_exponent("vgg5"), centred_exponent("vgg16")) < -0.4
    ),
)

# %% [markdown]
# ## Three ways in
#
# **Read.** You need not know the paper. [The introduction](1_introduction.ipynb) looks inside a network that has learnt
# coloured shapes, and [section 2.1](2_1_lenet3.ipynb) takes a real one apart, with [every filter to explore](2_1_lenet3.ipynb#Try-it).
# [The whole method](4_0_whole_method.ipynb) fits in about a hundred lines of PyTorch, and
# [What is the noise?](beyond_7_noise.ipynb) tells our own discovery.
# A companion part asks [how a network learns the structure of its data](structure_1_dataset.ipynb), and
# [what that says of the filters' clusters](structure_5_conclusion.ipynb).
#
# **Run.** [Get the library](../book/install.md), which brings our training runs with it, so you need no GPU and no data set.
# Every chapter is a notebook that you can [rerun at another width or seed](../book/papermill.md). To teach with it, take
# [the 90-minute lab](lab.ipynb).
#
# **Use it on your own network.** [Look at the filters of any PyTorch model](beyond_0_your_model.ipynb), or
# [measure the power laws of a family of your own](beyond_8_your_family.ipynb).
#
# ## What was run
#
# A *full* run has the paper's whole training schedule, and the findings above stand on those. A *short* run has a tenth of
# the epochs.

# %% tags=["remove-input"]
census.table(chapter)

# %% [markdown] table="table-census"
# **The runs and their cost.** The widths are those of the paper's tables, which average at least five runs at each,
# from different random seeds. The times are by the clock, mostly on one core. With a graphics card, you can [add the runs that we lack](../book/gpu.md).

# %% [markdown]
# ## The paper's figures and tables
#
# | in the paper | ours |
# |:--|:--|
# | Figure 1 | [LeNet-3](2_1_lenet3.ipynb#fig-lenet3), [one filter on its own](2_1_lenet3.ipynb#fig-silencing), and its matrix: [as it is](2_1_lenet3.ipynb#fig-field-matrix), [clipped](2_1_lenet3.ipynb#fig-clipped) and [reordered](2_1_lenet3.ipynb#fig-clusters) |
# | Figure 2 | LeNet-3's [error](2_1_lenet3.ipynb#fig-lenet3-error) and [noise](2_1_lenet3.ipynb#fig-lenet3-noise) against width |
# | Figure 3 | [VGG-5](2_2_vgg5.ipynb#fig-vgg5), with its [error](2_2_vgg5.ipynb#fig-vgg5-error) and [noise](2_2_vgg5.ipynb#fig-vgg5-noise) |
# | Figure 4 | VGG-16's [error](2_3_vgg16.ipynb#fig-vgg16-error) and [noise](2_3_vgg16.ipynb#fig-vgg16-noise), [the noise filter by filter](2_3_vgg16.ipynb#fig-vgg16-distribution), and [a filter of layer 2](2_3_vgg16.ipynb#fig-vgg16-early) |
# | Tables 1-3 | [The training recipes](4_1_training.ipynb#table-recipes) |
# | Tables 4-6 | [Error and noise at each width](4_8_raw_data.ipynb#table-raw-data) |
#
# This is an independent reproduction, in which the paper's authors had no part. To check it, start with
# [the raw data](4_8_raw_data.ipynb), [our choices](../book/choices.md) and [the limits](../book/limits.md).
