# %% [markdown]
# # The scoreboard: which claims hold?
#
# The paper's measurable claims are here, each with a rule for judging it and the verdict that the rule gives on the
# records. Nobody types a verdict: add a run, and this page follows. That less noise is the *mechanism* is an
# interpretation, which has [a chapter of its own](beyond_2_mechanism.ipynb).

# %% tags=["remove-cell"]
from shallowlib.architectures import TITLES
from shallowlib.book import readings, show, verdicts
from shallowlib.book.chapter import Chapter

# %% tags=["parameters", "hide-input"]
runs = None  # a folder of your own runs

# %% tags=["remove-input"]
chapter = Chapter(runs=runs)
show.text(f"On {chapter.whose} runs, of {len(chapter.claims)} claims: {verdicts.tally(chapter.claims)}.")
readings.missing(chapter, *TITLES)
groups = {
    "lenet3": ["*-lenet3", "small-clusters", "negatives-*"],
    "vgg5": ["*-vgg5"],
    "vgg16": ["*-vgg16", "early-layers", "noise-falls-with-layer", "saturation", "noise-spread"],
}
grouped = verdicts.select(chapter.claims, *sum(groups.values(), []))

# %% [markdown]
# ## How to read it
#
# | verdict | meaning |
# |:--|:--|
# | <b class="verdict reproduced">reproduced</b> | The rule holds on runs at the paper's own schedule. For the two controls, `short` runs suffice. |
# | <b class="verdict not-reproduced">not reproduced</b> | It fails on such runs. |
# | <b class="verdict trend-only">trend only</b> | There are too few such runs. On `short` runs the rule holds, or for a law, the quantity at least falls. |
# | <b class="verdict inconclusive">inconclusive</b> | It fails on `short` runs only, or the result is within its uncertainty of the rule's bound. |
# | <b class="verdict not-tested">not tested</b> | The runs are missing. A claim about a value needs the paper's schedule. |
#
# The rules and their bounds are ours. We fixed them before the published runs, but after a few pilot runs, which settled
# some of [our choices](../book/choices.md). A failure may lie in those choices as well as in the paper, which comes with no
# code. Only CIFAR-100 runs with an unchanged recipe count, apart from a claim's own control, and a verdict speaks only for
# the widths and seeds listed under it. The ± of an exponent here is how far the seeds move it, with the paper's spread standing
# in where a width has one seed. In the figures it is the fit's standard error, which also reflects the bend of the curve.
#
# `shallowlib claims` prints the same on the command line, and `--json` gives it to a program.
#
# ## LeNet-3

# %% tags=["remove-input"]
verdicts.table(chapter, *groups["lenet3"], full=True)

# %% [markdown]
# ## VGG-5

# %% tags=["remove-input"]
verdicts.table(chapter, *groups["vgg5"], full=True)

# %% [markdown]
# ## VGG-16

# %% tags=["remove-input"]
verdicts.table(chapter, *groups["vgg16"], full=True)

# %% [markdown]
# ## Across the families, and the method

# %% tags=["remove-input"]
verdicts.table(chapter, *(claim.id for claim in chapter.claims if claim not in grouped), full=True)
