"""Sparse random Haar-like features: the rows of Compressive Tracking's measurement matrix."""

from typing import NamedTuple

import numpy as np

from followspot.imaging.integral import rectangle_sums
from followspot.jit import Doubles, Floats, Ints, brief_kernel
from followspot.lanes import LANES, gather, load, spread, store, to_float
from followspot.reports import WeightedRectangle

_MOST_RECTANGLES = 3


class Features(NamedTuple):
    """Each feature is a weighted sum of the pixels in a few rectangles of a square window."""

    side: int
    """The window's, in pixels."""
    channels: Ints
    """The plane that each feature looks at."""
    rectangles: Ints
    """Features by rectangles by (x, y, width, height)."""
    weights: Floats
    """Features by rectangles; 0 where a feature has fewer than the most."""


def printed_features(random: np.random.Generator, count: int, side: int) -> Features:
    """Two or three rectangles anywhere in the window, each weighing ±1 over the root of their number."""
    corners = random.integers(0, side - 3, (count, _MOST_RECTANGLES, 2))
    sizes = random.integers(1, side - corners - 2)
    used = random.integers(2, _MOST_RECTANGLES + 1, (count, 1))
    signs = random.choice([-1, 1], (count, _MOST_RECTANGLES)) * (np.arange(_MOST_RECTANGLES) < used)
    rectangles = np.concatenate([corners, sizes], axis=2).astype(np.int32)
    return Features(side, np.zeros(count, np.int32), rectangles, (signs / np.sqrt(used)).astype(np.float32))


def local_features(side: int, channels: Ints, centres: Doubles, sizes: Ints, signs: Ints) -> Features:
    """Signed means of small rectangles. Centres and sizes are features by rectangles by (x, y), in pixels."""
    corners = np.clip(np.round(centres - sizes / 2), 0, side - sizes)
    rectangles = np.concatenate([corners, sizes], axis=2).astype(np.int32)
    weights = (signs / sizes.prod(axis=2)).astype(np.float32)
    return Features(side, channels.astype(np.int32), rectangles, weights)


def describe(features: Features) -> list[list[WeightedRectangle]]:
    shares = (features.rectangles / features.side).tolist()
    return [
        [
            WeightedRectangle(x=x, y=y, width=width, height=height, weight=weight)
            for (x, y, width, height), weight in zip(rectangles, weights, strict=True)
            if weight
        ]
        for rectangles, weights in zip(shares, features.weights.tolist(), strict=True)
    ]


@brief_kernel
def measure(table: Ints, features: Features, offsets: Ints) -> Floats:
    """Features by windows: every feature's value in every window.

    `table` integrates square planes stacked one under another. `offsets` holds the windows' x, then their y,
    from the middle of a plane, for a multiple of LANES windows. Sixteen in a row are read fastest.
    """
    stride, windows = table.shape[1], offsets.shape[1]
    margin = (stride - 1 - features.side) // 2
    corners = np.empty(windows, np.int32)
    in_a_row = np.ones(windows // LANES, np.bool_)
    for window in range(windows):
        corners[window] = (margin + offsets[1, window]) * stride + margin + offsets[0, window]
        if window % LANES and corners[window] != corners[window - 1] + 1:
            in_a_row[window // LANES] = False
    values = np.empty((len(features.weights), windows), np.float32)
    for feature in range(len(values)):
        for part in range(features.weights.shape[1]):
            weight, box = features.weights[feature, part], features.rectangles[feature, part]
            if part and weight == 0:
                continue
            origin = (features.channels[feature] * (stride - 1) + box[1]) * stride + box[0]
            across, down = box[2], box[3] * stride
            for first in range(0, windows, LANES):
                if in_a_row[first // LANES]:
                    sums = rectangle_sums(table, origin + corners[first], across, down)
                else:
                    at = load(corners, first) + origin
                    sums = gather(table, at + (across + down)) - gather(table, at + down)
                    sums -= gather(table, at + across) - gather(table, at)
                start = feature * windows + first
                store(values, start, to_float(sums) * weight + (load(values, start) if part else spread(0.0)))
    return values


@brief_kernel
def columns(values: Floats, windows: Ints) -> Floats:
    """The values of some windows only, padded to a multiple of LANES with those of the last."""
    count = len(windows) + -len(windows) % LANES
    padded, taken = np.empty(count, np.int32), np.empty((len(values), count), np.float32)
    for index in range(count):
        padded[index] = windows[min(index, len(windows) - 1)]
    for feature in range(len(values)):
        for first in range(0, count, LANES):
            store(
                taken,
                feature * count + first,
                gather(values, load(padded, first) + feature * values.shape[1]),
            )
    return taken


@brief_kernel
def combine(rows: Floats, values: Floats) -> Floats:
    """The matrix product `rows @ values`, for a multiple of LANES windows, without BLAS and its threads."""
    windows = values.shape[1]
    sums = np.zeros((len(rows), windows), np.float32)
    for feature in range(len(values)):
        for row in range(len(rows)):
            weight = rows[row, feature]
            for first in range(0, windows, LANES):
                start = row * windows + first
                store(sums, start, load(sums, start) + load(values, feature * windows + first) * weight)
    return sums
