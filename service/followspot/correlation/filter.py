"""A correlation filter that is confined to the target, and changes a little at each lesson.

The filter and its samples are spectra of GROUPS maps. It answers with a map whose centre,
(GRID / 2, GRID / 2), stands for no shift.
"""

import math

import numpy as np

from followspot.correlation.features import GROUPS
from followspot.correlation.fourier import (
    GRID,
    HALF,
    MAP_SHAPE,
    SPECTRUM_SHAPE,
    invert,
    read,
    transform,
    write,
)
from followspot.jit import Floats, inlined, kernel
from followspot.lanes import LANES, Lanes, load, spread, store, total

SHAPE = (GROUPS, *SPECTRUM_SHAPE)

_FREQUENCIES = GRID * HALF
_STIFFNESS = 120.0  # added to each frequency's power, so that weak ones are not fitted
_MASK_REACH = 1.12  # half box sizes from the centre at which the mask has fallen to 1/e


@kernel
def to_spectra(maps: Floats) -> Floats:
    spectra = np.empty(SHAPE, np.float32)
    for group in range(GROUPS):
        transform(maps[group], spectra[group])
    return spectra


@inlined
def _correlate(weights: Floats, sample: Floats, frequency: int) -> tuple[Lanes, Lanes]:
    """conj(W) X at one frequency; the lanes are still to be summed."""
    real = imaginary = spread(0.0)
    for group in range(GROUPS):
        w_real, w_imaginary = read(weights, group * _FREQUENCIES + frequency)
        x_real, x_imaginary = read(sample, group * _FREQUENCIES + frequency)
        real += w_real * x_real + w_imaginary * x_imaginary
        imaginary += w_real * x_imaginary - w_imaginary * x_real
    return real, imaginary


@kernel
def respond(weights: Floats, sample: Floats) -> Floats:
    """How well the target matches at each shift: about 1 for a perfect match."""
    product, channels = np.empty(SPECTRUM_SHAPE, np.float32), np.empty(MAP_SHAPE, np.float32)
    for frequency in range(_FREQUENCIES):
        real, imaginary = _correlate(weights, sample, frequency)
        write(product, frequency, real, imaginary)
    invert(product, channels)
    response = np.empty((GRID, GRID), np.float32)
    for row in range(GRID):
        for column in range(GRID):
            value = total(load(channels, (row * GRID + column) * LANES))
            response[(row + GRID // 2) % GRID, (column + GRID // 2) % GRID] = value
    return response


@inlined
def _gaussian_spectrum(shift: float, spread_cells: float, result: Floats) -> None:
    """Along one axis: the real and imaginary parts of the spectrum of a bell of height 1."""
    for index in range(GRID):
        speed = 2 * math.pi * ((index + GRID // 2) % GRID - GRID // 2) / GRID
        size = math.sqrt(2 * math.pi) * spread_cells * math.exp(-((speed * spread_cells) ** 2) / 2)
        result[0, index], result[1, index] = size * math.cos(speed * shift), -size * math.sin(speed * shift)


@inlined
def _steepest_step(weights: Floats, sample: Floats, bells: Floats, errors: Floats, step: Floats) -> None:
    """Fill `step` with the least change that gives the wanted answer, and `errors` with what it mends."""
    for frequency in range(_FREQUENCIES):
        row, column = divmod(frequency, HALF)
        real, imaginary = _correlate(weights, sample, frequency)
        gain = np.float32(1) / (total(_correlate(sample, sample, frequency)[0]) + np.float32(_STIFFNESS))
        # E = (Y - conj(W) X) / (|X|^2 + stiffness)
        e_real = (
            bells[0, 0, column] * bells[1, 0, row] - bells[0, 1, column] * bells[1, 1, row] - total(real)
        ) * gain
        e_imaginary = (
            bells[0, 0, column] * bells[1, 1, row] + bells[0, 1, column] * bells[1, 0, row] - total(imaginary)
        ) * gain
        errors[frequency, 0], errors[frequency, 1], errors[frequency, 2] = e_real, e_imaginary, gain
        for group in range(GROUPS):
            # step = X conj(E)
            x_real, x_imaginary = read(sample, group * _FREQUENCIES + frequency)
            real, imaginary = (
                x_real * e_real + x_imaginary * e_imaginary,
                x_imaginary * e_real - x_real * e_imaginary,
            )
            write(step, group * _FREQUENCIES + frequency, real, imaginary)


@inlined
def _confine(values: Floats, width: float, height: float) -> None:
    """Fade a map to nothing outside a centred box of that many cells."""
    for row in range(GRID):
        v = (row - (GRID - 1) / 2) / (height / 2 * _MASK_REACH)
        for column in range(GRID):
            u = (column - (GRID - 1) / 2) / (width / 2 * _MASK_REACH)
            # (1 - r^4 / 8)^8 is exp(-r^4), but for ending at zero
            weight = np.float32(max(1 - (u * u + v * v) ** 2 / 8, 0.0))
            at = (row * GRID + column) * LANES
            store(values, at, load(values, at) * weight**8)


@inlined
def _best_length(step: Floats, sample: Floats, errors: Floats) -> float:
    """The multiple of `step` that leaves the least error."""
    along, square = spread(0.0), 1e-20
    for frequency in range(_FREQUENCIES):
        real, imaginary = _correlate(step, sample, frequency)
        along += real * errors[frequency, 0] + imaginary * errors[frequency, 1]
        square += (total(real) ** 2 + total(imaginary) ** 2) * errors[frequency, 2]
    return float(total(along)) / square


@kernel
def learn_filter(
    weights: Floats,
    sample: Floats,
    x: float,
    y: float,
    width: float,
    height: float,
    sharpness: float,
    rate: float,
) -> None:
    """Move `rate` of the way to answering this sample with a bell at the shift x, y. Lengths are in cells.

    This is one step of descent on the squared error, whitened by the sample's power. Confining the step, and
    not the filter, keeps the background out at the cost of one transform each way.
    """
    bells, errors = np.empty((2, 2, GRID), np.float32), np.empty((_FREQUENCIES, 3), np.float32)
    step, values = np.empty(SHAPE, np.float32), np.empty(MAP_SHAPE, np.float32)
    _gaussian_spectrum(x, sharpness, bells[0])
    _gaussian_spectrum(y, sharpness, bells[1])
    _steepest_step(weights, sample, bells, errors, step)
    for group in range(GROUPS):
        invert(step[group], values)
        _confine(values, width, height)
        transform(values, step[group])
    length = rate * _best_length(step, sample, errors)
    for at in range(0, weights.size, LANES):
        store(weights, at, load(weights, at) + load(step, at) * length)
