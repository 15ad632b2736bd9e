"""The filter explorer: choose a filter and a threshold, and see what section 4.9 makes of them."""

import io
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image

from .. import _checks as check
from ..architectures import MAX_CLASSES
from ..filters.clusters import CLUSTER, NEGATIVE, THRESHOLD, Clustering, element_kinds, find_clusters
from ..filters.fields import as_array
from ..filters.statistics import THRESHOLDS
from .matrices import FIELD_COLOURS, KINDS, permuted, typical_filter
from .slider import Control, Slider, image

STORED_FILTERS = 8  # at 100 classes, where a frame takes about 3 kB
_SHADES = 31
_LARGE = 300  # classes: above this we compress in haste, and store every other threshold
_CSS = """<style>
.sl-frame>div:has(>.sl-matrix){flex:0 1 32%}
.sl-matrix{font-size:.85em}
.sl-frame .sl-matrix img{display:block;width:100%;image-rendering:pixelated;
outline:1px solid #888;filter:none!important}
.sl-key{font-size:.85em}.sl-key span{white-space:nowrap;margin-right:1em}
.sl-key i{display:inline-block;width:.8em;height:.8em;margin-right:.35em;outline:1px solid #888}
.sl-frame .sl-clusters{height:9em;overflow-y:auto;margin:.2em 0;font-size:.9em}
</style>"""


def explorer(
    fields: Any,
    class_names: Sequence[str] | None = None,
    *,
    threshold: float = THRESHOLD,
    start: int | None = None,
    stored: int | None = None,
) -> Slider:
    """Return sliders for filter and threshold, to end a notebook cell with. ``.html()`` gives a page's worth.

    Args:
        fields: (filters, classes, classes), normalised.
        class_names: One per class; by default the labels' numbers.
        threshold: The threshold shown first.
        start: The filter shown first; by default the one with the median noise.
        stored: How many filters a page without a kernel offers; by default 8, and fewer above 100 classes.
    """
    fields, threshold = as_array(fields), check.threshold(threshold)
    if fields.ndim != 3 or not len(fields) or not 2 <= fields.shape[1] == fields.shape[2] <= MAX_CLASSES:
        raise ValueError(
            f"The fields have shape {fields.shape}; "
            f"pass (filters, classes, classes) with 2 to {MAX_CLASSES:,} classes."
        )
    count, classes, _ = fields.shape
    names = [str(name) for name in (range(classes) if class_names is None else class_names)]
    if len(names) != classes:
        raise ValueError(f"Got {len(names)} class names for {classes} classes; give one name per class.")
    start = typical_filter(fields, threshold) if start is None else check.whole("start", start, 0, count - 1)
    if stored is None:
        stored = max(1, min(STORED_FILTERS, STORED_FILTERS * 100**2 // classes**2))
    others = [index for index in range(count) if index != start and fields[index].max() > 0]
    filters = sorted([start, *others[: check.whole("stored", stored, 1) - 1]])
    thresholds = sorted({threshold, *(step / 20 for step in range(1, 21))})
    return Slider(
        lambda index, threshold: frame(fields[index], threshold, names),
        Control("filter", range(count), start, filters),
        Control(
            "threshold",
            thresholds,
            threshold,
            sorted({threshold, *THRESHOLDS[:: 1 if classes <= _LARGE else 2]}),
        ),
        css=_CSS,
    )


def frame(matrix: np.ndarray, threshold: float, names: Sequence[str]) -> list[str]:
    """One filter at one threshold, as pieces of HTML. With a pixel per element it is small and quick."""
    found = find_clusters(matrix, threshold)
    shades = np.rint((matrix.clip(-1, 1) + 1) / 2 * (_SHADES - 1))
    palette = np.array([to_rgb(colour) for colour, _ in KINDS.values()])
    clipped = np.where(found.clipped > 0, CLUSTER, found.clipped)
    key = "".join(
        f'<span><i style="background:{colour}"></i>{name}</span> ' for colour, name in KINDS.values()
    )
    return [
        _panel("Fields", shades, FIELD_COLOURS(np.linspace(0, 1, _SHADES))[:, :3]),
        _panel("Clipped", clipped - NEGATIVE, palette),
        _panel("Permuted", permuted(element_kinds(found), found) - NEGATIVE, palette),
        f'<div class="sl-key">{key}<br>A row is an input label, and a column an output.</div>',
        _reading(found, names)
        if matrix.max() > 0
        else "This filter is dead: none of its fields is positive.",
    ]


def _panel(title: str, indices: np.ndarray, palette: np.ndarray) -> str:
    picture, file = Image.fromarray(indices.astype(np.uint8)), io.BytesIO()
    picture.putpalette(np.rint(255 * palette).astype(np.uint8).tobytes())
    picture.save(file, "png", compress_level=6 if len(indices) <= _LARGE else 1)
    return f'<div class="sl-matrix">{title}{image(file.getvalue(), f"{title} matrix of the filter")}</div>'


def _reading(found: Clustering, names: Sequence[str]) -> str:
    items = "".join(
        f"<li>{escape(', '.join(names[label] for label in cluster))}</li>" for cluster in found.clusters
    )
    return (
        f'<div class="sl-counts">clusters: <b>{len(found.clusters)}</b> · noise: <b>{found.noise}</b> · '
        f'negative elements: <b>{found.negatives}</b></div><ol class="sl-clusters">{items}</ol>'
    )
