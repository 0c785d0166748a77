"""Where the finder looks: the picture at a few sizes, cut into tiles, and the windows of each that matter."""

import functools
import math
from typing import NamedTuple

import numpy as np

from followspot.cascade.change import ANY, BROAD, CELLS, FRESH
from followspot.cascade.scan import STEP
from followspot.jit import Bytes, Doubles, inlined, kernel
from followspot.lanes import LANES, bits, load

MOST_TILES = 2048

# The cascade's early stages forgive a wrong size far more than a wrong place. At this step, 98% of
# clear faces still give a lead, for a third of the windows that a step of 1.1 takes.
SCALE_STEP = math.sqrt(2)
_TILE = (6 * LANES, 48)  # the most windows across and down, unless that makes too many tiles
_OVERHANG = 0.15  # share of a window that may lie outside the frame
_REACH = 2.5  # steps between windows: how far from its centre a change matters to a window
_BROAD_WINDOW = 2.0  # cells
_RESIZE_WORK = 0.25  # of a window's work, what shrinking the picture under it takes

# The columns of `Pyramid.tiles`: the first window's centre and the step between windows, in frame pixels;
# then the windows across and down.
_X, _Y, _PITCH, _COLUMNS, _ROWS = range(5)


class Pyramid(NamedTuple):
    """The windows that a whole sweep of a frame tries, the largest first."""

    width: int
    height: int
    window_width: int
    tiles: Doubles
    scales: Doubles
    """For each tile, the size of its windows over the cascade's."""
    windows: float


@functools.lru_cache(maxsize=32)
def make_pyramid(width: int, height: int, window: tuple[int, int], least_scale: float) -> Pyramid:
    margin_x, margin_y = (side * (0.5 - _OVERHANG) for side in window)
    top_scale = min(width / margin_x, height / margin_y) / 2
    scales = least_scale * SCALE_STEP ** np.arange(math.log(top_scale / least_scale, SCALE_STEP))[::-1]
    across, down = _TILE
    while True:
        rows = [
            (x, y, STEP * scale, columns, rows)
            for scale in scales.tolist()
            for y, rows in _runs(height, margin_y * scale, STEP * scale, down, 1)
            for x, columns in _runs(width, margin_x * scale, STEP * scale, across, LANES)
        ]
        if len(rows) <= MOST_TILES:
            tiles = np.array(rows, np.float64).reshape(-1, _ROWS + 1)
            windows = float(np.sum(tiles[:, _COLUMNS] * tiles[:, _ROWS]))
            return Pyramid(width, height, window[0], tiles, tiles[:, _PITCH] / STEP, windows)
        across, down = 2 * across, 2 * down


def _runs(extent: int, margin: float, pitch: float, most: int, unit: int) -> list[tuple[float, int]]:
    """Cut the windows along a side into like runs of whole units: each one's first centre, and its length."""
    count = int(max(extent - 2 * margin, 0) / pitch) + 1
    first = (extent - (count - 1) * pitch) / 2
    run = math.ceil(count / math.ceil(count / most) / unit) * unit
    return [(first + start * pitch, min(run, count - start)) for start in range(0, count, run)]


@inlined
def _cells(first: float, count: float, pitch: float, extent: int) -> tuple[int, int]:
    """The range of cells that a run of windows is affected by."""
    low, high = first - _REACH * pitch, first + (count - 1 + _REACH) * pitch
    return max(int(low / extent * CELLS), 0), min(int(high / extent * CELLS) + 1, CELLS)


@inlined
def _plane(pyramid: Pyramid, pitch: float) -> int:
    """Which changes matter to windows that far apart: a face that covers many cells changes many."""
    window = pyramid.window_width * pitch / STEP
    return BROAD if window > _BROAD_WINDOW * math.sqrt(pyramid.width * pyramid.height) / CELLS else ANY


@inlined
def latest_changes(pyramid: Pyramid, tile: int, changed_at: Doubles) -> tuple[float, float]:
    """Among the cells that affect a tile: the time of the last change, and of the last fresh one."""
    tiles = pyramid.tiles
    left, right = _cells(tiles[tile, _X], tiles[tile, _COLUMNS], tiles[tile, _PITCH], pyramid.width)
    top, bottom = _cells(tiles[tile, _Y], tiles[tile, _ROWS], tiles[tile, _PITCH], pyramid.height)
    time, fresh, plane = -math.inf, -math.inf, _plane(pyramid, tiles[tile, _PITCH])
    for row in range(top, bottom):
        for column in range(left, right):
            time = max(time, changed_at[plane, row, column])
            fresh = max(fresh, changed_at[FRESH, row, column])
    return time, fresh


class Wanted(NamedTuple):
    """The windows of a tile that are worth scanning."""

    marks: Bytes
    """A lattice, cut down to hold them."""
    x: float
    """The centre of the lattice's first window."""
    y: float
    scale: float
    work: int
    """In windows, counting those that share a block with a wanted one; 0 if none is wanted."""


@kernel
def wanted_windows(pyramid: Pyramid, index: int, changed_at: Doubles, since: float, known: Doubles) -> Wanted:
    """A tile's windows that have changed `since`, less those on a `known` region of about their size."""
    tile = pyramid.tiles[index]
    rows, columns, pitch = int(tile[_ROWS]), int(tile[_COLUMNS]), tile[_PITCH]
    marks = np.zeros((rows, columns), np.uint8)
    _mark_changes(pyramid, tile, changed_at, since, marks)
    window = pyramid.window_width * pitch / STEP
    for region in range(len(known)):
        x, y, width, height = known[region, 0], known[region, 1], known[region, 2], known[region, 3]
        if window / 2 < width < 3 * window:
            _paint(marks, tile, x, y, 0.4 * width, 0.4 * height, 0)
    left, right, top, bottom = columns, 0, rows, 0
    for row in range(rows):
        for column in range(columns):
            if marks[row, column]:
                left, right, top, bottom = min(left, column), max(right, column + 1), min(top, row), row + 1
    across = max(right - left, 0)
    kept = np.zeros((max(bottom - top, 0), across + -across % LANES), np.uint8)
    work = int(_RESIZE_WORK * kept.size)
    for row in range(len(kept)):
        for column in range(across):
            kept[row, column] = marks[top + row, left + column]
        for block in range(0, across, LANES):
            work += LANES * (bits(load(kept, row * kept.shape[1] + block) > 0) != 0)
    return Wanted(kept, tile[_X] + left * pitch, tile[_Y] + top * pitch, pitch / STEP, work)


@inlined
def _mark_changes(pyramid: Pyramid, tile: Doubles, changed_at: Doubles, since: float, marks: Bytes) -> None:
    cell_width, cell_height, reach = pyramid.width / CELLS, pyramid.height / CELLS, _REACH * tile[_PITCH]
    left, right = _cells(tile[_X], tile[_COLUMNS], tile[_PITCH], pyramid.width)
    top, bottom = _cells(tile[_Y], tile[_ROWS], tile[_PITCH], pyramid.height)
    plane = _plane(pyramid, tile[_PITCH])
    for row in range(top, bottom):
        start = left  # of a run of changed cells
        for end in range(left, right + 1):
            if end < right and changed_at[plane, row, end] > since:
                continue
            if end > start:
                x, y = (start + end) / 2 * cell_width, (row + 0.5) * cell_height
                _paint(marks, tile, x, y, (end - start) * cell_width / 2 + reach, cell_height / 2 + reach, 1)
            start = end + 1


@inlined
def _paint(
    marks: Bytes, tile: Doubles, x: float, y: float, half_width: float, half_height: float, mark: int
) -> None:
    """Mark the tile's windows whose centres lie in a rectangle of the frame."""
    left, right = _between(x - tile[_X], half_width, tile[_PITCH], marks.shape[1])
    top, bottom = _between(y - tile[_Y], half_height, tile[_PITCH], marks.shape[0])
    for row in range(top, bottom):
        for column in range(left, right):
            marks[row, column] = mark


@inlined
def _between(middle: float, half: float, pitch: float, count: int) -> tuple[np.uint32, np.uint32]:
    low, high = (middle - half) / pitch + 1, (middle + half) / pitch + 1
    return np.uint32(min(low, count) if low > 0 else 0), np.uint32(min(high, count) if high > 0 else 0)
