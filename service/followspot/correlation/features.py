"""What the filter sees: 32 channels of gradient directions and colour names, on a GRID by GRID map."""

import numpy as np

from followspot.correlation.fourier import GRID, MAP_SHAPE
from followspot.correlation.gradients import count_directions, smooth
from followspot.jit import Floats, inlined, kernel
from followspot.lanes import (
    LANES,
    gather,
    lane_numbers,
    load,
    minimum,
    spread,
    square_root,
    store,
    swap_halves,
    total,
    where,
)

CELL = 3  # patch pixels a side
SIDE = GRID * CELL
GROUPS = 2  # of sixteen channels

_BLUR = 0.12  # the share of a cell's votes that goes to each side
_FLAT = 3.6  # votes: contrast normalisation does not amplify a cell much weaker than this
_CLIP = 0.4  # no normalised direction counts for more
_UNSIGNED_WEIGHT = 0.7
_COLOUR_WEIGHT = 0.6
_NAME_RADIUS = 25.0  # levels: how softly a colour is shared between names

# Black, white, grey, red, yellow, green, blue and skin: half the brightness, red - green, yellow - blue.
_NAMES = [
    (10, 0, 0),
    (112, 0, 0),
    (60, 0, 0),
    (45, 90, 45),
    (85, 10, 90),
    (55, -40, 25),
    (50, -25, -60),
    (70, 40, 40),
]
_NAME_AXES = np.ascontiguousarray(np.tile(np.array(_NAMES, np.float32).T, 2))

# Hann's window, which fades the map's edges so that it can be treated as periodic.
_HANN = np.hanning(GRID + 2)[1:-1].astype(np.float32)
_PLATEAU = 4.0


@inlined
def _opponent_colours(patch: Floats, line: Floats, colours: Floats) -> None:
    """Fill `colours` with each cell's mean colour, on the axes of the names."""
    for row in range(GRID):
        for channel in range(3):
            for column in range(0, SIDE, LANES):
                sums = spread(0.0)
                for offset in range(CELL):
                    sums += load(patch, (channel * SIDE + row * CELL + offset) * SIDE + column)
                store(line, channel * SIDE + column, sums * (1 / CELL**2))
        for column in range(0, GRID, LANES):
            blue = green = red = spread(0.0)
            for offset in range(CELL):
                at = (lane_numbers() + column) * CELL + offset
                blue, green, red = (
                    blue + gather(line, at),
                    green + gather(line, at + SIDE),
                    red + gather(line, at + 2 * SIDE),
                )
            store(colours, row * GRID + column, (blue + green + red) * (1 / 6))
            store(colours, (GRID + row) * GRID + column, red - green)
            store(colours, (2 * GRID + row) * GRID + column, (red + green) * 0.5 - blue)


@inlined
def _contrast_gains(votes: Floats, energy: Floats, gains: Floats) -> None:
    """Fill `gains` with one over the root mean energy of 3 by 3 cells. `energy` has a border."""
    for row in range(GRID):
        for column in range(GRID):
            signed = load(votes, (row * GRID + column) * LANES)
            energy[row + 1, column + 1] = total(signed * (signed + swap_halves(signed)))
    for row in range(GRID):
        for column in range(0, GRID, LANES):
            sums = spread(_FLAT**2)
            for down in range(3):
                for across in range(3):
                    weight = (1 + down % 2) * (1 + across % 2) / 16
                    sums += load(energy, (row + down) * (GRID + 2) + column + across) * weight
            store(gains, row * GRID + column, 1.0 / square_root(sums))


@kernel
def describe(patch: Floats) -> Floats:
    """Two maps of a SIDE by SIDE patch: signed directions; and unsigned directions beside colour names."""
    scratch, votes = np.empty((3 * CELL, SIDE), np.float32), np.empty(MAP_SHAPE, np.float32)
    count_directions(patch, CELL, np.empty((SIDE + 2, SIDE + 2), np.float32), scratch, votes)
    votes = smooth(votes, _BLUR)
    gains, colours = np.empty((GRID, GRID), np.float32), np.empty((3, GRID, GRID), np.float32)
    _contrast_gains(votes, np.zeros((GRID + 2, GRID + 2), np.float32), gains)
    _opponent_colours(patch, scratch, colours)
    maps = np.empty((GROUPS, *MAP_SHAPE), np.float32)
    for row in range(GRID):
        for column in range(GRID):
            at = (row * GRID + column) * LANES
            signed = load(votes, at) * gains[row, column]
            unsigned = minimum(signed + swap_halves(signed), _CLIP) * _UNSIGNED_WEIGHT
            distances = spread(_NAME_RADIUS**2)
            for axis in range(3):
                difference = load(_NAME_AXES, axis * LANES) - colours[axis, row, column]
                distances += difference * difference
            nearness = 1.0 / (distances * distances)
            names = nearness * (np.float32(2 * _COLOUR_WEIGHT) / total(nearness))  # each name is in two lanes
            fade = min(_HANN[row] * _PLATEAU, 1.0) * min(_HANN[column] * _PLATEAU, 1.0)
            store(maps, at, minimum(signed, _CLIP) * fade)
            second = where(lane_numbers() < LANES // 2, unsigned, names)
            store(maps, at + GRID * GRID * LANES, second * fade)
    return maps
