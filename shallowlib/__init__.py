"""Widen a shallow network and look at its output through one filter at a time.

The public interface is the names in ``__all__`` here and in ``shallowlib.structure``, the command
line and the notebooks' parameters. Every other module is private and may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Imported on first use, so that `shallowlib --help` does not wait for PyTorch.
_HOMES = {
    "analyze": "analysis.analyze",
    "build_model": "models",
    "field_matrices": "filters.fields",
    "find_clusters": "filters.clusters",
    "fit_power_law": "paper.fits",
    "load_analysis": "analysis.result",
    "load_dataset": "data.sources",
    "load_results": "runs.store",
    "load_run": "runs.store",
    "train": "runs.train",
}
__all__ = [
    "analyze",
    "build_model",
    "field_matrices",
    "find_clusters",
    "fit_power_law",
    "load_analysis",
    "load_dataset",
    "load_results",
    "load_run",
    "train",
]

if TYPE_CHECKING:
    from .analysis.analyze import analyze
    from .analysis.result import load_analysis
    from .data.sources import load_dataset
    from .filters.clusters import find_clusters
    from .filters.fields import field_matrices
    from .models import build_model
    from .paper.fits import fit_power_law
    from .runs.store import load_results, load_run
    from .runs.train import train


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
