"""Where to look for a target that is not where it was: one place a frame, so that the cost stays flat."""

import math

import numpy as np

from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.stateful import Stateful

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_STRIDES = (0.7549, 0.5698)  # Roberts' low-discrepancy sequence
_NEAREST = 1.6  # box sizes: one look covers what is nearer
_SPEED = 8.0  # box sizes a second that the target may have gone
_HOME_EVERY = 4  # looks
_SCALES = (1.0, 1.3, 1.0, 0.77, 1.0)
_SAME_SIZE_SECONDS = 1.0
_IN_PLACE, _ANYWHERE = 3.0, -2.5
_WALK, _GROWTH = 1.0, 0.3
_PATIENCE = 3  # looks at a lead that does not convince


class Roamer(Stateful):
    saved = ("home", "lead", "looks", "lead_looks")

    def __init__(self) -> None:
        self.home = np.ones(4)
        """The box at the last sighting."""
        self.lead = np.ones(4)
        """A place that looked promising, while `lead_looks` is above 0."""
        self.looks = 0
        self.lead_looks = 0

    @property
    def last_seen(self) -> Region:
        return _region(self.home.tolist())

    def settle(self, region: Region) -> None:
        self.home[:] = region
        self.looks = self.lead_looks = 0

    def pursue(self, region: Region | None, convincing: bool) -> None:
        """Look at `region` next, unless it is None or has failed to convince for too long."""
        if region is None or (self.lead_looks >= _PATIENCE and not convincing):
            self.lead_looks = 0
        else:
            self.lead[:] = region
            self.lead_looks += 1

    def next_place(self, frame: Frame, unseen_for: float, far: bool) -> Region:
        """A lead; or in turn the last sighting and, if `far`, a widening spiral that ends up everywhere."""
        if self.lead_looks > 0:
            return _region(self.lead.tolist())
        self.looks += 1
        home, turn = self.last_seen, self.looks
        if not far or turn % _HOME_EVERY == 1:
            return home
        across, down = (turn * stride % 1 for stride in _STRIDES)
        distance = home.size * (_NEAREST + _SPEED * unseen_for * across**2)
        x, y, _, _ = home.moved(distance, 0.0, turn * _GOLDEN_ANGLE)
        if not (0 < x < frame.width and 0 < y < frame.height):
            x, y = frame.width * across, frame.height * down
        scale = _SCALES[turn % len(_SCALES)] if unseen_for > _SAME_SIZE_SECONDS else 1.0
        return Region(x, y, home.width * scale, home.height * scale)

    def plausibility(self, region: Region, unseen_for: float) -> float:
        """By place and size alone, the log odds that a face there is the target, and not a stranger."""
        home, spread = self.last_seen, 1 + abs(unseen_for)
        distance = math.hypot(region.x - home.x, region.y - home.y) / (home.size * _WALK * spread)
        growth = math.log(region.size / home.size) / (_GROWTH * math.sqrt(spread))
        return _ANYWHERE + (_IN_PLACE - _ANYWHERE) * math.exp(-(distance**2 + growth**2) / 2) / math.sqrt(spread)

    def rescale(self, factor: float) -> None:
        self.home *= factor
        self.lead *= factor


def _region(values: list[float]) -> Region:
    x, y, width, height = values
    return Region(x, y, max(width, 1.0), max(height, 1.0))
