"""Plots and the explorer in a real JupyterLab, which the test starts on this machine."""

import nbformat
import pytest
from playwright.sync_api import expect

import shallowlib as sl

CELLS = [
    "import shallowlib as sl\nrun = sl.load_run('lenet3', 3)\nrun.explorer(start=0)",
    "sl.plot.curves(run)",
]


@pytest.mark.slow
def test_the_widget_takes_a_typed_value_and_a_saved_notebook_reopens_with_the_page(in_jupyterlab):
    def menu(name, item):
        page.get_by_role("menuitem", name=name, exact=True).click()
        page.locator(".lm-Menu").get_by_text(item, exact=True).click()

    def shows(index, threshold):
        found = sl.find_clusters(sl.load_run("lenet3", 3).fields[index], threshold)
        counts = [str(len(found.clusters)), str(found.noise), str(found.negatives)]
        expect(page.locator(".sl-counts b:visible")).to_have_text(counts)

    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python"}
    page = in_jupyterlab(notebook)
    menu("Run", "Run All Cells")
    page.locator(".jp-RenderedImage img").wait_for()
    for position, typed in enumerate(["5", "0.37"]):
        page.locator(".widget-readout").nth(position).fill(typed)
        page.keyboard.press("Enter")
    shows(5, 0.37)

    menu("File", "Save Notebook")
    page.get_by_text("Saving completed").wait_for()
    menu("Kernel", "Restart Kernel…")
    page.get_by_role("button", name="Confirm Kernel Restart").click()
    shows(0, 0.3)
    page.reload()
    page.get_by_text("model not found").wait_for(state="attached")
    expect(page.get_by_text("model not found")).to_be_hidden()
    page.get_by_label("filter", exact=True).fill("2")
    shows(2, 0.3)
