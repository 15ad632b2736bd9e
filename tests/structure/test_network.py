import numpy as np
import pytest

from shallowlib.figures.structure import atlas, bursts, tables
from shallowlib.figures.style import png
from shallowlib.runs.store import read_runs
from shallowlib.structure.network import Network, choose, surveyed
from shallowlib.structure.superclasses import SUPERCLASS
from shallowlib.structure.surveys.store import Summary

PAIRS = surveyed(0, "short")


def test_the_two_halves_come_apart_and_dedication_to_clusters_is_by_filter():
    dedication = np.zeros((100, 3))
    dedication[[4, 9], [1, 2]] = 0.8, 0.4
    arrays = {
        "trained_halves": np.array([[1, 0.1, 0.2], [0.4, 1, 0.3], [0.5, 0.6, 1]]),
        "trained_dedication": dedication,
        "trained_superclass_dedication": np.eye(20, 3),
        "clustered": dedication[:, 1:] > 0,
        **dict.fromkeys(["trained_favourite", "trained_coupled"], np.ones((2, 5))),
    }
    network = Network.of(Summary({"arch": "lenet3", "d": 1, "trained_sizes": [1, 2]}, arrays), "trained")
    assert network.connectivity[2].tolist() == [0.2, 0.3, 1]
    assert network.held_out[0].tolist() == [1, 0.4, 0.5]
    assert network.dedication_to_clusters().observed == pytest.approx(0.6)
    assert network.neighbours(np.eye(3)) is None


def test_stored_class_and_superclass_dedications_agree():
    # Both are linear in the mean rank, so with 100 test images a class one follows from the other.
    for network in (network for pair in PAIRS for network in pair):
        means = np.array([network.dedication[index == SUPERCLASS].mean(0) for index in range(20)])
        np.testing.assert_allclose(network.superclass_dedication, means * 9900 / 9500, atol=2e-3)


def test_choosing_a_network():
    widths = [trained.d for trained, _ in PAIRS if trained.arch == "lenet3"]
    assert choose(PAIRS, "lenet3", None)[0].d == max(widths)
    assert choose(PAIRS, "lenet3", 6)[1].d == 6
    with pytest.raises(LookupError, match="lenet3 d=6.*summaries"):
        choose(PAIRS, "lenet3", 999)


@pytest.mark.parametrize("arch", sorted({trained.arch for trained, _ in PAIRS}))
def test_the_atlas_shows_every_filter_inside_the_map(arch):
    network = next(trained for trained, _ in PAIRS if trained.arch == arch)
    positions, last = network.positions(0.1), network.layers[-1]
    marks = np.vstack([c.get_offsets() for c in atlas.atlas(network, positions).axes[0].collections[1:]])
    assert len(marks) == last.stop - last.start and (np.hypot(*(marks / [2, 1]).T) <= 1 + 1e-9).all()
    shown = atlas.lit_by(network, positions, 3).axes[-1].collections[0].get_array()
    np.testing.assert_array_equal(shown, network.superclass_dedication[3, last])


def test_a_table_has_one_row_for_each_width_of_one_schedule():
    runs, line = read_runs(), np.arange(100)
    rows = tables.closeness_by_run(runs * 2, "short", {"line": abs(line[:, None] - line)}, 0.3)
    expected = {
        (s["arch"], s["d"], s["variant"])
        for s in (run.summary for run in runs)
        if (s["dataset"], s["schedule"], s["status"]) == ("cifar100", "short", "finished")
        and s["variant"] in ("", "untrained")
        and (s["cluster_size"] or 0) > 1
    }
    assert len(rows) == len(expected) > 0


def test_a_raster_of_silent_electrodes_with_awkward_names():
    figure = bursts.raster({"$a^$": np.empty(0), "b": np.empty(0)}, 0, 60)
    assert png(figure) and figure.axes[0].get_yticklabels()[0].get_text() == r"\$a^\$"
