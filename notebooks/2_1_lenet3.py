# %% [markdown]
# # 2.1 LeNet-3: what does one filter know?
#
# LeNet-3 is about the smallest network that can be called convolutional: two layers of filters, and then
# the answer. We ask it to sort the photographs of CIFAR-100 into 100 classes, look at its output through
# one filter at a time, and watch what changes as we give it more filters.

# %% tags=["remove-cell"]
import shallowlib as sl
from shallowlib.book import readings, show, verdicts
from shallowlib.book.chapter import Chapter
from shallowlib.book.readings import count, number
from shallowlib.figures import diagrams, matrices
from shallowlib.figures.explorer import explorer
from shallowlib.figures.scaling import scaling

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
run = chapter.run("lenet3")
width, classes = run.summary["d"], run.summary["classes"]

# %% [markdown]
# ## One number sets the size
#
# The first layer has $d$ filters and the second has $16d/6$. At $d = 6$ these are the 6 and 16 filters of
# the classic LeNet-5. We call $d$ the **width**. Changing it changes nothing else in the architecture, so the network stays
# two layers deep however large it grows.

# %% tags=["remove-input"]
show.figure(
    diagrams.architecture("lenet3", width, classes),
    "fig-lenet3",
    f"**LeNet-3 at d = {width}**, after the paper's Fig. 1(a). Under each layer is the size of what it passes on.",
    alt="An image passes through two convolutions, each followed by pooling, and then one fully connected layer.",
)
show.text(f"""
    This one has {run.summary["parameters"]:,} parameters. After {count(run.summary["epochs"], "epoch")} it gets
    {run.error:.1%} of the test images wrong; guessing would get {1 - 1 / classes:.0%} wrong.
""")

# %% [markdown]
# ## Silence every filter but one
#
# Each filter of the second layer ends in a map of 5 × 5 numbers, and each output adds up the maps of all
# the filters, with weights. That sum is the output's **field**, and the largest field names the class. Now
# keep the weights of one filter and set all the others to zero. The outputs see the image through a keyhole.

# %% tags=["remove-input"]
show.figure(
    diagrams.silencing(5, classes),
    "fig-silencing",
    "**One filter on its own**, after the paper's Fig. 1(b). Each line stands for 25 weights, one from each unit.",
    alt="Five grids of 25 units are wired to a row of outputs. One grid and its wires are red; the rest are grey.",
)

# %% [markdown]
# Show this network every test image of class $i$, and average the field on output $j$. That gives one
# element $M(i, j)$ of the filter's **field matrix**, which we divide by its largest element. A filter that
# recognised every class would have a bright diagonal and nothing else. To see what a real one has, we clip
# the matrix at a threshold, and reorder the labels so that those which light up each other's outputs sit
# together.

# %%
index = matrices.typical_filter(run.fields, threshold)  # median noise
found = sl.find_clusters(run.fields[index], threshold)
found

# %% tags=["remove-input"]
show.figure(
    matrices.one_filter(run.fields[index], run.class_names, threshold),
    "fig-one-filter",
    f"""**Filter {index}, one of {len(run.fields)}**, after the paper's Fig. 1(c). It is the filter with the median
    noise, so it is typical and not the prettiest.""",
    alt=f"""Four views of one filter's matrix: raw, clipped, permuted and magnified. It has
    {count(len(found.clusters), "cluster")}, {found.noise} noise elements and {found.negatives} negative ones.""",
)
layer = run.statistics(threshold)
largest = [show.plain(run.class_names[label]) for label in max(found.clusters, key=len, default=[])]
example = f"This filter's largest is *{show.listed(largest)}*." if largest else "This filter has none."
show.text(f"""
    There are three things to see in [the permuted matrix](#fig-one-filter).

    - **Clusters**, the white blocks on the diagonal. An image of any class in a cluster excites the outputs of
      all of them. The filter says "it is one of these", and cannot say which. {example}
    - **Noise**, in yellow: strong votes outside the clusters, {found.noise:,} of them here. A yellow column is an
      output that this filter excites for many classes.
    - **Negative elements**, in green: strong votes *against* an output, {found.negatives:,} here.
      [Section 4.10](4_10_negative_elements.ipynb) asks whether they help.

    Over the whole layer, a filter has {number(layer["clusters"], ".1f")} clusters of
    {number(layer["cluster_size"], ".1f")} labels on average, and a noise of **n = {number(layer["noise"])}**.
    No filter knows much. But different filters have different clusters, and when their fields are added up,
    the right label tends to be the one on which they agree.
""")
show.text(readings.dead_filters(run, threshold))

# %% [markdown]
# ## Try it
#
# The paper uses a threshold of 0.3. Raise it, and the noise thins out while the clusters shrink to the
# filter's favourite labels. Lower it, and whole columns light up. This page holds a few filters; in a running
# notebook the slider reaches all of them.

# %%
explorer(run.fields, run.class_names, threshold=threshold)

# %% [markdown]
# ## More filters, and quieter ones
#
# Here is the paper's central observation. As LeNet-3 widens, its error $\varepsilon$ falls, which surprises
# nobody. But the paper finds that the mean noise $n$ of a *single filter* falls too, and that both follow
# power laws,
#
# $$\varepsilon \propto d^{-a}, \qquad n \propto d^{-b},$$
#
# which are straight lines on logarithmic axes. We call the slope of such a line its exponent, with its minus sign.
# A wide network would then be better not only because it has more voters, but because they are more selective.

# %% tags=["remove-input"]
show.figure(
    scaling("lenet3", chapter.series("lenet3"), threshold, shown=run),
    "fig-lenet3-scaling",
    f"**LeNet-3's error and noise against its width**, after the paper's Fig. 2. {readings.SCALING_KEY}",
    alt="Two log-log plots against the width d, of test error and of mean noise, with the paper's points and ours.",
)
readings.scaling(chapter, "lenet3")

# %% [markdown]
# The `paper` schedule is the authors' recipe. `short` is a tenth as long, so it can show a trend but should
# not be expected to match the paper's values ([the schedules](4_1_training.ipynb)).
#
# ## Verdicts

# %% tags=["remove-input"]
verdicts.table(chapter, "*-lenet3", "small-clusters")

# %% [markdown]
# Two layers are very few. [The next chapter](2_2_vgg5.ipynb) doubles them.
