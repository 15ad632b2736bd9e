"""The read-out experiments in ``results/questions``, which need the real images and so are stored."""

import json
from pathlib import Path
from typing import Any

from .._files import project_root
from ..architectures import TITLES


def folder() -> Path:
    return project_root() / "results" / "questions"


def read_studies() -> list[dict[str, Any]]:
    """What ``readouts.study`` returned for each run, with a ``name`` to show; by family, then width."""
    studies = [json.loads(path.read_bytes()) for path in sorted(folder().glob("*.json"))]
    studies.sort(key=lambda study: (list(TITLES).index(study["arch"]), study["d"]))
    return [study | {"name": f"{TITLES[study['arch']]} d = {study['d']}"} for study in studies]
