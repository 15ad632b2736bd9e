# %% [markdown]
# # Does the error go to zero?
#
# **Neither our runs nor the paper's can tell.** The paper concludes that the error of its shallow networks, LeNet-3 and VGG-5,
# falls as a power law to zero, so that a wide enough network reaches any error. But on logarithmic axes, where a power law is straight, the errors bend. An
# error that levels off at a **floor** bends that way, and so does one that goes on to zero more and more slowly. This
# chapter shows the bend, and why four or five widths cannot choose between the two.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import shallowlib as sl

# %% tags=["parameters"]
target = 0.1  # the error that we would like to reach
runs = None  # a folder of your own runs

# %% tags=["remove-input"]
from shallowlib.book import show, verdicts
from shallowlib.book.chapter import Chapter

chapter = Chapter("beyond_1_floor", globals())
if not (isinstance(target, float) and 0 < target < 1):
    raise ValueError(f"target must be an error between 0 and 1, not {target!r}.")

# %% [markdown]
# ## Three laws
#
# | law | the error $\varepsilon$ | in the end |
# |---|---|---|
# | power law | $A\,d^{\,a}$ | zero |
# | with a floor | $\varepsilon_\infty + A\,d^{\,a}$ | $\varepsilon_\infty$ |
# | slower law | $A\,(\ln d + c)^{a}$ | zero, very slowly |
#
# The power law is the paper's. The law with a floor has a third parameter, and so is bound to fit better. The slower law is
# its fair rival: it also has three parameters and also bends, but it has no floor.
#
# We fit all three to full runs, and to the paper's Tables 4 and 5. VGG-16 stays out, since it is no shallow network, and the paper
# makes no such promise for it. Three parameters can pass through any three points, so a curve needs at least four widths to take part.

# %%
results = sl.load_results(runs).query(
    "schedule == 'paper' and dataset == 'cifar100' and variant == '' and error > 0"
)
whose = "our" if runs is None else "your"

curves = {}
for arch, name in {"lenet3": "LeNet-3", "vgg5": "VGG-5"}.items():
    rows = results[results["arch"] == arch]
    if rows["d"].nunique() >= 4:
        curve = sl.by_width(rows, "error")
        curve["error_seed_std"] = sl.paper.scatter(rows, "error")
        curves[f"{whose} {name}"] = curve
    curves[f"the paper's {name}"] = sl.paper.table(arch)

fits = {name: sl.paper.fit_floor(curve) for name, curve in curves.items()}
for name, curve in curves.items():
    print(f"{name}: d = {curve.index.tolist()}")

# %% tags=["remove-input"]
if runs is not None and not any(name.startswith(whose) for name in curves):
    show.note(
        "Your runs folder has no family with full runs on CIFAR-100 at four widths, "
        "so this page shows the paper's tables alone."
    )

# %% [markdown]
# `fit_floor` gives more weight to a width whose seeds scatter less. Here are the three laws through the first of these curves,
# carried far beyond its widest network.

# %%
first = next(iter(curves))
laws = fits[first].predict(np.geomspace(curves[first].index[0], 3000))

ax = laws.plot(loglog=True, style=["-", "--", ":"])
ax.plot(curves[first]["error"], "ko", label=first)
ax.set(xlabel="width d", ylabel="test error")
ax.set_yticks([0.2, 0.3, 0.4, 0.6], ["0.2", "0.3", "0.4", "0.6"])
ax.minorticks_off()
ax.legend()
plt.show()

# %% [markdown] figure="fig-floors-ours" alt="Three curves pass through the measured errors and then fan out. The power law keeps falling, and the other two flatten."
# **Three laws through LeNet-3's errors**, in full runs. The laws part only where there are no points.

# %% [markdown]
# ## The line bends
#
# To see a gentle bend, take the straight line away. For each width we draw how far the measured error lies above the fitted
# power law, as a share of that law's value. A bar is the standard error that the scatter between seeds gives.

# %%
bends = {}
for name, curve in curves.items():
    line = sl.fit_scaling(curve, "error")(curve.index)
    bends[name] = 100 * (curve["error"] / line - 1)
    bars = 100 * curve["error_seed_std"] / np.sqrt(curve["seeds"]) / line
    style = "s--" if name.startswith("the paper") else "o-"
    colour = "C0" if name.endswith("LeNet-3") else "C1"
    plt.errorbar(curve.index, bends[name], bars, fmt=style, color=colour, label=name)

plt.axhline(0, color="grey", linewidth=1)
plt.xscale("log")
plt.xticks([4, 8, 16, 32, 64], [4, 8, 16, 32, 64])
plt.minorticks_off()
plt.xlabel("width d")
plt.ylabel("error above the power law, %")
plt.ylim(top=8)
plt.legend(ncols=2, loc="upper center", fontsize="small")
plt.show()

# %% [markdown] figure="fig-floors-paper" alt="Bowl-shaped lines, a few per cent above zero at both ends and a few per cent below it in between, with smaller error bars. Ours lie on the paper's."
# **What a power law misses**, in full runs and in the paper's tables.

# %% tags=["remove-input"]
from scipy.stats import chi2

misfit = pd.Series({name: fit.chi_square["power law"] for name, fit in fits.items()})
freedom = [len(curve) - 2 for curve in curves.values()]
chapter.check(
    "every curve is a bowl, a few per cent deep",
    lambda: all(
        min(bend.iloc[0], bend.iloc[-1]) > 0
        and -6 < bend.min() < -1.5
        and bend.max() < 6
        for bend in bends.values()
    ),
)
chapter.check(
    "more than the seeds explain",
    lambda: all(chi2.sf(misfit, freedom) < 0.001),
)
chapter.check(
    "our bowls lie on the paper's, to within one per cent",
    lambda: all(
        all((bends[f"our {name}"] - bends[f"the paper's {name}"]).abs() < 1)
        for name in ["LeNet-3", "VGG-5"]
    ),
)

# %% [markdown]
# Every curve is a bowl: above the line at both ends, and below it in between. So the error falls less and less steeply. The
# bend is only a few per cent, and a power law is a good summary of these widths. But it is more than the seeds explain, and
# it repeats: our bowls lie on the paper's, to within one per cent at every width.
#
# ## A floor fits, and so does no floor
#
# Does either bent law do better? Here is the worst miss of each law, in percentage points of error.

# %%
worst = {}
for name, curve in curves.items():
    misses = fits[name].predict(curve.index).sub(curve["error"], axis=0)
    worst[name] = 100 * misses.abs().max()

worst = pd.DataFrame(worst).T
worst

# %% [markdown] table="table-three-laws"
# **Each law's worst miss**, in percentage points. These fits favour the widths whose seeds scatter least, so the power law
# is not quite the line of the figure above and of the scoreboard, which treats all widths alike.

# %% tags=["remove-input"]
bent = worst[["with a floor", "slower law"]]
share_left = bent.div(worst["power law"], axis=0)
chapter.check(
    "both bent laws more than halve the worst miss for VGG-5",
    lambda: all(share_left.filter(like="VGG-5", axis=0).stack() < 0.5),
)
chapter.check(
    "for LeNet-3 they gain less, and still miss by more than a point",
    lambda: (
        all(share_left.filter(like="LeNet-3", axis=0).stack().between(0.5, 1))
        and all(bent.filter(like="LeNet-3", axis=0).stack() > 1)
    ),
)
chapter.check(
    "they are within half a point of each other",
    lambda: all((worst["with a floor"] - worst["slower law"]).abs() < 0.5),
)

# %% [markdown]
# Both bent laws more than halve the worst miss for VGG-5. For LeNet-3 they gain less, and still miss by more than a point, perhaps
# because each width has its own learning rate, which suits it a little better or worse. On every curve, the law with a
# floor and the law without one are within half a point of each other.
#
# Suppose that the law with a floor is the true one. How high is the floor?

# %%
floors = pd.DataFrame(
    [(fit.floor, *fit.interval) for fit in fits.values()],
    index=list(fits),
    columns=["floor", "low", "high"],
)
floors

# %% [markdown] table="table-floor-intervals"
# **The fitted floors**, with their 95% intervals.

# %% tags=["remove-input"]
chapter.check(
    "the best fits put the floor between 20 and 30%",
    lambda: all(floors.floor.between(0.2, 0.3)),
)
chapter.check(
    "every interval reaches down to zero",
    lambda: all(floors.low == 0),
)

# %% [markdown]
# The best fits put the floor at an error of 20 to 30%. But every interval, ours or the paper's, reaches
# down to zero. An interval has to allow for the law's own misses, and three parameters leave only one or two of the points
# to judge those by.
#
# ## Why so few widths cannot tell
#
# Would a narrow interval settle it? Try a world in which we know the answer. Let the slower law be exactly true, so that there
# is *no* floor, and measure it at the same widths, with no luck of the seed at all. Then look for a floor.

# %%
false_floors = {}
for name, curve in curves.items():
    truth = fits[name].predict(curve.index)["slower law"]
    fit = sl.paper.fit_floor(curve.assign(error=truth))
    miss = (fit.predict(curve.index)["with a floor"] - truth).abs().max()
    false_floors[name] = {"floor found": fit.floor, "worst miss, points": 100 * miss}

false_floors = pd.DataFrame(false_floors).T
false_floors

# %% [markdown] table="table-false-floor"
# **Floors found in errors that have none.**

# %% tags=["remove-input"]
chapter.check(
    "a false floor of about 20% or more, which misses by less than half a point",
    lambda: all(
        (false_floors["floor found"] > 0.18)
        & (false_floors["worst miss, points"] < 0.5)
    ),
)

# %% [markdown]
# **The fit finds a floor of about 20% or more where there is none**, and passes within half a percentage point of every error. Over
# so short a range of widths, the two laws draw practically the same curve. The gap between them is lost among their
# misses of the real errors, which more seeds do not remove. Only much wider networks would tell them apart.
#
# ## What would it take?
#
# Finally, take each law at its word. Roughly what width $d$ does it need to reach the `target`, an error of 10%?

# %%
needed = {}
for name, fit in fits.items():
    errors = fit.predict(np.geomspace(curves[name].index[0], 1e12, 5000))
    needed[name] = {law: errors.index[errors[law] <= target].min() for law in errors}


def roughly(d):
    if np.isnan(d):
        return "over 10¹²"
    one_digit = float(f"{d:.0e}")
    return f"{one_digit:,.0f}"


needed = pd.DataFrame(needed).T
needed.map(roughly)

# %% tags=["remove-input"]
chapter.check(
    "thousands of filters, a hundred times as many, or never",
    lambda: (
        needed["power law"].between(2e3, 1e5).all()
        and all(floors.floor > target)
        and not any(needed["slower law"] < 100 * needed["power law"])
    ),
)

# %% [markdown]
# The power law asks for many thousands of filters in the first layer. The slower law asks for at least a hundred times as many, and the law with a
# floor never gets there. Laws that agree on every measured point disagree this much beyond them, so none of these widths is a forecast.
#
# ## Verdicts

# %% tags=["remove-input"]
verdicts.table(chapter, "error-to-zero-*")
chapter.check(
    "these widths cannot tell",
    lambda: (
        not verdicts.of(chapter, "error-to-zero-*") & {"reproduced", "not reproduced"}
    ),
)

# %% [markdown]
# ## Exercises
#
# ### 1. One step ahead
#
# A law should foresee what it has not been shown. Hide the widest network of each curve, fit the others, and let each law guess
# the hidden error. Is the power law too hopeful, or too gloomy?

# %% [markdown]
# #### Solution

# %%
guesses = {}
for name, curve in curves.items():
    guess = sl.paper.fit_floor(curve.iloc[:-1]).predict(curve.index[-1]).iloc[0]
    guesses[name] = {"measured": curve["error"].iloc[-1], **guess}

guesses = pd.DataFrame(guesses).T
guesses

# %% tags=["remove-input"]
chapter.check(
    "too hopeful every time, by over two points",
    lambda: all(guesses["measured"] - guesses["power law"] > 0.02),
)

# %% [markdown]
# The power law is too hopeful every time, by over two percentage points, and that is only one step beyond its data.

# %% [markdown]
# ## What we learnt
#
# - The errors of LeNet-3 and VGG-5 **bend** away from a power law by a few per cent, and alike in our runs and the paper's.
# - Four or five widths **cannot tell a floor from a slower fall to zero**. A fit finds a floor even in errors that have none.
# - So the data show neither that any error can be reached, nor that it cannot. That would take much wider networks.
