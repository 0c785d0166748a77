"""Where the finder looks: the picture at every size, cut into tiles, and what has changed in each."""

import functools
import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from followspot.cascade.model import Cascade
from followspot.cascade.scan import STEP, scan
from followspot.imaging.frame import Frame
from followspot.jit import Bytes, Doubles, Ints, inlined, kernel
from followspot.lanes import LANES, bits, load

CELLS = 48  # a side of the grid on which change is kept, whatever the frame's shape
MOST_TILES = 4096
_SCALE_STEP = 1.2
_TILE = (8 * LANES, 64)  # windows across and down, unless that makes too many tiles
_OVERHANG = 0.1  # share of a window that may lie outside the frame
_LEAST_DEVIATION = 4.0  # grey levels

# The columns of `Pyramid.tiles`: the first window's centre and the step between windows, in frame pixels;
# the windows across and down; and the cells that they touch.
X, Y, PITCH, COLUMNS, ROWS, FIRST_COLUMN, END_COLUMN, FIRST_ROW, END_ROW = range(9)


class Pyramid(NamedTuple):
    """The windows that a full sweep of a frame tries, the largest first."""

    tiles: Doubles
    width: int
    height: int
    reach_x: float
    """How far from its centre a change matters to a window, in steps between windows."""
    reach_y: float


@functools.lru_cache(maxsize=32)
def make_pyramid(width: int, height: int, window: tuple[int, int], least_scale: float) -> Pyramid:
    reach_x, reach_y = window[0] / 4 / STEP, window[1] / 4 / STEP
    margin_x, margin_y = (side * (0.5 - _OVERHANG) for side in window)
    top_scale = min(width / margin_x, height / margin_y) / 2
    scales = least_scale * _SCALE_STEP ** np.arange(math.log(top_scale / least_scale, _SCALE_STEP))[::-1]
    growth = 1
    while True:
        tiles = [
            (
                x,
                y,
                STEP * scale,
                columns,
                rows,
                *_cells(x, columns, STEP * scale, reach_x, width),
                *_cells(y, rows, STEP * scale, reach_y, height),
            )
            for scale in scales.tolist()
            for y, rows in _spans(height, margin_y * scale, STEP * scale, _TILE[1] * growth, 1)
            for x, columns in _spans(width, margin_x * scale, STEP * scale, _TILE[0] * growth, LANES)
        ]
        if len(tiles) <= MOST_TILES:
            return Pyramid(np.array(tiles, np.float64).reshape(-1, 9), width, height, reach_x, reach_y)
        growth *= 2


def _spans(extent: int, margin: float, pitch: float, most: int, unit: int) -> list[tuple[float, int]]:
    """Cut the windows along a side into like runs of whole units: each one's first centre, and its length."""
    count = int(max(extent - 2 * margin, 0) / pitch) + 1
    first = (extent - (count - 1) * pitch) / 2
    run = math.ceil(count / math.ceil(count / most) / unit) * unit
    return [(first + start * pitch, min(run, count - start)) for start in range(0, count, run)]


def _cells(first: float, count: int, pitch: float, reach: float, extent: int) -> tuple[int, int]:
    low, high = first - reach * pitch, first + (count - 1 + reach) * pitch
    return max(int(low / extent * CELLS), 0), min(int(high / extent * CELLS) + 1, CELLS)


@kernel
def latest_changes(pyramid: Pyramid, changed_at: Doubles) -> Doubles:
    """For each tile, the latest time in the cells that it touches."""
    latest = np.full(len(pyramid.tiles), -np.inf)
    for index in range(len(latest)):
        tile = pyramid.tiles[index]
        for row in range(int(tile[FIRST_ROW]), int(tile[END_ROW])):
            for column in range(int(tile[FIRST_COLUMN]), int(tile[END_COLUMN])):
                latest[index] = max(latest[index], changed_at[row, column])
    return latest


@kernel
def wanted_windows(
    pyramid: Pyramid, index: int, changed_at: Doubles, since: float, known: Doubles
) -> tuple[Bytes, int, int, int]:
    """The windows of a tile that have changed `since` and are not on a `known` face's window.

    Returns a lattice cut down to hold them, its first column and row in the tile, and the work in windows.
    """
    tile = pyramid.tiles[index]
    rows, columns, pitch = int(tile[ROWS]), int(tile[COLUMNS]), tile[PITCH]
    wanted = np.zeros((rows, columns), np.uint8)
    cell_width, cell_height = pyramid.width / CELLS, pyramid.height / CELLS
    for row in range(int(tile[FIRST_ROW]), int(tile[END_ROW])):
        column, end = int(tile[FIRST_COLUMN]), int(tile[END_COLUMN])
        while column < end:
            start = column
            while column < end and changed_at[row, column] > since:
                column += 1
            if column > start:
                half_width = (column - start) * cell_width / 2 + pyramid.reach_x * pitch
                half_height = cell_height / 2 + pyramid.reach_y * pitch
                x, y = (start + column) / 2 * cell_width, (row + 0.5) * cell_height
                _paint(wanted, tile, x, y, half_width, half_height, 1)
            column += 1
    for face in range(len(known)):
        x, y, width, height = known[face, 0], known[face, 1], known[face, 2], known[face, 3]
        if width < 8 * pyramid.reach_x * pitch and 2 * pyramid.reach_x * pitch < width:
            _paint(wanted, tile, x, y, 0.3 * width, 0.3 * height, 0)
    left, right, top, bottom = columns, 0, rows, 0
    for row in range(rows):
        for column in range(columns):
            if wanted[row, column]:
                left, right, top, bottom = min(left, column), max(right, column + 1), min(top, row), row + 1
    across = max(right - left, 0)
    kept = np.zeros((max(bottom - top, 0), across + -across % LANES), np.uint8)
    work = 0
    for row in range(len(kept)):
        for column in range(across):
            kept[row, column] = wanted[top + row, left + column]
        for block in range(0, across, LANES):
            work += LANES * (bits(load(kept, row * kept.shape[1] + block) > 0) != 0)
    return kept, left, top, work


@inlined
def _paint(
    wanted: Bytes, tile: Doubles, x: float, y: float, half_width: float, half_height: float, mark: int
) -> None:
    """Mark the tile's windows whose centres lie in a rectangle of the frame."""
    first, end = _between(x - tile[X], half_width, tile[PITCH], wanted.shape[1])
    top, bottom = _between(y - tile[Y], half_height, tile[PITCH], wanted.shape[0])
    for row in range(top, bottom):
        for column in range(first, end):
            wanted[row, column] = mark


@inlined
def _between(middle: float, half: float, pitch: float, count: int) -> tuple[np.uint32, np.uint32]:
    low, high = (middle - half) / pitch + 1, (middle + half) / pitch + 1
    return np.uint32(min(low, count) if low > 0 else 0), np.uint32(min(high, count) if high > 0 else 0)


def scan_tile(
    cascade: Cascade, frame: Frame, x: float, y: float, scale: float, wanted: Bytes, stages: int, least: int
) -> list[tuple[float, float, float, float]]:
    """Leads among a lattice of windows whose first is centred on x, y: (strength, x, y, scale) for each.

    A lead is a window that passes `least` of the first `stages`, and no fewer than its neighbours do.
    """
    pixels: Any = frame.pixels
    zoom = scale * frame.zoom  # stored pixels for each of the tile's
    left, top = (
        round(x * frame.zoom - cascade.width / 2 * zoom),
        round(y * frame.zoom - cascade.height / 2 * zoom),
    )
    wanted_width = (wanted.shape[1] - 1) * STEP + cascade.width
    wanted_height = (wanted.shape[0] - 1) * STEP + cascade.height
    part = pixels[
        max(top, 0) : top + math.ceil(wanted_height * zoom) + 1,
        max(left, 0) : left + math.ceil(wanted_width * zoom) + 1,
    ]
    if min(part.shape[:2]) < zoom:
        return []
    small = cv2.resize(part, None, fx=1 / zoom, fy=1 / zoom)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small
    before, above = round(max(-left, 0) / zoom), round(max(-top, 0) / zoom)
    after = min(max(wanted_width - before - grey.shape[1], 0), math.ceil(_OVERHANG * cascade.width) + 1)
    below = min(max(wanted_height - above - grey.shape[0], 0), math.ceil(_OVERHANG * cascade.height) + 1)
    if before or above or after or below:
        grey = cv2.copyMakeBorder(grey, above, below, before, after, cv2.BORDER_REPLICATE)
    leads = _leads(scan(cascade, grey, wanted, 0, 0, _LEAST_DEVIATION, stages), least)
    return [
        (strength, x + i * STEP * scale, y + j * STEP * scale, scale) for j, i, strength in leads.tolist()
    ]


@kernel
def _leads(passed: Bytes, least: int) -> Ints:
    """Row, column and stages passed, for each peak of at least `least`."""
    rows, columns = passed.shape
    leads = np.empty((passed.size // 2 + 1, 3), np.int32)
    count = 0
    for row in range(rows):
        for block in range(0, columns, LANES):
            if not bits(load(passed, row * columns + block) >= least):
                continue
            for column in range(block, block + LANES):
                peak = passed[row, column] >= least
                for j in range(max(row - 1, 0), min(row + 2, rows)):
                    for i in range(max(column - 1, 0), min(column + 2, columns)):
                        earlier = j * columns + i < row * columns + column
                        peak &= passed[j, i] + earlier <= passed[row, column]
                if peak:
                    leads[count, 0], leads[count, 1], leads[count, 2] = row, column, passed[row, column]
                    count += 1
    return leads[:count]
