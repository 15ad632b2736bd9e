# %% [markdown]
# # Does a modern pretrained network show it?

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd

from shallowlib.book import readings, show
from shallowlib.book.chapter import Chapter
from shallowlib.figures import matrices, pretrained
from shallowlib.filters.clusters import THRESHOLD
from shallowlib.paper.evidence import series
from shallowlib.paper.published import CLUSTER_SIZE, RESULTS

# %% tags=["parameters", "remove-cell"]
runs = None  # a folder of your own runs, for the VGG-16 side

# %% tags=["remove-input"]
chapter = Chapter(runs=runs)
stages = pretrained.load_stages()
resnet = pretrained.resnet_rows(stages)
first, last = resnet.iloc[0], resnet.iloc[-1]
falls = {key: bool((np.diff(resnet[key]) < 0).all()) for key in ("error", "noise")}
trend = {
    key: "falls at every stage" if fell else "does not fall at every stage" for key, fell in falls.items()
}
small, silent = last["cluster_size"] <= 2 * CLUSTER_SIZE, last["negatives"] < 1
shown = [*falls.values(), small, silent]
paper_d = max(RESULTS["vgg16"])
paper = RESULTS["vgg16"][paper_d]
show.text(f"""
    **{"Yes" if all(shown) else "In part" if any(shown) else "No"}.** We probed a ResNet-18, pretrained on ImageNet,
    at its four stages on CIFAR-100.

    - **The noise per filter {trend["noise"]}**, from {first["noise"]:,.0f} to {last["noise"]:,.0f}. The error
      {trend["error"]}, from {first["error"]:.3f} to {last["error"]:.3f}.
    - **The last stage's clusters are {"small" if small else "large"}**: a filter has {last["clusters"]:.1f}, of
      {last["cluster_size"]:.1f} classes each. The paper's widest LeNet-3 has clusters of {CLUSTER_SIZE}.
    - **Its filters are {"noisier" if last["noise"] > paper.noise else "quieter"} than the paper's.** The paper's
      VGG-16 at d = {paper_d} has {8 * paper_d} filters at the measured layer, against our {last["filters"]:.0f}, and an
      error of {paper.error:.3f}. Its noise is {paper.noise} against our {last["noise"]:,.0f}, though with another probe.
    - **The negative elements {"vanish" if silent else "do not vanish"}.** The paper finds none in its deep layers,
      and the last stage has {last["negatives"]:,.0f} per filter.
""")

# %% [markdown]
# The paper's networks are plain stacks of convolutions, trained on the very classes on which they are
# measured. Its clusters could be a product of either. This network has skip connections and learnt other
# classes from other photographs. If its filters look the same, the picture needs neither.
#
# ## Stage by stage

# %% tags=["remove-input"]
# Of the schedules, the one that reaches the widest network.
vgg = max(chapter.series("vgg16"), key=lambda found: found.widths[-1], default=series([], "vgg16", "short"))
probe, data = stages[0].record["readout"], stages[0].record["data"]
beside = f", beside {chapter.whose} runs ({vgg.coverage})" if vgg else ""
side = stages[0].record["features"]["read"][1]
show.figure(
    pretrained.by_depth(resnet, vgg),
    "fig-pretrained",
    f"""**A probe after each stage of ResNet-18**{beside}. Each
    ResNet probe learnt from {probe["images"]:,} images, with one seed, and is measured on {data["test_images"]:,}
    others. The threshold is {THRESHOLD}.""",
    alt="Error, noise and negative elements against depth, for ResNet-18 and for VGG-16 at each width.",
)
tables = [resnet.assign(network="ResNet-18", layer=[stage.layer for stage in stages])]
if vgg:
    widest = vgg.at(vgg.widths[-1])
    ours = pretrained.vgg_rows(widest)
    tables.append(ours.assign(network=f"VGG-16, d = {widest.widths[0]}", layer=ours.index.astype(str)))
show.table(
    pd.concat(tables)[["network", "layer", *pretrained.MEASURES]].rename(
        columns={"cluster_size": "cluster size"}
    ),
    "table-pretrained",
    "The same numbers, with the clusters. Clusters, noise and negatives are means per live filter.",
    formats={"filters": ".0f", "error": ".3f", "clusters": ".1f", "cluster size": ".1f"}
    | dict.fromkeys(["noise", "negatives"], ",.1f"),
)
if vgg:
    quietest = ours["noise"].idxmin()
    show.text(f"""
        In {chapter.whose} widest VGG-16 (`{vgg.schedule}` schedule, {readings.seeds(widest)}) the noise goes from
        {ours["noise"].iloc[0]:,.0f} at layer {ours.index[0]} to {ours["noise"].iloc[-1]:,.0f} at layer
        {ours.index[-1]}, and is lowest at layer {quietest}. The ResNet's last stage is
        {"quieter" if last["noise"] < ours["noise"].min() else "noisier"} than that layer.
    """)
else:
    show.note("There is no VGG-16 run on CIFAR-100 among these records, so the ResNet stands alone.")

# %% [markdown]
# ## What the filters look like

# %% tags=["remove-input"]
typical = [matrices.typical_filter(stage.fields) for stage in stages]
show.figure(
    matrices.gallery(
        [stage.fields[index] for stage, index in zip(stages, typical, strict=True)],
        [f"{stage.layer}, filter {index}" for stage, index in zip(stages, typical, strict=True)],
    ),
    "fig-pretrained-filters",
    "**The filter with the median noise at each stage**, clipped and permuted.",
    alt="Four permuted matrices, one for each stage, with their clusters at the top left.",
)

# %% [markdown]
# A solid column, yellow or green, is a vote that the filter casts whatever the image shows. Such a filter is
# active on nearly everything, and a quiet one only on a few classes.
#
# Do the clusters group classes that are alike? These are the pairs that most often share a cluster, at the
# first stage and at the last. The larger the clusters, the more pairs meet in them by chance.

# %% tags=["remove-input"]
pairs = {
    f"{stage.layer}, of {len(stage.fields)} filters": [
        f"{one} and {other} ({filters})".replace("_", " ")
        for one, other, filters in pretrained.frequent_pairs(stage, 8)
    ]
    for stage in (stages[0], stages[-1])
}
show.table(
    pd.DataFrame(pairs), "table-pretrained-pairs", "Pairs of classes, and how many filters cluster them."
)

# %% [markdown]
# ## What this does not show

# %% tags=["remove-input"]
show.text(f"""
    - **Depth or width?** Each stage has twice the filters of the one before, so we cannot say which of the two
      moves the noise. VGG-16's layers double in the same way, up to layer 10.
    - **The probes differ.** The ResNet's read maps averaged to {side} × {side}, the size of VGG-16's at layer 10,
      and are trained for {probe["epochs"]} epochs by [a fixed rule](#analyze-probe), without augmentation. VGG-16's
      read whole maps and are [trained like the paper's](4_1_training.ipynb). The manual shows on VGG-5 that this
      choice alone moves the noise and the negative elements, so compare the trends more than the values.
      Averaging discards the most in the early stages, whose errors may be the higher for it.
    - **The race is not fair.** The ResNet has learnt from over a million ImageNet photographs, some of them of
      the same kinds of thing, and it sees each image enlarged to {stages[0].record["inputs"]["shape"][1]} pixels.
    - **It is one network.** [The how-to chapter](beyond_0_your_model.ipynb) has the ten lines that made these
      results; change the model and its layers in them to try another.
""")
