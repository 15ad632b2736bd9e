# %% [markdown]
# # Shallow learning, one filter at a time
#
# Can a shallow network catch up with a deep one by growing *wider*? [Tevet et al. (2024)](../book/bibliography.md) found
# that its error falls as a power of its width, and so does the *noise* of its filters, their strong votes for wrong classes.
# We rebuilt their work on CIFAR-100 to see whether it holds.

# %% tags=["parameters", "remove-input"]
runs = None  # a folder of your own runs

# %% tags=["remove-input"]
import matplotlib.pyplot as plt

import shallowlib as sl
from shallowlib.book import overview, show, verdicts
from shallowlib.book.chapter import Chapter

chapter = Chapter("index", globals())
results = sl.load_results(runs)
overview.draw(results, chapter.whose)
plt.show()

# %% [markdown] figure="fig-overview" alt="Test error and noise per filter against width, on log-log axes, for LeNet-3, VGG-5 and VGG-16. Runs at the paper's schedule lie on or near the paper's lines, apart from VGG-16's errors, and short runs have higher errors."
# **Our points on the paper's.** A [short run](4_1_training.ipynb) has a tenth of the epochs. Our full VGG-5s have the paper's errors, but
# our three VGG-16s miss them. [A change of ours to the read-out](2_3_vgg16.ipynb), which has the half-filled marks, comes much closer in
# error, but moves the noise further away.

# %% [markdown]
# 1. **The error's power law holds for LeNet-3**, the one family that we ran at all the paper's widths, with one seed each.
# 2. Its noise falls too, but our runs are too few to confirm the paper's exponent.
# 3. That depth steepens the noise's fall is **not confirmed**. Full runs of the deeper VGG-5 and VGG-16 come close to the
#    paper's exponents, but three of each cannot rule out chance. In short runs their noise falls far more slowly than the paper's.
# 4. The error's line bends a little, and neither our data nor the paper's can tell a floor from a slower fall to zero.
# 5. **Most of the noise comes from a baseline** that does not depend on the input. In short runs of LeNet-3, so does
#    most of its fall, at the paper's threshold.

# %% tags=["remove-input"]
show.text(
    f"[The scoreboard](scoreboard.ipynb) judges every claim. {verdicts.tally(chapter)}"
)


# %% tags=["remove-input"]
def judged(id):
    return verdicts.judged(chapter, id)[0]["verdict"]


def rows(arch, schedule):
    plain = results.query("dataset == 'cifar100' and variant == ''")
    return plain[(plain.arch == arch) & (plain.schedule == schedule)]


VGGS = ["vgg5", "vgg16"]
chapter.check(
    "the error's power law holds for LeNet-3, the one family run in full, with one seed",
    lambda: (
        judged("error-law-lenet3") == "reproduced"
        and list(rows("lenet3", "paper").d) == list(sl.paper.table("lenet3").index)
        and all(set(sl.paper.table(a).index) - set(rows(a, "paper").d) for a in VGGS)
    ),
)
chapter.check(
    "VGG-5 has the paper's errors, three VGG-16s miss them; our change is closer, but noisier",
    lambda: (
        len(deep := rows("vgg16", "paper").set_index("d")) == 3
        and judged("error-values-vgg5") == "reproduced"
        and judged("error-values-vgg16") == "not reproduced"
        and (deep.scaled_noise > deep.noise).all()
        and (deep.noise - sl.paper.table("vgg16").noise).min() > 0
        and (deep.scaled_error - (theirs := sl.paper.table("vgg16").error)).abs().max()
        < (deep.error - theirs).min() / 2
    ),
)
chapter.check(
    "its noise falls, but the runs are too few",
    lambda: (
        sl.fit_scaling(rows("lenet3", "paper"), "noise").falls
        and judged("noise-law-lenet3") == "inconclusive"
    ),
)
chapter.check(
    "three full runs of each VGG come close to the paper's exponents, but cannot rule out chance",
    lambda: all(
        len(full := rows(arch, "paper")) == 3
        and not (law := sl.fit_scaling(full, "noise")).falls
        and abs(law.exponent - sl.fit_scaling(sl.paper.table(arch), "noise").exponent)
        < 0.1
        for arch in VGGS
    ),
)
chapter.check(
    "the steepening is not confirmed, and in short runs the noise falls far more slowly",
    lambda: (
        all(
            (law := sl.fit_scaling(rows(arch, "short"), "noise")).falls
            and law.interval[0] > sl.fit_scaling(sl.paper.table(arch), "noise").exponent
            for arch in VGGS
        )
        and judged("noise-exponent-depth") == "inconclusive"
    ),
)
chapter.check(
    "neither our data nor the paper's can tell",
    lambda: all(
        row["verdict"] == "inconclusive" and "interval 0.000 to" in row["paper"]
        for row in verdicts.judged(chapter, "error-to-zero-*")
    ),
)
chapter.check(
    "the error's line bends a little",
    lambda: (
        sl.fit_scaling(rows("lenet3", "paper").query("d >= 12"), "error").exponent
        > sl.fit_scaling(rows("lenet3", "paper").query("d <= 12"), "error").exponent
        + 0.03
    ),
)
chapter.check(
    "most of the noise comes from a baseline",
    lambda: all(
        run.centred().noise < run.noise / 2
        for arch in ["lenet3", *VGGS]
        for run in map(sl.load_run, rows(arch, "paper").id)
    ),
)
chapter.check(
    "in short runs of LeNet-3, so does most of its fall, by the whole interval",
    lambda: (
        sl.fit_scaling(
            (lenets := rows("lenet3", "short")).assign(
                kept=[sl.load_run(id).centred().noise for id in lenets.id]
                / lenets.noise
            ),
            "kept",
        ).interval[0]
        > -sl.fit_scaling(lenets, "noise").exponent / 2
    ),
)

# %% [markdown]
# ## Three ways in
#
# **Read.** You need not know the paper. [The introduction](1_introduction.ipynb) looks inside a network that has learnt
# coloured shapes, and [section 2.1](2_1_lenet3.ipynb) takes a real one apart, with [every filter to explore](2_1_lenet3.ipynb#Try-it).
# For what is new here, see [what the noise is](beyond_7_noise.ipynb) and [whether the error has a floor](beyond_1_floor.ipynb).
# A companion part asks [how a network learns the structure of its data](structure_1_dataset.ipynb).
#
# **Run.** [Get the library](../book/install.md), which brings our training runs with it, so you need no GPU and no data set.
# Every chapter is a notebook that you can [rerun at another width or seed](../book/papermill.md). To teach with it, take
# [the 90-minute lab](lab.ipynb).
#
# **Use it on your own network.** [Look at the filters of any PyTorch model](beyond_0_your_model.ipynb), or
# [measure the power laws of a family of your own](beyond_8_your_family.ipynb).
#
# This is an independent reproduction, in which the paper's authors had no part. To check it, start with
# [the raw data](4_8_raw_data.ipynb), [our choices](../book/choices.md) and [the limits](../book/limits.md).
