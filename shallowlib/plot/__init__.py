"""Five plots. Each draws through pyplot, takes ``ax=`` and returns the Axes, and changes no global setting.

Call ``scaling``, ``curves`` or ``by_layer`` again with the same ``ax`` to add a series. In a figure of your
own, ``layout="constrained"`` makes room for the legends and colour keys.
"""

from .lines import by_layer, curves, scaling
from .matrices import clusters, matrix

__all__ = ["by_layer", "clusters", "curves", "matrix", "scaling"]
