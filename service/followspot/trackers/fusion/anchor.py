"""Leung and Gong's cascade as a fixed reference: it does not learn a view, so it cannot drift."""

import functools
import math

import numpy as np

from followspot.cascade.model import Cascade
from followspot.cascade.search import Poses, Sighting, search, spread_poses
from followspot.cascade.selection import Selection, SelectionSettings
from followspot.geometry import Pose, Region
from followspot.imaging.frame import Frame
from followspot.reports import SelectionReport
from followspot.stateful import Stateful

CLEAR = 2.0  # the support from which a sighting is precise enough to measure with

_SCALES, _ASPECTS, _ROLLS = 1.25, 1.2, 0.2  # how far the poses of a search spread
_RADIUS = 3  # window pixels

# Frames between searches: for a detected face, a given one, and a target that has never looked like a face.
_EXACT_EVERY, _KNOWN_EVERY, _UNKNOWN_EVERY = 4, 6, 24
_LESSON_EVERY = 2  # clear sightings

_HALF_TRUST = 6.0  # support
_FIRST_WEIGHT = 2.0  # of the first box, against 1 for a later one with full trust
_SETTLED = 3.0  # the weight from which the window's place in the box is fixed
_PLACE_GAIN, _SIZE_GAIN, _ASPECT_GAIN, _ROLL_GAIN = 0.2, 0.5, 0.4, 0.35  # at full trust
_EXACT_PULL = 1.7  # times the gains of place and size, where the offset has no error of its own
_FIRST_CREDIT, _CREDIT_A_SIGHTING = 0.5, 1.0  # seconds; the second at full trust
_BOUND = 8.0  # on each number of the offset


@functools.cache
def _poses(warping: bool, groups: int) -> Poses:
    return spread_poses(_SCALES, _ASPECTS if warping else 1.0, _ROLLS, groups)


class Anchor(Stateful):
    """Where the cascade's window lies in the target's box, and the features that suit this face."""

    saved = ("selection", "offset", "weight", "exact", "unseen_for", "credit", "accepted", "sightings")

    def __init__(self, settings: SelectionSettings, cascade: Cascade, warping: bool) -> None:
        self.cascade = cascade
        self.warping = warping
        self.selection = Selection(settings, cascade)
        self.offset = np.zeros(5)
        """From the box to the window: across and down in box sizes, log size, log aspect, and roll."""
        self.weight = 0.0
        """Of the sightings that the offset is the mean of; 0 while the cascade does not know the target."""
        self.exact = False
        """Whether the box is the cascade's own fit of a window, so that the offset needs no measuring."""
        self.unseen_for = 0.0
        """Seconds since the last clear sighting."""
        self.credit = _FIRST_CREDIT
        """How long that may be, for a detected face."""
        self.accepted = 0
        self.sightings = 0

    @property
    def known(self) -> bool:
        return self.weight > 0

    @property
    def discredited(self) -> bool:
        """Whether a detected face has not looked like one for too long, given how well it did before."""
        return self.exact and self.unseen_for > self.credit

    def seen_within(self, seconds: float) -> bool:
        return self.known and self.unseen_for < seconds

    def start(self, frame: Frame, region: Region, exact: bool) -> None:
        if exact:
            across, down = self.cascade.fit
            self.offset[:] = 0, 0, -math.log(across * down) / 2, math.log(down / across), 0
            self.weight, self.exact = _SETTLED, True
            return
        poses = _poses(self.warping, 2)
        rough = search(self.cascade, frame, self.cascade.window_round(region), 0.0, poses, 4)
        sighting = search(self.cascade, frame, rough.window, rough.roll, poses, 2)
        self.accepted = sighting.accepted
        if sighting.support > CLEAR:
            self._calibrate(Pose(region, 0.0), sighting, _FIRST_WEIGHT)

    def wait(self, elapsed: float) -> float:
        """Let time pass. Returns the seconds for which a detected face has not looked like one."""
        self.unseen_for += elapsed
        return self.unseen_for if self.exact else 0.0

    def is_due(self, turn: int, in_doubt: bool) -> bool:
        every = _EXACT_EVERY if self.exact else _KNOWN_EVERY if self.known else _UNKNOWN_EVERY
        return turn % every == 1 or (in_doubt and self.known)

    def look(self, frame: Frame, pose: Pose) -> Sighting:
        sighting = search(
            self.selection.cascade, frame, *self._window(pose), _poses(self.warping, 1), _RADIUS
        )
        self.accepted = sighting.accepted
        return sighting

    def correct(self, frame: Frame, pose: Pose, sighting: Sighting) -> Pose:
        """Learn from a clear sighting, and pull the target's pose towards it."""
        trust, seen = sighting.support / (sighting.support + _HALF_TRUST), sighting.window
        self.sightings += 1
        self.unseen_for = 0.0
        self.credit += _CREDIT_A_SIGHTING * trust
        if self.sightings % _LESSON_EVERY == 0:
            self.selection.learn(frame, seen, sighting.roll)
        if self.weight < _SETTLED:
            self._calibrate(pose, sighting, trust)
            return pose
        (window, roll), pull = self._window(pose), trust * (_EXACT_PULL if self.exact else 1.0)
        x, y = window.offset_to(seen, 0.0)
        moved = pose.region.moved(x * _PLACE_GAIN * pull, y * _PLACE_GAIN * pull, 0.0)
        growth = _SIZE_GAIN * pull * math.log(seen.size / window.size)
        squeeze = _ASPECT_GAIN * trust * (seen.log_aspect - window.log_aspect)
        return Pose(moved.reshaped(growth, squeeze), pose.roll + _ROLL_GAIN * trust * (sighting.roll - roll))

    def warp(self, region: Region) -> float | None:
        """The aspect ratio of the window for this box, over the cascade's own."""
        if not self.known:
            return None
        return math.exp(region.log_aspect + self._offset()[3]) * self.cascade.height / self.cascade.width

    def box_for(self, face: Region, shape: Region) -> Region:
        """The target's box, with the aspect ratio of `shape`, if the finder's `face` is the target."""
        x, y, log_size, _, _ = self._offset()
        size = self.cascade.window_round(face).size / math.exp(log_size) if self.known else face.size
        return Region(face.x - x * size, face.y - y * size, *shape.grown(size / shape.size)[2:])

    def report(self) -> SelectionReport | None:
        return self.selection.report(self.accepted) if self.known else None

    def _offset(self) -> list[float]:
        return [min(max(value, -_BOUND), _BOUND) for value in self.offset.tolist()]

    def _window(self, pose: Pose) -> Pose:
        if not self.known:
            return Pose(self.cascade.window_round(pose.region), pose.roll)
        (x, y, log_size, log_aspect, roll), size = self._offset(), pose.region.size
        window = pose.region.moved(x * size, y * size, pose.roll).reshaped(log_size, log_aspect)
        if not self.warping:
            window = self.cascade.window_round(self.cascade.object_in(window))
        return Pose(window, pose.roll + roll)

    def _calibrate(self, pose: Pose, sighting: Sighting, weight: float) -> None:
        box, window = pose.region, sighting.window
        x, y = box.offset_to(window, pose.roll)
        shape = math.log(window.size / box.size), window.log_aspect - box.log_aspect
        seen = np.array([x / box.size, y / box.size, *shape, sighting.roll - pose.roll])
        self.weight = max(self.weight, 0.0) + weight
        self.offset += (seen - self.offset) * (weight / self.weight)
