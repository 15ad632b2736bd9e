# %% [markdown]
# # 4.9 Clusters and noise: how are they counted?
#
# The paper's case rests on one number, the noise $n$. It comes out of a short algorithm with two arbitrary
# ingredients: a threshold, and the order in which the labels are visited. We first do the algorithm by hand, and
# then see how much either ingredient matters.

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd

import shallowlib as sl
from shallowlib.architectures import TITLES
from shallowlib.book import readings, show, verdicts
from shallowlib.book.chapter import Chapter
from shallowlib.book.readings import count, number
from shallowlib.figures import clustering
from shallowlib.figures.scaling import quantity
from shallowlib.filters.statistics import THRESHOLDS, layer_statistics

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
# ## By hand
#
# Here is an invented filter, in a world of six classes. Row $i$ holds the mean fields that images of class $i$
# make on the six outputs, divided by the largest of all.

# %%
names = ["cat", "bus", "dog", "oak", "fox", "van"]
matrix = np.array([
    [ 1.0, -0.5,  0.7,  0.0,  0.5, -0.1],
    [ 0.1,  0.6,  0.4,  0.1,  0.0,  0.5],
    [ 0.8, -0.4,  0.9,  0.2,  0.4,  0.0],
    [ 0.0,  0.1,  0.4,  0.2, -0.1,  0.1],
    [ 0.6, -0.2,  0.2,  0.0,  0.5,  0.1],
    [-0.1,  0.4,  0.1,  0.0,  0.2,  0.7],
])  # fmt: skip

# %% [markdown]
# Call an element *set* if it reaches the threshold. Only a label whose diagonal element is set can be in a cluster.
# The first such label starts one. Each later label joins if it and every member set each other's outputs, in both
# directions. Those that are left over try again among themselves.

# %%
above = matrix >= threshold
waiting = [i for i in range(6) if above[i, i]]
clusters = []
while waiting:
    cluster = []
    for j in waiting:
        joins = all(above[i, j] and above[j, i] for i in cluster)
        print(f"{names[j]}: {'joins' if joins else 'waits'}", end="   ")
        cluster += [j] if joins else []
    print("→", [names[i] for i in cluster])
    clusters.append(cluster)
    waiting = [j for j in waiting if j not in cluster]
noise = above.sum() - sum(len(cluster) ** 2 for cluster in clusters)

found = sl.find_clusters(matrix, threshold)  # the library agrees
assert (found.clusters, found.noise) == (clusters, noise)

# %% tags=["remove-input"]
show.figure(
    clustering.by_hand(matrix, names, threshold),
    "fig-by-hand",
    "**The invented filter.** A row is an input label, and a column an output.",
    alt=f"A six by six matrix with its numbers, clipped, and permuted into {count(len(clusters), 'block')} on the diagonal.",
)
squares = " − ".join(f"{len(cluster)}²" for cluster in clusters)
near_miss = (
    "The fox is a near miss: it gets on with the cat both ways, but does not set the dog's output. So it is a cluster of one, "
    "and its three strong links to the cat and the dog count as noise. Noise need not be nonsense."
)
show.text(f"""
    There are {above.sum()} set elements, so the noise is {above.sum()} − {squares} = **{noise}**: count the yellow squares.
    {near_miss if 0.2 < threshold <= 0.4 else ""}
""")

# %% [markdown]
# ## Why 0.3?
#
# The paper describes 0.3 as the cut between a matrix's high and low values. Here are all the elements of a real layer.

# %% tags=["remove-input"]
live = run.fields[run.fields.max(axis=(1, 2)) > 0]
show.figure(
    clustering.elements(run.fields, threshold),
    "fig-elements",
    f"**Every element of this run's {len(live)} live matrices**, those with a positive element. The dashed lines are the threshold. Elements below −1 are counted at −1.",
    alt="A histogram on a logarithmic scale, peaked at zero, with tails on both sides that reach past the threshold.",
)
tail = np.histogram(live, np.linspace(0, 0.9, 10))[0]
shape = (
    "From 0 to 0.9, each tenth holds fewer elements than the one before. There is no valley between high and low, so the threshold is a convention."
    if (np.diff(tail) < 0).all()
    else "The counts do not fall steadily from 0 to 0.9, so look for a valley at which to cut."
)
show.text(
    f"{np.mean(live >= threshold):.1%} of the elements are set, and {np.mean(live <= -threshold):.1%} are negative. {shape}"
)

# %% [markdown]
# A convention does no harm if the conclusion survives a change in it. The paper reports similar results for any
# threshold from 0.1 to 0.6.

# %% tags=["remove-input"]
# For each family, the schedule with the most widths.
longest = [
    max(family, key=lambda series: len(series.widths)) for family in chapter.families.values() if family
]
if longest:
    show.figure(
        clustering.thresholds(longest),
        "fig-thresholds",
        f"**Noise against width at six thresholds** ({'; '.join(f'{TITLES[s.arch]}: {readings.seeds(s)}' for s in longest)}).",
        alt="Log-log plots of noise against width, with one line per threshold, lying one above the other.",
    )
laws = {f"{TITLES[s.arch]}, {s.schedule}": [s.fit(quantity("noise", t)) for t in THRESHOLDS] for s in longest}
if laws := {name: [law.exponent if law else np.nan for law in row] for name, row in laws.items() if any(row)}:
    show.table(
        pd.DataFrame({"threshold": THRESHOLDS} | laws),
        "table-thresholds",
        "The noise's exponent at each threshold.",
        formats=dict.fromkeys(laws, ".2f"),
    )
    exponents = np.array(list(laws.values()))
    sign = "is negative at every threshold" if (exponents < 0).all() else "is not negative everywhere"
    show.text(f"""
        The exponent {sign}. Its size moves by as much as {np.nanmax(np.nanmax(exponents, 1) - np.nanmin(exponents, 1)):.2f}
        within one family, so a noise exponent should always be quoted with its threshold.
    """)
else:
    show.note(f"To fit exponents takes three widths of one family, which {chapter.whose} runs do not have.")

# %% [markdown]
# ## Does the order matter?
#
# The algorithm is greedy, so it can. At the paper's threshold, visit our six labels backwards, and the fox gets to
# the cat before the dog does:

# %%
backwards = sl.find_clusters(matrix[::-1, ::-1], threshold)
[[names[::-1][i] for i in cluster] for cluster in backwards.clusters]

# %% [markdown]
# The paper expects such cases in a negligible number of filters, and the averages to stay the same. We can count,
# for the reverse order and for some random ones.


# %% tags=["remove-input"]
def sizes(matrices):
    return [sorted(map(len, sl.find_clusters(one, threshold).clusters)) for one in matrices]


labels, rng, usual = np.arange(live.shape[1]), np.random.RandomState(0), sizes(live)
orders = {"usual": labels, "reversed": labels[::-1]} | {
    f"random {k}": rng.permutation(labels) for k in (1, 2, 3)
}
rows = []
for name, order in orders.items():
    shuffled = live[:, order][:, :, order]
    layer = layer_statistics(shuffled, threshold)
    changed = np.mean([a != b for a, b in zip(sizes(shuffled), usual, strict=True)])
    rows.append([name, layer["noise"], layer["clusters"], layer["cluster_size"], changed])
moved = pd.DataFrame(
    rows, columns=["order", "noise", "clusters", "cluster size", "filters whose cluster sizes change"]
)
styles = dict(zip(moved.columns[1:], [".1f", ".2f", ".2f", ".0%"], strict=True))
show.table(moved, "table-orders", "This page's run, with its labels visited in five orders.", formats=styles)
noise_moves, size_moves = ((moved[key] / moved[key][0] - 1).abs().max() for key in ("noise", "cluster size"))
show.text(f"""
    Reversing the order changes the cluster sizes of {moved.iloc[1, -1]:.0%} of the filters{", far more than the paper expects" if moved.iloc[1, -1] > 0.1 else ""}. Over all five orders the mean
    noise moves by at most {number(noise_moves, ".1%")}, and the mean cluster size by at most {number(size_moves, ".1%")}. The set
    elements are the same in any order, and only the few inside clusters can change sides.
""")

# %% [markdown]
# ## Verdicts
#
# The rule for the order allows 2%, and judges the runs listed under it, which need not include this page's. It is
# strict on a thin network, where a mean is over a few dozen clusters and one split cluster moves it by more than that.
# So look at the signs too: moves in both directions are scatter, and no bias.

# %% tags=["remove-input"]
verdicts.table(chapter, "threshold", "order")
