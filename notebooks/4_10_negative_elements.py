# %% [markdown]
# # 4.10 Negative elements: does a filter also say no?
#
# A green element of [a clipped matrix](#fig-one-filter) is a strong vote *against* an output. The paper suggests that
# LeNet-3 uses such votes to make up for its noise. When a filter sees one of its own classes, it should not only push the
# cluster's outputs up, but push others down. If so, green should be commoner in the rows of clustered labels than elsewhere.

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd

import shallowlib as sl
from shallowlib.architectures import TITLES
from shallowlib.book import readings, show, verdicts
from shallowlib.book.chapter import Chapter
from shallowlib.book.readings import number
from shallowlib.figures import clustering
from shallowlib.figures.scaling import quantity
from shallowlib.paper import published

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

# %% [markdown]
# ## The calculation
#
# Take the rows of all the filters that are not dead, and sort them into two piles: those whose label is in a cluster, and the others.

# %%
inside, outside = [], []
for matrix in run.fields[run.fields.max(axis=(1, 2)) > 0]:
    clustered = sum(sl.find_clusters(matrix, threshold).clusters, [])
    for label, row in enumerate(matrix):
        (inside if label in clustered else outside).append(row)

negative_inside = np.sum(np.array(inside) <= -threshold)
negative_outside = np.sum(np.array(outside) <= -threshold)

layer = run.statistics(threshold)  # the library agrees
share = layer["negatives_in_cluster_rows"] or 0
assert np.isclose(share * (negative_inside + negative_outside), negative_inside)


# %% tags=["remove-input"]
def calculation(size, clusters, negatives, share, classes):
    size, clusters, negatives = np.array([size, clusters, negatives], dtype=float)
    rows = size * clusters
    with np.errstate(all="ignore"):
        p_inside, p_outside = (
            share * negatives / (rows * classes),
            (1 - share) * negatives / ((classes - rows) * classes),
        )
        ratio = p_inside / p_outside
    return {
        "labels per cluster": number(size, ".2f"),
        "clusters per filter": number(clusters, ".2f"),
        "cluster rows per filter": number(rows, ".2f"),
        "negative elements per filter": number(negatives, ".1f"),
        "share of those in cluster rows": number(share, ".2f"),
        "chance of a negative, in a cluster row": number(p_inside, ".3f"),
        "chance of a negative, in another row": number(p_outside, ".3f"),
        "ratio": number(ratio, ".1f"),
    }


theirs = calculation(
    published.CLUSTER_SIZE,
    published.CLUSTERS_PER_FILTER,
    published.NEGATIVES,
    published.NEGATIVES_IN_CLUSTER_ROWS,
    100,
)
ours = calculation(
    layer["cluster_size"], layer["clusters"], layer["negatives"], share, run.summary["classes"]
)
columns = {
    "the paper: d = 42, threshold 0.3": theirs,
    f"this run: d = {run.summary['d']}, threshold {threshold:g}": ours,
}
show.table(
    pd.DataFrame(columns).reset_index(names=""),
    "table-repulsion",
    f"""The last three lines follow from the others. The paper prints the ratio as {published.PRINTED_REPULSION_RATIO}, through
    [a slip in the arithmetic](../book/choices.md#errata) that does not affect its point.""",
)
show.text(
    f"In this run a negative element is **{ours['ratio']} times** as likely in a cluster's row as in another."
)

# %% [markdown]
# ## A control
#
# There is a plainer way to get such a ratio. A filter fires more for its own classes, and a stronger signal magnifies the
# *whole* row, with both its signs. Then the cluster rows would hold more of every kind of strong element. So we count the
# yellow ones too.

# %% tags=["remove-input"]
in_clusters = sum(
    len(cluster) ** 2 for matrix in run.fields for cluster in sl.find_clusters(matrix, threshold).clusters
)
noise_inside = np.sum(np.array(inside) >= threshold) - in_clusters
with np.errstate(all="ignore"):
    noise_ratio, negative_ratio = (
        (within / np.float64(len(inside))) / (without / np.float64(len(outside)))
        for within, without in [
            (noise_inside, np.sum(np.array(outside) >= threshold)),
            (negative_inside, negative_outside),
        ]
    )
if not all(0 < ratio < np.inf for ratio in (noise_ratio, negative_ratio)):
    reading = "This run has too few strong elements to tell."
elif noise_ratio < 1.5:
    reading = "So the gathering is particular to the negative elements, as the paper's reading needs."
elif noise_ratio < negative_ratio:
    reading = "So cluster rows are louder in both directions. That explains part of the ratio, though the negative elements gather there more than the noise does."
else:
    reading = (
        "So the noise gathers there at least as much, and the ratio alone does not show a separate mechanism."
    )
show.text(f"""
    Noise is {number(noise_ratio, ".1f")} times as likely in a cluster's row, against {number(negative_ratio, ".1f")} times for the
    negative elements. {reading}
""")

# %% [markdown]
# ## Fewer with width, and none with depth?
#
# The paper says that LeNet-3's negative elements become fewer as it widens, without showing the numbers, and that the
# measured layers of VGG-5 and VGG-16 have none.

# %% tags=["remove-input"]
show.figure(
    clustering.negatives(chapter.families, threshold),
    "fig-negatives",
    "**Negative elements against width.** The legend gives the exponent wherever there are three widths.",
    alt="Three log-log plots, one per family, of the mean number of negative elements per filter against the width.",
)
lines = [
    f"- **{TITLES[arch]}** ({readings.covering(series)}): the number per filter {readings.trend(series.mean(quantity('negatives', threshold)))}."
    for arch, family in chapter.families.items()
    for series in family
]
show.text("\n".join(lines))
readings.missing(chapter, *TITLES)

# %% [markdown]
# How they scale is a question that the paper leaves open, and [we take it up later](beyond_3_negatives.ipynb).
#
# ## Verdicts

# %% tags=["remove-input"]
verdicts.table(chapter, "*negatives*")
