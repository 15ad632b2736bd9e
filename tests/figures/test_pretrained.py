import numpy as np
import pytest

import shallowlib as sl
from shallowlib.figures import pretrained
from shallowlib.paper.evidence import Series


@pytest.fixture(scope="module")
def stages():
    return pretrained.load_stages()


def test_the_figure_plots_each_stage_and_the_mean_of_each_probe(stages, tiny_npz, tmp_path):
    options = {"schedule": "smoke", "data": tiny_npz, "runs": tmp_path, "progress": False}
    runs = tuple(sl.train("vgg16", 1, seed=seed, **options) for seed in (0, 1))
    figure = pretrained.by_depth(pretrained.resnet_rows(stages), Series("vgg16", "smoke", "tiny", "", runs))
    resnet, vgg = figure.axes[0].lines
    assert resnet.get_ydata().tolist() == [stage.error for stage in stages]
    assert figure.axes[1].lines[0].get_ydata().tolist() == [stage.noise for stage in stages]
    assert vgg.get_xdata().tolist() == sorted(map(int, runs[0].record["probes"]))
    assert dict(vgg.get_xydata())[10] == pytest.approx(np.mean([run.error for run in runs]))


def test_frequent_pairs_agree_with_the_table(stages):
    clusters = [set(text.split(", ")) for cell in stages[0].table()["classes"] for text in cell.split(" | ")]
    pairs = pretrained.frequent_pairs(stages[0], 3)
    assert [count for *_, count in pairs] == [sum({a, b} <= found for found in clusters) for a, b, _ in pairs]
    assert len(pairs) == 3 and pairs[0][2] >= pairs[-1][2] > 1
