"""The 2-D Fourier transform of a GRID by GRID map, for sixteen real channels at once.

A map has the shape (GRID, GRID, LANES). Its spectrum has the shape (GRID, HALF, 2, LANES): vertical
frequency, the horizontal frequencies that a real signal does not repeat, real and imaginary part, channel.
"""

import numpy as np

from followspot.jit import Floats, inlined, kernel
from followspot.lanes import LANES, Lanes, load, store

GRID = 32
HALF = GRID // 2 + 1
MAP_SHAPE = (GRID, GRID, LANES)
SPECTRUM_SHAPE = (GRID, HALF, 2, LANES)

_BITS = GRID.bit_length() - 1
_REVERSED = np.array([int(f"{index:0{_BITS}b}"[::-1], 2) for index in range(GRID)])
_COS = np.cos(2 * np.pi * np.arange(GRID) / GRID).astype(np.float32)
_SIN = -np.sin(2 * np.pi * np.arange(GRID) / GRID).astype(np.float32)


@inlined
def read(values: Floats, index: int) -> tuple[Lanes, Lanes]:
    """The real and imaginary parts of the complex value at a flat index."""
    return load(values, 2 * LANES * index), load(values, 2 * LANES * index + LANES)


@inlined
def write(values: Floats, index: int, real: Lanes, imaginary: Lanes) -> None:
    store(values, 2 * LANES * index, real)
    store(values, 2 * LANES * index + LANES, imaginary)


@inlined
def _butterflies(line: Floats) -> None:
    """Cooley and Tukey's transform in place, of GRID complex values given in bit-reversed order."""
    for level in range(_BITS):
        span = 1 << level
        for pair in range(GRID // 2):
            offset = pair & (span - 1)
            first = 2 * pair - offset
            turn = offset << (_BITS - 1 - level)
            a_real, a_imaginary = read(line, first)
            b_real, b_imaginary = read(line, first + span)
            real = b_real * _COS[turn] - b_imaginary * _SIN[turn]
            imaginary = b_real * _SIN[turn] + b_imaginary * _COS[turn]
            write(line, first, a_real + real, a_imaginary + imaginary)
            write(line, first + span, a_real - real, a_imaginary - imaginary)


@kernel
def transform(values: Floats, spectrum: Floats) -> None:
    """Write the spectrum of a map."""
    line = np.empty((1, GRID, 2, LANES), np.float32)
    for row in range(0, GRID, 2):
        # Two real rows go through as one complex row, and are parted by their symmetry.
        for column in range(GRID):
            start = (row * GRID + column) * LANES
            write(line, _REVERSED[column], load(values, start), load(values, start + GRID * LANES))
        _butterflies(line)
        for column in range(HALF):
            a_real, a_imaginary = read(line, column)
            b_real, b_imaginary = read(line, -column % GRID)
            write(spectrum, row * HALF + column, (a_real + b_real) * 0.5, (a_imaginary - b_imaginary) * 0.5)
            write(
                spectrum,
                (row + 1) * HALF + column,
                (a_imaginary + b_imaginary) * 0.5,
                (b_real - a_real) * 0.5,
            )
    for column in range(HALF):
        for row in range(GRID):
            real, imaginary = read(spectrum, row * HALF + column)
            write(line, _REVERSED[row], real, imaginary)
        _butterflies(line)
        for row in range(GRID):
            real, imaginary = read(line, row)
            write(spectrum, row * HALF + column, real, imaginary)


@kernel
def invert(spectrum: Floats, values: Floats) -> None:
    """Write the map that has this spectrum, which is used up.

    An inverse transform is a forward one with the real and imaginary parts swapped before and after.
    """
    line = np.empty((1, GRID, 2, LANES), np.float32)
    for column in range(HALF):
        for row in range(GRID):
            real, imaginary = read(spectrum, row * HALF + column)
            write(line, _REVERSED[row], imaginary, real)
        _butterflies(line)
        for row in range(GRID):
            imaginary, real = read(line, row)
            write(spectrum, row * HALF + column, real, imaginary)
    for row in range(0, GRID, 2):
        for column in range(HALF):
            a_real, a_imaginary = read(spectrum, row * HALF + column)
            b_real, b_imaginary = read(spectrum, (row + 1) * HALF + column)
            write(line, _REVERSED[-column % GRID], b_real - a_imaginary, a_real + b_imaginary)
            write(line, _REVERSED[column], a_imaginary + b_real, a_real - b_imaginary)
        _butterflies(line)
        for column in range(GRID):
            lower, upper = read(line, column)
            start = (row * GRID + column) * LANES
            store(values, start, upper * (1 / GRID**2))
            store(values, start + GRID * LANES, lower * (1 / GRID**2))
