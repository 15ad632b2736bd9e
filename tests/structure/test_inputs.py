"""What every public function does with bad arrays, and without the extra."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from shallowlib import structure

RNG = np.random.default_rng(0)
LABELS, TABLE, IMAGES = np.arange(12) % 2, RNG.normal(size=(12, 3)), RNG.normal(size=(12, 4, 4))
MODES = structure.input_output_modes(TABLE, LABELS)
# Each function with everything but one array filled in, and a good value for that array.
CALLS = {
    "class_means": (partial(structure.class_means, labels=LABELS), TABLE),
    "clean_spikes": (partial(structure.clean_spikes, duration=9), abs(TABLE[0])),
    "cluster_closeness": (partial(structure.cluster_closeness, [[0, 1]]), TABLE @ TABLE.T),
    "connectivity": (structure.connectivity, TABLE),
    "dedication": (partial(structure.dedication, concepts=LABELS), TABLE),
    "discriminants": (partial(structure.discriminants, labels=LABELS), TABLE),
    "effective_singular_values": (
        partial(structure.effective_singular_values, MODES, outputs=TABLE[:, :2]),
        TABLE,
    ),
    "find_bursts": (structure.find_bursts, abs(TABLE[0])),
    "firing_rates": (partial(structure.firing_rates, duration=9), abs(TABLE)),
    "fourier_reconstruction": (partial(structure.fourier_reconstruction, count=2), IMAGES),
    "input_output_modes": (partial(structure.input_output_modes, labels=LABELS), TABLE),
    "layout": (partial(structure.layout, sizes=[3]), np.corrcoef(TABLE.T)),
    "linearly_separable": (partial(structure.linearly_separable, labels=LABELS), TABLE),
    "principal_components": (structure.principal_components, TABLE),
    "radial_spectrum": (structure.radial_spectrum, IMAGES),
    "specificity": (partial(structure.specificity, superclasses=LABELS), TABLE),
    "synchrony": (partial(structure.synchrony, duration=9), abs(TABLE)),
    "train_linear_cnn": (partial(structure.train_linear_cnn, labels=LABELS, lr=0.1, steps=2), IMAGES),
}
ONE_TRAIN = {"clean_spikes", "find_bursts"}  # where empty means silent
CONSTANT_IS_FINE = ONE_TRAIN | {"firing_rates", "synchrony", "fourier_reconstruction", "layout"}


def test_every_public_function_is_listed_here():
    assert {*CALLS, "read_spikes", "load_survey"} == set(structure.__all__)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CALLS)
def test_bad_arrays_get_a_sentence_and_good_ones_stay_as_they_were(name):
    call, good = CALLS[name]
    given = good.copy()
    for form in (given, given.tolist(), torch.tensor(given, requires_grad=True)):
        call(form)
    np.testing.assert_array_equal(given, good)
    bad = {"NaN": np.where(good == good.max(), np.nan, good), "real numbers": good.astype(str)}
    bad |= {"shape": good[None, None, None]}
    bad |= {} if name in ONE_TRAIN else {"empty": good[:0]}
    bad |= {} if name in CONSTANT_IS_FINE else {"constant": np.full_like(good, 0.1)}
    for cause, values in bad.items():
        with pytest.raises(ValueError, match=rf"{cause}.*\.$"):
            call(values)


@pytest.mark.parametrize(
    "labels, message",
    [
        ([0, 1], "one for each row"),
        ([1, 1, 1], "constant"),
        ([0, 1, np.nan], "NaN"),
        (["a", "b", None], "None"),
        (pd.Series(["a", "b", 1]), "mixes"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        structure.class_means(TABLE[:3], labels)


@pytest.mark.parametrize(
    "clusters, message", [([[0], [1]], "two labels"), ([0, 1], "lists"), ([[0, -1]], "0 to 11")]
)
def test_bad_clusters(clusters, message):
    with pytest.raises(ValueError, match=message):
        structure.cluster_closeness(clusters, TABLE @ TABLE.T)


@pytest.mark.slow
def test_without_the_extra_only_what_needs_it_stops():
    program = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "networkx", "h5py"]))
from shallowlib import structure
print(structure.firing_rates([[1]], 2))
structure.principal_components([[0, 1], [2, 5]])
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout.strip() == "[0.5]"
    assert result.stderr.strip().endswith(
        'This needs scikit-learn; run pip install ".[structure]" in your clone.'
    )


@pytest.mark.parametrize("labels", [["a", "b", np.nan], pd.Series(["a", "b", None], dtype="string")])
def test_a_gap_among_names_is_no_class(labels):
    with pytest.raises(ValueError, match="holds NaN or None"):
        structure.class_means(np.eye(3), labels)
