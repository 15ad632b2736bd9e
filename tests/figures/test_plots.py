import copy
import dataclasses
import io

import matplotlib
import numpy as np
import pytest
from PIL import Image

from shallowlib.architectures import TITLES
from shallowlib.figures import families, matrices, style
from shallowlib.figures.export import save_filter_picture, save_report_figures
from shallowlib.figures.scaling import scaling
from shallowlib.models import build_cut
from shallowlib.paper.evidence import all_series
from shallowlib.paper.published import RESULTS
from shallowlib.training.recipes import MEASURED_LAYER


def test_pale_colours_do_not_tint_a_figures_ground():
    figure, axes = style.panels()
    axes.imshow(np.zeros((2, 5)), cmap="RdBu", vmin=-1, vmax=1)
    assert Image.open(io.BytesIO(style.png(figure))).convert("RGB").getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("lines", [1, 5, 12])
def test_a_shared_legend_stays_inside_its_figure(lines):
    figure, axes = style.panels()
    for index in range(lines):
        axes.plot([0, index], label=f"CIFAR-100, {index} classes")
    style.shared_legend(figure, axes)
    figure.draw_without_rendering()
    (legend,) = figure.legends
    box = legend.get_window_extent()
    assert len(legend.get_texts()) == lines and 0 <= box.x0 < box.x1 <= figure.bbox.width
    assert len({text.get_window_extent().y0 for text in legend.get_texts()}) <= (lines + 1) // 2


def altered(run, **summary):
    record = copy.deepcopy(run.record)
    record["summary"] |= summary
    return dataclasses.replace(run, record=record)


def plotted(axes):
    """By label: the points (N, 2) and the half-lengths of their bars."""
    return {
        bars.get_label(): (bars[0].get_xydata(), [np.ptp(bar[:, 1]) / 2 for bar in bars[2][0].get_segments()])
        for bars in axes.containers
    }


def test_a_scaling_plot_has_the_papers_points_and_our_means_with_their_spread(shapes_run):
    runs = [
        altered(shapes_run, dataset="cifar100", d=d, seed=seed, error=d**-0.5 + 0.01 * (seed - 1))
        for d in (4, 16, 64)
        for seed in (0, 1, 2)
    ]
    error, noise = scaling("lenet3", all_series(runs), 0.45).axes
    assert (error.get_xscale(), error.get_yscale()) == ("log", "log")
    points, bars = plotted(error)["yours, short schedule: −0.500 ± 0.000"]
    np.testing.assert_allclose(points, [[4, 0.5], [16, 0.25], [64, 0.125]])
    np.testing.assert_allclose(bars, 0.01)
    paper = [[d, row.error] for d, row in RESULTS["lenet3"].items()]
    np.testing.assert_allclose(plotted(error)["the paper: −0.225 ± 0.013"][0], paper)
    theirs, ours = plotted(noise)
    assert theirs.startswith("the paper at 0.3")
    np.testing.assert_allclose(plotted(noise)[ours][0][:, 1], shapes_run.statistics(0.45)["noise"])


def test_other_data_is_not_plotted_against_the_paper(shapes_run):
    assert list(plotted(scaling("lenet3", all_series([shapes_run])).axes[0])) == ["yours, short schedule"]


@pytest.mark.parametrize("arch", TITLES)
def test_the_parameter_count_is_pytorchs(arch):
    model = build_cut(arch, 5, MEASURED_LAYER[arch], 100, False)
    assert families.parameters(arch, 5) == sum(weights.numel() for weights in model.parameters())


def test_times_from_another_machine_are_left_out(shapes_run):
    runs = [altered(shapes_run, d=d) for d in (3, 6, 12)]
    for run, name, seconds in zip(runs, ["A", "B", "A"], [1.0, 2.0, 3.0], strict=True):
        run.record["provenance"]["sittings"][0] |= {
            "name": name,
            "device": "cpu",
            "epoch_cpu_seconds": seconds,
        }
    machine, seconds = families.clock({"lenet3": all_series(runs)})
    assert machine.startswith("A, ")
    np.testing.assert_array_equal(families.epoch_seconds(all_series(runs)[0], seconds), [1, np.nan, 3])


def test_drawing_takes_odd_names_and_neither_uses_nor_changes_the_users_style():
    def draw():
        return style.png(matrices.one_filter(np.eye(2), [r"$\nosuchsymbol$", "a\nb" * 50]))

    usual = draw()
    with matplotlib.rc_context({"figure.facecolor": "black", "font.size": 30, "savefig.transparent": True}):
        assert draw() == usual
        assert matplotlib.rcParams["font.size"] == 30
    assert min(Image.open(io.BytesIO(usual)).convert("RGBA").getpixel((0, 0))) > 250


def test_the_picture_of_a_run_shows_all_four_kinds_of_element(shapes_run, tmp_path):
    save_filter_picture(shapes_run, tmp_path / "filter.png")
    colours = {
        "#{:02x}{:02x}{:02x}".format(*rgb)
        for _, rgb in Image.open(tmp_path / "filter.png").convert("RGB").getcolors(10**6)
    }
    assert colours >= {colour for colour, _ in matrices.KINDS.values()}


@pytest.mark.filterwarnings("error")
def test_report_figures_take_any_few_runs(shapes_run, tmp_path):
    silent = altered(shapes_run, dataset="../$a_$", fingerprint="third", error=0.0)
    silent.record["statistics"]["0.3"]["noise"] = None
    runs = [
        shapes_run,
        altered(shapes_run, fingerprint="other"),
        altered(shapes_run, status="failed"),
        silent,
    ]
    paths = save_report_figures([*runs, altered(shapes_run, variant="lr=0.1")], tmp_path)
    assert sorted(paths) == sorted(tmp_path.iterdir())
    assert sorted(path.read_bytes()[:4] for path in paths) == [b"%PDF"] * 3 + [b"\x89PNG"] * 3
    assert save_report_figures([], tmp_path) == []


def test_many_seeds_of_one_network_do_not_decide_the_clock(shapes_run):
    def timed(name, seconds, **changes):
        run = altered(shapes_run, **changes)
        run.record["provenance"]["sittings"][0] |= {"name": name, "epoch_cpu_seconds": seconds}
        return run

    runs = [timed("A", 1, d=3, seed=seed) for seed in range(5)]
    runs += [timed("B", seconds, d=d, seed=seconds) for d, seconds in [(6, 2), (6, 3), (6, 9), (12, 4)]]
    (series,) = all_series(runs)
    machine, seconds = families.clock({"lenet3": [series]})
    assert machine.startswith("B, ")
    np.testing.assert_array_equal(families.epoch_seconds(series, seconds), [np.nan, 2, 4])


def test_a_card_keeps_the_time_only_where_no_cpu_does(shapes_run):
    runs = [altered(shapes_run, d=d) for d in (3, 6, 12)]
    for run, device in zip(runs, ["cpu", "cuda", "cuda"], strict=True):
        run.record["provenance"]["sittings"][0] |= {"name": device, "device": device}
    assert families.clock({"lenet3": all_series(runs)})[0].startswith("cpu, ")
    assert families.clock({"lenet3": all_series(runs[1:])})[0].endswith("wall time")
