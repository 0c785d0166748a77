"""Which colours belong to the target, and which to what surrounds it.

This knows nothing of shape, so it holds a target that bends or blurs. The table has two rows, each a
histogram of colours that sums to 1: the target's and the surroundings'.
"""

import numpy as np

from followspot.correlation.features import CELL, SIDE
from followspot.correlation.fourier import GRID
from followspot.jit import Floats, Ints, inlined, kernel
from followspot.lanes import LANES, gather, lane_numbers, load, spread, store, to_int

_LEVELS = 16  # of each of blue, green and red
BINS = _LEVELS**3

_SURROUNDINGS = 2.5  # box sizes across
_RARE = 5e-4  # a colour with a smaller share than this in both rows is the target's one time in three


@kernel
def quantise(patch: Floats) -> Ints:
    """The bin of each of the patch's pixels."""
    bins = np.empty((SIDE, SIDE), np.int32)
    for at in range(0, SIDE * SIDE, LANES):
        index = spread(0)
        for channel in range(3):
            index = index * _LEVELS + to_int(load(patch, channel * SIDE * SIDE + at) * (_LEVELS / 256))
        store(bins, at, index & (BINS - 1))
    return bins


@kernel
def learn_colours(
    table: Floats, bins: Ints, x: float, y: float, width: float, height: float, rate: float
) -> None:
    """Blend in the colours of a box, given in cells from the patch's centre, and those round it."""
    counts = np.zeros((2, BINS), np.float32)
    inside = outside = 1e-6
    for row in range(0, SIDE, 2):
        v = ((row + 0.5) / CELL - GRID / 2 - y) / (height / 2)
        for column in range(0, SIDE, 2):
            u = ((column + 0.5) / CELL - GRID / 2 - x) / (width / 2)
            weight = 1 - u * u - v * v  # a box's corners are seldom the target
            if weight > 0:
                counts[0, bins[row, column]] += weight
                inside += weight
            elif 1 < max(abs(u), abs(v)) < _SURROUNDINGS:
                counts[1, bins[row, column]] += 1
                outside += 1
    for at in range(0, 2 * BINS, LANES):
        fresh = load(counts, at) * (rate / (inside if at < BINS else outside))
        # The small constant keeps fading shares from becoming denormal, which is slow.
        store(table, at, load(table, at) * (1 - rate) + fresh + 1e-12)


@inlined
def _box_means(values: Floats, length: float, result: Floats) -> None:
    """Means over `length` rows round each row, written transposed: twice gives means over a box."""
    for row in range(GRID):
        for column in range(0, GRID, LANES):
            sums, mass = spread(0.0), 0.0
            for other in range(GRID):
                weight = min(length / 2 + 0.5 - abs(other - row + 0.5), 1.0)
                if weight > 0:
                    sums += load(values, other * GRID + column) * weight
                    mass += weight
            store(result, row * GRID + column, sums * (1 / max(mass, 1e-6)))
    for row in range(GRID):
        for column in range(row):
            result[row, column], result[column, row] = result[column, row], result[row, column]


@kernel
def colour_scores(table: Floats, bins: Ints, width: float, height: float) -> Floats:
    """For a box of that many cells at each shift, the mean chance that its pixels are the target's."""
    chances = np.empty(BINS, np.float32)
    for at in range(0, BINS, LANES):
        target = abs(load(table, at))
        store(chances, at, (target + _RARE) / (target + abs(load(table, at + BINS)) + 3 * _RARE))
    scores, turned = np.empty((GRID, GRID), np.float32), np.empty((GRID, GRID), np.float32)
    for row in range(GRID):
        for column in range(0, GRID, LANES):
            at, sums = (lane_numbers() + (row * SIDE + column)) * CELL, spread(0.0)
            for corner in (0, CELL - 1, (CELL - 1) * SIDE, (CELL - 1) * (SIDE + 1)):
                sums += gather(chances, gather(bins, at + corner))
            store(scores, row * GRID + column, sums * 0.25)
    _box_means(scores, height, turned)
    _box_means(turned, width, scores)
    return scores
