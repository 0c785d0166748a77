"""When each part of the picture last changed."""

import math
from collections.abc import Sequence

import numpy as np

from followspot.geometry import Region
from followspot.imaging.decoding import REDUCTIONS
from followspot.imaging.frame import Frame
from followspot.imaging.patches import sample_grey, whole
from followspot.jit import Bytes, Doubles, inlined, kernel
from followspot.stateful import Stateful

CELLS = 48  # along each side of the picture, whatever its size and shape
ANY, BROAD, FRESH = range(3)  # the planes of `Changes.changed_at`

_SAMPLES = 2  # along each side of a cell
_BROAD_CELLS = 4  # of three by three; a sharp edge that shakes changes no more than three
_BRIGHTNESS, _DARKEST = 100.0, 60.0  # grey levels: the mean that samples are brought to, and from at least
_LATELY, _STILL = 0.2, 0.5  # seconds
_TEXTURE = 16  # grey levels across a cell's samples, for it to show whether the camera moves
_STEADY_SHARE = 0.7  # when fewer such cells have changed lately, the camera is taken to be still


class Changes(Stateful):
    """Compares a few samples of each cell with what they were when it last changed, so slow drift adds up."""

    saved = ("references", "changed_at", "occupied")

    def __init__(self) -> None:
        self.references = np.zeros((len(REDUCTIONS), CELLS * _SAMPLES, CELLS * _SAMPLES), np.uint8)
        """One for each size of decoding, since the same picture differs at its edges from size to size."""
        self.changed_at = np.zeros((3, CELLS, CELLS))
        """When each cell last changed: at all, along with its neighbours, and after keeping still."""
        self.occupied = np.zeros((CELLS, CELLS), np.bool_)

    def start(self, frame: Frame) -> None:
        self.references[:] = _samples(frame)

    def look(self, frame: Frame, now: float, threshold: int) -> bool:
        """Take in a frame. Returns whether the camera is still."""
        grey = _samples(frame)
        size = min(max(round(-math.log2(frame.zoom)), 0), len(REDUCTIONS) - 1)
        return _compare(grey, self.references[size], self.changed_at, now, threshold) < _STEADY_SHARE

    def occupy(self, frame: Frame, regions: Sequence[Region], now: float) -> None:
        """Note where the targets are. A cell that one has left counts as changed, even in a still picture."""
        left = self.occupied.copy()
        self.occupied[:] = False
        for x, y, _, _ in regions:
            cell = _cell(y / frame.height), _cell(x / frame.width)
            self.occupied[cell], left[cell] = True, False
        np.copyto(self.changed_at, now, where=left)


def _cell(share: float) -> int:
    return min(max(int(share * CELLS), 0), CELLS - 1)


@kernel
def _samples(frame: Frame) -> Bytes:
    """Brought to a usual brightness: a camera's exposure drifts, and that moves nothing."""
    grey = sample_grey(frame, whole(frame), 0.0, CELLS * _SAMPLES, CELLS * _SAMPLES, False)
    levels = grey.ravel()
    gain = np.float32(_BRIGHTNESS / max(levels.sum() / len(levels), _DARKEST))
    for index in range(len(levels)):
        levels[index] = min(levels[index] * gain, np.float32(255))
    return grey


@kernel
def _compare(grey: Bytes, reference: Bytes, changed_at: Doubles, now: float, threshold: int) -> float:
    """Update the times and the reference. Returns the share of textured cells that changed lately."""
    for row in range(CELLS):
        for column in range(CELLS):
            if _take_if_changed(grey, reference, row * _SAMPLES, column * _SAMPLES, threshold):
                if changed_at[ANY, row, column] < now - _STILL:
                    changed_at[FRESH, row, column] = now
                changed_at[ANY, row, column] = now
    textured = moving = 0
    for row in range(CELLS):
        for column in range(CELLS):
            one, other = (
                grey[row * _SAMPLES, column * _SAMPLES],
                grey[row * _SAMPLES + 1, column * _SAMPLES + 1],
            )
            if max(one, other) - min(one, other) > _TEXTURE:
                textured += 1
                moving += changed_at[ANY, row, column] > now - _LATELY
            if changed_at[ANY, row, column] == now:
                company = 0
                for j in range(max(row - 1, 0), min(row + 2, CELLS)):
                    for i in range(max(column - 1, 0), min(column + 2, CELLS)):
                        company += changed_at[ANY, j, i] > now - _LATELY
                if company >= _BROAD_CELLS:
                    changed_at[BROAD, row, column] = now
    return moving / max(textured, 1)


@inlined
def _take_if_changed(grey: Bytes, reference: Bytes, top: int, left: int, threshold: int) -> bool:
    difference = 0
    for j in range(_SAMPLES):
        for i in range(_SAMPLES):
            difference += abs(int(np.int16(grey[top + j, left + i]) - np.int16(reference[top + j, left + i])))
    changed = difference > threshold * _SAMPLES**2
    for j in range(_SAMPLES if changed else 0):
        for i in range(_SAMPLES):
            reference[top + j, left + i] = grey[top + j, left + i]
    return changed
