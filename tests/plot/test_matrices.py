import io
import logging

import matplotlib
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager, pyplot

import shallowlib as sl

WHITE, YELLOW, GREEN, BLACK = (255, 255, 255), (255, 214, 10), (31, 170, 60), (0, 0, 0)
MATRIX = np.array([[0.1, 0.7, -0.6], [0.0, 1.0, 0.5], [0.0, 0.4, 0.9]])
pytestmark = pytest.mark.filterwarnings("error")


def painted(ax):
    return ax.images[0].to_rgba(ax.images[0].get_array(), bytes=True)[..., :3]


def row_names(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def test_clusters_are_permuted_and_painted_as_the_paper_does():
    ax = sl.plot.clusters(sl.find_clusters(MATRIX), class_names=["ant", "bee", "cat"])
    expected = [[WHITE, WHITE, BLACK], [WHITE, WHITE, BLACK], [YELLOW, GREEN, BLACK]]
    np.testing.assert_array_equal(painted(ax), expected)
    assert row_names(ax) == ["bee", "cat", "ant"]
    key = [tuple(np.rint(255 * np.array(p.get_facecolor()[:3]))) for p in ax.get_legend().get_patches()]
    assert key == [WHITE, YELLOW, GREEN, BLACK]


@pytest.mark.parametrize("scale", [1, 40, 1e-3])
def test_a_matrix_is_white_at_its_peak_and_black_at_zero_whatever_its_scale(scale):
    ax = sl.plot.matrix(scale * np.array([[1, 0], [-1, -3]]))
    np.testing.assert_allclose(painted(ax), [[WHITE, BLACK], [GREEN, GREEN]], atol=1)
    assert list(ax.images[0].colorbar.get_ticks()) == [-scale, 0, scale]


def test_a_dead_filter_is_black():
    dead, names = np.zeros((20, 20)), list("abcdefghijklmnopqrst")
    assert not painted(sl.plot.matrix(dead)).any()
    assert not painted(sl.plot.clusters(sl.find_clusters(dead), class_names=names)).any()


def test_among_many_classes_names_lead_to_their_rows_and_stay_in_the_figure():
    field, names = np.zeros((100, 100)), [f"the class number {label}" for label in range(100)]
    field[np.ix_([97, 98], [97, 98])] = field[5, 5] = 1
    found = sl.find_clusters(field)
    permuted, raw = (
        sl.plot.clusters(found, class_names=[n[4:] for n in names]),
        sl.plot.matrix(field, class_names=names),
    )
    assert {text.get_text()[13:]: text.xy[1] for text in permuted.texts} == {"5": 0, "97": 1, "98": 2}
    assert {5, 97, 98} <= {text.xy[1] for text in raw.texts}
    for ax in (permuted, raw):
        ax.figure.draw_without_rendering()
        box = ax.get_tightbbox()
        assert 0 <= box.x0 < box.x1 <= ax.figure.bbox.width and 0 <= box.y0 < box.y1 <= ax.figure.bbox.height
    corner = sl.plot.clusters(found, class_names=range(100), corner=True)
    assert row_names(corner) == ["5", "97", "98", "0", "1", "2"]


def test_names_stay_text():
    ax = sl.plot.matrix(np.eye(2), class_names=[r"$\nosuchsymbol$", "a\nb" * 50])
    ax.figure.draw_without_rendering()
    assert row_names(ax) == [r"\$\nosuchsymbol\$", "a ba ba ba ba ba …"]


@pytest.fixture
def only_dejavu(monkeypatch):
    fonts = [font for font in font_manager.fontManager.ttflist if font.name == "DejaVu Sans"]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", fonts)


def test_names_that_no_font_has_get_one_sentence(only_dejavu, caplog):
    with caplog.at_level(logging.WARNING):
        ax = sl.plot.matrix(np.eye(3), class_names=["猫", "bee", "犬犬"])
        ax.figure.savefig(io.BytesIO())
    assert row_names(ax) == ["label 0", "bee", "label 2"]
    assert len(caplog.messages) == 1 and "install" in caplog.messages[0]


def test_names_are_drawn_with_any_installed_font_that_has_them(only_dejavu, tmp_path, caplog):
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "cat"])
    builder.setupCharacterMap({ord("猫"): "cat"})
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in (".notdef", "cat")})
    builder.setupHorizontalMetrics(dict.fromkeys([".notdef", "cat"], (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Cats", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "cats.ttf")
    font_manager.fontManager.addfont(tmp_path / "cats.ttf")
    ax = sl.plot.matrix(np.eye(2), class_names=["猫", "bee"])
    ax.figure.savefig(io.BytesIO())  # a missing glyph would warn
    assert row_names(ax) == ["猫", "bee"] and not caplog.messages


def test_plots_go_through_pyplot_or_onto_the_axes_given_and_change_no_setting():
    _, ax = pyplot.subplots()
    before = dict(matplotlib.rcParams)
    assert sl.plot.matrix(MATRIX, ax=ax) is ax and len(pyplot.get_fignums()) == 1
    assert sl.plot.clusters(sl.find_clusters(MATRIX)).figure is pyplot.gcf() is not ax.figure
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: sl.plot.matrix(np.ones((2, 3, 3))), r"such as fields\[0\]"),
        (lambda: sl.plot.matrix([[np.nan]]), "NaN"),
        (lambda: sl.plot.matrix(MATRIX, class_names=["a"]), "1 class names for 3"),
        (lambda: sl.plot.matrix(MATRIX, ax=np.array([None])), "one Matplotlib Axes"),
        (lambda: sl.plot.clusters(MATRIX), "find_clusters"),
    ],
)
def test_bad_input_is_named_and_leaves_no_empty_figure(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()
    assert not pyplot.get_fignums()
