import base64
import html
import io
import re

import numpy as np
import pytest
from PIL import Image

import shallowlib as sl
from shallowlib.figures.explorer import explorer, frame
from shallowlib.figures.matrices import typical_filter
from shallowlib.figures.slider import Control, Slider

WHITE, YELLOW, GREEN, BLACK = (255, 255, 255), (255, 214, 10), (31, 170, 60), (0, 0, 0)


def pixels(piece):
    content = base64.b64decode(re.search(r"base64,([^\"]+)", piece)[1])
    return np.array(Image.open(io.BytesIO(content)).convert("RGB"))


def test_a_frame_paints_each_element_as_the_paper_does():
    matrix = np.array([[0.1, 0.7, -0.6], [0.0, 1.0, 0.5], [0.0, 0.4, 0.9]])
    _, clipped, permuted, _, reading = frame(matrix, 0.3, ["ant", "bee", "cat"])
    expected = [[BLACK, WHITE, GREEN], [BLACK, WHITE, WHITE], [BLACK, WHITE, WHITE]]
    np.testing.assert_array_equal(pixels(clipped), expected)
    expected = [[WHITE, WHITE, BLACK], [WHITE, WHITE, BLACK], [YELLOW, GREEN, BLACK]]
    np.testing.assert_array_equal(pixels(permuted), expected)
    assert re.findall("<li>(.*?)</li>", reading) == ["bee, cat"]


def test_the_widget_reaches_filters_and_thresholds_that_the_page_does_not_store(shapes_run):
    index, threshold, view = explorer(shapes_run.fields, shapes_run.class_names, stored=1).widget().children
    index.value, threshold.value = 15, 0.85
    found = sl.find_clusters(shapes_run.fields[15], 0.85)
    assert re.findall(r"<b>(\d+)</b>", view.value) == [
        str(len(found.clusters)),
        str(found.noise),
        str(found.negatives),
    ]


def test_class_names_stay_text():
    names = ["<script>alert(1)</script>", '$5 & "$6"']
    page = explorer(np.ones((1, 2, 2)), names).html()
    assert "<script" not in page
    assert html.escape(", ".join(names)) in page


def test_a_thousand_classes_fit_on_a_page():
    fields = np.random.default_rng(0).uniform(-1, 1, (2, 1000, 1000))
    assert len(explorer(fields).html()) < 4_000_000


def test_dead_filters_are_named_and_never_typical():
    fields = np.array([np.zeros((2, 2)), np.zeros((2, 2)), np.eye(2)])
    assert typical_filter(fields) == 2
    assert "dead" in explorer(fields[:2]).html()


@pytest.mark.parametrize(
    "shape, options, cause",
    [
        ((3, 3), {}, "pass .filters, classes, classes."),
        ((0, 3, 3), {}, "shape"),
        ((1, 1001, 1001), {}, "2 to 1,000 classes"),
        ((1, 3, 3), {"class_names": ["a"]}, "1 class names for 3"),
        ((1, 3, 3), {"threshold": 0}, "threshold"),
        ((1, 3, 3), {"start": 1}, "start"),
    ],
)
def test_bad_input_is_named(shape, options, cause):
    with pytest.raises(ValueError, match=cause):
        explorer(np.ones(shape), **options)


def test_a_slider_stores_a_shared_piece_once_and_starts_where_it_is_told():
    page = Slider(
        lambda a, b: [f"A{a}", f"B{b}"], Control("a", [1, 2], start=2), Control("b", "xyz", stored="xz")
    ).html()
    assert re.findall(r'<div data-at="([^"]*)"( hidden)?>(\w+)', page) == [
        ("0-0 0-1", " hidden", "A1"),
        ("1-0 1-1", "", "A2"),
        ("0-0 1-0", "", "Bx"),
        ("0-1 1-1", " hidden", "Bz"),
    ]
