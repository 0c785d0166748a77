"""Sliding the cascade's window over a picture, two pixels at a step."""

import numpy as np

from followspot.cascade.evaluation import blank_table, contrast, run_stages
from followspot.cascade.model import Cascade
from followspot.cascade.stragglers import cost_of_moving, finish, make_room, set_aside
from followspot.jit import Bytes, Floats, inlined, kernel
from followspot.lanes import LANES, bits, lane_numbers, load, load_pairs, spread, store, to_float, where

STEP = 2  # pixels between windows

# A table restarts after this many rows more than a window's, so that it stays in cache and exact in float32.
_TABLE_ROWS = 128


def lattice(cascade: Cascade, rows: int, columns: int) -> Bytes:
    """Zeros, one for each window of a picture of that size, with rows padded to a multiple of LANES."""
    down, across = (rows - cascade.height) // STEP + 1, (columns - cascade.width) // STEP + 1
    return np.zeros((max(down, 0), max(across + -across % LANES, 0)), np.uint8)


@kernel
def scan(
    cascade: Cascade, grey: Bytes, wanted: Bytes, left: int, top: int, least_deviation: float, stages: int
) -> Bytes:
    """How many of the first `stages` each window passes, where `wanted` (a `lattice`) is not 0.

    Entry (j, i) is the window whose top left pixel is (left + 2 i, top + 2 j). Neighbours of a wanted window
    may be evaluated too, at no cost. Windows that leave the picture, or whose standard deviation is under
    `least_deviation` grey levels, pass none.
    """
    passed = np.zeros(wanted.shape, np.uint8)
    rows, columns = grey.shape
    table_rows = cascade.height + _TABLE_ROWS + 1
    table = blank_table(cascade, table_rows)
    inner = np.zeros((table_rows, 2, LANES), np.float32)
    line = np.zeros(STEP * LANES + cascade.width + 1, np.uint8)
    table[: cascade.stride * LANES] = 0
    stragglers, listed, worth = make_room(wanted.size), 0, cost_of_moving(cascade)
    for block in range(0, wanted.shape[1] - LANES + 1, LANES):
        x = left + STEP * block
        fitting = (columns - cascade.width - x) // STEP + 1
        first = filled = -1  # the table covers the picture's rows from `first` up to `filled`
        for j in range(min(wanted.shape[0], (rows - cascade.height - top) // STEP + 1) if fitting > 0 else 0):
            entry, y = j * wanted.shape[1] + block, top + STEP * j
            if not bits(load(wanted, entry) > 0):
                continue
            if y > filled or y - first > _TABLE_ROWS:
                first = filled = y
            while filled < y + cascade.height:
                start = filled * columns + x
                if start + line.size <= grey.size:
                    _add_row(cascade, table, inner, filled - first, grey, start)
                else:
                    for column in range(min(line.size, columns - x)):
                        line[column] = grey[filled, x + column]
                    _add_row(cascade, table, inner, filled - first, line, 0)
                filled += 1
            above, below = (y - first + 1) * 2 * LANES, (y - first + cascade.height - 1) * 2 * LANES
            sums = load(inner, below) - load(inner, above)
            squares = load(inner, below + LANES) - load(inner, above + LANES)
            norm = where(lane_numbers() < fitting, contrast(cascade, sums, squares, least_deviation), 0.0)
            origin = (y - first) * cascade.stride * LANES
            counts, undecided = run_stages(cascade, table, origin, norm, 0, stages, worth)
            store(passed, entry, counts)
            corners = lane_numbers() * STEP + (y * columns + x)
            listed = set_aside(stragglers, listed, undecided, lane_numbers() + entry, corners, norm)
    finish(cascade, grey, stragglers, listed, stages, passed)
    return passed


@inlined
def _add_row(cascade: Cascade, table: Floats, inner: Floats, row: int, pixels: Bytes, start: int) -> None:
    """Extend the table below `row`; lane i's pixels begin at `start` + 2 i.

    `inner` keeps, row by row, the running sums of the pixels and of their squares inside the windows' border.
    """
    above, below = row * cascade.stride * LANES, (row + 1) * cascade.stride * LANES
    running = squares = spread(0.0)
    store(table, below, running)
    for column in range(cascade.width):
        value = to_float(load_pairs(pixels, start + column) & 255)
        running += value
        squares += value * value
        offset = (column + 1) * LANES
        store(table, below + offset, load(table, above + offset) + running)
    first = to_float(load_pairs(pixels, start) & 255)
    last = to_float(load_pairs(pixels, start + cascade.width - 1) & 255)
    entry = row * 2 * LANES
    store(inner, entry + 2 * LANES, load(inner, entry) + (running - first - last))
    store(inner, entry + 3 * LANES, load(inner, entry + LANES) + (squares - first * first - last * last))
