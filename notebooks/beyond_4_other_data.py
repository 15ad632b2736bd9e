# %% [markdown]
# # Does it hold on other data?

# %% tags=["remove-cell"]
import pandas as pd

from shallowlib.book import readings, show
from shallowlib.book.chapter import Chapter
from shallowlib.figures import questions
from shallowlib.figures.scaling import quantity
from shallowlib.paper.evidence import all_series
from shallowlib.questions.wording import direction, exponent_table

# %% tags=["parameters", "hide-input"]
threshold = 0.3
runs = None  # a folder of your own runs

# %% tags=["remove-input"]
chapter = Chapter(threshold=threshold, runs=runs)
noise = quantity("noise", threshold)
found = [
    one
    for one in all_series(chapter.records)
    if (one.arch, one.schedule) == ("lenet3", "short")
    and one.variant in ("", f"classes={one.runs[0].summary['classes']}")
]
titles = {"cifar100": "CIFAR-100", "fashion-mnist": "Fashion-MNIST"}
every = {
    f"{titles.get(one.dataset, one.dataset)}, {one.runs[0].summary['classes']} classes": one
    for one in sorted(found, key=lambda one: (one.dataset, -one.runs[0].summary["classes"]))
}
others = {label: one for label, one in every.items() if not one.comparable and one.fit("error")}


def falling(what):
    return [label for label, one in others.items() if direction(one, what) == "falls"]


if others:
    errors, noises = falling("error"), falling(noise)
    both = set(errors) & set(noises)
    answer = "Yes, as a trend." if len(both) == len(others) else "In part." if errors or noises else "No."
    show.text(f"""
        **{answer}** On {readings.count(len(others), "other task")}, LeNet-3's error clearly falls with the width in {len(errors)}, and
        its noise per filter in {len(noises)}. "Clearly" means that the exponent is negative by over twice its
        standard error.
    """)
else:
    show.note("The answer needs `short` runs of LeNet-3 at three widths, on other data or with `--classes`.")

# %% [markdown]
# ## The same network and recipe, on other tasks
#
# The paper asks for its result to be tried on other data. We change the task in two ways. Keeping only the first 10,
# 20 or 50 of CIFAR-100's classes leaves the images as they are, and shrinks the matrices and the training set.
# Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017) has ten kinds of clothing, in grey, which we enlarge from 28 to 32
# pixels. Every run has the `short` schedule and the paper's hyper-parameters for CIFAR-100: nothing was tuned.
#
# A matrix of 10 classes has a hundredth of the elements of one of 100, so we show the noise as a share of them.


# %% tags=["remove-input"]
def noise_share(run):
    return None if noise(run) is None else 100 * noise(run) / run.summary["classes"] ** 2


if every:
    show.figure(
        questions.by_width(
            every, {"test error": "error", "noise per filter, % of the matrix": noise_share}, by_family=False
        ),
        "fig-other-data",
        f"""**LeNet-3 on other tasks**, on the `short` schedule, at threshold {threshold:g}. Bars are standard
        deviations between seeds, where there are several.""",
        alt="Two log-log plots against the width, of error and of noise, with a line for each task.",
    )
    table = exponent_table(every, {"error": "error", "noise": noise})
    show.table(table, "table-other-data", "The exponents of error and noise, with their standard errors.")
    show.text(
        "\n".join(
            f"- **{show.plain(label)}:** the error {readings.trend(one.mean('error'), '.3f')}, and the noise "
            f"{readings.trend(one.mean(noise), ',.1f')}."
            for label, one in every.items()
        )
    )

# %% [markdown]
# ## Do the clusters stay small?
#
# With 100 classes, a cluster of three rules out 97 of them. With ten, it says far less.

# %% tags=["remove-input"]
keys = {"clusters per filter": "clusters", "cluster size": "cluster_size", "negative elements": "negatives"}
rows = [
    {"task": label, "d": one.widths[-1]}
    | {name: one.mean(quantity(key, threshold))[-1] for name, key in keys.items()}
    for label, one in every.items()
]
if rows:
    formats = dict.fromkeys(keys, ",.1f")
    show.table(
        pd.DataFrame(rows), "table-other-clusters", "The widest network of each task.", formats=formats
    )

# %% [markdown]
# Take these exponents lightly. They come from a few thin networks, the noise of the thinnest is a mean over eight
# filters, and a subset has fewer training steps in its 24 epochs as well as fewer classes. To add your own data to
# this page, train three widths on it with `shallowlib train lenet3 --data ...` and pass your folder as `runs`.
