"""Things that look a little like a face and keep still, such as a shelf.

Looked at on every frame, one would sooner or later have a lucky one. So it is judged by its usual strength.
"""

import numpy as np

from followspot.geometry import Region
from followspot.stateful import Stateful

_REMEMBERED = 8
_SAME_PLACE = 0.6  # overlap
_RATE = 0.15  # a sighting
_CONVINCING = 0.75  # the usual strength from which a strong sighting counts


class Fixtures(Stateful):
    saved = ("rows",)

    def __init__(self) -> None:
        self.rows = np.zeros((_REMEMBERED, 5))
        """A window and its usual strength, the latest first. A row whose window has no size is free."""

    def add(self, window: Region, strength: float) -> None:
        if self._row(window) is None:
            self.rows[1:], self.rows[0] = self.rows[:-1], (*window, strength)

    def accounts_for(self, window: Region, strength: float) -> bool:
        """Take in a sighting. Returns whether it is no more than a fixture gives now and then."""
        row = self._row(window)
        if row is None:
            return False
        self.rows[row, -1] += (strength - self.rows[row, -1]) * _RATE
        return self.rows.item(row, -1) < _CONVINCING

    def _row(self, window: Region) -> int | None:
        places = enumerate(self.rows[:, :-1].tolist())
        return next((row for row, place in places if window.overlap(Region(*place)) > _SAME_PLACE), None)
