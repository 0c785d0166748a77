"""Size, aspect ratio and roll, by comparing the target's outline with templates a little to either side.

For each of the three there are two templates: the outline at a pose half a step back, and half a step on.
The same two are read from a new frame. If the target has moved on, the new outline ahead looks like the
template behind, and the other way round; the difference between those two matches gives the move. Blur and
ageing lower both alike, so they bring no drift.
"""

import math

import numpy as np

from followspot.correlation.gradients import BIN_ANGLE, count_directions, smooth
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.imaging.patches import sample_colour
from followspot.jit import Floats, Ints, brief_kernel, inlined, kernel
from followspot.lanes import (
    LANES,
    from_next,
    from_previous,
    lane_numbers,
    load,
    maximum,
    minimum,
    spread,
    square_root,
    store,
    to_float,
    to_int,
    total,
)
from followspot.stateful import Stateful

SIZE, ASPECT, ROLL = range(3)
STEPS = (0.1, 0.2, 0.24)  # between an axis's two templates: log size, log aspect, radians

_FLATTEST = 0.05  # added to the matches' curvature, so that a vague outline moves little
_FURTHEST = 0.6  # steps: the largest move that is believed

_SIDE, _CELL = 64, 2  # patch pixels
_CELLS = _SIDE // _CELL
_FIELD = 1.7  # box sizes across the patch
_OUTLINE = 1.1  # box sizes across an outline
_POINTS = 12  # along each side of an outline
_LENGTH = _POINTS * _POINTS * LANES
_BLUR = 0.15
_FLAT = 3.0  # votes

Change = tuple[float, float, float]
"""From the pose that a map was made for: in log size, log aspect, and radians."""


class PoseTemplates(Stateful):
    saved = ("templates",)

    def __init__(self) -> None:
        self.templates = np.zeros((3, 2, _LENGTH), np.float32)

    def measure(self, outlines: Floats, change: Change, axis: int) -> tuple[float, float]:
        """How much further than `change` the target has gone along an axis, and its match, up to 1."""
        step = STEPS[axis]
        level, ahead, behind = _matches(outlines, change, axis, step, self.templates)
        # The vertex of the parabola through the matches a step behind, level, and a step ahead.
        steps = (ahead - behind) / (2 * (max(2 * level - ahead - behind, 0.0) + _FLATTEST))
        return min(max(steps, -_FURTHEST), _FURTHEST) * step, level

    def learn(self, outlines: Floats, change: Change, axis: int, rate: float) -> None:
        """Take it that the target's pose is `change` from that of the map."""
        _learn(outlines, change, axis, STEPS[axis], self.templates, rate)


@kernel
def map_outlines(frame: Frame, region: Region, roll: float) -> Floats:
    """Gradient directions round a box. Each cell's are normalised, and have a mean of zero."""
    field = Region(region.x, region.y, region.width * _FIELD, region.height * _FIELD)
    patch, votes = (
        sample_colour(frame, field, roll, _SIDE, _SIDE, False),
        np.empty((_CELLS, _CELLS, LANES), np.float32),
    )
    grey, gradients = np.empty((_SIDE + 2, _SIDE + 2), np.float32), np.empty((3 * _CELL, _SIDE), np.float32)
    count_directions(patch, _CELL, grey, gradients, votes)
    votes = smooth(votes, _BLUR)
    for at in range(0, votes.size, LANES):
        value = load(votes, at)
        value = square_root(value * (np.float32(1) / (total(value) + np.float32(_FLAT))))
        store(votes, at, value - total(value) * np.float32(1 / LANES))
    return votes


@inlined
def _outline(
    outlines: Floats, size: float, aspect: float, roll: float, cells: Ints, shares: Floats, outline: Floats
) -> None:
    """Fill `outline` with the values at a grid of points, as a target with that pose would have them."""
    pitch = _CELLS / _FIELD * _OUTLINE / _POINTS
    step_x, step_y = pitch * math.exp(size + aspect / 2), pitch * math.exp(size - aspect / 2)
    cos, sin = math.cos(roll), math.sin(roll)
    turn = min(abs(roll) / BIN_ANGLE, 1.0)
    u = (to_float(lane_numbers()) - (_POINTS - 1) / 2) * step_x
    for row in range(_POINTS):
        v = (row - (_POINTS - 1) / 2) * step_y
        x = minimum(maximum(u * cos + ((_CELLS - 1) / 2 - v * sin), 0.0), _CELLS - 1.001)
        y = minimum(maximum(u * sin + ((_CELLS - 1) / 2 + v * cos), 0.0), _CELLS - 1.001)
        store(cells, 0, (to_int(y) * _CELLS + to_int(x)) * LANES)
        store(shares, 0, x - to_float(to_int(x)))
        store(shares, LANES, y - to_float(to_int(y)))
        for column in range(_POINTS):
            at = cells[column]
            upper, lower = load(outlines, at), load(outlines, at + _CELLS * LANES)
            upper += (load(outlines, at + LANES) - upper) * shares[0, column]
            lower += (load(outlines, at + (_CELLS + 1) * LANES) - lower) * shares[0, column]
            value = upper + (lower - upper) * shares[1, column]
            value += ((from_next(value) if roll > 0 else from_previous(value)) - value) * turn
            store(outline, (row * _POINTS + column) * LANES, value)


@kernel
def _either_side(outlines: Floats, change: Change, axis: int, step: float) -> Floats:
    """The outlines half a step behind and ahead, each of length 1."""
    pair = np.empty((2, _LENGTH), np.float32)
    cells, shares, pose = np.empty(LANES, np.int32), np.empty((2, LANES), np.float32), np.array(change)
    for side in range(2):
        pose[axis] = change[axis] + (side - 0.5) * step
        _outline(outlines, pose[SIZE], pose[ASPECT], pose[ROLL], cells, shares, pair[side])
        gain = 1 / math.sqrt(_dot(pair[side], pair[side]) + 1e-9)
        for at in range(side * _LENGTH, (side + 1) * _LENGTH, LANES):
            store(pair, at, load(pair, at) * gain)
    return pair


@inlined
def _dot(first: Floats, second: Floats) -> float:
    sums = spread(0.0)
    for at in range(0, _LENGTH, LANES):
        sums += load(first, at) * load(second, at)
    return float(total(sums))


@brief_kernel
def _matches(outlines: Floats, change: Change, axis: int, step: float, templates: Floats) -> Change:
    new, old = _either_side(outlines, change, axis, step), templates[axis]
    return (_dot(old[0], new[0]) + _dot(old[1], new[1])) / 2, _dot(old[0], new[1]), _dot(old[1], new[0])


@brief_kernel
def _learn(outlines: Floats, change: Change, axis: int, step: float, templates: Floats, rate: float) -> None:
    new, old = _either_side(outlines, change, axis, step), templates[axis]
    for at in range(0, new.size, LANES):
        store(old, at, load(old, at) + (load(new, at) - load(old, at)) * rate)
