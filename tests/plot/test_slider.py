import re

import pytest

from shallowlib.plot.slider import Control, Slider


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


def test_the_menu_of_a_live_slider_moves_it():
    row, view = Slider(lambda step: f"step {step}", Control("step", range(0, 100, 5))).widget().children
    slider, menu = row.children
    menu.value = 35
    assert slider.value == 35 and "step 35" in view.value


@pytest.mark.slow
@pytest.mark.parametrize("width", [340, 800])
def test_a_track_keeps_its_size_and_says_its_value(show, width):
    values = ["fish", "large omnivores and herbivores"]
    page = show(Slider(str.upper, Control("superclass", values)).html(), width)
    track = page.get_by_role("slider")
    before = track.bounding_box()
    track.press("ArrowRight")
    assert track.bounding_box() == before and before["width"] > 80
    assert track.get_attribute("aria-valuetext") == page.locator("output").inner_text() == values[1]
    assert page.locator(".sl-frame").inner_text() == values[1].upper()
