# %% [markdown]
# # 3 Discussion: wide or deep?
#
# We have now seen three families of networks, with 2, 4 and 10 layers below the point of measurement. Side by
# side, they can answer three questions. Does depth change the power laws? Can width take the error all the way
# to zero? And is it a good bargain?

# %% tags=["remove-cell"]
import pandas as pd

from shallowlib.architectures import TITLES
from shallowlib.book import readings, show, verdicts
from shallowlib.book.chapter import Chapter
from shallowlib.figures import families
from shallowlib.figures.scaling import exponent, quantity
from shallowlib.paper.evidence import paper_fit, paper_values
from shallowlib.paper.fits import fit_floored_law
from shallowlib.paper.published import RESULTS

# %% tags=["parameters", "hide-input"]
threshold = 0.3
runs = None  # a folder of your own runs

# %% tags=["remove-input"]
chapter = Chapter(threshold=threshold, runs=runs)
readings.missing(chapter, *TITLES)

# %% [markdown]
# ## Does depth change the exponents?
#
# The paper's answer is hardly for the error, and yes for the noise: the deeper the network, the faster its filters
# quieten as it widens. The authors call this result preliminary.

# %% tags=["remove-input"]
show.figure(
    families.exponents(chapter.families, threshold),
    "fig-exponents",
    "**The exponents of the three families.** Lower means a faster fall with width. Bars and bands are the fits' standard errors. The paper's exponents are over all its widths.",
    alt="Exponents of error and of noise for three families. The paper's are level for error and descend for noise.",
)
rows = []
for arch, family in chapter.families.items():
    fits = [("the paper", list(RESULTS[arch]), [paper_fit(arch, key) for key in ("error", "noise")])]
    for series in family:
        laws = [series.fit(quantity(key, threshold)) for key in ("error", "noise")]
        fits += [(f"{series.schedule}, {readings.seeds(series)}", series.widths, laws)] if any(laws) else []
        shared = [d for d in series.widths if d in RESULTS[arch]]
        if 3 <= len(shared) < len(RESULTS[arch]):
            fits += [
                (
                    "the paper, over those widths",
                    shared,
                    [paper_fit(arch, key, shared) for key in ("error", "noise")],
                )
            ]
    for source, widths, laws in fits:
        rows.append(
            [TITLES[arch], source, readings.between(widths), *(law and exponent(law) for law in laws)]
        )
show.table(
    pd.DataFrame(rows, columns=["family", "runs", "d", "error", "noise"]),
    "table-exponents",
    f"The same in numbers. The paper's rows are our fits to its Tables 4–6; {chapter.whose} noise is at threshold {threshold:g}.",
)
verdicts.table(chapter, "*-exponent-depth")

# %% [markdown]
# Two cautions. The curves bend, so an exponent depends on the range of $d$ over which it is fitted, and thin
# networks alone give a different one. And the families differ in more than depth: the VGGs have smaller kernels,
# batch normalisation, a probe, and their own hyper-parameters.
#
# ## Does the error go to zero?
#
# A power law never levels off, and so the paper concludes that a wide enough LeNet-3 reaches any error. That
# carries a line far beyond its last point. A rival curve, the same law on top of a floor,
#
# $$\varepsilon = \varepsilon_\infty + A\,d^{-a},$$
#
# tells another story. We can ask the paper's own tables which of the two they prefer.

# %% tags=["remove-input"]
rows = []
for arch, table in RESULTS.items():
    points = list(table), paper_values(arch, "error"), paper_values(arch, "error_std")
    pure, floored = fit_floored_law(*points, with_floor=False), fit_floored_law(*points)
    interval = readings.between(floored.floor_interval, ".2f")
    rows.append([TITLES[arch], pure.chi_square, floored.chi_square, floored.floor, interval])
floors = pd.DataFrame(rows, columns=["family", "χ², no floor", "χ², with a floor", "floor", "95% interval"])
show.table(
    floors,
    "table-floors-paper",
    "Our fits to the paper's errors, weighted by its standard deviations. A law that is right has a χ² near the number of points less its parameters, here 1 to 3.",
    formats={"χ², no floor": ".1f", "χ², with a floor": ".1f", "floor": ".2f"},
)
show.text(f"""
    The floor gains {readings.between(floors["χ², no floor"] - floors["χ², with a floor"])} units of χ² for its one extra
    parameter, where chance would give about 1. Four or five points cannot prove that there is a floor either. But the
    paper calls its laws approximate, and that is how they are best read: as a good summary of the widths that it tried.
    [A later chapter](beyond_1_floor.ipynb) takes the question further.
""")
verdicts.table(chapter, "error-to-zero-*")

# %% [markdown]
# ## What does an error rate cost?
#
# The width is not a price: at the same $d$, VGG-16 is far larger than
# LeNet-3. So here is the error against three things that one does pay for.

# %% tags=["remove-input"]
machine, seconds = families.clock(chapter.families)
show.figure(
    families.costs(chapter.families),
    "fig-costs",
    f"""**Error against cost.** Parameters and multiply-adds are those of the network as measured, so VGG-16 is cut at
    layer 10. Time is for training the whole network, at the fastest seed, and only for runs on one kind of
    machine ({show.plain(machine)}); the paper gives none.""",
    alt="Three log-log plots of test error against parameters, multiply-adds and seconds per epoch, for three families.",
)
# The widest LeNet-3, and from each deeper family the thinnest network that is at least as good.
target = RESULTS["lenet3"][max(RESULTS["lenet3"])].error
rivals = {arch: min(d for d, row in table.items() if row.error <= target) for arch, table in RESULTS.items()}
bargain = pd.DataFrame(
    [
        [
            f"{TITLES[arch]}, d = {d}",
            RESULTS[arch][d].error,
            families.parameters(arch, d),
            families.operations(arch, d),
        ]
        for arch, d in rivals.items()
    ],
    columns=["network", "the paper's error", "parameters", "multiply-adds"],
)
show.table(
    bargain,
    "table-bargain",
    "The paper's widest LeNet-3, and the thinnest of its deeper networks that beat it.",
    formats={"the paper's error": ".3f"},
)
vgg5 = bargain.iloc[1, 2:] / bargain.iloc[0, 2:]
show.text(f"""
    On the paper's own numbers, VGG-5 matches the best LeNet-3 with {vgg5["parameters"]:.0%} of its parameters and
    {vgg5["multiply-adds"]:.0%} of its operations, so from two layers to four, depth is the better bargain. But more depth is
    not always cheaper. VGG-16's band lies above VGG-5's over most of [the range that they share](#fig-costs), and close to
    LeNet-3's. At these modest accuracies, a wide network of two layers costs about as much as a thin one of ten.
""")
rows = [
    [f"{TITLES[arch]}, d = {d}", series.schedule, n, error, time]
    for arch, family in chapter.families.items()
    for series in family
    for d, n, error, time in zip(
        series.widths,
        series.seeds,
        series.mean("error"),
        families.epoch_seconds(series, seconds),
        strict=True,
    )
    if pd.notna(time)
]
if rows:
    show.table(
        pd.DataFrame(rows, columns=["network", "schedule", "seeds", "error", "seconds per epoch"]),
        "table-times",
        "The points of [the right-hand panel](#fig-costs).",
        formats={"error": ".3f", "seconds per epoch": ".1f"},
    )

# %% [markdown]
# ## Width against depth, on a chip
#
# The paper closes with a remark about hardware: a GPU copes with a hundred times more layers, but not with a
# hundred times more filters per layer. Part of that is arithmetic. Every filter of a layer reads every filter of
# the layer before, so the work grows in proportion to the depth, but with the *square* of the width.

# %% tags=["remove-input"]
growth = {
    TITLES[a]: families.operations(a, 100 * min(RESULTS[a])) / families.operations(a, min(RESULTS[a]))
    for a in TITLES
}
show.text(f"""
    Make the thinnest network of each family a hundred times wider, and its multiply-adds grow by a factor of
    {show.listed(f"{factor:,.0f} for {title}" for title, factor in growth.items())}. A hundred times the layers would cost
    about a hundred times as much. Whether a GPU's clock follows this count is another matter, since it can work on a
    layer's filters all at once, and only on one layer at a time. To settle that takes a measurement on a GPU.
""")
verdicts.table(chapter, "gpu-width")
