"""Noticing a cut: the one change after which the best nearby match says nothing about the target."""

import math

import numpy as np

from followspot.imaging.frame import Frame
from followspot.imaging.patches import sample_grey, whole
from followspot.jit import Floats, brief_kernel
from followspot.stateful import Stateful

_ROWS, _COLUMNS = 8, 16  # of a thumbnail
_CUT_SHARE = 0.5  # of the usual correlation between one frame's thumbnail and the next
_STEADY = 0.6  # in footage whose usual correlation is lower, no cut stands out
_USUAL_RATE = 0.2  # a frame
_FLAT = 1.0  # grey levels: a thumbnail that varies less correlates with nothing


class Scene(Stateful):
    saved = ("thumbnail", "usual")

    def __init__(self) -> None:
        self.thumbnail = np.zeros((_ROWS, _COLUMNS), np.float32)
        self.usual = 1.0

    def start(self, frame: Frame) -> None:
        _correlate_and_keep(frame, self.thumbnail)

    def is_cut(self, frame: Frame) -> bool:
        correlation = _correlate_and_keep(frame, self.thumbnail)
        cut = correlation < _CUT_SHARE * self.usual and self.usual > _STEADY
        self.usual += (correlation - self.usual) * _USUAL_RATE
        return cut


@brief_kernel
def _correlate_and_keep(frame: Frame, thumbnail: Floats) -> float:
    """Replace the thumbnail, which has mean 0 and length 1, with this frame's. Returns their product."""
    grey = sample_grey(frame, whole(frame), 0.0, _ROWS, _COLUMNS, True)
    mean = square = product = 0.0
    for value in grey.flat:
        mean += value / grey.size
    for value in grey.flat:
        square += (value - mean) ** 2 + _FLAT**2
    for row in range(_ROWS):
        for column in range(_COLUMNS):
            new = (grey[row, column] - mean) / math.sqrt(square)
            product += new * thumbnail[row, column]
            thumbnail[row, column] = new
    return product
