"""What code made a result. No host name and no path goes in."""

import json
import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from .. import __version__
from .._files import project_root


def provenance() -> dict[str, Any]:
    versions = {name: metadata.version(name) for name in ("torch", "numpy")}
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "commit": _commit(),
        "versions": {"shallowlib": __version__, "python": platform.python_version(), **versions},
    }


def _commit() -> str | None:
    """The checkout's commit, or the one that pip noted when it installed from git; None for a wheel."""
    root = project_root()
    with suppress(OSError, subprocess.CalledProcessError, KeyError, metadata.PackageNotFoundError):
        if (root / ".git").exists():
            # Only the code counts: making one result must not mark the next as dirty.
            changes = _git(root, "status", "--porcelain", "--", "shallowlib")
            return _git(root, "rev-parse", "HEAD") + ("-dirty" if changes else "")
        origin = metadata.distribution("shallowlib").read_text("direct_url.json")
        return json.loads(origin or "{}")["vcs_info"]["commit_id"]
    return None


def _git(root: Path, *arguments: str) -> str:
    command = ["git", "-C", str(root), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
