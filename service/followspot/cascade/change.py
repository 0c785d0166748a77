"""When each part of the picture last changed."""

import math
from typing import Any

import cv2
import numpy as np

from followspot.cascade.sweep import CELLS
from followspot.geometry import Region
from followspot.imaging.decoding import REDUCTIONS
from followspot.imaging.frame import Frame
from followspot.jit import Bytes, Doubles, kernel
from followspot.stateful import Stateful

_SAMPLES = 2  # along each side of a cell


class Changes(Stateful):
    """Compares a few samples of each cell with what they were when it last changed, so slow drift adds up."""

    saved = ("references", "changed_at")

    def __init__(self) -> None:
        self.references = np.zeros((len(REDUCTIONS), CELLS * _SAMPLES, CELLS * _SAMPLES), np.uint8)
        """One for each size of decoding, since the same picture differs at its edges from size to size."""
        self.changed_at = np.zeros((CELLS, CELLS))

    def look(self, frame: Frame, now: float, threshold: int) -> None:
        pixels: Any = frame.pixels
        small = cv2.resize(pixels, self.references.shape[1:])
        grey: Any = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small
        size = min(max(round(-math.log2(frame.zoom)), 0), len(REDUCTIONS) - 1)
        _compare(grey, self.references[size], self.changed_at, now, threshold)

    def touch(self, frame: Frame, region: Region, now: float) -> None:
        """Count the cell at a region's centre as changed."""
        column = min(max(int(region.x / frame.width * CELLS), 0), CELLS - 1)
        row = min(max(int(region.y / frame.height * CELLS), 0), CELLS - 1)
        self.changed_at[row, column] = now


@kernel
def _compare(grey: Bytes, reference: Bytes, changed_at: Doubles, now: float, threshold: int) -> None:
    for row in range(CELLS):
        for column in range(CELLS):
            difference = 0
            for y in range(row * _SAMPLES, (row + 1) * _SAMPLES):
                for x in range(column * _SAMPLES, (column + 1) * _SAMPLES):
                    difference += int(max(grey[y, x], reference[y, x]) - min(grey[y, x], reference[y, x]))
            if difference > threshold * _SAMPLES**2:
                changed_at[row, column] = now
                for y in range(row * _SAMPLES, (row + 1) * _SAMPLES):
                    for x in range(column * _SAMPLES, (column + 1) * _SAMPLES):
                        reference[y, x] = grey[y, x]
