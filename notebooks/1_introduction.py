# %% [markdown]
# # 1 Introduction: must a network be deep?
#
# The networks that are best at recognising images are deep. They pass a picture through tens or hundreds
# of layers, and the usual story says why: the first layer finds edges, the next combines edges into
# corners, a later one finds eyes, and so on up to cats.
#
# The brain does not seem to have read this story. A signal from the eye crosses only a few stages, each of
# them slow and noisy, and we recognise cats all the same. What the brain does have is breadth: very many
# units, side by side. So {cite:t}`tevet2024` ask whether **width can do the work of depth**, and if so, how.
#
# To answer "how", they use a method from their earlier work on deep networks {cite:p}`tzach2023,meir2023`, which measures what a
# *single filter* contributes to the answer. This chapter tries it out on a toy where we know what the answer
# ought to look like. The network below was trained while this page was being made, in less than a minute.

# %% tags=["remove-cell"]
from itertools import combinations
from tempfile import TemporaryDirectory

import shallowlib as sl
from shallowlib.book import show
from shallowlib.book.chapter import Chapter
from shallowlib.figures import clustering, matrices

# %% tags=["parameters", "hide-input"]
d = 8  # the width
seed = 0
schedule = "short"  # "paper", "short" or "smoke"
epochs = 12  # None takes the schedule's own number
threshold = 0.3

# %% tags=["remove-cell"]
Chapter(d, seed, schedule, threshold)
scratch = TemporaryDirectory()

# %% [markdown]
# ## A world of 100 things
#
# Our toy has ten shapes in ten colours. Its 100 classes are related in a way that we can see: a red ring is
# like other red things and like other rings, and has nothing in common with a blue bar. If the method works,
# it should find that a filter responds to classes that look alike.

# %%
shapes = sl.load_dataset("shapes")

# %% tags=["remove-input"]
show.figure(
    clustering.shapes_sheet(shapes, {"": range(100)}),
    "fig-shapes",
    f"""**One test image from each class.** Place, size, shade and background vary over the
    {len(shapes.train.labels):,} training images and the {len(shapes.test.labels):,} test images.""",
    alt="A grid of ten by ten small pictures, with one shape in each row and one colour in each column.",
)

# %% [markdown]
# ## Three stages
#
# **1. Train** the whole network, in the ordinary way. We take the paper's VGG-5, which has four
# convolutional layers. A *filter* is one small pattern that a layer slides over its input.
#
# **2. Probe** the layer that you are curious about. Freeze everything up to it, and train one new fully
# connected layer from there to the 100 outputs. The probe's error says how much that layer knows.
#
# One call does both.

# %%
run = sl.train(
    "vgg5", d, seed=seed, schedule=schedule, epochs=epochs,
    data=shapes, runs=scratch.name, progress=False,
)  # fmt: skip

# %% tags=["remove-input"]
# The digits of live training differ between processors, so the text gives only wide brackets.
worst = max(run.summary["network_error"], run.error)
outcome = "both get more than 9 test images in 10 right" if worst < 0.1 else "have not both reached 9 in 10"
show.text(f"The network and its probe {outcome}, where guessing would get 1 in 100.")

# %% [markdown]
# **3. Silence** every weight of the probe, except those that leave one filter. Show it the test images, and
# note how strongly the images of each class $i$ drive each output $j$. That table is the filter's **field
# matrix**. The paper keeps only its strong elements, and looks for **clusters**: sets of classes that all
# drive one another's outputs. Strong elements outside the clusters are **noise**.

# %%
found = [sl.find_clusters(matrix, threshold) for matrix in run.fields]

# %% tags=["remove-input"]
index = matrices.typical_filter(run.fields, threshold)
show.figure(
    matrices.one_filter(run.fields[index], run.class_names, threshold),
    "fig-shapes-filter",
    f"""**One of the {len(found)} filters of the last layer**, the one with the median noise. Read the names
    beside the white blocks in the last panel.""",
    alt="A filter's field matrix, then clipped, then permuted so that its clusters are blocks on the diagonal.",
)

# %% [markdown]
# ## Do the clusters make sense?
#
# A filter that detected "red" or "ring" would light up one column or one row of [the grid](#fig-shapes). Here is
# the largest cluster of each of the first four filters that have one, with no picking.

# %% tags=["remove-input"]
largest = {f"filter {f}": max(one.clusters, key=len) for f, one in enumerate(found) if one.clusters}
show.figure(
    clustering.shapes_sheet(shapes, dict(list(largest.items())[:4]) or {"no filter has a cluster": []}),
    "fig-shapes-clusters",
    "**What four filters single out.** The classes in the cluster are lit.",
    alt="Four faded copies of the grid of classes, each with the few classes of one cluster in full colour.",
)

# %% [markdown]
# Now count. Two classes drawn at random share a shape or a colour 18 times in 99. How often do two classes
# from one cluster?

# %%
clusters = [cluster for one in found for cluster in one.clusters]
pairs = [pair for cluster in clusters for pair in combinations(cluster, 2)]
alike = sum(a // 10 == b // 10 or a % 10 == b % 10 for a, b in pairs)

print("More than twice as often as chance:", alike > 2 * 18 / 99 * len(pairs))
print("Always:", alike == len(pairs))

# %% tags=["remove-input"]
if alike > 2 * 18 / 99 * len(pairs):
    show.text("""
        So the method finds structure that we know to be there. It also finds that a filter is less tidy than our
        words. Nothing told the network about "shape" and "colour", and a cluster often mixes a few
        shapes with a few colours, where we would have drawn one row or one column.
    """)
else:
    show.text("With these parameters the clusters do not follow the grid. Train for longer, and look again.")

# %% [markdown]
# ## The paper's idea
#
# No single filter can name the class. Each narrows it down to a few, and adds some noise. The network gets
# it right because the clusters of many filters overlap on the right class, while their noise falls in
# different places.
#
# In a deep network, the authors had found, the noise per filter falls from layer to layer. This paper's thesis
# is that a shallow network gets the same effect from width: **add filters, and the average one becomes less noisy**,
# as a power law, while the error falls as another. The next three chapters test this on real photographs,
# the 100 classes of CIFAR-100 {cite:p}`krizhevsky2009`, beginning with [the shallowest network](2_1_lenet3.ipynb).
