"""The scoreboard's lines, as a chapter shows them."""

import re
from collections import Counter
from fnmatch import fnmatchcase

import pandas as pd

from ..filters.clusters import THRESHOLD
from ..paper.verdicts import VERDICTS, Claim
from . import show
from .chapter import Chapter


def badge(verdict: str) -> show.Markdown:
    return show.Markdown(f'<b class="verdict {verdict.replace(" ", "-")}">{verdict}</b>')


def tally(claims: list[Claim]) -> str:
    """Such as "3 reproduced and 1 not tested"."""
    counts = Counter(claim.verdict for claim in claims)
    return show.listed(f"{counts[verdict]} {badge(verdict)}" for verdict in VERDICTS if counts[verdict])


def select(claims: list[Claim], *patterns: str) -> list[Claim]:
    """The claims whose ids match shell patterns such as ``*-lenet3``."""
    for pattern in patterns:
        if not any(fnmatchcase(claim.id, pattern) for claim in claims):
            raise LookupError(f"No claim has an id like {pattern!r}; `shallowlib claims` lists them.")
    return [claim for claim in claims if any(fnmatchcase(claim.id, pattern) for pattern in patterns)]


def table(chapter: Chapter, *patterns: str, full: bool = False) -> None:
    """Show claims with their verdicts; in ``full``, also with the paper's value, the rule and the id."""
    claims, rows = select(chapter.claims, *patterns), []
    for claim in claims:
        lines = {"The paper": claim.paper} if full else {}
        lines[f"{chapter.whose.title()}s"] = claim.ours
        small = (
            ({"Rule": claim.rule} if full else {})
            | {"Runs": claim.coverage}
            | ({"Id": claim.id} if full else {})
        )
        cell = [
            f"**{show.plain(claim.claim)}**",
            *(f"{name}: {show.plain(with_minus(text))}" for name, text in lines.items()),
            *(f"<small>{name}: {show.plain(text)}</small>" for name, text in small.items()),
        ]
        rows.append({"verdict": badge(claim.verdict), "claim": show.Markdown("<br>".join(cell))})
    link = f"[The scoreboard](scoreboard.ipynb) has the rules. They judge means at threshold {THRESHOLD}."
    if any("±" in claim.ours for claim in claims):
        link += " Here a ± stands for the spread between seeds alone (the paper's, at a width with one seed)."
    show.table(pd.DataFrame(rows), caption="" if full else link)


def with_minus(text: str) -> str:
    return re.sub(r"(?<!\w)-(?=\d)", "−", text)
