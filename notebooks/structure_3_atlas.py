# %% [markdown]
# # The atlas: does a network have a region for trees?
#
# The brain has a patch that answers to faces. A network's filters have no places, only numbers, but we can give
# them places, with those that act alike side by side, and then see whether the map has regions with a meaning.
# For meanings we use CIFAR-100's 20 **superclasses**, such as *trees* and *people*, of five classes each. No
# network here was ever told about them.
#
# :::{admonition} These definitions are our stand-ins
# Part II of Pinson's thesis introduces dedication, specificity, functional connectivity and a layout coupled
# between layers, for VGG16 on ImageNet. We have only its overview, so the names are the thesis's and **every
# formula on this page is ours**. Our numbers cannot be compared with the thesis's.
# :::

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd

from shallowlib import _checks as check
from shallowlib.architectures import TITLES
from shallowlib.book import show
from shallowlib.book.chapter import Chapter
from shallowlib.book.readings import between, count, number
from shallowlib.figures.slider import Control, Slider, image
from shallowlib.figures.structure import atlas as draw
from shallowlib.figures.structure import tables
from shallowlib.figures.style import png
from shallowlib.structure.atlas import regions
from shallowlib.structure.network import choose, surveyed
from shallowlib.structure.superclasses import NAMES, SUPERCLASS

# %% tags=["parameters", "hide-input"]
arch = "vgg5"  # the family to map
d = None  # its width; None takes the widest that has a summary
seed = 0
schedule = "short"
coupling = 0.1  # the pull between the layers of the layout
threshold = 0.3  # for the last table
summaries = None  # a folder of your own summaries
runs = None  # a folder of your own runs on CIFAR-100, for the last table

# %% tags=["remove-input"]
chapter = Chapter(d, seed, schedule, threshold, "cifar100", runs)
check.number("coupling", coupling, 0, ends="[)")
pairs = surveyed(seed, schedule, summaries)
network, control = choose(pairs, arch, d)
show.note(f"""
    **The network on this page:** {TITLES[arch]} d = {network.d}, seed {seed}, `{schedule}` schedule, with a test
    error of {network.summary["error"]:.1%}. The **untrained** control is the same architecture with random
    weights. We leave out filters whose activity never changes, which keeps {network.layers[-1].stop} of the
    {sum(network.summary["filters"])} here and {control.layers[-1].stop} in the control.
""")

# %% [markdown]
# ## Dedication: what does a filter answer to?
#
# A filter's **activity** on an image is the mean of its output map. Take one test image of a concept and one of
# anything else, and let AUC be the probability that the filter is more active on the first. Its **dedication** to
# the concept is $2\,\mathrm{AUC} - 1$: 1 if it always prefers the concept, −1 if it always avoids it, and 0 if it
# does not care.

# %% tags=["remove-input"]
show.figure(
    draw.dedications(network),
    "fig-dedication",
    "**Each filter's dedication to each superclass.** A column is a filter, and filters are sorted by their favourite.",
    alt="A red and blue matrix for each layer, with a staircase of red running through it.",
)
last = network.superclass_dedication[:, network.layers[-1]]
favourites = np.bincount(last.argmax(0), minlength=len(NAMES))
show.text(f"""
    Read down a column: a filter likes several superclasses and avoids several others. In the last layer
    {np.count_nonzero(favourites)} of the 20 are some filter's favourite. The most popular is
    *{NAMES[favourites.argmax()]}*, with {count(favourites.max(), "filter")}, and the strongest single preference is
    {last.max():.2f}, for *{NAMES[last.max(1).argmax()]}*.
""")

# %% [markdown]
# ## Specificity: trees, or only oaks?
#
# Each filter also has a dedication to each of the 100 classes. Its **specificity** is the share of their variance
# that lies *within* superclasses. A filter that treats all five trees alike, and likewise every other five,
# scores 0. One that ignores the superclasses scores 80/99 on average.
#
# Both measures need two comparisons. The **null** shuffles the images (for dedication, 99 times) or regroups the
# classes into random fives (for specificity, 999 times). The **untrained** network shows how much comes from the
# pixels alone.

# %% tags=["remove-input"]
show.figure(
    draw.by_layer_and_width(pairs),
    "fig-dedication-layers",
    f"""**Dedication and specificity by layer and width**, as means over filters, for seed {seed} on the `{schedule}`
    schedule. Solid lines are trained and dotted ones untrained. The grey bands hold 95% of each null.""",
    alt="Dedication lies far above its null and specificity far below its own, for trained and untrained networks alike.",
)
summary = tables.last_layers(pairs)
show.table(
    summary,
    "table-dedication",
    "The last layer of each network.",
    formats=dict.fromkeys(summary.columns[2:], ".2f"),
)
for name, key, word, sign in [
    ("Dedication", "favourite", "higher", 1),
    ("Specificity", "specificity", "lower", -1),
]:
    trained, untrained = ([test for pair in pairs for test in getattr(pair[state], key)] for state in (0, 1))
    gains = np.array([getattr(a, key)[-1].observed - getattr(b, key)[-1].observed for a, b in pairs])
    show.text(f"""
        **{name}** is {word} than its null (p ≤ 0.01) in {sum(test.p <= 0.01 for test in trained)} of the
        {len(trained)} trained layers, and in {sum(test.p <= 0.01 for test in untrained)} of the untrained ones. In the
        last layer, training makes it {word} in {np.sum(sign * gains > 0)} of {count(len(pairs), "network")}, and
        changes it by {between(gains, "+z.2f")}.
    """)

# %% [markdown]
# Beating the null is therefore no sign of learning. Trees are green and seas are blue, and a random filter sees
# that too. Only the gap between a solid line and its dotted one is the work of training, and with one seed a
# small gap may be luck.
#
# ## Functional connectivity
#
# Two filters are connected, in the neuroscientist's sense, if their activities rise and fall together. We take
# the correlation $c$ over half of the test images, and keep the other half to check the map.

# %% tags=["remove-input"]
show.figure(
    draw.connectivities(network, control),
    "fig-connectivity",
    "**The correlation of every pair of filters.** Within a layer, filters of one region (see below) are adjacent.",
    alt="Two correlation matrices with blocks along their diagonals.",
)
show.table(
    tables.layers(network.coupled, control.coupled),
    "table-connectivity",
    "The mean of |c| within each layer. The null shuffles each filter's images on their own, 99 times.",
    formats=dict.fromkeys(["trained", "null", "p", "untrained"], ".2f"),
)
looser = sum(a.observed < b.observed for a, b in zip(network.coupled, control.coupled, strict=True))
show.text(f"""
    The trained filters are less correlated than the random ones in {looser} of the {len(network.layers)} layers.
    The lower the correlation, the less the filters repeat one another.
""")

# %% [markdown]
# ## From correlations to a map
#
# Join every two filters of a layer by a spring of rest length $e = \sqrt{2(1 - c)}$, so that filters which agree
# want to be close. Tie each filter also to a point $t$, the mean position of its three best-correlated filters in
# the layer before. Then, a layer at a time, let the $H$ positions $z$ settle in three dimensions by lowering
#
# $$E = \frac1H \sum_{i<j} \bigl(|z_i - z_j| - e_{ij}\bigr)^2 + g \sum_i |z_i - t_i|^2,$$
#
# where $g$ is the `coupling`. Labels play no part in this. To find **regions**, we link each filter to its three
# best-correlated neighbours and let NetworkX split that graph into communities. Only then do we name them.

# %% tags=["remove-input"]
positions = network.positions(coupling)
show.figure(
    draw.atlas(network, positions),
    "fig-atlas",
    """**An atlas of the last layer.** Each mark is a filter, drawn in its direction from the centre as on a map of the
    world, so the left and right edges meet. Links that span much of the map are left out. A region is named after the two superclasses to which its filters are most dedicated on average.""",
    alt="A network of filters in coloured regions, with a key that gives each region's favourite superclasses.",
)
_, found = regions(network.connectivity[network.layers[-1], network.layers[-1]])
liking = [last[NAMES.index("trees"), members].mean() for members in found]
best = int(np.argmax(liking))
ahead = np.count_nonzero(last[:, found[best]].mean(1) > liking[best] + 1e-9)
show.text(f"""
    Is there a region for trees? Of the {count(len(found), "region")}, number {best + 1} likes them most, with a mean
    dedication of {liking[best]:.2f} over its {len(found[best])} filters.
    {f"It prefers {ahead} of the other superclasses, though." if ahead else "Trees are also its favourite."}
""")
flat = control.positions(coupling)
if (near := network.neighbours(positions)) and (by_chance := control.neighbours(flat)):
    show.text(f"""
        Filters with the same favourite superclass lie at {near.observed / near.chance:.0%} of the distance between
        random filters (p = {near.p:.3f}). In the untrained network the figure is
        {by_chance.observed / by_chance.chance:.0%} (p = {by_chance.p:.3f}), so
        {"such neighbourhoods need no training" if by_chance.p < 0.01 else "random filters show no clear regions"}.
    """)

# %% [markdown]
# Because the layers are coupled, they share one frame of reference. Choose a superclass, and see whether its red
# patch stays in the same place from one layer to the next.


# %% tags=["remove-input"]
def frame(name):
    picture = png(draw.lit_by(network, positions, NAMES.index(name)))
    return image(picture, f"The layers' filters, red where dedicated to {name} and blue where they avoid it.")


Slider(frame, Control("superclass", NAMES, start="trees"))

# %% tags=["remove-input"]
quality = tables.layers(network.quality(positions), control.quality(flat))
across = network.quality(positions, across=True)
quality["with the layer before"] = [np.nan, *(test.observed for test in across)]
quality["its p"] = [np.nan, *(test.p for test in across)]
show.table(
    quality.drop(columns="null"),
    "table-layout",
    f"""Can the map be trusted? Spearman's correlation between its distances and the rest lengths from the other half of
    the images, at coupling {coupling:g}. The null permutes the positions 99 times, and is 0 on average.""",
    formats=dict.fromkeys(quality.columns[1:], ".2f"),
)
show.text(f"""
    The map keeps the order of the distances with a correlation of {between(quality["trained"].dropna(), ".2f")}. The untrained
    network scores {between(quality["untrained"].dropna(), ".2f")}, so this rates the map and not the learning: the less varied
    a layer's filters are, the better they fit into three dimensions.
""")

# %% [markdown]
# ## Back to the clusters
#
# Dedication looks at a filter's activity, and the paper's clusters at its votes through the read-out. Do the two
# describe the same thing? And do the clusters keep to the superclasses?

# %% tags=["remove-input"]
own = network.dedication_to_clusters()
show.text(f"""
    On this page's network, a filter's dedication to the labels in its own clusters (at threshold
    {network.summary["threshold"]:g}) is {number(own.observed, ".2f")} on average, against {number(own.chance, "z.2f")}
    with the labels shuffled (p = {own.p:.3f}).
""")
apart = {"superclass": (SUPERCLASS[:, None] != SUPERCLASS).astype(float)}
if rows := tables.closeness_by_run(chapter.records, schedule, apart, threshold):
    shared = pd.DataFrame(
        about | {"same superclass": 1 - test.observed, "shuffled": 1 - test.chance, "p": test.p}
        for about, found in rows
        for test in found.values()
    )
    show.table(
        shared,
        "table-superclasses",
        f"""Of the pairs of labels that share a cluster at threshold {threshold:g}, how many share a superclass?
        The *{schedule}* schedule, one seed each, 999 shuffles.""",
        formats={"same superclass": ".1%", "shuffled": ".1%", "p": ".3f"},
    )
    for untrained, group in shared.groupby(shared["network"].str.endswith("untrained")):
        show.text(f"""
            With {"random filters and a trained read-out" if untrained else "trained filters"}, clusters follow the
            superclasses more than chance (p < 0.01) in {(group["p"] < 0.01).sum()} of {count(len(group), "run")}, at
            {between(group["same superclass"] / group["shuffled"], ".1f")} times the shuffled rate. That leaves
            {between(1 - group["same superclass"], ".0%")} of the pairs in a cluster that belong to different superclasses.
        """)
else:
    show.note(
        "There is no CIFAR-100 run on this schedule with a cluster of two labels, so there is nothing to test."
    )

# %% [markdown]
# Correlating units and looking for groups is how living networks are studied too.
# [The last chapter](structure_4_bursts.ipynb) turns to those.
