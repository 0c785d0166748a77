"""Where the target is: the correlation filter and the colour table, on one patch."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from followspot.correlation.colours import BINS, colour_scores, learn_colours, quantise
from followspot.correlation.features import SIDE, describe
from followspot.correlation.filter import SHAPE, learn_filter, respond, to_spectra
from followspot.correlation.fourier import GRID
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.imaging.patches import sample_colour
from followspot.jit import Doubles, Floats, Ints, inlined, kernel
from followspot.stateful import Stateful

_TARGET_CELLS = 9.0  # across a square target, so the patch covers 3.5 times its size
_SQUARING = 0.3  # how far a long target is squeezed towards a square, on a log scale
_LONGEST = 2.2  # the most that a side exceeds _TARGET_CELLS by, as a factor
_BELL = 0.95  # cells: the deviation of the answer that the filter is taught
_FIRST_LESSONS = 4
_NOBODY = np.zeros((0, 4))


class View(NamedTuple):
    """One patch of a frame, as the models see it."""

    centre: Region
    """The box that the patch was cut round."""
    roll: float
    sample: Floats
    bins: Ints


class Peak(NamedTuple):
    """The best place in a view."""

    region: Region
    match: float
    """The filter's answer there."""
    colour: float
    """The mean chance that the pixels there are the target's."""
    rival: float
    """The filter's best answer elsewhere."""
    view: View


class Locator(Stateful):
    saved = ("weights", "colours", "stretch")

    def __init__(self, colour_weight: float) -> None:
        self.colour_weight = colour_weight
        self.weights = np.zeros(SHAPE, np.float32)
        self.colours = np.zeros((2, BINS), np.float32)
        self.stretch = 1.0
        """The box is this many times _TARGET_CELLS wide in a patch, and as many times less high."""

    def start(self, frame: Frame, region: Region) -> Peak:
        """Learn the target. Returns the peak of this very view, which no later one will reach."""
        self.stretch = (region.width / region.height) ** ((1 - _SQUARING) / 2)
        return self._study(frame, region, _FIRST_LESSONS, 1.0)

    def relearn(self, frame: Frame, region: Region) -> Peak:
        """As `start`, for a target that has come back. What was learnt before stays, but counts for less."""
        return self._study(frame, region, _FIRST_LESSONS // 2, 0.5)

    def view(self, frame: Frame, region: Region, roll: float) -> View:
        width, height = self._cells()
        patch = Region(region.x, region.y, region.width * GRID / width, region.height * GRID / height)
        return View(region, roll, *_look(frame, patch, roll))

    def find(self, view: View, reach: float, others: Sequence[Region] = ()) -> Peak:
        """The best place not on `others`, with a mild preference for those within `reach` box sizes."""
        width, height = self._cells()
        taken = np.array([self._in_cells(view, other) for other in others]) if others else _NOBODY
        x, y, match, colour, rival = _find(
            self.weights,
            self.colours,
            view.sample,
            view.bins,
            width,
            height,
            self.colour_weight,
            reach * _TARGET_CELLS,
            taken,
        )
        box = view.centre
        return Peak(
            box.moved(x * box.width / width, y * box.height / height, view.roll), match, colour, rival, view
        )

    def learn(self, view: View, region: Region, rate: float, colour_rate: float) -> None:
        """Take it that the target is at `region` in this view."""
        x, y, _, _ = self._in_cells(view, region)
        _learn(
            self.weights, self.colours, view.sample, view.bins, x, y, *self._cells(), _BELL, rate, colour_rate
        )

    def _study(self, frame: Frame, region: Region, lessons: int, colour_rate: float) -> Peak:
        view = self.view(frame, region, 0.0)
        for lesson in range(lessons):
            self.learn(view, region, 1.0, 0.0 if lesson else colour_rate)
        return self.find(view, math.inf)

    def _cells(self) -> tuple[float, float]:
        stretch = min(max(self.stretch, 1 / _LONGEST), _LONGEST)
        return _TARGET_CELLS * stretch, _TARGET_CELLS / stretch

    def _in_cells(self, view: View, region: Region) -> tuple[float, float, float, float]:
        width, height = self._cells()
        across, down = width / view.centre.width, height / view.centre.height
        x, y = view.centre.offset_to(region, view.roll)
        return x * across, y * down, region.width * across, region.height * down


@kernel
def _look(frame: Frame, patch: Region, roll: float) -> tuple[Floats, Ints]:
    pixels = sample_colour(frame, patch, roll, SIDE, SIDE, False)
    return to_spectra(describe(pixels)), quantise(pixels)


@kernel
def _learn(
    weights: Floats,
    colours: Floats,
    sample: Floats,
    bins: Ints,
    x: float,
    y: float,
    width: float,
    height: float,
    bell: float,
    rate: float,
    colour_rate: float,
) -> None:
    learn_filter(weights, sample, x, y, width, height, bell, rate)
    if colour_rate > 0:
        learn_colours(colours, bins, x, y, width, height, colour_rate)


@inlined
def _vertex(before: float, at: float, after: float) -> float:
    """Where a parabola through three evenly spaced values peaks, from the middle one."""
    bend = 2 * at - before - after
    return min(max((after - before) / (2 * bend), -0.6), 0.6) if bend > 1e-9 else 0.0


@kernel
def _find(
    weights: Floats,
    colours: Floats,
    sample: Floats,
    bins: Ints,
    width: float,
    height: float,
    colour_weight: float,
    reach: float,
    taken: Doubles,
) -> tuple[float, float, float, float, float]:
    matches, tints = respond(weights, sample), colour_scores(colours, bins, width, height)
    scores = np.empty((GRID, GRID), np.float32)
    for row in range(GRID):
        for column in range(GRID):
            scores[row, column] = matches[row, column] + colour_weight * tints[row, column]
    best, best_row, best_column = -math.inf, GRID // 2, GRID // 2
    for row in range(1, GRID - 1):
        for column in range(1, GRID - 1):
            x, y = column - GRID / 2, row - GRID / 2
            score = scores[row, column] / (1 + (x * x + y * y) / (2 * reach * reach))
            if score > best:
                for other in range(len(taken)):
                    if (
                        abs(x - taken[other, 0]) < 0.3 * taken[other, 2]
                        and abs(y - taken[other, 1]) < 0.3 * taken[other, 3]
                    ):
                        score = -math.inf
                if score > best:
                    best, best_row, best_column = score, row, column
    rival = 0.0
    for row in range(GRID):
        for column in range(GRID):
            if max(abs(row - best_row), abs(column - best_column)) > 3:
                rival = max(rival, matches[row, column])
    row, column = best_row, best_column
    x = _vertex(scores[row, column - 1], scores[row, column], scores[row, column + 1])
    y = _vertex(scores[row - 1, column], scores[row, column], scores[row + 1, column])
    # The parabolas' own height, since a peak between cells is higher than any of them.
    match = matches[row, column] + x * (matches[row, column + 1] - matches[row, column - 1]) / 4
    match += y * (matches[row + 1, column] - matches[row - 1, column]) / 4
    return column - GRID // 2 + x, row - GRID // 2 + y, match, float(tints[row, column]), rival
