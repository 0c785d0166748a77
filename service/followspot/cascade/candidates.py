"""Deciding whether a lead is a face: at once when the evidence is strong, and over some frames when not."""

import math
from collections.abc import Sequence

import numpy as np

from followspot.cascade.fixtures import Fixtures
from followspot.cascade.model import Cascade
from followspot.cascade.search import Sighting, search, spread_poses
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.stateful import Stateful

_ROLL = math.radians(12)
_ROUGH_POSES = spread_poses(1.22, 1.2, _ROLL)  # reaches halfway to the sweep's next size
_FINE_POSES = spread_poses(1.15, 1.2, _ROLL, groups=2)
_RADIUS = 2  # window pixels
_WORTH_A_CLOSER_LOOK = 0.7  # support in the rough search
_MOST_CLIMBS = 2
_SETTLED = 0.88  # overlap

# Work, in the swept windows that take as long.
ROUGH_WORK, _FINE_WORK = 1500, 4000

# A picture has many more places for a small window than for a large one, and so more chances of a false
# face. The support that is asked for grows by this power of the places, up to this many of them.
_CHANCES_POWER, _MOST_CHANCES = 0.25, 400

_WATCHED = 4  # weak candidates at a time
_WEAK = 0.15  # share of the needed support under which a sighting counts against a candidate
_PROMISING, _ENOUGH_EVIDENCE = 0.3, 0.8
_WEAK_SECONDS = 1 / 30  # support beyond that share adds to the evidence once in this time
_LEAST_TRAVEL = 0.2  # window sizes: a print that looks a little like a face keeps still, and people do not
_WATCH_SECONDS = 0.6
_SAME_WINDOW = 0.6  # overlap
_SMALLER = 0.85  # a face that measures this share of the least size may truly be large enough

_X, _Y, _WIDTH, _HEIGHT, _FIRST_X, _FIRST_Y, _EVIDENCE, _AGE = range(8)


class Candidates(Stateful):
    """The weak candidates under watch, and the faces that the frame in hand has."""

    saved = ("watched", "fixtures")

    def __init__(self, cascade: Cascade, min_size: float, sure_support: float) -> None:
        self.cascade = cascade
        self.min_size = min_size
        self.sure_support = sure_support
        self.watched = np.zeros((_WATCHED, _AGE + 1))
        """A row whose window has no size is free."""
        self.fixtures = Fixtures()

    @property
    def windows(self) -> dict[int, Region]:
        """The watched ones, by row."""
        rows = enumerate(self.watched[:, :_FIRST_X].tolist())
        return {index: Region(*row) for index, row in rows if min(row[_WIDTH], row[_HEIGHT]) >= 1}

    @property
    def promising(self) -> list[Region]:
        """The watched windows that a frame with more detail may well confirm."""
        return [window for row, window in self.windows.items() if self.watched[row, _EVIDENCE] > _PROMISING]

    def forget(self) -> None:
        self.watched[:] = self.fixtures.rows[:] = 0

    def watch(self, frame: Frame, elapsed: float, steady: bool, faces: list[Region]) -> int:
        """Look at the watched candidates again, and add those now confirmed to `faces`. Returns the work.

        Movement is evidence only while the camera is `steady`.
        """
        work = 0
        for index, window in self.windows.items():
            row = self.watched[index]
            reach = _RADIUS + 2 * math.ceil(min(elapsed / _WEAK_SECONDS, 3) - 0.01)
            sighting, spent = self._climb(frame, window, reach)
            work += spent
            strength, found = self._strength(frame, sighting, faces), sighting.window
            row[:_FIRST_X] = self.cascade.window_round(self.cascade.object_in(found))
            row[_EVIDENCE] += (strength - _WEAK) * min(elapsed / _WEAK_SECONDS, 3)
            row[_AGE] += elapsed
            travel = math.hypot(found.x - row[_FIRST_X], found.y - row[_FIRST_Y]) / found.size
            moved = steady and travel > _LEAST_TRAVEL
            lasting = moved and strength >= _WEAK and row[_EVIDENCE] >= _ENOUGH_EVIDENCE
            confirmed = self._is_sure(found, strength) or lasting
            if confirmed:
                faces.append(self.cascade.object_in(found))
            patience = _WATCH_SECONDS if moved else _WATCH_SECONDS / 3
            if row[_AGE] > patience and not (moved or confirmed):
                self.fixtures.add(found, strength)
            if confirmed or not strength or row[_EVIDENCE] < 0 or row[_AGE] > patience:
                row[:] = 0
        return work

    def examine(self, frame: Frame, lead: Region, faces: list[Region]) -> int:
        """Add the face at a lead to `faces`, or watch it, or drop it. Returns the work."""
        if _is_among(self.cascade.object_in(lead), faces):
            return 0
        if any(lead.overlap(window) > _SAME_WINDOW for window in self.windows.values()):
            return 0
        sighting, work = self._climb(frame, lead, _RADIUS)
        strength, found = self._strength(frame, sighting, faces), sighting.window
        weakest = self.watched[self.watched[:, _EVIDENCE].argmin()]
        if self._is_sure(found, strength):
            faces.append(self.cascade.object_in(found))
        elif strength - _WEAK > weakest[_EVIDENCE]:
            weakest[:] = *found, found.x, found.y, strength - _WEAK, 0.0
        return work

    def _is_sure(self, window: Region, strength: float) -> bool:
        return strength > 0 and not self.fixtures.accounts_for(window, strength) and strength >= 1

    def _climb(self, frame: Frame, window: Region, reach: int) -> tuple[Sighting, int]:
        """Search roughly, then finely from the best pose until that settles. Also gives the work."""
        sighting, work = search(self.cascade, frame, window, 0.0, _ROUGH_POSES, reach), ROUGH_WORK
        for _ in range(_MOST_CLIMBS if sighting.support >= _WORTH_A_CLOSER_LOOK else 0):
            window = sighting.window
            sighting = search(self.cascade, frame, window, sighting.roll, _FINE_POSES, _RADIUS)
            work += _FINE_WORK
            if sighting.support >= self.sure_support or sighting.window.overlap(window) > _SETTLED:
                break
        return sighting, work

    def _strength(self, frame: Frame, sighting: Sighting, faces: Sequence[Region]) -> float:
        """The sighting's support over what a new face needs; 0 if it is too small, or not new."""
        face = self.cascade.object_in(sighting.window)
        if face.size < _SMALLER * self.min_size or _is_among(face, faces):
            return 0.0
        chances = min(max(frame.width * frame.height / sighting.window.area, 1), _MOST_CHANCES)
        return sighting.support / (self.sure_support * math.pow(chances / _MOST_CHANCES, _CHANCES_POWER))


def _is_among(region: Region, others: Sequence[Region]) -> bool:
    """Whether it is mostly one with another region. A face within a box as large as a body is not."""
    return any(
        region.shared_area(other) > max(min(region.area, other.area) / 2, other.area / 12) for other in others
    )
