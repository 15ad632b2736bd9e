"""Widen a shallow network and look at its output through one filter at a time.

The public interface is the names in ``__all__`` here and in ``shallowlib.paper``, ``shallowlib.plot`` and
``shallowlib.structure``, the command line and the notebooks' parameters. Every other module is private
and may change in any release.
"""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi are imported on first use, so that `shallowlib --help` does not wait for PyTorch.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# A star import must not need Matplotlib or the extras.
__all__ = [name for name in _names if name not in ("paper", "plot", "structure")]
