"""Histograms of gradient directions: sixteen directions, one to a lane."""

import math

import numpy as np

from followspot.imaging.patches import BLUE_LUMA, GREEN_LUMA, RED_LUMA
from followspot.jit import Floats, inlined, kernel
from followspot.lanes import LANES, load, maximum, square_root, store

BIN_ANGLE = 2 * math.pi / LANES
_COS = np.cos(BIN_ANGLE * np.arange(LANES)).astype(np.float32)
_SIN = np.sin(BIN_ANGLE * np.arange(LANES)).astype(np.float32)

# A gradient votes for the directions within 1.3 bins of its own, by how far its projection on each exceeds
# this share of its length. That needs no arctangent. The votes sum to about a fifth of the length.
_REACH = math.cos(1.3 * BIN_ANGLE)

# Brightness is compressed to GAIN * sqrt(grey + OFFSET), so that edges in shadow count.
_GAIN, _OFFSET = 22.0, 30.0


@inlined
def _compress(patch: Floats, grey: Floats) -> None:
    """Fill `grey` with the patch's brightness, inside a border that repeats its edge."""
    side = patch.shape[1]
    plane = side * side
    for row in range(side):
        for column in range(0, side, LANES):
            at = row * side + column
            value = load(patch, at) * BLUE_LUMA + load(patch, at + plane) * GREEN_LUMA
            value += load(patch, at + 2 * plane) * RED_LUMA
            store(grey, (row + 1) * (side + 2) + column + 1, square_root(value + _OFFSET) * _GAIN)
    for index in range(1, side + 1):
        grey[index, 0], grey[index, side + 1] = grey[index, 1], grey[index, side]
        grey[0, index], grey[side + 1, index] = grey[1, index], grey[side, index]


@inlined
def count_directions(patch: Floats, cell: int, grey: Floats, gradients: Floats, votes: Floats) -> None:
    """Fill `votes` with the gradient strength by direction in each `cell` by `cell` block of a square patch.

    `grey` (two more than the patch a side) and `gradients` (3 * cell rows of the patch) are scratch space.
    """
    side, cells = patch.shape[1], len(votes)
    _compress(patch, grey)
    cos, sin = load(_COS, 0), load(_SIN, 0)
    for band in range(cells):
        for row in range(cell):
            for column in range(0, side, LANES):
                at = (band * cell + row + 1) * (side + 2) + column + 1
                across = load(grey, at + 1) - load(grey, at - 1)
                down = load(grey, at + side + 2) - load(grey, at - side - 2)
                at = 3 * row * side + column
                store(gradients, at, across)
                store(gradients, at + side, down)
                store(gradients, at + 2 * side, square_root(across * across + down * down) * _REACH)
        for block in range(cells):
            sums = cos * 0.0
            for row in range(cell):
                for offset in range(cell):
                    pixel = np.uint64(block * cell + offset)
                    along = sin * gradients[3 * row + 1, pixel] - gradients[3 * row + 2, pixel]
                    sums += maximum(cos * gradients[3 * row, pixel] + along, 0.0)
            store(votes, (band * cells + block) * LANES, sums)


@kernel
def smooth(values: Floats, side_weight: float) -> Floats:
    """Blend each cell of a square map with its eight neighbours, by weights that sum to 1."""
    cells, middle = len(values), 1 - 2 * side_weight
    result = np.empty(values.shape, np.float32)
    for row in range(cells):
        here, above, below = row * cells, max(row - 1, 0) * cells, min(row + 1, cells - 1) * cells
        before = now = after = load(values, 0)
        for column in range(cells + 1):
            if column < cells:
                sides = load(values, (above + column) * LANES) + load(values, (below + column) * LANES)
                after = sides * side_weight + load(values, (here + column) * LANES) * middle
            if column:
                store(result, (here + column - 1) * LANES, (before + after) * side_weight + now * middle)
            before, now = now if column else after, after
    return result
