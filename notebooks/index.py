# %% [markdown]
# # Shallow learning, one filter at a time
#
# The best image classifiers are dozens of layers deep. The brain is not. Can a shallow network catch up by growing
# *wider*, and what happens inside it when it does?
#
# {cite:t}`tevet2024` gave a striking answer. Look at a trained network through one filter at a time, and you find that
# each filter picks out a few classes and adds some noise. Widen the network, and the average filter becomes less noisy, while the
# error falls as a power law. This book rebuilds their paper from its text, section by section, and checks what it says.
# You need not have read it.

# %% tags=["remove-cell"]
from shallowlib.book import headlines, show, verdicts
from shallowlib.book.chapter import Chapter
from shallowlib.figures import families

# %% tags=["parameters", "remove-cell"]
runs = None  # a folder of your own runs

# %% tags=["remove-input"]
chapter = Chapter(runs=runs)
if runs is not None:
    show.note("""
        **This copy was built from your runs.** Its means, fits and verdicts use no others. Where a page needs a run that you lack,
        it says so, and marks what it takes from the published records.
    """)
show.figure(
    families.overview(chapter.families, 0.3),
    "fig-overview",
    f"""**Three families of networks on CIFAR-100, each at several widths.** The bands join the paper's results, and the points
    are {chapter.whose} runs. The `paper` schedule is the authors' recipe; `short` is [a cheaper one](4_1_training.ipynb#three-schedules),
    a tenth as long.""",
    alt="Two log-log plots against width, of test error and of noise per filter, for LeNet-3, VGG-5 and VGG-16.",
)

# %% [markdown]
# ## What the runs say

# %% tags=["remove-input"]
show.text("\n".join(f"- {line}" for line in headlines.findings(chapter)))
show.text(f"""
    [The scoreboard](scoreboard.ipynb) judges {len(chapter.claims)} claims by fixed rules: {verdicts.tally(chapter.claims)}.
""")
show.text(headlines.basis(chapter))

# %% [markdown]
# ## Where to go
#
# - **To understand the idea**, read [the introduction](1_introduction.ipynb), which trains a network on coloured shapes and looks inside.
# - **To play**, [move the sliders](2_1_lenet3.ipynb#try-it) over the filters of a real one. They work right on the page.
# - **To check us**, see [the raw data](4_8_raw_data.ipynb), and [the errata and our choices](../book/choices.md).
# - **To go further**, ask whether [less noise is a cause or a side effect](beyond_2_mechanism.ipynb), among other open questions, or read
#   the companion part on [how a network learns the structure of its data](structure_1_dataset.ipynb).
# - **To run it**, [install the library](../book/install.md). Then [rerun a chapter](../book/papermill.md) at another width or seed,
#   or [look into a network of your own](beyond_0_your_model.ipynb).
#
# This is an independent reproduction. The paper's authors had no part in it.
