# %% [markdown]
# # 2.2 VGG-5: does it hold with four layers?
#
# One network is an anecdote. The paper's second is twice as deep as [LeNet-3](2_1_lenet3.ipynb), and still
# shallow by today's standards. It reports that the error falls with width at about the same rate as before,
# that the noise falls faster, and that the green negative elements are gone.

# %% tags=["remove-cell"]
import numpy as np

from shallowlib.book import readings, show, verdicts
from shallowlib.book.chapter import Chapter
from shallowlib.book.readings import number
from shallowlib.figures import diagrams, matrices
from shallowlib.figures.explorer import explorer
from shallowlib.figures.scaling import quantity, scaling

# %% tags=["parameters", "hide-input"]
d = None  # the width; None takes the widest run there is
seed = None  # None takes the lowest there is
schedule = None  # "paper", "short" or "smoke"; None takes the most faithful there is
threshold = 0.3
data = None  # as for `shallowlib train --data`
runs = None  # a folder of your own runs
allow_training = True  # train the run if there is none

# %% tags=["remove-input"]
chapter = Chapter(d, seed, schedule, threshold, data, runs, allow_training)
run = chapter.run("vgg5")
width = run.summary["d"]

# %% [markdown]
# ## The network
#
# Each of the four layers halves the side of the map and doubles the number of filters, from $d$ to $8d$. After
# training, we freeze all four and train a fresh read-out, the [probe](4_1_training.ipynb#the-probe), through
# which the filters of the last layer are measured.

# %% tags=["remove-input"]
show.figure(
    diagrams.architecture("vgg5", width, run.summary["classes"]),
    "fig-vgg5",
    f"**VGG-5 at d = {width}**, after the paper's Fig. 3(a).",
    alt="An image passes through four convolutions, each followed by pooling, and then one fully connected layer.",
)
show.text(f"""
    This one has {run.summary["parameters"]:,} parameters. Its test error is {run.summary["network_error"]:.3f} with
    its own read-out, and {run.error:.3f} with the probe. The probe's is the one that we plot, as the paper does.
""")

# %% [markdown]
# ## Error and noise against width

# %% tags=["remove-input"]
show.figure(
    scaling("vgg5", chapter.series("vgg5"), threshold, shown=run),
    "fig-vgg5-scaling",
    f"**VGG-5's error and noise against its width**, after the paper's Fig. 3(b, c). {readings.SCALING_KEY}",
    alt="Two log-log plots against the width d, of test error and of mean noise, with the paper's points and ours.",
)
readings.scaling(chapter, "vgg5")
show.text(readings.dead_filters(run, threshold))

# %% [markdown]
# Look at the paper's own squares in [the left panel](#fig-vgg5-scaling): they bend. The last doubling of the width
# takes a much smaller share off the error than the first, where a power law takes the same share each time. [The discussion](3_discussion.ipynb)
# returns to this.
#
# ## Are the negative elements gone?
#
# The paper shows no matrix of VGG-5, and says that they contain no green. Here are ours.

# %% tags=["remove-input"]
ranked = matrices.by_noise(run.fields, threshold)
chosen = [ranked[int(share * len(ranked))] for share in (0.1, 0.35, 0.65, 0.9)] if ranked else [0]
show.figure(
    matrices.gallery(run.fields[chosen], [f"filter {index}" for index in chosen], threshold),
    "fig-vgg5-filters",
    "**Filters of the fourth layer, from quiet to noisy**: those at the 10th, 35th, 65th and 90th percentile of noise.",
    alt="Clipped and permuted matrices, with white clusters at the top left and coloured elements on black.",
)
layer = run.statistics(threshold)
green = np.count_nonzero(run.fields.min(axis=(1, 2)) <= -threshold)
remark = "" if green == 0 else "So in this run they are not gone."
if green and run.summary["schedule"] != "paper":
    remark += f" It is a `{run.summary['schedule']}` run, however, and the paper trains for longer."
    for faithful in (series for series in chapter.series("vgg5") if series.schedule == "paper"):
        means = faithful.mean(quantity("negatives", threshold))
        remark += (
            f" With that training ({readings.covering(faithful)}), the mean {readings.trend(means, ',.1f')}."
        )
show.text(f"""
    Of the {len(run.fields)} filters, **{green} have negative elements**, and the mean is
    {number(layer["negatives"], ",.1f")} per filter, beside a noise of {number(layer["noise"])}. {remark}
""")

# %%
explorer(run.fields, run.class_names, threshold=threshold, stored=5)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
verdicts.table(chapter, "*-vgg5")

# %% [markdown]
# Next, [a network that is really deep](2_3_vgg16.ipynb), in which we can watch the noise layer by layer.
