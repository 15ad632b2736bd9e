import pytest
from matplotlib.figure import Figure

from shallowlib.book.frames import Slider


def slider(values, stored, start):
    return Slider("superclass", values, stored, start, lambda value: Figure((1, 1)), "about {}")


def test_the_menu_of_a_live_slider_moves_it():
    row, view = slider(range(0, 100, 5), [0, 50], 50).widget().children
    track, menu = row.children
    assert "about 50" in view.value
    menu.value = 35
    assert track.value == 35 and "about 35" in view.value


@pytest.mark.slow
@pytest.mark.parametrize("width", [340, 800])
def test_a_track_keeps_its_size_says_its_value_and_shows_one_frame(browser, width):
    stored = ["trees", "fish", '<large> "omnivores" and herbivores']
    page = browser.new_page(offline=True, viewport={"width": width, "height": 900})
    page.set_content(f"<!doctype html>{slider(['people', *stored], stored, 'fish').html()}")
    track, frame = page.get_by_role("slider"), page.locator("img:visible")
    before = track.bounding_box()
    assert frame.get_attribute("alt") == "about fish"
    track.press("ArrowRight")
    assert track.bounding_box() == before and before["width"] > 80
    assert track.get_attribute("aria-valuetext") == page.locator("output").inner_text() == stored[2]
    assert frame.get_attribute("alt") == f"about {stored[2]}"
