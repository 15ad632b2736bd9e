"""The read-out experiments in ``results/questions``, which need the real images and so are stored."""

from pathlib import Path
from typing import Any

from .._files import project_root
from .._stored import Format
from ..architectures import TITLES

FORMAT = Format(
    version=1,
    shape={"id": str, "arch": tuple(TITLES), "d": int, "error": float, "silenced": dict},
    way_out="delete it and run `python -m shallowlib.questions`",
)


def folder() -> Path:
    return project_root() / "results" / "questions"


def read_studies() -> list[dict[str, Any]]:
    """What ``readouts.study`` returned for each run, with a ``name`` to show; by family, then width."""
    studies = [FORMAT.read(path) for path in sorted(folder().glob("*.json"))]
    studies.sort(key=lambda study: (list(TITLES).index(study["arch"]), study["d"]))
    return [study | {"name": f"{TITLES[study['arch']]} d = {study['d']}"} for study in studies]
