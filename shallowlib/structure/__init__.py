"""How a network learns the structure of its data set: methods after Pinson's thesis, on plain arrays.

Everything is computed in float64. The functions that use scikit-learn or h5py need the ``structure`` extra.
"""

from .atlas import connectivity, layout
from .bursts import find_bursts
from .concepts import dedication, specificity
from .fourier import fourier_reconstruction, radial_spectrum
from .geometry import class_means, discriminants, linearly_separable, principal_components
from .linear import train_linear_cnn
from .modes import effective_singular_values, input_output_modes
from .nulls import cluster_closeness
from .spike_files import read_spikes
from .spikes import clean_spikes, firing_rates, synchrony
from .stored import load_survey

__all__ = [
    "class_means",
    "clean_spikes",
    "cluster_closeness",
    "connectivity",
    "dedication",
    "discriminants",
    "effective_singular_values",
    "find_bursts",
    "firing_rates",
    "fourier_reconstruction",
    "input_output_modes",
    "layout",
    "linearly_separable",
    "load_survey",
    "principal_components",
    "radial_spectrum",
    "read_spikes",
    "specificity",
    "synchrony",
    "train_linear_cnn",
]
