import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from shallowlib.book import show


@pytest.fixture
def forge(shapes_run, tmp_path):
    """Copy a real run into tmp_path/runs under another summary, and return that folder."""

    def copy(**changes):
        folder = tmp_path / "runs"
        run = folder / f"run-{len(list(folder.glob('*')))}"
        shutil.copytree(shapes_run.path, run)
        record = json.loads((run / "record.json").read_bytes())
        record["summary"] |= {"dataset": "cifar100", **changes}
        (run / "record.json").write_text(json.dumps(record))
        return folder

    return copy


@pytest.fixture
def shown(monkeypatch):
    """The Markdown that `show` has displayed so far."""
    texts = []
    monkeypatch.setattr(show, "display", lambda data, **_: texts.append(data.get("text/markdown", "")))
    return texts


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        paths = [*map(shutil.which, ["chromium", "google-chrome"]), playwright.chromium.executable_path]
        if not (found := [path for path in paths if path and Path(path).exists()]):
            pytest.skip("install Chromium, for instance with `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=found[0])
