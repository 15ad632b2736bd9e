# %% [markdown]
# # The scoreboard: which claims hold?
#
# Here are the measurable claims of [Tevet et al. (2024)](../book/bibliography.md), each with a rule for judging it and
# the verdict that the rule gives. Nobody types a verdict: add a run, and this page follows.

# %% tags=["parameters", "remove-input"]
runs = None  # a folder of your own runs

# %% tags=["remove-input"]
from shallowlib.book import show, verdicts
from shallowlib.book.chapter import Chapter

chapter = Chapter("scoreboard", globals())
show.text(verdicts.tally(chapter))

# %% [markdown]
# ## How to read it
#
# | verdict | meaning |
# |:--|:--|
# | <b class="verdict reproduced">reproduced</b> | The rule holds on runs at the paper's own schedule. For the two controls of section 4.1, `short` runs suffice. |
# | <b class="verdict not-reproduced">not reproduced</b> | It fails on such runs. |
# | <b class="verdict trend-only">trend only</b> | **Not a pass.** `short` runs, with a tenth of the epochs, point the same way. Their value may be far from the paper's. |
# | <b class="verdict inconclusive">inconclusive</b> | The result is too uncertain for the rule, or two readings of the claim disagree, or it fails on `short` runs only. |
# | <b class="verdict not-tested">not tested</b> | The runs are missing. A claim about a value needs the paper's schedule. |
#
# A verdict speaks only for the widths and seeds listed under it. Only CIFAR-100 runs with an unchanged recipe count, apart
# from a claim's own control. The rules and their bounds are ours, and [some of them changed](#Rules-that-changed) after we had
# seen the runs. The paper comes with no code, so a failure may lie in [our choices](../book/choices.md) as well as in the paper.
#
# An exponent must clear its bound by its whole 95% interval, but a mean only by one standard error, which is a
# weaker test. With one seed, the paper's standard deviation stands in for an error or a noise, and any other
# number is taken as it is.
#
# Two claims have no rule. That less noise is the *mechanism* behind the smaller error is an interpretation, with
# [a chapter of its own](beyond_2_mechanism.ipynb). That the labels' order matters in a negligible number of filters
# [is not so in our runs](4_9_clusters_and_noise.ipynb).
#
# ## LeNet-3

# %% tags=["remove-input"]
verdicts.scoreboard(chapter, "2_1_lenet3")

# %% [markdown]
# ## VGG-5

# %% tags=["remove-input"]
verdicts.scoreboard(chapter, "2_2_vgg5")

# %% [markdown]
# ## VGG-16

# %% tags=["remove-input"]
verdicts.scoreboard(chapter, "2_3_vgg16")

# %% [markdown]
# ## Width against depth

# %% tags=["remove-input"]
verdicts.scoreboard(chapter, "3_discussion")

# %% [markdown]
# ## Negative elements

# %% tags=["remove-input"]
verdicts.scoreboard(chapter, "4_10_negative_elements")

# %% [markdown]
# ## The method

# %% tags=["remove-input"]
verdicts.scoreboard(chapter, "4_1_training", "4_8_raw_data", "4_9_clusters_and_noise")

# %% [markdown]
# ## Rules that changed
#
# We fixed the rules after a few pilot runs, and before all but the first few published ones. A rule that is
# rewritten with the answer in sight deserves less trust, so here is each such change, with its reason and the
# claims that it touches.

# %% tags=["remove-input"]
verdicts.changes()

# %% [markdown]
# `shallowlib claims` prints the verdicts on the command line, and `sl.paper.claims()` returns them as a table. Both can
# judge a folder of your own runs.
