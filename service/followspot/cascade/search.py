"""Leung and Gong's warped search: the cascade near one place, at several sizes, aspect ratios and rolls.

Under weak perspective, a turn of the head scales every feature's width or height by a cosine. Resampling the
picture by the inverse factors is the same as warping the features, and lets all warps share one cascade.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from followspot.cascade.evaluation import blank_table, contrast, stages_passed
from followspot.cascade.model import LARGEST_RADIUS, Cascade
from followspot.cascade.scan import STEP
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.imaging.integral import rectangle_sums
from followspot.imaging.patches import colour_at, sample_grey
from followspot.jit import Bytes, Floats, Ints, inlined, kernel
from followspot.lanes import LANES, Lanes, bits, gather, load, spread, store, total, where

# The rows of a group of poses. The first four are the matrix from window pixels to those of the plain window.
_XX, _XY, _YX, _YY, _SHIFT_X, _SHIFT_Y, _LOG_WIDTH, _LOG_HEIGHT, _ROLL = range(9)

_LEAST_DEVIATION = 2.0  # grey levels: a flatter window is only noise
_DETAIL = 1.25  # patch pixels for each window pixel; more than 1, since the patch is resampled again
_WORTH_OF_A_STAGE = 2.0  # a window weighs this many times as much as one that passed a stage fewer
_SAME_FACE = 2  # steps from the best position within which windows are merged


class Poses(NamedTuple):
    """The warps that a search tries at each position, in groups of sixteen. Make them with `make_poses`."""

    groups: Floats
    stretch: float
    """The most that any pose enlarges the window by."""
    shift: float
    """The furthest that any pose moves it, in window pixels."""


class Sighting(NamedTuple):
    """What a search found: the weighted mean of the best cluster of windows."""

    window: Region
    roll: float
    accepted: int
    """Windows in the cluster that passed every stage."""
    support: float
    """`accepted`, graded: a window that fell short counts a half for each stage that it missed."""
    depth: int
    """The most stages that a window passed."""


def make_poses(
    scales: ArrayLike, aspects: ArrayLike, rolls: ArrayLike = 0.0, shifts: ArrayLike = 0.0
) -> Poses:
    """One pose for each entry of the arguments, which broadcast to a multiple of sixteen entries.

    Scales and aspects are factors on the searched window's, rolls are radians added to its roll, and shifts
    are complex numbers x + iy, in window pixels.
    """
    scale, aspect, roll, shift = (
        values.reshape(-1, LANES) for values in np.broadcast_arrays(scales, aspects, rolls, shifts)
    )
    width, height = scale * np.sqrt(aspect), scale / np.sqrt(aspect)
    cos, sin = np.cos(roll), np.sin(roll)
    # The window is turned as a face is, about its centre and after being squeezed.
    rows = [width * cos, -height * sin, width * sin, height * cos, shift.real, shift.imag]
    groups = np.stack([*rows, np.log(width), np.log(height), roll], axis=1).astype(np.float32)
    groups.flags.writeable = False
    stretch = np.maximum(np.abs(rows[0]) + np.abs(rows[1]), np.abs(rows[2]) + np.abs(rows[3])).max()
    return Poses(groups, float(stretch), float(np.abs([shift.real, shift.imag]).max()))


def spread_poses(scale: float, aspect: float, roll: float = 0.0, groups: int = 1) -> Poses:
    """Poses spread evenly from 1 / `scale` to `scale`, 1 / `aspect` to `aspect`, and -`roll` to `roll`.

    They are also spread over the gaps between a search's positions. Each group of sixteen covers the whole
    range by itself, and has the plain window as its mean.
    """
    # Roberts' low-discrepancy sequence in five dimensions, and the mirror image of each point.
    strides = 1.1347241384015194 ** -np.arange(1.0, 6.0)
    points = np.arange(1, groups * LANES // 2 + 1)[:, None] * strides % 1
    # Ranks in place of values, so that a group's points and their images use each level once.
    halves = points.reshape(groups, LANES // 2, -1) * 2 - 1
    levels = np.sign(halves) * (np.abs(halves).argsort(axis=1).argsort(axis=1) + 0.5) / (LANES // 2 - 0.5)
    x, size, y, squeeze, turn = np.concatenate([levels, -levels], axis=1).transpose(2, 0, 1)
    return make_poses(scale**size, aspect**squeeze, roll * turn, (x + 1j * y) * STEP / 2)


def search(
    cascade: Cascade,
    frame: Frame,
    window: Region,
    roll: float,
    poses: Poses,
    radius: int,
    enough: float = math.inf,
) -> Sighting:
    """Try every pose of `window`, turned by `roll`, at positions up to `radius` window pixels away.

    Positions are two window pixels apart, so an odd radius reaches a pixel further with no centre position;
    the most is `LARGEST_RADIUS`. No further group of poses is tried once `enough` windows are accepted.
    """
    radius = min(max(radius, 0), LARGEST_RADIUS)
    x, y, log_width, log_height, turn, accepted, support, depth = _search(
        cascade, frame, window, roll, poses, radius, float(enough)
    )
    x, y = x * window.width / cascade.width, y * window.height / cascade.height
    cos, sin = math.cos(roll), math.sin(roll)
    found = Region(
        window.x + x * cos - y * sin,
        window.y + x * sin + y * cos,
        window.width * math.exp(log_width),
        window.height * math.exp(log_height),
    )
    return Sighting(found, roll + turn, accepted, support, depth)


@kernel
def _search(
    cascade: Cascade, frame: Frame, window: Region, roll: float, poses: Poses, radius: int, enough: float
) -> tuple[float, float, float, float, float, int, float, int]:
    patch = surroundings(cascade, frame, window, roll, poses, radius)
    table, squares = blank_tables(cascade, radius)
    stages, side = len(cascade.stage_ends), radius + 1
    passed = np.zeros((len(poses.groups), side, side, LANES), np.int32)
    accepted = 0
    for group in range(len(poses.groups)):
        if accepted < enough:
            fill_tables(cascade, patch, poses.groups[group], radius, table, squares)
            accepted += _try_positions(cascade, table, squares, passed[group])
    worth = np.empty(stages + 1, np.float32)
    for count in range(stages + 1):
        worth[count] = _WORTH_OF_A_STAGE ** max(count - stages, -100)
    return _merge(poses.groups, passed, worth, np.zeros((side, side), np.float32))


@kernel
def surroundings(
    cascade: Cascade, frame: Frame, window: Region, roll: float, poses: Poses, radius: int
) -> Bytes:
    """All that the poses can see, as a grey patch with `_DETAIL` pixels to each of the plain window's."""
    columns = int(((cascade.width + 2 * radius) * poses.stretch + 2 * poses.shift) * _DETAIL) + 4
    rows = int(((cascade.height + 2 * radius) * poses.stretch + 2 * poses.shift) * _DETAIL) + 4
    width = window.width * columns / (cascade.width * _DETAIL)
    height = window.height * rows / (cascade.height * _DETAIL)
    grey = sample_grey(frame, Region(window.x, window.y, width, height), roll, rows, columns, True)
    return grey.reshape((rows, columns, 1))


@kernel
def blank_tables(cascade: Cascade, radius: int) -> tuple[Floats, Floats]:
    rows = cascade.height + 2 * radius + 1
    return blank_table(cascade, rows), blank_table(cascade, rows)


@inlined
def fill_tables(
    cascade: Cascade, patch: Bytes, group: Floats, radius: int, table: Floats, squares: Floats
) -> None:
    """Integrate the patch as each lane's pose sees it, and its square."""
    rows, columns = cascade.height + 2 * radius, cascade.width + 2 * radius
    across_x, across_y = load(group, _XX * LANES) * _DETAIL, load(group, _YX * LANES) * _DETAIL
    down_x, down_y = load(group, _XY * LANES) * _DETAIL, load(group, _YY * LANES) * _DETAIL
    centre_x = load(group, _SHIFT_X * LANES) * _DETAIL + (patch.shape[1] - 1) / 2
    centre_y = load(group, _SHIFT_Y * LANES) * _DETAIL + (patch.shape[0] - 1) / 2
    for column in range(columns + 1):
        store(table, column * LANES, spread(0.0))
        store(squares, column * LANES, spread(0.0))
    pitch = cascade.stride * LANES
    for row in range(rows):
        x = centre_x + down_x * (row - (rows - 1) / 2) - across_x * ((columns - 1) / 2)
        y = centre_y + down_y * (row - (rows - 1) / 2) - across_y * ((columns - 1) / 2)
        running = running_squares = spread(0.0)
        store(table, (row + 1) * pitch, running)
        store(squares, (row + 1) * pitch, running)
        for column in range(columns):
            value = colour_at(patch, x + across_x * column, y + across_y * column)[0]
            running += value
            running_squares += value * value
            above = row * pitch + (column + 1) * LANES
            store(table, above + pitch, load(table, above) + running)
            store(squares, above + pitch, load(squares, above) + running_squares)


@inlined
def window_contrast(cascade: Cascade, table: Floats, squares: Floats, origin: int) -> Lanes:
    corner = origin + (cascade.stride + 1) * LANES
    across, down = (cascade.width - 2) * LANES, (cascade.height - 2) * cascade.stride * LANES
    sums = rectangle_sums(table, corner, across, down)
    return contrast(cascade, sums, rectangle_sums(squares, corner, across, down), _LEAST_DEVIATION)


@inlined
def _try_positions(cascade: Cascade, table: Floats, squares: Floats, passed: Ints) -> int:
    """Fill `passed` (rows by columns by lanes), and count the accepted windows."""
    stages, side, accepted = len(cascade.stage_ends), len(passed), 0
    for row in range(side):
        for column in range(side):
            origin = STEP * (row * cascade.stride + column) * LANES
            norm = window_contrast(cascade, table, squares, origin)
            counts = stages_passed(cascade, table, origin, norm, stages)
            store(passed, (row * side + column) * LANES, counts)
            accepted += int(total(where(counts == stages, 1.0, 0.0)))
    return accepted


@inlined
def _merge(
    groups: Floats, passed: Ints, worth: Floats, heaps: Floats
) -> tuple[float, float, float, float, float, int, float, int]:
    """The weighted mean pose of the windows round the position with the most weight, and their strength."""
    side, stages = len(heaps), len(worth) - 1
    best_row = best_column = side // 2
    for row in range(side):
        for column in range(side):
            for group in range(len(groups)):
                counts = load(passed, ((group * side + row) * side + column) * LANES)
                heaps[row, column] += total(gather(worth, counts))
    for row in range(side):
        for column in range(side):
            if heaps[row, column] > heaps[best_row, best_column]:
                best_row, best_column = row, column
    x = y = log_width = log_height = turn = support = accepted = spread(0.0)
    depth = 0
    for group in range(len(groups)):
        pose = groups[group]
        for row in range(max(best_row - _SAME_FACE, 0), min(best_row + _SAME_FACE + 1, side)):
            for column in range(max(best_column - _SAME_FACE, 0), min(best_column + _SAME_FACE + 1, side)):
                counts = load(passed, ((group * side + row) * side + column) * LANES)
                weight = gather(worth, counts)
                u, v = STEP * (column - (side - 1) / 2), STEP * (row - (side - 1) / 2)
                x += weight * (_row(pose, _XX) * u + _row(pose, _XY) * v + _row(pose, _SHIFT_X))
                y += weight * (_row(pose, _YX) * u + _row(pose, _YY) * v + _row(pose, _SHIFT_Y))
                log_width += weight * _row(pose, _LOG_WIDTH)
                log_height += weight * _row(pose, _LOG_HEIGHT)
                turn += weight * _row(pose, _ROLL)
                support += weight
                accepted += where(counts == stages, 1.0, 0.0)
                while bits(counts > depth):
                    depth += 1
    mass = float(total(support))
    return (
        total(x) / mass,
        total(y) / mass,
        total(log_width) / mass,
        total(log_height) / mass,
        total(turn) / mass,
        int(total(accepted)),
        mass,
        depth,
    )


@inlined
def _row(group: Floats, row: int) -> Lanes:
    return load(group, row * LANES)
