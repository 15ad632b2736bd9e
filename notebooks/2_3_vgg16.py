# %% [markdown]
# # 2.3 VGG-16: is widening like deepening?
#
# With 13 convolutional layers, VGG-16 has two dials. We can widen it, as before, or we can walk through it
# from layer to layer. The paper's claim is that both do the same thing to a filter: they make it less noisy.

# %% tags=["remove-cell"]
import pandas as pd

from shallowlib.book import readings, show, verdicts
from shallowlib.book.chapter import Chapter
from shallowlib.book.readings import count, number
from shallowlib.figures import diagrams, layers, matrices
from shallowlib.figures.explorer import explorer
from shallowlib.figures.scaling import scaling
from shallowlib.paper.published import NOISE_OVER_FILTERS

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
run = chapter.run("vgg16")
width = run.summary["d"]
fellows = chapter.fellows(run)

# %% [markdown]
# ## The network
#
# The paper measures layer 10 and not the last one, because at $d = 64$ the authors had found that the error stops
# improving there {cite:p}`meir2023,tzach2023`. Its pictures are of that network. Ours are of the run named above.

# %% tags=["remove-input"]
show.figure(
    diagrams.architecture("vgg16", width, run.summary["classes"]),
    "fig-vgg16",
    f"""**VGG-16 at d = {width}.** On the `paper` schedule, two hidden layers of 4,096 units come before the outputs
    ([why](../book/choices.md)).""",
    alt="An image passes through thirteen convolutions in five groups, each followed by pooling, and a read-out.",
)

# %% [markdown]
# ## The first dial: width

# %% tags=["remove-input"]
show.figure(
    scaling("vgg16", chapter.series("vgg16"), threshold, shown=run),
    "fig-vgg16-scaling",
    f"**Error and noise at VGG-16's layer 10**, after the paper's Fig. 4(a, b). {readings.SCALING_KEY}",
    alt="Two log-log plots against the width d, of test error and of mean noise, with the paper's points and ours.",
)
readings.scaling(chapter, "vgg16")
if any(series.schedule == "short" for series in chapter.series("vgg16")):
    show.text("""
        A `short` VGG-16 has a tenth of the epochs, ten times the learning rate and a smaller head, and a thin one is
        far from trained at the end. Such runs can show trends. They are no test of the paper's values, or of where
        the error saturates.
    """)
show.text(readings.dead_filters(run, threshold))

# %% [markdown]
# A mean can hide a lot. Do all the filters get quieter, or only a few? The paper finds that the whole
# distribution shrinks towards zero, its spread in step with its mean.

# %% tags=["remove-input"]
ends = sorted({fellows.widths[0], width if width > fellows.widths[0] else fellows.widths[-1]})
noises = {f"d = {end}": layers.noise_by_filter(fellows.at(end).runs, threshold) for end in ends}
ours = show.listed(f"{noise.mean():,.0f} ± {noise.std():,.0f} at {title}" for title, noise in noises.items())
theirs = show.listed(f"{mean:g} ± {std:g} at d = {end}" for end, (mean, std) in NOISE_OVER_FILTERS.items())
show.figure(
    layers.noise_histograms(noises),
    "fig-vgg16-distribution",
    f"""**The noise of each filter of layer 10**, after the paper's Fig. 4(c) ({readings.covering(fellows.at(*ends))}).
    The dashed lines are the mean and the standard deviation.""",
    alt=f"Histograms of the noise of single filters. Their means and standard deviations are {ours}.",
)
show.text(f"Over filters, the mean and the standard deviation here are {ours}. The paper has {theirs}.")

# %% [markdown]
# ## The second dial: depth
#
# We attach a probe after each pooling step, at layers 2, 4, 7, 10 and 13, and measure each of these layers as if
# the network ended there.

# %% tags=["remove-input"]
stored, depths = layers.stored_threshold(threshold), layers.probed_layers(run)
show.figure(
    layers.by_layer(fellows, threshold),
    "fig-vgg16-layers",
    f"""**Layer by layer** ({readings.covering(fellows)}; threshold {stored}). A dotted line is the error of the whole
    network with its own read-out.""",
    alt="Three plots against the layer's number: test error, noise and negative elements, with a line per width.",
)
names = {
    "error": "error",
    "noise": "noise",
    "negatives": "negative elements",
    "clusters": "clusters",
    "cluster_size": "cluster size",
}
walk = pd.DataFrame(
    {name: [layers.probed(depth, key, threshold)(run) for depth in depths] for key, name in names.items()},
    index=pd.Index(depths, name="layer"),
    dtype=float,
)
show.table(
    walk.reset_index(),
    "table-vgg16-layers",
    f"The same for this page's run, at d = {width} and threshold {stored}, the nearest that a record keeps.",
    formats={"error": ".3f"},
)
gap = run.error - run.summary["network_error"]
saturation = (
    "so here too the last three layers add little"
    if gap <= 0.02
    else "so here the last three layers still matter"
)
show.text(f"""
    From layer 2 to layer 10 the noise {readings.trend(walk.noise[:4].to_numpy())}, and the error
    {readings.trend(walk.error[:4].to_numpy(), ".3f")}. The whole network's error is {run.summary["network_error"]:.3f},
    {saturation}. The paper's finding is for d = 64 on its own schedule, and need not carry over to shorter training or
    to a thinner network, which passes fewer numbers to its probe ({32 * width:,} at layer 10 in this one).
""")

# %% [markdown]
# ## An early filter and a late one
#
# LeNet-3 *ends* at its second layer. If depth and width act alike, the second layer of VGG-16 should look like
# it: a few small clusters, with whole columns of yellow and of green. By layer 10 the paper finds no green at all.

# %% tags=["remove-input"]
early = run._arrays["layer2_fields"].astype(float)
index = matrices.typical_filter(early, threshold)
show.figure(
    matrices.one_filter(early[index], run.class_names, threshold),
    "fig-vgg16-early",
    f"""**A filter of layer 2 at d = {width}**, after the paper's Fig. 4(d). A record keeps the matrices of this layer's
    first {count(len(early), "filter")}, and this one has their median noise.""",
    alt="Four views of the matrix of one early filter: raw, clipped, permuted and magnified.",
)
show.text(f"""
    On average, a filter of layer 2 has {number(walk["clusters"][2], ".1f")} clusters of {number(walk["cluster size"][2], ".1f")}
    labels, though one can be much larger than the rest. It has {number(walk["negative elements"][2])} negative elements, and a
    filter of layer 10 has {number(walk["negative elements"][10], ",.1f")}. Compare [the early filter](#fig-vgg16-early) with
    [LeNet-3's](#fig-one-filter), and then with those of layer 10 below.
""")

# %%
explorer(run.fields, run.class_names, threshold=threshold, stored=5)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
verdicts.table(chapter, "*-vgg16", "early-layers", "noise-falls-with-layer", "saturation", "noise-spread")
