# %% [markdown]
# # 4.8, 4.11 Raw data: what are the numbers?
#
# Here are the paper's Tables 4–6, with the runs of this book beside them. $\varepsilon$ is the test error and $n$ the
# mean noise per filter. A $\pm$ is the standard deviation between seeds. The paper has at least five seeds in each
# row. Where we have one, there is no spread to give, and the paper's is the best guide to what another seed would change.

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd

from shallowlib.architectures import TITLES
from shallowlib.book import readings, show, verdicts
from shallowlib.book.chapter import Chapter
from shallowlib.book.readings import count, number
from shallowlib.figures.scaling import quantity
from shallowlib.paper.evidence import all_series
from shallowlib.paper.published import DEEPER_HEADS, RESULTS, TABLE_NUMBER
from shallowlib.runs.store import summaries, usable

# %% tags=["parameters", "hide-input"]
threshold = 0.3
runs = None  # a folder of your own runs

# %% tags=["remove-input"]
chapter = Chapter(threshold=threshold, runs=runs)
readings.missing(chapter, *TITLES)


# %% tags=["remove-input"]
def with_spread(means, spreads, style, spread_style):
    return [
        number(m, style) + ("" if np.isnan(s) else f" ± {s:{spread_style}}")
        for m, s in zip(means, spreads, strict=True)
    ]


files = {}
for arch, family in chapter.families.items():
    parts = [
        pd.DataFrame(RESULTS[arch].values()).assign(
            d=list(RESULTS[arch]), source="the paper", seeds="5 or more"
        )
    ]
    for series in family:
        part = {
            "d": series.widths,
            "source": f"{chapter.whose}s, {series.schedule}",
            "seeds": list(map(str, series.seeds)),
        }
        for key in ("error", "noise"):
            part |= {
                key: series.mean(quantity(key, threshold)),
                f"{key}_std": series.std(quantity(key, threshold)),
            }
        parts.append(pd.DataFrame(part))
    rows = pd.concat(parts).sort_values("d", kind="stable")
    rows["threshold"] = np.where(rows.source == "the paper", 0.3, threshold)
    files[f"table{TABLE_NUMBER[arch]}-{arch}.csv"] = rows[
        ["d", "source", "seeds", "error", "error_std", "noise", "noise_std", "threshold"]
    ]
    shown = rows[["d", "source", "seeds"]].assign(
        d=rows.d.astype(str).where(~rows.d.duplicated(), ""),
        ε=with_spread(rows.error, rows.error_std, ".3f", ".4f"),
        n=with_spread(rows.noise, rows.noise_std, ".1f", ".1f"),
    )
    remark = (
        ""
        if threshold == 0.3
        else f" The paper's n is at threshold 0.3, and {chapter.whose}s at {threshold:g}."
    )
    show.table(
        shown,
        f"table-results-{arch}",
        f"**{TITLES[arch]}** on CIFAR-100, after the paper's Table {TABLE_NUMBER[arch]}.{remark}",
    )

plain_runs = [run for family in chapter.families.values() for series in family for run in series.runs]
show.downloads(files | {"runs.csv": summaries(plain_runs).drop(columns="id")})

# %% [markdown]
# `runs.csv` has a row for each run behind these tables, at threshold 0.3. In Python, `sl.load_results()` returns
# the same columns for every record.

# %% tags=["remove-input"]
verdicts.table(chapter, "*-values-*", "deeper-heads")
show.text(f"""
    The last line is the paper's remark that two slightly deeper relatives do a little better, with accuracies of
    {show.listed(f"{accuracy} for {name}" for name, accuracy in DEEPER_HEADS.items())}.
""")

# %% [markdown]
# ## The other runs
#
# Controls, other data sets and `smoke` runs are kept apart. They enter none of the paper's figures.

# %% tags=["remove-input"]
rows = [
    {
        "family": TITLES[series.arch],
        "data": series.dataset,
        "schedule and changes": ", ".join(filter(None, [series.schedule, series.variant])),
        "d": ", ".join(map(str, series.widths)),
        "seeds": readings.between(series.seeds),
        "ε": ", ".join(f"{error:.3f}" for error in series.mean("error")),
    }
    for series in all_series(chapter.records)
    if series.runs[0] not in plain_runs
]
if rows:
    show.table(pd.DataFrame(rows), "table-other-runs", "The mean test error at each width.")
left_out = len(chapter.records) - len(usable(chapter.records))
show.text(f"""
    In all, {chapter.whose} records hold {count(len(chapter.records), "run")}, of which the three tables use {len(plain_runs)}.
    Runs that diverged, or that an older revision of the code trained, are left out of every mean: {left_out or "none"} here.
""")
