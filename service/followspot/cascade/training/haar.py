"""Haar-like features to choose from, and their values in many windows."""

from typing import NamedTuple

import numpy as np

from followspot.cascade.model import RECTANGLES
from followspot.imaging.integral import rectangle_sums
from followspot.jit import Bytes, Floats, Ints, kernel
from followspot.lanes import LANES, load, spread, store

# Cells across and down, then rectangles as x, y, width and height in cells, and weight. As in OpenCV's files,
# the first rectangle is the whole feature.
_SHAPES = (
    (2, 1, [(0, 0, 2, 1, -1), (1, 0, 1, 1, 2), (0, 0, 0, 0, 0)]),
    (1, 2, [(0, 0, 1, 2, -1), (0, 1, 1, 1, 2), (0, 0, 0, 0, 0)]),
    (3, 1, [(0, 0, 3, 1, -1), (1, 0, 1, 1, 3), (0, 0, 0, 0, 0)]),
    (1, 3, [(0, 0, 1, 3, -1), (0, 1, 1, 1, 3), (0, 0, 0, 0, 0)]),
    (2, 2, [(0, 0, 2, 2, -1), (0, 0, 1, 1, 2), (1, 1, 1, 1, 2)]),
)


class Windows(NamedTuple):
    """Windows in the form that features are measured in, padded to a multiple of LANES."""

    table: Floats
    """Their integral images: rows by columns by windows."""
    scales: Floats
    """What makes a feature independent of a window's contrast, as a cascade's evaluation does."""


def prepare(windows: Bytes) -> Windows:
    count, height, width = windows.shape
    pixels = np.pad(windows, [(0, -count % LANES), (0, 0), (0, 0)], mode="edge").transpose(1, 2, 0)
    table = np.zeros((height + 1, width + 1, pixels.shape[2]), np.float32)
    table[1:, 1:] = pixels.cumsum(axis=0, dtype=np.float32).cumsum(axis=1)
    deviations = pixels[1:-1, 1:-1].std(axis=(0, 1), dtype=np.float32)
    return Windows(table, 1 / ((width - 2) * (height - 2) * np.maximum(deviations, 1)))


def draw_features(random: np.random.Generator, width: int, height: int, count: int) -> Ints:
    """Features by rectangles by (x, y, width, height, weight): a draw from all that fit the window."""
    spans = [(_spans(width, across), _spans(height, down)) for across, down, _ in _SHAPES]
    totals = np.cumsum([0, *(len(across) * len(down) for across, down in spans)])
    chosen = np.sort(random.choice(totals[-1], min(count, totals[-1]), replace=False))
    features = []
    for (across, down), (*_, cells), first, end in zip(spans, _SHAPES, totals, totals[1:], strict=False):
        i, j = np.divmod(chosen[(first <= chosen) & (chosen < end)] - first, len(down))
        corners, sizes = np.stack([across[i], down[j]], axis=2).transpose(1, 0, 2)[:, :, None]
        parts = np.tile(np.array(cells, np.int32), (len(i), 1, 1))
        parts[..., :4] *= np.tile(sizes, 2)
        parts[..., :2] += corners
        features.append(parts)
    return np.concatenate(features)


def _spans(side: int, cells: int) -> Ints:
    """Each start and cell size at which so many cells fit along a side."""
    sizes = range(1, side // cells + 1)
    return np.array([(start, size) for size in sizes for start in range(side - cells * size + 1)], np.int32)


@kernel
def feature_values(windows: Windows, feature: Ints) -> Floats:
    _, columns, count = windows.table.shape
    values = np.empty(count, np.float32)
    for first in range(0, count, LANES):
        sums = spread(0.0)
        for part in range(RECTANGLES):
            if feature[part, 4]:
                corner = (feature[part, 1] * columns + feature[part, 0]) * count + first
                across, down = feature[part, 2] * count, feature[part, 3] * columns * count
                sums += rectangle_sums(windows.table, corner, across, down) * feature[part, 4]
        store(values, first, sums * load(windows.scales, first))
    return values
