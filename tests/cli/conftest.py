import sys

import pytest

FAMILY = """
import shallowlib as sl
from torch import nn

family = sl.Family(
    "patches",
    lambda d, classes: nn.Sequential(nn.Conv2d(3, d, 8, 8), nn.ReLU(), nn.Flatten(), nn.Linear(16 * d, classes)),
    layer="1",
)
wrong = sl.Family("wrong", lambda d, classes: family.build(d, 100), layer="1")
"""


@pytest.fixture
def own_models(tmp_path, monkeypatch):
    """A user's module, whose families no pickle can hold."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (path := tmp_path / "own_models.py").write_text(FAMILY)
    yield path
    sys.modules.pop("own_models", None)
