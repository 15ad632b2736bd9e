import html
import json
import re
import sys

import numpy as np
import pytest
from matplotlib.colors import to_rgb

import shallowlib as sl
from shallowlib.filters.clusters import element_kinds
from shallowlib.plot.matrices import FIELD_COLOURS, KIND_COLOURS

PIXELS = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"


def layer_of(*matrices, names=()):
    means = np.stack(matrices, axis=1)
    weight = np.stack([np.eye(len(means))] * len(matrices), axis=1)
    return sl.Layer(means, weight, np.eye(len(means)), names)


def random_layer(classes, filters, positions):
    means, weight = np.random.default_rng(0).normal(size=(2, classes, filters, positions))
    return sl.Layer(means, weight, np.eye(classes))


def held(page):
    return json.loads(html.unescape(re.search('data-explorer="([^"]*)"', page)[1]))["filters"]


def pixels(canvas):
    values = np.array(canvas.evaluate(PIXELS)).reshape(-1, 4)[:, :3]
    return values.reshape(2 * [round(len(values) ** 0.5)] + [3])


@pytest.mark.slow
@pytest.mark.parametrize("centred", [False, True])
def test_the_page_draws_what_python_finds(show, centred):
    layer = sl.load_run("lenet3", 3)
    layer = layer.centred() if centred else layer
    page = show(layer.explorer(0.33).html())
    palette = np.rint(255 * np.array([to_rgb(colour) for colour in KIND_COLOURS.values()]))
    for index, position in enumerate([0, 5, 6, 7, 10, 15, 19, 20]):
        page.get_by_label("filter", exact=True).fill(str(index))
        page.get_by_label("threshold").fill(str(position))
        threshold = float(page.get_by_label("threshold").get_attribute("aria-valuetext"))
        found = sl.find_clusters(layer.fields[index], threshold)
        counts = [len(found.clusters), found.noise, found.negatives]
        assert page.locator(".sl-counts b").all_inner_texts() == list(map(str, counts))
        names = [", ".join(layer.class_names[label] for label in cluster) for cluster in found.clusters]
        assert page.locator(".sl-clusters li").all_inner_texts() == names
        expected = palette[element_kinds(found)[np.ix_(found.order, found.order)] + 1]
        np.testing.assert_array_equal(pixels(page.locator("canvas").last), expected)
    shades = 255 * FIELD_COLOURS((layer.fields[index] + 1) / 2)[..., :3]
    np.testing.assert_allclose(pixels(page.locator("canvas").first), shades, atol=9)  # one shade


@pytest.mark.slow
def test_a_cell_is_named_by_pointer_and_by_keyboard_and_names_stay_text(show):
    names = ["<img src=x onerror=fail()>", '$5 & "$6"', "猫"]
    matrix = np.array([[0.1, 0.7, -0.6], [0.0, 1.0, 0.5], [0.0, 0.4, 0.9]])
    page = show(layer_of(2 * matrix, names=names).explorer().html())
    fields, permuted = page.locator("canvas").all()
    side = fields.bounding_box()["width"]
    fields.hover(position={"x": 0.9 * side, "y": 0.1 * side})
    assert page.locator(".sl-cell b").all_inner_texts() == [names[0], names[2], "−0.600"]
    permuted.press("ArrowLeft")  # in the order 1, 2, 0
    assert page.locator(".sl-cell").inner_text().endswith(f"the output {names[1]} a field of 0.700 (noise).")
    assert page.locator(".sl-clusters li").all_inner_texts() == [f"{names[1]}, {names[2]}"]
    page.get_by_role("combobox").select_option("labels")
    assert pixels(permuted)[0].tolist() == [[0, 0, 0], [255, 214, 10], [31, 170, 60]]


@pytest.mark.slow
def test_a_search_finds_the_filters_of_that_class_alone_and_leads_to_them(show):
    run = sl.load_run("lenet3", 12)
    page = show(run.explorer().html(), width=340)
    serving = run.memberships().query("name == 'cup'")["filter"].astype(str).tolist()
    page.get_by_role("searchbox").fill("Cup")
    assert page.get_by_role("button").all_inner_texts() == serving != []
    page.get_by_role("button").last.press("Enter")
    assert page.locator("output").first.inner_text() == serving[-1] == page.locator(":focus").inner_text()
    assert "cup" in re.split(r"\W+", page.locator(".sl-clusters").inner_text())
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.get_by_role("searchbox").fill("unicorn")
    assert page.locator(".sl-found").inner_text() == "No class has that name."


@pytest.mark.slow
def test_two_explorers_keep_apart_and_a_dead_filter_is_named(show):
    page = show(2 * layer_of(-np.ones((2, 2)), np.eye(2)).explorer().html())
    page.get_by_label("filter", exact=True).first.fill("0")
    assert ["dead" in one.inner_text() for one in page.locator(".sl-explorer").all()] == [True, False]


@pytest.mark.slow
def test_a_page_holds_all_of_512_filters():
    page = sl.load_run("vgg5", 64).explorer().html()
    assert len(held(page)) == 512 and len(page) < 2_500_000


@pytest.mark.slow
def test_a_layer_too_large_for_a_page_is_cut_and_says_so():
    page = random_layer(100, 30, 400).explorer(start=29).html()
    kept = [entry["index"] for entry in held(page)]
    assert len(page) < 3_100_000 and 29 in kept and f"holds {len(kept)} of the 30 filters" in page


def test_the_widget_reaches_what_the_page_does_not_hold():
    layer = random_layer(6, 4, 2)
    explorer = layer.explorer(start=0, stored=1)
    assert len(held(explorer.html())) == 1
    index, threshold, view, name, serving = explorer.widget().children
    index.value, threshold.value, name.value = 3, 0.07, "2"
    found = sl.find_clusters(layer.fields[3], 0.07)
    assert held(view.value)[0]["found"] == [[found.clusters, found.noise, found.negatives]]
    expected = [f for f, matrix in enumerate(layer.fields) if matrix[2, 2] >= 0.07]
    assert serving.value.endswith(f": {', '.join(map(str, expected))}</div>")


def test_without_ipywidgets_a_notebook_gets_the_page(monkeypatch):
    shown, explorer = [], layer_of(np.eye(2)).explorer()
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: shown.append(bundle["text/html"]))
    explorer._ipython_display_()
    assert shown == [explorer.html()]


@pytest.mark.parametrize("option", [{"threshold": 0}, {"start": 1}, {"stored": 0}])
def test_bad_input_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        layer_of(np.eye(2)).explorer(**option)
