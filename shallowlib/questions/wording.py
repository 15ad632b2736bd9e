"""Words for how a quantity depends on the width, chosen by the fit so that they stay true as runs are added."""

from collections.abc import Iterable, Mapping

import pandas as pd

from ..architectures import TITLES
from ..figures.scaling import exponent
from ..paper.evidence import FIT_WIDTHS, Quantity, Series


def direction(series: Series, quantity: Quantity) -> str:
    """A trend is clear when the exponent is over twice its standard error."""
    if not (law := series.fit(quantity)):
        return "cannot be fitted"
    if abs(law.exponent) <= 2 * law.exponent_error:
        return "shows no clear trend"
    return "falls" if law.exponent < 0 else "rises"


def slope(series: Series, quantity: Quantity) -> str:
    return exponent(law) if (law := series.fit(quantity)) else "–"


def labelled(every: Iterable[Series]) -> dict[str, Series]:
    return {f"{TITLES[series.arch]}, {series.schedule}": series for series in every}


def exponent_table(series: Mapping[str, Series], quantities: Mapping[str, Quantity]) -> pd.DataFrame:
    """A row per series that has enough widths, with its coverage and the exponent of each quantity."""
    return pd.DataFrame(
        {
            "runs": label,
            "d": ", ".join(map(str, one.widths)),
            "seeds": "–".join(map(str, sorted({min(one.seeds), max(one.seeds)}))),
            **{name: slope(one, quantity) for name, quantity in quantities.items()},
        }
        for label, one in series.items()
        if len(one.widths) >= FIT_WIDTHS
    )
