# %% [markdown]
# # Does the error go to zero?

# %% tags=["remove-cell"]
import math

import pandas as pd

from shallowlib.architectures import TITLES
from shallowlib.book import readings, show
from shallowlib.book.chapter import Chapter
from shallowlib.figures import questions
from shallowlib.questions import floors

# %% tags=["parameters", "hide-input"]
target = 0.1  # the error that we would like to reach
runs = None  # a folder of your own runs

# %% tags=["remove-input"]
chapter = Chapter(runs=runs)
if not (isinstance(target, float) and 0 < target < 1):
    raise ValueError(f"target must be an error between 0 and 1, not {target!r}.")
theirs = floors.paper_contests()
every = [series for family in chapter.families.values() for series in family]
tried = [(series, floors.series_contest(series, chapter.whose)) for series in every]
ours = [one for _, one in tried if one]
with_floor = [one for one in theirs if one.needs_floor]
answer = (
    "The paper's numbers do not show that it does."
    if len(with_floor) == len(theirs)
    else "The numbers do not settle it."
)
own = [
    f"{one.source.capitalize()} of {TITLES[one.arch]} "
    f"{'also need one, at' if one.needs_floor else 'cannot tell one from zero; the best fit is'} {one.floored.floor:.2f}."
    for one in ours
]
show.text(f"""
    **{answer}** In {len(with_floor)} of its {len(theirs)} tables, a power law that levels off at a floor fits
    significantly better than one that falls for ever. The floors are at errors of
    {show.listed(f"{one.floored.floor:.2f}" for one in with_floor)}. {" ".join(own)}
""")

# %% [markdown]
# ## Two laws
#
# The paper reads its straight lines as a promise: make the network wide enough, and any error can be reached.
# Over a factor of 8 to 16 in width, though, a gentle curve looks much like a line. So we fit two laws,
#
# $$\varepsilon = A\,d^{-a} \qquad\text{and}\qquad \varepsilon = \varepsilon_\infty + A\,d^{-a},$$
#
# by least squares, with each point weighted by its standard deviation $\sigma$ between seeds. (The other chapters
# fit logarithms without weights, so their exponents differ a little.)

# %% tags=["remove-input"]
show.figure(
    questions.floors(theirs),
    "fig-floors-paper",
    """**Both laws on the paper's Tables 4–6**, carried on to ten times the widest network. Below is what each
    leaves unexplained, in standard deviations; the grey band is ±2.""",
    alt="For each of three families, the error against the width with two fitted curves, and their residuals.",
)
misses = [max(abs(one.errors - one.power(one.widths)) / one.sigma) for one in theirs]
show.text(f"""
    Look at the lower row. If a law is right, its residuals scatter inside the band. The pure power law's worst
    points miss by {readings.between(misses, ".0f")} standard deviations, and residuals that bend like a bowl
    mean that the true curve is flattening out.
""")
if ours:
    show.figure(
        questions.floors(ours),
        "fig-floors-ours",
        f"""**The same on {chapter.whose} runs.** Where a width has one seed, σ is the paper's. A floor on the
        `short` schedule may be that of too little training.""",
        alt="The error against the width with two fitted curves, and their residuals.",
    )
if thin := [series.coverage for series, one in tried if not one]:
    show.note(f"**Not fitted, for want of four widths:** {'; '.join(thin)}.")
if not every:
    show.note(
        f"There is no CIFAR-100 run among {chapter.whose} runs, so this page shows only the paper's tables."
    )

# %% [markdown]
# ## Is the floor worth its parameter?
#
# A law with one more parameter always fits better. Akaike's criterion, $\chi^2 + 2k$ for $k$ parameters, charges
# for that: a gain above about 10 is strong evidence for the floor, and a negative one favours the plain law.

# %% tags=["remove-input"]
rows = [
    {
        "errors of": one.name,
        "χ², power law": one.power.chi_square,
        "χ², with a floor": one.floored.chi_square,
        "gain in AIC": one.aic_gain,
        "floor": one.floored.floor,
        "95% interval": readings.between(one.floored.floor_interval, ".3f"),
    }
    for one in theirs + ours
]
formats = dict.fromkeys(["χ², power law", "χ², with a floor", "gain in AIC"], ".1f") | {"floor": ".3f"}
covered = "; ".join(series.coverage for series, one in tried if one) or "none"
show.table(
    pd.DataFrame(rows),
    "table-floors",
    f"The two fits. {chapter.whose.capitalize()} runs: {covered}.",
    formats=formats,
)

# %% [markdown]
# ## Which law predicts?
#
# A fairer test still is to hide the widest network, fit the others, and let each law guess its error.

# %% tags=["remove-input"]
rows = [
    {
        "errors of": one.name,
        "hidden d": int(one.widths[-1]),
        "measured": one.errors[-1],
        "power law": one.forecasts[0],
        "with a floor": one.forecasts[1],
    }
    for one in theirs + ours
]
formats = dict.fromkeys(["measured", "power law", "with a floor"], ".3f")
show.table(
    pd.DataFrame(rows),
    "table-forecasts",
    "The widest network's error, predicted from the others.",
    formats=formats,
)
hopeful = sum(one.forecasts[0] < one.errors[-1] for one in theirs + ours)
show.text(f"""
    The law with a floor comes closer in {sum(one.floor_forecasts_better for one in theirs + ours)} of
    {len(rows)} cases, and the two laws tie in {sum(one.forecasts_tie for one in theirs + ours)}. The plain law promises too low an error in {hopeful} of {len(rows)}.
""")
if fragile := [one.name for one in theirs + ours if one.rests_on_widest]:
    show.text(f"""
        In {len(fragile)} of these cases the evidence for a floor rests on the widest network alone: without it, the floor's
        interval reaches zero ({"; ".join(fragile)}).
    """)

# %% [markdown]
# ## What it would take


# %% tags=["remove-input"]
def width_for_target(law):
    return "never" if math.isinf(width := law.reaches(target)) else f"{float(f'{width:.2g}'):,.0f}"


rows = [
    {
        "errors of": one.name,
        "power law": width_for_target(one.power),
        "with a floor": width_for_target(one.floored),
    }
    for one in theirs + ours
]
show.table(
    pd.DataFrame(rows), "table-target", f"The width d that each law needs for an error of {target:.0%}."
)

# %% [markdown]
# Both columns are extrapolations from four or five points, and the floor is no more a law of nature than the line
# is. A floor may also belong to the recipe or to the 50,000 training images, and not to the architecture. What the
# comparison supports is modest: a power law describes the measured range roughly, and that range gives no reason to
# carry it on to zero.
