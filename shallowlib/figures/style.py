"""Moved to ``plot.style``."""

from ..plot.style import *  # noqa: F403
