"""Running a cascade on sixteen windows at once.

A *table* is sixteen integral images, interleaved: rows by `Cascade.stride` by lanes. A rectangle's corner in
all sixteen windows is then one aligned load, whether the lanes are neighbouring windows (`scan`), scattered
ones (`stragglers`), or one place at sixteen sizes and aspects (`search`).
"""

import math

import numpy as np

from followspot.cascade.model import RECTANGLES, Cascade
from followspot.jit import Floats, inlined, kernel
from followspot.lanes import LANES, Lanes, bits, count, load, maximum, spread, square_root, where

_CORNERS = 4
_LINE = 64  # bytes in a cache line


@kernel
def blank_table(cascade: Cascade, rows: int) -> Floats:
    """An unfilled flat table that starts on a cache line: a load across two lines takes twice as long."""
    room = np.empty((rows * cascade.stride + 1) * LANES, np.float32)
    return room[(_LINE - np.int64(room.ctypes.data) % _LINE) % _LINE // room.itemsize :]


@inlined
def contrast(cascade: Cascade, sums: Lanes, squares: Lanes, least_deviation: float) -> Lanes:
    """What features are divided by, from the sums inside a window's one-pixel border; 0 where it is too flat.

    As in OpenCV, that is the area times the standard deviation.
    """
    area = (cascade.width - 2) * (cascade.height - 2)
    scaled_deviation = square_root(maximum(squares * area - sums * sums, 0.0))
    return where(scaled_deviation > least_deviation * area, scaled_deviation, 0.0)


@inlined
def _rectangle(cascade: Cascade, table: Floats, origin: int, stump: int, part: int) -> Lanes:
    corners, first = cascade.corners, part * _CORNERS
    top = load(table, origin + corners[stump, first + 1]) - load(table, origin + corners[stump, first])
    bottom = load(table, origin + corners[stump, first + 3]) - load(table, origin + corners[stump, first + 2])
    return (bottom - top) * cascade.weights[stump, part]


@inlined
def fires(cascade: Cascade, table: Floats, origin: int, norm: Lanes, stump: int) -> Lanes:
    """The lanes in which a stump's feature reaches its threshold, for the window at flat index `origin`."""
    feature = _rectangle(cascade, table, origin, stump, 0) + _rectangle(cascade, table, origin, stump, 1)
    if cascade.weights[stump, RECTANGLES - 1]:
        feature += _rectangle(cascade, table, origin, stump, RECTANGLES - 1)
    return feature >= norm * cascade.thresholds[stump]


@inlined
def stages_passed(cascade: Cascade, table: Floats, origin: int, norm: Lanes, stages: int) -> Lanes:
    """How many of the first `stages` each lane's window passes in a row. Stops once all have failed."""
    return run_stages(cascade, table, origin, norm, 0, stages, math.inf)[0]


@inlined
def run_stages(
    cascade: Cascade, table: Floats, origin: int, norm: Lanes, first: int, stages: int, worth: float
) -> tuple[Lanes, Lanes]:
    """As `stages_passed`, for windows that are known to pass the stages before `first`.

    It stops sooner, before a later stage with more than `worth` stumps for each window still alive, and
    also returns the lanes that this leaves undecided.
    """
    alive, passed = norm > 0.0, spread(first)
    # Unsigned indices spare numba's test for negative ones.
    start = np.uint32(cascade.stage_ends[first - 1] if first else 0)
    for stage in range(first, stages):
        end, votes = np.uint32(cascade.stage_ends[stage]), spread(0.0)
        if not bits(alive) or (stage > first and end - start > worth * count(alive)):
            return passed, alive
        for stump in range(start, end):
            votes = where(fires(cascade, table, origin, norm, stump), votes + cascade.gains[stump], votes)
        alive &= votes >= cascade.stage_thresholds[stage]
        passed, start = where(alive, passed + 1, passed), end
    return passed, passed > stages
