"""Finishing the windows that outlive their neighbours.

Most windows fail early, and the one or two that go on would keep sixteen lanes busy. So a scan sets them
aside, and here they are packed into full tables, again and again as they thin out.
"""

import math
from typing import NamedTuple

import numpy as np

from followspot.cascade.evaluation import blank_table, run_stages
from followspot.cascade.model import Cascade
from followspot.jit import Bytes, Floats, Ints, inlined, kernel
from followspot.lanes import (
    LANES,
    Lanes,
    bits,
    gather,
    lane_numbers,
    load,
    minimum,
    spread,
    store,
    to_float,
    where,
)

_PIXELS_A_STUMP = 32  # moving a window takes as long as a stump does, for each so many of its pixels
_WORD = 4  # pixels that a gather reads


class Stragglers(NamedTuple):
    """A list of windows. Its length is kept beside it."""

    entries: Ints
    """Each window's flat index in the scan's lattice."""
    starts: Ints
    """The flat index of its first pixel."""
    norms: Floats


@kernel
def make_room(windows: int) -> Stragglers:
    room = windows + LANES  # whole blocks are written
    return Stragglers(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32))


@inlined
def cost_of_moving(cascade: Cascade) -> float:
    """For one window, in stumps."""
    return cascade.width * cascade.height / _PIXELS_A_STUMP


@inlined
def set_aside(
    stragglers: Stragglers, listed: int, chosen: Lanes, entry: Lanes, start: Lanes, norm: Lanes
) -> int:
    """Add the `chosen` lanes to a list of `listed` windows, and return its length. Overwrites a block."""
    entries, starts, norms = stragglers
    mask, block = bits(chosen), listed
    if mask:
        store(entries, block, entry)
        store(starts, block, start)
        store(norms, block, norm)
        for lane in range(LANES):
            source, place = np.uint32(block + lane), np.uint32(listed)
            entries[place], starts[place], norms[place] = entries[source], starts[source], norms[source]
            listed += mask >> lane & 1
    return listed


@kernel
def finish(
    cascade: Cascade, grey: Bytes, stragglers: Stragglers, listed: int, stages: int, passed: Bytes
) -> None:
    """Bring the listed windows' counts in `passed` up to date."""
    table, counts, flat = blank_table(cascade, cascade.height + 1), np.empty(LANES, np.int32), passed.ravel()
    while listed:
        kept, worth = 0, cost_of_moving(cascade) if listed > LANES else math.inf
        for block in range(0, listed, LANES):
            used, first = min(listed - block, LANES), stages
            for lane in range(used):
                first = min(first, flat[stragglers.entries[block + lane]])
            filled = lane_numbers() < used
            entry, start = load(stragglers.entries, block), where(filled, load(stragglers.starts, block), 0)
            norm = where(filled, load(stragglers.norms, block), 0.0)
            _integrate(cascade, grey, start, table)
            reached, undecided = run_stages(cascade, table, 0, norm, first, stages, worth)
            store(counts, 0, reached)
            for lane in range(used):
                flat[stragglers.entries[block + lane]] = counts[lane]
            kept = set_aside(stragglers, kept, undecided, entry, start, norm)
        listed = kept


@inlined
def _integrate(cascade: Cascade, grey: Bytes, start: Lanes, table: Floats) -> None:
    """Fill the table for windows anywhere in the picture."""
    pitch = cascade.stride * LANES
    for column in range(cascade.width + 1):
        store(table, column * LANES, spread(0.0))
    for row in range(cascade.height):
        running, word = spread(0.0), spread(0)
        store(table, (row + 1) * pitch, running)
        for column in range(cascade.width):
            if column % _WORD == 0:
                at = start + (row * grey.shape[1] + column)
                inside = minimum(at, grey.size - _WORD)
                word = gather(grey, inside) >> (at - inside) * 8
            running += to_float(word & 255)
            word = word >> 8
            above = row * pitch + (column + 1) * LANES
            store(table, above + pitch, load(table, above) + running)
