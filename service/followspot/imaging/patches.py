"""Resampling part of a frame to a small patch, at a cost that depends on the patch's size alone."""

import math

import numpy as np

from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.jit import Bytes, Floats, brief_kernel, inlined, kernel
from followspot.lanes import (
    LANES,
    Lanes,
    gather,
    lane_numbers,
    maximum,
    minimum,
    prefetch,
    spread,
    store,
    to_float,
    to_int,
)

BLUE_LUMA, GREEN_LUMA, RED_LUMA = 0.114, 0.587, 0.299

# From this many frame pixels to a patch pixel, along a side, one bilinear sample would alias.
_ALIASING_STEP = 2.0
_ROWS_AHEAD = 5  # of the patch: a frame is seldom in the cache, and a gather waits for one miss at a time


@inlined
def whole(frame: Frame) -> Region:
    return Region(frame.width / 2, frame.height / 2, float(frame.width), float(frame.height))


@inlined
def colour_at(pixels: Bytes, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Bilinear blue, green and red at sixteen points; outside the frame, the nearest edge's."""
    return _colour_between(pixels, x, y, 1)


@inlined
def _colour_between(pixels: Bytes, x: Lanes, y: Lanes, gap: int) -> tuple[Lanes, Lanes, Lanes]:
    """Interpolate four pixels round each point that are `gap` apart, which is less than either side."""
    rows, columns, channels = pixels.shape
    x = minimum(maximum(x, 0.0), columns - 1.0)
    y = minimum(maximum(y, 0.0), rows - 1.0)
    left = minimum(to_int(maximum(x - (gap - 1) / 2, 0.0)), columns - 1 - gap)
    top = minimum(to_int(maximum(y - (gap - 1) / 2, 0.0)), rows - 1 - gap)
    across, down = (x - to_float(left)) * (1 / gap), (y - to_float(top)) * (1 / gap)
    above = (top * columns + left) * channels
    below, right = above + gap * columns * channels, gap * channels
    # A gather reads four bytes. Those of the lower row end on its pixel, to stay inside the array.
    if right == 1:
        upper, lower = gather(pixels, above), gather(pixels, below - 2) >> 16
        grey = _blend(upper, upper >> 8, lower, lower >> 8, across, down)
        return grey, grey, grey
    spare = 4 - channels
    a, b = gather(pixels, above), gather(pixels, above + right)
    c, d = gather(pixels, below - spare) >> 8 * spare, gather(pixels, below + right - spare) >> 8 * spare
    blue = green = red = _blend(a, b, c, d, across, down)
    if channels == 3:
        green = _blend(a >> 8, b >> 8, c >> 8, d >> 8, across, down)
        red = _blend(a >> 16, b >> 16, c >> 16, d >> 16, across, down)
    return blue, green, red


@inlined
def _fetch(pixels: Bytes, x: float, y: float, gap: int) -> None:
    """Bring the pixels round a point into the cache."""
    rows, columns, channels = pixels.shape
    at = (int(min(max(y, 0.0), rows)) * columns + int(min(max(x, 0.0), columns))) * channels
    prefetch(pixels, at)
    prefetch(pixels, at + gap * columns * channels)


@inlined
def _blend(a: Lanes, b: Lanes, c: Lanes, d: Lanes, across: Lanes, down: Lanes) -> Lanes:
    """Interpolate the lowest bytes of four corners, given row by row."""
    upper, lower = to_float(a & 255), to_float(c & 255)
    upper += across * (to_float(b & 255) - upper)
    lower += across * (to_float(d & 255) - lower)
    return upper + down * (lower - upper)


@brief_kernel
def sample_colour(frame: Frame, region: Region, roll: float, rows: int, columns: int, fine: bool) -> Floats:
    """Blue, green and red planes of a region, turned clockwise by `roll` radians.

    Rows are padded to a multiple of LANES. Where the patch is much smaller than the region, each of its
    pixels is the mean of four of the frame's; or, at four times the cost, of sixteen if `fine`.
    """
    patch = np.empty((3, rows, columns + -columns % LANES), np.float32)
    step_x, step_y = region.width * frame.zoom / columns, region.height * frame.zoom / rows
    cos, sin = math.cos(roll), math.sin(roll)
    centre_x, centre_y = region.x * frame.zoom - 0.5, region.y * frame.zoom - 0.5
    taps = 2 if fine and max(step_x, step_y) > _ALIASING_STEP else 1
    widest = min(frame.pixels.shape[0], frame.pixels.shape[1]) - 1
    gap = 1 if fine else min(max(int(min(step_x, step_y) / 2 + 0.5), 1), widest)
    parts = int(min(abs(step_x), 3.0)) + 1  # about as many as the cache lines under a block
    plane, share = patch[0].size, 1 / (taps * taps)
    for row in range(rows):
        for column in range(0, columns, LANES):
            ahead = (row + _ROWS_AHEAD - rows / 2) * step_y
            for part in range(parts):
                along = (column + (part + 0.5) * LANES / parts - columns / 2) * step_x
                _fetch(
                    frame.pixels,
                    centre_x + along * cos - ahead * sin,
                    centre_y + along * sin + ahead * cos,
                    gap,
                )
            blue = green = red = spread(0.0)
            for tap in range(taps * taps):
                u = (to_float(lane_numbers()) + (column + (tap % taps + 0.5) / taps - columns / 2)) * step_x
                v = (row + (tap // taps + 0.5) / taps - rows / 2) * step_y
                b, g, r = _colour_between(
                    frame.pixels, u * cos + (centre_x - v * sin), u * sin + (centre_y + v * cos), gap
                )
                blue, green, red = blue + b, green + g, red + r
            start = row * patch.shape[2] + column
            store(patch, start, blue * share)
            store(patch, start + plane, green * share)
            store(patch, start + 2 * plane, red * share)
    return patch


@kernel
def sample_grey(frame: Frame, region: Region, roll: float, rows: int, columns: int, fine: bool) -> Bytes:
    """The brightness of a region, turned clockwise by `roll` radians, as `rows` by `columns` pixels."""
    colour = sample_colour(frame, region, roll, rows, columns, fine)
    grey = np.empty((rows, columns), np.uint8)
    for row in range(rows):
        for column in range(columns):
            blue, green, red = colour[0, row, column], colour[1, row, column], colour[2, row, column]
            grey[row, column] = np.uint8(BLUE_LUMA * blue + GREEN_LUMA * green + RED_LUMA * red + 0.5)
    return grey
