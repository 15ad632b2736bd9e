# %% [markdown]
# # Is less noise the mechanism, or a side effect?

# %% tags=["remove-cell"]
import pandas as pd

from shallowlib.book import readings, show
from shallowlib.book.chapter import Chapter
from shallowlib.figures import questions
from shallowlib.paper.evidence import series
from shallowlib.questions.signal import measures
from shallowlib.questions.stored import read_studies
from shallowlib.questions.wording import direction, exponent_table, labelled, slope

# %% tags=["parameters", "hide-input"]
threshold = 0.3
runs = None  # a folder of your own runs

# %% tags=["remove-input"]
chapter = Chapter(threshold=threshold, runs=runs)
every = labelled(one for family in chapter.families.values() for one in family)
trained, untrained = (series(chapter.records, "lenet3", "short", variant=name) for name in ("", "untrained"))
studies = read_studies()


def measure(key):
    return lambda run: measures(run, threshold)[key]


error, noise, total, votes, fields, smooth = map(
    measure, ["error", "noise", "total_noise", "vote_ratio", "field_ratio", "off_diagonal"]
)
if trained.fit(noise) and untrained.fit(noise):
    supported = direction(trained, noise) == "falls" and direction(trained, fields) == "rises"
    alone = direction(untrained, error) == "falls" and direction(untrained, noise) != "falls"
    answer = {
        (True, True): "It may be part of it, but width also helps without a clear fall in noise.",
        (True, False): "It may be: these controls do not separate the two.",
    }.get((supported, alone), "These runs do not show the mechanism at work.")
    show.text(f"""
        **{answer}** As a trained LeNet-3 widens, its error {direction(trained, error)} (exponent {slope(trained, error)})
        and its noise per filter {direction(trained, noise)} ({slope(trained, noise)}). The noise of the whole layer
        {direction(trained, total)}, and the ratio of signal to noise {direction(trained, fields)}. With filters that were
        never trained, the error {direction(untrained, error)} ({slope(untrained, error)}), and the noise per filter
        {direction(untrained, noise)} ({slope(untrained, noise)}; {readings.covering(untrained)}). We call a trend clear
        when its exponent is over twice its standard error, so an unclear one may only lack seeds.
    """)
else:
    show.note(
        "The answer needs `short` runs of LeNet-3 at three widths, both trained and with `--untrained`."
    )

# %% [markdown]
# ## Quieter filters, but more of them
#
# The paper shows that error and noise fall together, and calls the fall in noise the mechanism. Two things that
# both depend on $d$ will always go together, so we try to pull them apart.
#
# First, the outputs hear all the filters at once. So we add up the noise of the whole layer, and set it against the
# signal in two ways. Each gives a ratio per label, of which we take the median.
#
# - **In votes:** the number of filters that have the label in a cluster, over the number that put noise on an
#   average wrong output when they see it.
# - **In fields:** with all filters on, how many standard deviations the right output stands above the wrong ones.
#   This needs no threshold and no clusters.

# %% tags=["remove-input"]
quantities = {
    "noise per filter": noise,
    "noise of the layer": total,
    "signal to noise, in votes": votes,
    "signal to noise, in fields": fields,
}
if every:
    show.figure(
        questions.by_width(every, quantities),
        "fig-total-noise",
        f"**Noise and signal against the width**, at threshold {threshold:g}. Bars are standard deviations between seeds.",
        alt="Four log-log plots against the width: noise per filter, total noise, and two signal-to-noise ratios.",
    )
    show.table(
        exponent_table(every, quantities), "table-total-noise", "The exponents, where there are three widths."
    )
if trained.fit(noise):
    show.text(f"""
        For LeNet-3 ({readings.covering(trained)}), the layer's noise {readings.trend(trained.mean(total))}. The
        number of filters grows as d, so the total can fall only if the noise per filter has an exponent below −1,
        and here it is {slope(trained, noise)}. The ratio in votes {readings.trend(trained.mean(votes), ".1f")}, and
        the ratio in fields {readings.trend(trained.mean(fields), ".1f")}.
    """)

# %% [markdown]
# ## Filters that learned nothing
#
# Now leave the convolutions at their random initial weights, and train only the read-out, with the same recipe. If
# noise still falls with the width, that owes nothing to what the filters learn. If the error falls and the noise does
# not, then width helps by some other road.
#
# The count $n$ also depends on a threshold, and on the one largest element by which a matrix is divided. So the
# third panel has a noise with neither: the root mean square of a matrix off its diagonal, over that on it (the
# median over filters). It is 1 if the diagonal does not stand out at all.

# %% tags=["remove-input"]
pair = {
    label: one for label, one in {"trained filters": trained, "untrained filters": untrained}.items() if one
}
quantities = {"test error": error, "noise per filter": noise, "noise with no threshold": smooth}
if pair:
    show.figure(
        questions.by_width(pair, quantities, by_family=False),
        "fig-untrained",
        "**LeNet-3 with and without trained filters**, on the `short` schedule.",
        alt="Three log-log plots against the width, of error, noise and noise with no threshold.",
    )
    show.table(exponent_table(pair, quantities), "table-untrained", "The exponents of the control.")
for label, one in pair.items():
    show.text(f"""
        With {label}, the error {readings.trend(one.mean(error), ".3f")}, the noise {readings.trend(one.mean(noise))},
        and the noise with no threshold {readings.trend(one.mean(smooth), ".2f")}.
    """)
if shared := [d for d in trained.widths if d in untrained.widths]:
    quieter = [
        (untrained.at(*shared).mean(key) < trained.at(*shared).mean(key)).sum() for key in (noise, smooth)
    ]
    show.text(f"""
        Of {readings.count(len(shared), "width")}, the untrained filters are the quieter ones at {quieter[0]} by the count,
        and at {quieter[1]} by the measure with no threshold.
        {"So neither tells by itself how much a filter has learned." if all(quieter) else ""}
    """)

# %% [markdown]
# ## Is the noise really noise?
#
# Column $j$ of a filter's matrix comes from one block of weights, those from that filter to output $j$. So we can
# silence a kind of element by silencing its blocks, with no retraining. We keep only the blocks of each filter's
# clusters; or only the other blocks that hold noise; or all but the blocks outside the clusters that hold a negative
# element. The blocks are chosen on the training images, and the accuracy is measured on the test images.

# %% tags=["remove-input"]
names = {"clusters": "only clusters", "noise": "only noise", "no_negatives": "no negatives"}
rows = [
    {"network": study["name"], "all weights": 1 - study["error"]}
    | {
        heading: 1 - study["silenced"][key][which]
        for key, name in names.items()
        for heading, which in ((name, "error"), (f"{name}: random", "random_error"))
    }
    for study in studies
]
kept = [readings.between([study["silenced"][key]["kept"] for study in studies], ".0%") for key in names]
show.table(
    pd.DataFrame(rows),
    "table-silenced",
    f"""Test accuracy with blocks silenced, each beside as many random blocks (the mean of {studies[0]["random_masks"]}
    draws). The three masks keep {show.listed(kept)} of the blocks. These are our stored experiments on the `short`
    runs of seed 0, at threshold {studies[0]["threshold"]}, whatever this page's parameters.""",
    formats={heading: ".1%" for heading in rows[0] if heading != "network"},
)


def retained(key):
    return readings.between([(1 - s["silenced"][key]["error"]) / (1 - s["error"]) for s in studies], ".0%")


def beats_chance(key):
    return f"{sum(s['silenced'][key]['error'] < s['silenced'][key]['random_error'] for s in studies)} of {len(studies)}"


needed = [
    s["name"]
    for s in studies
    if s["silenced"]["no_negatives"]["error"] > s["silenced"]["no_negatives"]["random_error"]
]
show.text(f"""
    The clusters' blocks alone keep {retained("clusters")} of a network's accuracy, and beat random blocks in
    {beats_chance("clusters")} networks. The noise's blocks alone keep {retained("noise")}, and beat random ones in
    {beats_chance("noise")}. Without the negative elements' blocks, {retained("no_negatives")} is left. Losing them
    hurts more than a random loss of that size in {len(needed)} of {len(studies)} ({show.listed(needed)}), as it should
    if the negative elements do work there.
""")

# %% [markdown]
# Silencing is a blunt test. A read-out without biases balances its outputs with all its weights, so taking any away
# upsets it, and one block holds a whole column, whatever else is in it. The
# [chapter on pruning](beyond_5_pruning.ipynb) lets the read-out find its balance again.
