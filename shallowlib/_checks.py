"""Checks of users' values. Each returns the value or raises one sentence that gives the way out."""

import math
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real

import psutil


def one_of(what: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    near = get_close_matches(str(value).lower(), choices, n=1)
    hint = f" (did you mean {near[0]!r}?)" if near else ""
    raise ValueError(f"Unknown {what} {value!r}{hint}; choose one of {', '.join(choices)}.")


def whole(what: str, value: object, low: int, high: float = math.inf) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
    raise ValueError(f"{what} must be a whole number {bounds}, not {value!r}.")


def number(what: str, value: object, low: float, high: float = math.inf, *, ends: str = "()") -> float:
    """Check for a finite number in an interval; ``ends`` is one of "()", "[)", "(]" and "[]"."""
    x = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if low < x < high or (x == low and ends[0] == "[") or (x == high and ends[1] == "]"):
        return x
    bounds = f"{'at least' if ends[0] == '[' else 'above'} {low:g}"
    if high < math.inf:
        bounds += f" and {'at most' if ends[1] == ']' else 'below'} {high:g}"
    raise ValueError(f"{what} must be a number {bounds}, not {value!r}.")


def flag(what: str, value: object) -> bool:
    if isinstance(value, bool):
        return value
    raise ValueError(f"{what} must be True or False, not {value!r}.")


def threshold(value: object) -> float:
    return number("threshold", value, 0, 1, ends="(]")


def fits_in_memory(what: str, size: int, way_out: str, *, free: int | None = None) -> None:
    """Refuse ``size`` bytes before the system kills the process for asking."""
    free = psutil.virtual_memory().available if free is None else free
    if size > free:
        raise ValueError(
            f"{what} needs about {size // 10**6:,} MB of memory and {free // 10**6:,} MB are free; {way_out}."
        )
