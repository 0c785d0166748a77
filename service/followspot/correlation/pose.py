"""Size, aspect ratio and roll, each by a one-dimensional correlation filter, after Danelljan's scale filter.

Such a filter sees a ladder: the target's outline at RUNGS steps along its axis. All outlines are read from
one map of gradient directions, so a rung costs a few hundred loads, and no pixels are resampled for it.
"""

import math

import numpy as np

from followspot.correlation.gradients import BIN_ANGLE, count_directions, smooth
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.imaging.patches import sample_colour
from followspot.jit import Doubles, Floats, Ints, inlined, kernel
from followspot.lanes import (
    LANES,
    from_next,
    from_previous,
    lane_numbers,
    load,
    maximum,
    minimum,
    spread,
    square_root,
    store,
    to_float,
    to_int,
    total,
)
from followspot.stateful import Stateful

SIZE, ASPECT, ROLL = range(3)
_STEPS = np.array([0.045, 0.08, 0.1])  # between rungs: log size, log aspect, radians

_SIDE, _CELL = 64, 2  # patch pixels
_CELLS = _SIDE // _CELL
_FIELD = 1.7  # box sizes across the patch
_OUTLINE = 1.1  # box sizes across an outline
_POINTS = 12  # along each side of an outline
_LENGTH = _POINTS * _POINTS * LANES
_BLUR = 0.15
_FLAT = 3.0  # votes

_RUNGS = 9
_HARMONICS = _RUNGS // 2 + 1
_BELL = 0.8  # rungs: the deviation of the answer that a filter is taught
_RIDGE = 0.003  # of the mean power
_STICKINESS = 0.01  # taken from the answer for each squared rung of change

_RUNG_NUMBERS = np.arange(_RUNGS) - _RUNGS // 2
_SHIFTS = np.linspace(-3, 3, 121)  # rungs: the answers that a filter can give


def _tables() -> tuple[Floats, Doubles]:
    """From a ladder to its windowed spectrum, and from a cross-spectrum to the answer at each of _SHIFTS."""
    speeds = 2j * np.pi * np.arange(_HARMONICS)[:, None] / _RUNGS
    forward = np.exp(-speeds * _RUNG_NUMBERS)
    bell = (forward * np.exp(-((_RUNG_NUMBERS / _BELL) ** 2) / 2)).sum(axis=1).real
    bell[1:] *= 2  # for the negative frequencies
    forward, back = forward * np.hanning(_RUNGS + 2)[1:-1], np.exp(speeds * _SHIFTS) * bell[:, None] / _RUNGS
    return np.stack([forward.real, forward.imag], 1).astype(np.float32), np.stack([back.real, back.imag], 1)


_FORWARD, _BACK = _tables()


class PoseFilters(Stateful):
    saved = ("templates", "powers")

    def __init__(self) -> None:
        self.templates = np.zeros((3, _HARMONICS, 2, _LENGTH), np.float32)
        self.powers = np.zeros((3, _HARMONICS))

    def measure(self, outlines: Floats, change: Doubles, axis: int) -> tuple[float, float]:
        """How much further than `change` the target has gone along an axis, and how well it matches there."""
        return _measure(outlines, change, axis, self.templates, self.powers)

    def learn(self, outlines: Floats, change: Doubles, axis: int, rate: float) -> None:
        """Take it that the target's pose is `change` from that of the map."""
        _learn(outlines, change, axis, self.templates, self.powers, rate)


@kernel
def map_outlines(frame: Frame, region: Region, roll: float) -> Floats:
    """Gradient directions round a box. Each cell's are normalised, and have a mean of zero."""
    field = Region(region.x, region.y, region.width * _FIELD, region.height * _FIELD)
    patch, votes = (
        sample_colour(frame, field, roll, _SIDE, _SIDE, False),
        np.empty((_CELLS, _CELLS, LANES), np.float32),
    )
    grey, gradients = np.empty((_SIDE + 2, _SIDE + 2), np.float32), np.empty((3 * _CELL, _SIDE), np.float32)
    count_directions(patch, _CELL, grey, gradients, votes)
    votes = smooth(votes, _BLUR)
    for at in range(0, votes.size, LANES):
        value = load(votes, at)
        value = square_root(value * (np.float32(1) / (total(value) + np.float32(_FLAT))))
        store(votes, at, value - total(value) * np.float32(1 / LANES))
    return votes


@inlined
def _outline(
    outlines: Floats, size: float, aspect: float, roll: float, cells: Ints, shares: Floats, rung: Floats
) -> None:
    """Fill `rung` with the map's values at a grid of points, as a target with that pose would have them."""
    pitch = _CELLS / _FIELD * _OUTLINE / _POINTS
    step_x, step_y = pitch * math.exp(size + aspect / 2), pitch * math.exp(size - aspect / 2)
    cos, sin = math.cos(roll), math.sin(roll)
    turn = min(abs(roll) / BIN_ANGLE, 1.0)
    u = (to_float(lane_numbers()) - (_POINTS - 1) / 2) * step_x
    for row in range(_POINTS):
        v = (row - (_POINTS - 1) / 2) * step_y
        x = minimum(maximum(u * cos + ((_CELLS - 1) / 2 - v * sin), 0.0), _CELLS - 1.001)
        y = minimum(maximum(u * sin + ((_CELLS - 1) / 2 + v * cos), 0.0), _CELLS - 1.001)
        store(cells, 0, (to_int(y) * _CELLS + to_int(x)) * LANES)
        store(shares, 0, x - to_float(to_int(x)))
        store(shares, LANES, y - to_float(to_int(y)))
        for column in range(_POINTS):
            at = cells[column]
            upper, lower = load(outlines, at), load(outlines, at + _CELLS * LANES)
            upper += (load(outlines, at + LANES) - upper) * shares[0, column]
            lower += (load(outlines, at + (_CELLS + 1) * LANES) - lower) * shares[0, column]
            value = upper + (lower - upper) * shares[1, column]
            value += ((from_next(value) if roll > 0 else from_previous(value)) - value) * turn
            store(rung, (row * _POINTS + column) * LANES, value)


@kernel
def _ladder_spectrum(outlines: Floats, change: Doubles, axis: int) -> Floats:
    ladder, pose = np.empty((_RUNGS, _LENGTH), np.float32), change.copy()
    cells, shares = np.empty(LANES, np.int32), np.empty((2, LANES), np.float32)
    for rung in range(_RUNGS):
        pose[axis] = change[axis] + _RUNG_NUMBERS[rung] * _STEPS[axis]
        _outline(outlines, pose[SIZE], pose[ASPECT], pose[ROLL], cells, shares, ladder[rung])
    spectrum = np.empty((_HARMONICS, 2, _LENGTH), np.float32)
    for at in range(0, _LENGTH, LANES):
        for harmonic in range(_HARMONICS):
            real = imaginary = spread(0.0)
            for rung in range(_RUNGS):
                value = load(ladder, rung * _LENGTH + at)
                real += value * _FORWARD[harmonic, 0, rung]
                imaginary += value * _FORWARD[harmonic, 1, rung]
            store(spectrum, 2 * harmonic * _LENGTH + at, real)
            store(spectrum, (2 * harmonic + 1) * _LENGTH + at, imaginary)
    return spectrum


@kernel
def _learn(
    outlines: Floats, change: Doubles, axis: int, templates: Floats, powers: Doubles, rate: float
) -> None:
    spectrum, template = _ladder_spectrum(outlines, change, axis), templates[axis]
    for harmonic in range(_HARMONICS):
        power = spread(0.0)
        for at in range(2 * harmonic * _LENGTH, 2 * (harmonic + 1) * _LENGTH, LANES):
            value, old = load(spectrum, at), load(template, at)
            power += value * value
            store(template, at, old + (value - old) * rate)
        powers[axis, harmonic] += (total(power) - powers[axis, harmonic]) * rate


@kernel
def _measure(
    outlines: Floats, change: Doubles, axis: int, templates: Floats, powers: Doubles
) -> tuple[float, float]:
    spectrum, template = _ladder_spectrum(outlines, change, axis), templates[axis]
    ridge, answers = 1e-6, np.zeros(len(_SHIFTS))
    for harmonic in range(_HARMONICS):
        ridge += abs(powers[axis, harmonic]) * _RIDGE / _HARMONICS
    for harmonic in range(_HARMONICS):
        # answer = Y conj(T) Z / (|T|^2 + ridge)
        real = imaginary = spread(0.0)
        for at in range(2 * harmonic * _LENGTH, (2 * harmonic + 1) * _LENGTH, LANES):
            t_real, t_imaginary = load(template, at), load(template, at + _LENGTH)
            z_real, z_imaginary = load(spectrum, at), load(spectrum, at + _LENGTH)
            real += t_real * z_real + t_imaginary * z_imaginary
            imaginary += t_real * z_imaginary - t_imaginary * z_real
        gain = 1 / (abs(powers[axis, harmonic]) + ridge)
        along, across = total(real) * gain, total(imaginary) * gain
        for shift in range(len(_SHIFTS)):
            answers[shift] += along * _BACK[harmonic, 0, shift] - across * _BACK[harmonic, 1, shift]
    best, best_score = len(_SHIFTS) // 2, -math.inf
    for shift in range(len(_SHIFTS)):
        score = answers[shift] - _STICKINESS * _SHIFTS[shift] ** 2
        if score > best_score:
            best, best_score = shift, score
    return _SHIFTS[best] * _STEPS[axis], answers[best]
