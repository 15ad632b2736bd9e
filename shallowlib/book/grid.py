"""One notebook over a grid of widths and seeds."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

from .._files import StrPath, writable_folder
from . import notebooks
from .chapter import Chapter


def run_grid(
    name: str, widths: Sequence[int], seeds: Sequence[int], shared: dict[str, Any], out: StrPath | None
) -> None:
    """List the runs that the grid needs; then, if there is an ``out``, train the missing ones and execute."""
    source, *others = notebooks.sources(name)
    if others:
        raise LookupError(
            f"{name!r} is in the names of {source.stem} and {others[0].stem}; give more of one."
        )
    if not {"d", "seed"} <= notebooks.parameter_names(notebooks.read(source)):
        raise ValueError(f"{source.stem} has no parameters d and seed; choose a notebook that shows one run.")
    # A notebook asks for its run in one of these two ways.
    code = source.read_text(encoding="utf-8")
    families = re.findall(
        r'\narch = "(\w+)"' if "chapter.run(arch)" in code else r'chapter\.run\("(\w+)"\)', code
    )
    points = [{"d": d, "seed": seed, **shared} for d, seed in dict.fromkeys(product(widths, seeds))]
    needs = [(Chapter(**point), arch) for point in points for arch in families]
    missing = []
    for chapter, arch in needs:
        if run := chapter.find(arch):
            print(f"ready     {run}")
        else:
            missing.append((chapter, arch))
            print(f"to train  {chapter.spec(arch)}")
    print(f"{len(missing)} to train, {len(points)} to execute", flush=True)
    if out is None:
        return
    folder = writable_folder(out, "--out")
    for chapter, arch in missing:
        chapter.train(arch)
    for point in points:
        path = folder / f"{source.stem}-d{point['d']}-seed{point['seed']}.ipynb"
        notebooks.write(notebooks.execute(source, point, isolate=False), path)
        print(path, flush=True)
