# %% [markdown]
# # How do the negative elements scale?

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd

from shallowlib.book import readings, show
from shallowlib.book.chapter import Chapter
from shallowlib.figures import questions
from shallowlib.figures.scaling import quantity
from shallowlib.paper.fits import beats_exponential
from shallowlib.questions.wording import direction, exponent_table, labelled, slope

# %% tags=["parameters", "hide-input"]
d = None  # the width of the LeNet-3 whose training is shown; None takes the widest run there is
seed = None  # None takes the lowest there is
schedule = None  # "paper", "short" or "smoke"; None takes the most faithful there is
threshold = 0.3
data = None  # as for `shallowlib train --data`
runs = None  # a folder of your own runs
allow_training = True  # train the run if there is none

# %% tags=["remove-input"]
chapter = Chapter(d, seed, schedule, threshold, data, runs, allow_training)
every = labelled(one for family in chapter.families.values() for one in family)
negatives, noise = quantity("negatives", threshold), quantity("noise", threshold)
fitted = [one for one in chapter.series("lenet3") if one.fit(negatives)]
if best := max(fitted, key=lambda one: len(one.widths), default=None):
    shape = "better" if beats_exponential(best.widths, best.mean(negatives)) else "worse"
    show.text(f"""
        **In LeNet-3 their number {direction(best, negatives)} with the width, with an exponent of
        {slope(best, negatives)}**, against {slope(best, noise)} for the noise ({readings.covering(best)}). A power law
        fits {shape} than an exponential in d.
    """)
else:
    show.note("The answer needs CIFAR-100 runs of LeNet-3 at three widths.")

# %% [markdown]
# ## Against the width
#
# The paper notes that LeNet-3's negative elements thin out as it widens, and leaves the law open. It sees them as a
# counterweight to the noise. If the two are one phenomenon with two signs, their ratio should not depend on the
# width.


# %% tags=["remove-input"]
def ratio(run):
    return negatives(run) / noise(run) if noise(run) else None


quantities = {"negative elements per filter": negatives, "negative elements per noise element": ratio}
if every:
    show.figure(
        questions.by_width(every, quantities),
        "fig-negatives-scaling",
        f"""**Negative elements against the width**, at threshold {threshold:g}. Bars are standard deviations between
        seeds.""",
        alt="Two log-log plots against the width: negative elements per filter, and their ratio to the noise.",
    )
    show.table(
        exponent_table(every, quantities),
        "table-negatives-scaling",
        "The exponents, where there are three widths.",
    )
    show.text(
        "\n".join(
            f"- {label}: the count {readings.trend(one.mean(negatives))}, and the ratio {readings.trend(one.mean(ratio), '.2f')}."
            for label, one in every.items()
        )
    )

# %% [markdown]
# ## When do they form?
#
# A record keeps these statistics from about twenty points of its training, at threshold 0.3. If learning were the
# removal of noise, the noise would fall as the error does.

# %% tags=["remove-input"]
run = chapter.run("lenet3")
show.figure(
    questions.formation(run),
    "fig-formation",
    "**Clusters, noise and negative elements during training.** The first point is after one epoch.",
    alt="Four plots against the epoch: error, clusters per filter, noise per filter and negative elements.",
)
curve = pd.DataFrame(run.record["curves"]["points"], dtype=float).set_index("epoch")
first, last = curve.iloc[0], curve.iloc[-1]
if len(curve) > 2:
    together = np.corrcoef(curve.error, curve.noise)[0, 1]
    show.text(f"""
        After one epoch, with the error still at {first.error:.2f}, a filter already has {first.clusters:.1f} clusters
        of {first.cluster_size:.1f} labels, {first.noise:,.0f} noise elements and {first.negatives:,.0f} negative ones.
        At the end, with the error at {last.error:.2f}, it has {last.clusters:.1f} clusters of {last.cluster_size:.1f}
        labels, {last.noise:,.0f} noise elements and {last.negatives:,.0f} negative ones. The noise is lowest in epoch
        {curve.noise.idxmin():.0f} and highest in epoch {curve.noise.idxmax():.0f}, and over the training its
        correlation with the error is {readings.number(together, "+.2f")}. So within this run, a lower error goes with
        {"less" if together > 0.5 else "more" if together < -0.5 else "neither clearly less nor more"} noise.
    """)

# %% [markdown]
# One run may be a special case, so here are the first and the last epoch of every LeNet-3.


# %% tags=["remove-input"]
def change(one, key, style):
    ends = (one.mean(lambda run, end=end: run.record["curves"]["points"][end][key])[0] for end in (0, -1))
    return " → ".join(readings.number(value, style) for value in ends)


styles = {"error": ".2f", "clusters": ".1f", "noise": ",.0f", "negatives": ",.0f"}
rows = [
    {"schedule": family.schedule, "d": width, "seeds": count}
    | {key: change(family.at(width), key, style) for key, style in styles.items()}
    for family in chapter.series("lenet3")
    for width, count in zip(family.widths, family.seeds, strict=True)
]
if rows:
    show.table(
        pd.DataFrame(rows),
        "table-formation",
        "From the first epoch to the last: means over seeds, per filter.",
    )
