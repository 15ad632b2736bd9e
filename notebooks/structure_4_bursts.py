# %% [markdown]
# # Living networks: are there clusters without a data set?
#
# Neurons grown in a dish get no images and no labels. They wire themselves up anyway, and after some weeks they
# begin to fire together. The last part of Pinson's thesis measures such cultures through a grid of electrodes, by
# their firing rate, their synchrony and their bursts. We try the three measures on trains whose answer we know,
# and then on a real culture.
#
# :::{admonition} What is out of reach
# :class: warning
# The thesis finds that cultures with a deletion at 16p11.2 are hyperactive (Sundberg et al., 2021). We do not have
# those recordings, so **nothing here tests or supports any claim about a genotype**. Nor do we have the chapter
# that describes its methods: the synchrony measure, the burst detector and the cleaning below are our choices.
# :::

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd

import shallowlib as sl
from shallowlib import _checks as check
from shallowlib import structure
from shallowlib.book import show
from shallowlib.book.readings import between, count, number
from shallowlib.figures.structure import bursts as draw
from shallowlib.structure.bursts import PLANTED_DURATION, in_bursts, plant_bursts
from shallowlib.structure.spikes import shift, synchronous_groups, synchrony_against_chance
from shallowlib.structure.surveys.recordings import MIN_SPIKES, active_trains, share_in_bursts
from shallowlib.structure.surveys.store import read_summary

# %% tags=["parameters", "hide-input"]
seed = 0  # decides the simulated trains
background = 0.2  # their stray spikes per second
dt = 0.05  # seconds within which two spikes coincide, in the simulation and in your file
threshold = 0.3  # the synchrony that joins two electrodes
spikes = None  # a CSV or HDF5 file of your own
duration = None  # its length in seconds; None takes the file's, or else the last spike's time
decimal = None  # "." or ",", if the file is ambiguous

# %% tags=["remove-input"]
rng = np.random.default_rng(check.whole("seed", seed, 0))
check.number("dt", dt, 0)
check.threshold(threshold)
recording = None if spikes is None else structure.read_spikes(str(spikes), duration=duration, decimal=decimal)

# %% [markdown]
# ## Plant some bursts
#
# We simulate five minutes of ten electrodes. Group A bursts together 30 times, and so does group B, at other
# moments. A burst is ten spikes, 5 to 15 ms apart, and stray spikes fall in between. Two more electrodes fire at
# random, once a second, and one is silent.

# %% tags=["remove-input"]
bursting, planted = plant_bursts([4, 3], background=background, seed=seed)
random = [np.sort(rng.uniform(0, PLANTED_DURATION, rng.poisson(PLANTED_DURATION))) for _ in range(202)]
names = ["A1", "A2", "A3", "A4", "B1", "B2", "B3", "random 1", "random 2", "silent"]
trains = dict(zip(names, [*bursting, *random[:2], np.empty(0)], strict=True))
show.figure(
    draw.raster(trains, 0, 60),
    "fig-raster",
    "**The first minute of the simulation.** Each tick is a spike, and it is coloured if the detector puts it in a burst.",
    alt="Seven rows with six bursts each, lined up in two groups; two rows of scattered spikes; one empty row.",
)

# %% [markdown]
# ## Find them again
#
# How short must the intervals between spikes be to make a burst? The cumulative moving average method (Kapucu et
# al., 2012, with the settings of Cotterill et al., 2016) lets each electrode answer for itself. It takes the
# histogram of the intervals, and at each bin the mean count of all the bins so far. Two thresholds are placed
# where that curve has fallen to set shares of its peak. Three spikes within the first make a burst's core, and
# the burst extends as far as the intervals stay within the second.

# %%
rates = structure.firing_rates(trains, duration=300)
bursts = {name: structure.find_bursts(trains[name]) for name in trains}

# %% tags=["remove-input"]
show.figure(
    draw.two_thresholds({name: trains[name] for name in ("A1", "random 1")}),
    "fig-cma",
    "**The thresholds of two electrodes.** Bursts make a sharp peak at short intervals; a random train has none.",
    alt="A curve that falls steeply from a peak at about ten milliseconds, and one that stays high and then sinks slowly.",
)
caught = [in_bursts(known.ravel(), bursts[name]).mean() for name, known in zip(names, planted, strict=False)]
show.table(
    pd.DataFrame(
        {
            "electrode": names,
            "spikes per second": rates,
            "bursts planted": [*map(len, planted), 0, 0, 0],
            "bursts found": [len(found) for found in bursts.values()],
            "planted spikes in a burst": caught + [np.nan] * 3,
        }
    ),
    "table-planted",
    f"The planted bursts, with {background:g} stray spikes per second.",
    formats={"spikes per second": ".2f", "planted spikes in a burst": ".0%"},
)
false = [share_in_bursts([times]) for times in random[2:]]
show.text(f"""
    The detector recovers {np.mean(caught):.1%} of the planted spikes, in
    {between([len(bursts[name]) for name in names[:7]])} bursts per electrode. But a method that adapts to any train
    also finds bursts where there are none. In {len(false)} more random trains it puts a median of
    {np.median(false):.0%} of the spikes in bursts, and up to {max(false):.0%}. A count of bursts means little
    without that null beside it.
""")

# %% [markdown]
# ## Who fires with whom?
#
# Two busy electrodes often coincide by luck. The spike time tiling coefficient (Cutts and Eglen, 2014) allows
# for that. Let $P_A$ be the share of A's spikes within `dt` of a spike of B, and $T_B$ the share of the whole
# recording that is so close to one. Then
#
# $$\mathrm{STTC} = \frac12 \left(\frac{P_A - T_B}{1 - P_A T_B} + \frac{P_B - T_A}{1 - P_B T_A}\right),$$
#
# which is 1 for identical trains and near 0 for independent ones. The matrix of all pairs has ones on its
# diagonal, like a well-behaved field matrix, so the paper's own algorithm can look for clusters in it.

# %%
matrix = structure.synchrony(trains, duration=300, dt=dt)
# A silent electrode's row is NaN.
found = sl.find_clusters(np.nan_to_num(matrix), threshold)
[[names[index] for index in cluster] for cluster in found.clusters]

# %% tags=["remove-input"]
shifted = structure.synchrony(shift(list(trains.values()), 300, rng), 300, dt=dt)
show.figure(
    draw.synchrony_matrices({"as simulated": matrix, "each train shifted at random": shifted}, names),
    "fig-synchrony",
    f"""**Synchrony within {dt:g} s**, and its null. Shifting a train around the recording keeps its rate and its bursts,
    and breaks only its timing against the others. The silent electrode is grey.""",
    alt=f"""On the left, the mean within group A is {matrix[:4, :4][np.triu_indices(4, 1)].mean():.2f}, and between
    the groups {matrix[:4, 4:7].mean():.2f}. On the right, little but the diagonal is left.""",
)

# %% [markdown]
# ## A real culture grows up
#
# Cotterill, Charlesworth, Thomas, Paulsen and Eglen (*J. Neurophysiol.* 116, 2016) published recordings of neurons
# derived from human stem cells. We follow one culture, `tc65`, through five minutes at each age. The book stores
# only the summaries below, and no spike times.

# %% tags=["remove-input"]
culture = read_summary("recordings")
days = pd.DataFrame(culture["days"]).set_index("day", drop=False)
tests = {day: culture.comparisons(f"mean_{day}")[0] for day in days.index}
days["STTC"], days["p"] = [test.observed for test in tests.values()], [test.p for test in tests.values()]
for column, key in [("cluster", "synchrony"), ("shifted", "shifted")]:
    days[column] = [
        max(map(len, synchronous_groups(culture[f"{key}_{day}"], threshold))) for day in days.index
    ]
show.text(f"""
    They need cleaning first. On day {days["dropped"].idxmax()}, {days["dropped"].max():.0%} of the spikes come within
    2.1 ms of the one before, which is probably one spike detected twice. We drop those and any after the stated end,
    and keep the electrodes that still have {MIN_SPIKES} spikes.
""")
show.figure(
    draw.development(culture),
    "fig-culture",
    f"""**One culture at {len(days)} ages.** The null for synchrony (within {culture["dt"]:g} s) is the 97.5th
    percentile of 99 shifts. The null for bursts is random trains with the same numbers of spikes, 20 for each electrode.""",
    alt="The rate is high in the middle weeks. Synchrony stays near zero at first, then rises to a peak and falls.",
)
peak = days["STTC"].idxmax()
show.figure(
    draw.synchrony_matrices({f"day {day}": culture[f"synchrony_{day}"] for day in (21, 41, 59, 73)}),
    "fig-culture-synchrony",
    "**The synchrony of each pair of active electrodes** at four ages.",
    alt="Four matrices. The first two are blank off the diagonal, and the last two are largely red.",
)
headings = {
    "day": "day",
    "active": "electrodes",
    "rate": "spikes per second",
    "bursts": "bursts",
    "STTC": "mean STTC",
}
headings |= {"p": "p", "cluster": "largest cluster", "shifted": "when shifted"}
show.table(
    days[list(headings)].rename(columns=headings),
    "table-culture",
    f"The cleaned recordings. Clusters are of electrodes, at threshold {threshold:g}.",
    formats={"spikes per second": ".3f", "mean STTC": ".3f", "p": ".2f"},
)
show.text(f"""
    Firing comes first and firing together comes later. On day 21 the electrodes are already busy, at
    {days["rate"][21]:.1f} spikes per second, but their mean synchrony is {days["STTC"][21]:.3f}. It peaks on day
    {peak} at {days["STTC"][peak]:.3f}, when the largest cluster holds {days["cluster"][peak]} of the
    {days["active"][peak]} electrodes. The last three recordings have only {between(days["active"].iloc[-3:])} active
    electrodes, and say little. Of all spikes, {between(days["in_bursts"], ".0%")} lie in bursts, against
    {between(days["in_bursts_poisson"], ".0%")} in the random trains.

    So a network with no data set does form clusters. The likeness to a filter's ends at the algorithm, though.
    These are groups of *units* that act together, closer to the regions of [the atlas](#fig-atlas) than to the
    paper's groups of *labels*. And this is one culture.
""")

# %% [markdown]
# ## Your own recording
#
# Give this notebook a [CSV or HDF5 file](../book/structure.md#spike-files), and its raster plot, rates, bursts and
# clusters appear here.
#
# ```sh
# papermill notebooks/structure_4_bursts.ipynb mine.ipynb \
#     -r spikes spikes.csv -p duration 600
# ```

# %% tags=["remove-input"]
if recording:
    length = recording.duration
    yours = {name: structure.clean_spikes(times, length) for name, times in recording.trains.items()}
    active = active_trains(recording)
    show.text(f"""
        Your file has {count(len(yours), "electrode")} over {length:g} s. Cleaning keeps {sum(map(len, yours.values())):,}
        of its {sum(map(len, recording.trains.values())):,} spikes, and leaves {len(active)} with at least {MIN_SPIKES}.
    """)
    show.figure(
        draw.raster(yours, 0, min(60, length)),
        "fig-your-raster",
        "**Your recording**, up to its first minute.",
        alt="A raster plot.",
    )
    rows = {
        "electrode": list(yours),
        "spikes per second": structure.firing_rates(yours, length),
        "bursts": [len(structure.find_bursts(times)) for times in yours.values()],
        "spikes in bursts": [share_in_bursts([times]) for times in yours.values()],
    }
    show.table(pd.DataFrame(rows), "table-yours", "Your electrodes.", formats={"spikes in bursts": ".0%"})

# %% tags=["remove-input"]
if recording and len(active) > 1:
    matrix, electrodes = structure.synchrony(active, length, dt=dt), list(active)
    test = synchrony_against_chance(list(active.values()), length, dt=dt)
    show.figure(
        draw.synchrony_matrices({"": matrix}, electrodes),
        "fig-your-synchrony",
        "**Your active electrodes.**",
        alt="A matrix of synchrony.",
    )
    groups = [
        ", ".join(show.plain(electrodes[i]) for i in group)
        for group in synchronous_groups(matrix, threshold)
        if len(group) > 1
    ]
    show.text(f"""
        Their mean synchrony is {number(test.observed, ".3f")}, against {number(test.chance, ".3f")} when shifted
        (p = {test.p:.2f}). Clusters at threshold {threshold:g}: {"; ".join(groups) or "none"}.
    """)
elif recording:
    show.note(f"Synchrony needs two electrodes with at least {MIN_SPIKES} spikes each.")
