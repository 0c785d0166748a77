"""Resampling part of a frame to a small patch, at a cost that depends on the patch's size alone."""

import math

import numpy as np

from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.jit import Bytes, Floats, inlined, kernel
from followspot.lanes import (
    LANES,
    Lanes,
    gather,
    lane_numbers,
    maximum,
    minimum,
    spread,
    store,
    to_float,
    to_int,
)

BLUE_LUMA, GREEN_LUMA, RED_LUMA = 0.114, 0.587, 0.299

# A patch pixel that covers more frame pixels than this, along a side, is the mean of four samples.
_ALIASING_STEP = 2.0


@inlined
def colour_at(pixels: Bytes, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Bilinear blue, green and red at sixteen points; outside the frame, the nearest edge's."""
    rows, columns, channels = pixels.shape
    x = minimum(maximum(x, 0.0), columns - 1.0)
    y = minimum(maximum(y, 0.0), rows - 1.0)
    left, top = minimum(to_int(x), columns - 2), minimum(to_int(y), rows - 2)
    across, down = x - to_float(left), y - to_float(top)
    above = (top * columns + left) * channels
    below = above + columns * channels
    # A gather reads four bytes, so those near the array's end are read from the byte before, and shifted.
    if channels == 1:
        upper, lower = gather(pixels, above), gather(pixels, below - 2) >> 16
        grey = _blend(upper, upper >> 8, lower, lower >> 8, across, down)
        return grey, grey, grey
    a, b = gather(pixels, above), gather(pixels, above + 3)
    c, d = gather(pixels, below), gather(pixels, below + 2) >> 8
    return (
        _blend(a, b, c, d, across, down),
        _blend(a >> 8, b >> 8, c >> 8, d >> 8, across, down),
        _blend(a >> 16, b >> 16, c >> 16, d >> 16, across, down),
    )


@inlined
def _blend(a: Lanes, b: Lanes, c: Lanes, d: Lanes, across: Lanes, down: Lanes) -> Lanes:
    """Interpolate the lowest bytes of four corners, given row by row."""
    upper, lower = to_float(a & 255), to_float(c & 255)
    upper += across * (to_float(b & 255) - upper)
    lower += across * (to_float(d & 255) - lower)
    return upper + down * (lower - upper)


@kernel
def sample_colour(frame: Frame, region: Region, roll: float, rows: int, columns: int) -> Floats:
    """Blue, green and red planes of a region, turned clockwise by `roll` radians.

    Rows are padded to a multiple of LANES.
    """
    patch = np.empty((3, rows, columns + -columns % LANES), np.float32)
    step_x, step_y = region.width * frame.zoom / columns, region.height * frame.zoom / rows
    cos, sin = math.cos(roll), math.sin(roll)
    centre_x, centre_y = region.x * frame.zoom - 0.5, region.y * frame.zoom - 0.5
    taps = 2 if max(step_x, step_y) > _ALIASING_STEP else 1
    plane, share = patch[0].size, 1 / (taps * taps)
    for row in range(rows):
        for column in range(0, columns, LANES):
            blue = green = red = spread(0.0)
            for tap in range(taps * taps):
                u = (to_float(lane_numbers()) + (column + (tap % taps + 0.5) / taps - columns / 2)) * step_x
                v = (row + (tap // taps + 0.5) / taps - rows / 2) * step_y
                b, g, r = colour_at(
                    frame.pixels, u * cos + (centre_x - v * sin), u * sin + (centre_y + v * cos)
                )
                blue, green, red = blue + b, green + g, red + r
            start = row * patch.shape[2] + column
            store(patch, start, blue * share)
            store(patch, start + plane, green * share)
            store(patch, start + 2 * plane, red * share)
    return patch


@kernel
def sample_grey(frame: Frame, region: Region, roll: float, rows: int, columns: int) -> Bytes:
    """The brightness of a region, turned clockwise by `roll` radians, as `rows` by `columns` pixels."""
    colour = sample_colour(frame, region, roll, rows, columns)
    grey = np.empty((rows, columns), np.uint8)
    for row in range(rows):
        for column in range(columns):
            blue, green, red = colour[0, row, column], colour[1, row, column], colour[2, row, column]
            grey[row, column] = np.uint8(BLUE_LUMA * blue + GREEN_LUMA * green + RED_LUMA * red + 0.5)
    return grey
