"""The verdicts as the book shows them: a short list in a chapter, and in full on the scoreboard.

A claim is a block of text and not a table's row, so that it reads as well on a phone as on a desk.
"""

import re
from collections import Counter
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from ..paper.rules import CLAIMS
from ..paper.verdicts import VERDICTS
from ..runs.store import read_runs
from . import show

if TYPE_CHECKING:
    from .chapter import Chapter

Row = dict[str, str]


def table(chapter: "Chapter", *patterns: str) -> None:
    """Show the claims of a chapter, as ``"2_1_lenet3"``, or with an id like ``"error-to-zero-*"``."""
    blocks = [
        _block(row, chapter.whose, f"[Rule and runs](scoreboard.ipynb#claim-{row['id']})")
        for row in _judged(chapter, patterns)
    ]
    show.text("\n\n".join(blocks))


def scoreboard(chapter: "Chapter", *patterns: str) -> None:
    """Show claims with their rules and anchors: those that ``patterns`` choose as for ``table``, or all."""
    blocks = []
    for row in _judged(chapter, patterns or ("*",)):
        small = {
            "Rule": row["rule"],
            "Changed after runs were seen": row["changed"],
            "Runs": f"{row['coverage']}.",
        }
        details = [f"*{name}:* {_plain(text)}" for name, text in small.items() if text]
        details.append(f"[The evidence]({row['section']}.ipynb) · `{row['id']}`")
        blocks.append(f'<a id="claim-{row["id"]}"></a>{_block(row, chapter.whose, "<br>".join(details))}')
    show.text("\n\n".join(blocks))


def tally(chapter: "Chapter") -> str:
    """Such as "3 reproduced and 1 not tested", as Markdown."""
    counts = Counter(row["verdict"] for row in _judged(chapter, ("*",)))
    return show.listed(f"{counts[verdict]} {_badge(verdict)}" for verdict in VERDICTS if counts[verdict])


def _judged(chapter: "Chapter", patterns: tuple[str, ...]) -> list[Row]:
    chosen = {p: [c.id for c in CLAIMS if c.section == p or fnmatchcase(c.id, p)] for p in patterns}
    for pattern, ids in chosen.items():
        if not ids:
            raise LookupError(
                f"No claim has a chapter or an id like {pattern!r}; `shallowlib claims` lists them."
            )
    runs = read_runs(chapter.runs)
    return [claim.judge(runs) for claim in CLAIMS if any(claim.id in ids for ids in chosen.values())]


def _block(row: Row, whose: str, small: str) -> str:
    values = {
        "The paper": row["paper"],
        f"{whose.title()}s": row["ours"],
        "With the scaled probe": row["scaled"],
    }
    lines = [
        f"{_badge(row['verdict'])} **{_plain(row['claim'])}** {_plain(row['why'])}",
        "",
        *(f"- *{name}:* {_plain(text)}" for name, text in values.items() if text),
        f"- <small>{small}</small>",
    ]
    return "\n".join(lines)


def _badge(verdict: str) -> str:
    return f'<b class="verdict {verdict.replace(" ", "-")}">{verdict}</b>'


def _plain(text: str) -> str:
    """With true minus signs, and no line break inside "d = 6"."""
    return show.plain(re.sub(r"(?<!\w)-(?=\d)", "−", text)).replace(
        " = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"
    )
