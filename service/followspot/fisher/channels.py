"""Planes of brightness, colour and edges that barely change with exposure, for features to sum over."""

import numpy as np

from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.imaging.integral import integrate
from followspot.imaging.patches import BLUE_LUMA, GREEN_LUMA, RED_LUMA, sample_colour
from followspot.jit import Bytes, Floats, Ints, brief_kernel, inlined
from followspot.lanes import LANES, Lanes, load, maximum, spread, square_root, store, to_int, total

CHANNELS = 9
BRIGHTNESS, RED_GREEN, GREEN_BLUE, SLOPE_X, SLOPE_Y = range(5)
FIRST_EDGE = 5  # then four orientations, 45 degrees apart
ZERO = 128  # in the planes before the edges, which are signed

_DIAGONAL = 0.5**0.5
_NOISE = 2.0  # grey levels: smaller differences count for little
_DARK = 0.25  # of the target's brightness: darker pixels have little colour
_REFERENCE_ROWS = 12  # in the middle of a patch, LANES wide: where the target's exposure is read


@inlined
def _contrast(difference: Lanes, scale: Lanes) -> Lanes:
    return to_int(difference * (ZERO - 1) / scale + (ZERO + 0.5))


@inlined
def _edge(along: Lanes, slope: Lanes, scale: Lanes) -> Lanes:
    """The strength of a gradient within 45 degrees of a direction, either way, given its part along it."""
    return to_int(maximum(abs(along) - slope * _DIAGONAL, 0.0) * (255 / (1 - _DIAGONAL)) / scale)


@brief_kernel
def split_channels(colour: Floats) -> Bytes:
    """CHANNELS planes, one under another, from a square BGR patch whose side is a multiple of LANES.

    A plane's outermost pixels have no true gradient.
    """
    side = colour.shape[1]
    plane = side * side
    grey = np.zeros(plane + 2 * side, np.float32)  # with a spare row above and below
    for at in range(0, plane, LANES):
        blue, green, red = load(colour, at), load(colour, plane + at), load(colour, 2 * plane + at)
        store(grey, side + at, blue * BLUE_LUMA + green * GREEN_LUMA + red * RED_LUMA)

    levels = slopes = spread(0.0)
    for row in range(_REFERENCE_ROWS):
        at = (1 + (side - _REFERENCE_ROWS) // 2 + row) * side + (side - LANES) // 2
        x, y = load(grey, at + 1) - load(grey, at - 1), load(grey, at + side) - load(grey, at - side)
        levels, slopes = levels + load(grey, at), slopes + square_root(x * x + y * y)
    level, usual_slope = total(levels) / (LANES * _REFERENCE_ROWS), total(slopes) / (LANES * _REFERENCE_ROWS)

    planes = np.empty((CHANNELS * side, side), np.uint8)
    for at in range(0, plane, LANES):
        blue, green, red = load(colour, at), load(colour, plane + at), load(colour, 2 * plane + at)
        here, dark = load(grey, side + at), level * _DARK + _NOISE
        store(planes, BRIGHTNESS * plane + at, _contrast(here - level, here + (level + _NOISE)))
        store(planes, RED_GREEN * plane + at, _contrast(red - green, red + green + dark))
        store(planes, GREEN_BLUE * plane + at, _contrast(green - blue, green + blue + dark))
        x, y = (
            load(grey, side + at + 1) - load(grey, side + at - 1),
            load(grey, 2 * side + at) - load(grey, at),
        )
        slope = square_root(x * x + y * y)
        scale = slope + (usual_slope + _NOISE)
        store(planes, SLOPE_X * plane + at, _contrast(x, scale))
        store(planes, SLOPE_Y * plane + at, _contrast(y, scale))
        for turn, along in enumerate((x, (x + y) * _DIAGONAL, y, (y - x) * _DIAGONAL)):
            store(planes, (FIRST_EDGE + turn) * plane + at, _edge(along, slope, scale))
    return planes


def channel_table(frame: Frame, region: Region, roll: float, side: int, fine: bool = True) -> Ints:
    """The integral image of a region's planes, each `side` pixels square. `fine` is `sample_colour`'s."""
    return integrate(split_channels(sample_colour(frame, region, roll, side, side, fine)), 1)
