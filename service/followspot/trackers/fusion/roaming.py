"""Where to look for a target that is not where it was: one place a frame, so that the cost stays flat."""

import math

import numpy as np

from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.jit import Doubles
from followspot.stateful import Stateful

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_STRIDES = (0.7549, 0.5698)  # Roberts' low-discrepancy sequence
_NEAREST = 1.6  # box sizes: one look covers what is nearer
_SPEED = 8.0  # box sizes a second that the target may have gone
_HOME_EVERY, _ROLLED_EVERY = 2, 3  # looks
_SCALES = (1.0, 1.3, 1.0, 0.77, 1.0)
_SAME_SIZE_SECONDS = 1.0
_PATIENCE = 3  # looks at a lead that does not convince

# Deviations of a face that is only briefly hidden: in box sizes a second, log size, and seconds.
_WALK, _GROWTH, _RECENT_SECONDS = 5.0, 0.5, 2.0


class Roamer(Stateful):
    saved = ("home", "promising", "looks", "lead_looks")

    def __init__(self) -> None:
        self.home = np.ones(4)
        """The box at the last sighting."""
        self.promising = np.ones(4)
        self.looks = 0
        self.lead_looks = 0

    @property
    def lead(self) -> Region | None:
        """A place that is worth another look."""
        return _region(self.promising) if self.lead_looks > 0 else None

    @property
    def keeps_roll(self) -> bool:
        """Whether this look is for the target as it was last turned, rather than upright."""
        return self.looks % _ROLLED_EVERY == 1

    def settle(self, region: Region) -> None:
        self.home[:] = region
        self.looks = self.lead_looks = 0

    def pursue(self, region: Region | None, convincing: bool = True) -> None:
        """Make `region` the lead, unless it has failed to convince for too long."""
        if region is None or (self.lead_looks >= _PATIENCE and not convincing):
            self.lead_looks = 0
        else:
            self.promising[:] = region
            self.lead_looks += 1

    def next_place(self, frame: Frame, unseen_for: float, far: bool) -> Region:
        """In turn the last sighting and, if `far`, a widening spiral that ends up everywhere."""
        self.looks += 1
        home, turn = _region(self.home), self.looks
        if not far or turn % _HOME_EVERY == 1:
            return home
        across, down = (turn * stride % 1 for stride in _STRIDES)
        distance = home.size * (_NEAREST + _SPEED * unseen_for * across**2)
        x, y, _, _ = home.moved(distance, 0.0, turn * _GOLDEN_ANGLE)
        if not (0 < x < frame.width and 0 < y < frame.height):
            x, y = frame.width * across, frame.height * down
        scale = _SCALES[turn % len(_SCALES)] if unseen_for > _SAME_SIZE_SECONDS else 1.0
        return Region(x, y, home.width * scale, home.height * scale)

    def distance(self, region: Region) -> float:
        """From the last sighting, in box sizes."""
        return _region(self.home).distance_to(region)

    def closeness(self, region: Region, unseen_for: float) -> float:
        """From 0 to 1: how well a box continues the last sighting, in place, size and time."""
        home = _region(self.home)
        walk = home.distance_to(region) / (1 + _WALK * abs(unseen_for))
        growth = math.log(region.size / home.size) / _GROWTH
        return math.exp(-(walk**2 + growth**2 + (unseen_for / _RECENT_SECONDS) ** 2) / 2)

    def rescale(self, factor: float) -> None:
        self.home *= factor
        self.promising *= factor


def _region(values: Doubles) -> Region:
    x, y, width, height = values.tolist()
    return Region(x, y, max(width, 1.0), max(height, 1.0))
