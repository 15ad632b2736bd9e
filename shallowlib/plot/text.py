"""Users' words in a figure: never a formula, and never a row of empty boxes."""

import logging
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib import font_manager


def plain(text: object) -> str:
    r"""A user's text for a title or a label, where two dollar signs would start mathematics.

    >>> print(plain("$5 or $6"))
    \$5 or \$6
    """
    return str(text).replace("$", r"\$")


def short(name: object, letters: int = 18) -> str:
    """A class name on one line, cut to ``letters``, and ``plain``."""
    line = " ".join(str(name).split())
    return plain(line if len(line) <= letters else f"{line[: letters - 1]}…")


def legible(texts: Sequence[str], instead: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the texts, and the font families that between them have all their characters.

    A text that no installed font can draw gives way to its counterpart in ``instead``.
    """
    families = list(matplotlib.rcParams["font.family"])
    missing = _not_in(font_manager.findfont(font_manager.FontProperties()), set("".join(texts)) - {"\n"})
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: (font.weight != 400, font.name)):
        # Matplotlib's Last Resort font has every character, as a box. Its list may outlive a file.
        usable = font.style == "normal" and not font.name.startswith("Last Resort")
        if missing and usable and Path(font.fname).is_file():
            rest = _not_in(font.fname, missing)
            if rest != missing and font.name not in families:
                families, missing = [*families, font.name], rest
    if missing:
        logging.getLogger(__name__).warning(
            "Matplotlib knows no font with %r, so the figure leaves out such names; install one "
            "(Noto has most scripts) and delete Matplotlib's cache, which matplotlib.get_cachedir() names.",
            "".join(sorted(missing)[:5]),
        )
    return [
        other if missing & set(text) else text for text, other in zip(texts, instead, strict=True)
    ], families


def _not_in(path: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(path)
    return {character for character in characters if not font.get_char_index(ord(character))}
