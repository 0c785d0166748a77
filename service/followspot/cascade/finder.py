"""Finding new faces in a stream, a little at a time.

A sparse sweep over the parts of the picture that have changed gives *leads*, and a warped search at each lead
decides. Every frame gets the same allowance of work for the time that it stands for.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from followspot.cascade.candidates import Candidates
from followspot.cascade.change import Changes
from followspot.cascade.model import Cascade
from followspot.cascade.sweep import (
    MOST_TILES,
    SCALE_STEP,
    Pyramid,
    find_leads,
    latest_changes,
    make_pyramid,
    wanted_windows,
)
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.settings import Settings
from followspot.stateful import Stateful

MOST_WINDOWS = 20_000_000  # a second

_REFRESH_SECONDS = 5.0  # even a still tile is scanned this often, since a change can be too faint to notice
_SOONEST = 0.3  # share of `sweep_seconds` after which a changed tile may be scanned again
_SIZE_POWER, _RELAXED_SIZE_POWER = 0.5, 1.3  # a tile's urgency grows by this power of its windows' size
_DOOR_SECONDS, _DOOR_FAVOUR = 10.0, 4.0  # for so long after giving a face, a tile is so much more urgent
_STEP_SECONDS = (1 / 240, 0.5)  # the least and most time that one frame stands for

# Work is counted in swept windows, and other steps in the windows that take as long.
_FIRST_FRAME_WORK = 3_000_000  # all of a 4K picture
_TILE_WORK = 800
_LEAD_SHARE = 0.3  # of a sweep's work, what is allowed on top for its leads
_MOST_FALSE_LEADS = 6  # a tile

_ENLARGEMENT = 1.25  # the most that stored pixels are stretched to fill a window
_LARGE_FRAME = 1_000_000  # pixels: from here on, decoding at twice the size costs more than a sweep
_DETAIL_SECONDS = 0.11  # a large frame is asked for in its finest detail at most this often

# While the faces stay the same, large frames are swept only in bursts, and decoded small in between.
_ALERT_SECONDS = 5.0  # after a newcomer, before that begins
_LARGE_SHARE = 0.5  # of the relaxed work: the rest goes on decoding some frames in detail
_BURST_SECONDS, _RELAXED_DETAIL_SECONDS = 0.11, 0.38


class FinderSettings(Settings):
    """How faces that are not yet targets are found."""

    sweep_seconds: float = Field(default=0.25, ge=0.001, le=_REFRESH_SECONDS)
    """The time in which a picture that changes all over is searched once; less change takes less."""
    windows_per_second: int = Field(default=1_500_000, ge=10_000, le=MOST_WINDOWS)
    """The most work for each second of video. Past it, sweeps take longer, and most so for small faces."""
    relaxed_windows_per_second: int = Field(default=400_000, ge=10_000, le=MOST_WINDOWS)
    """The same while some target is in view and no new face has come for 5 seconds. Frames over a megapixel
    get half. It slows the search most when the camera moves, and for small faces."""
    change_threshold: int = Field(default=12, ge=-1, le=255)
    """The difference, in grey levels, that counts as a change; with -1, everything always does."""
    sure_support: float = Field(default=35.0, gt=0, le=288)
    """How many of the 288 windows tried on a small face must be accepted, to confirm it from one frame. A
    face that fills more of the picture needs fewer, and so does one that lasts and moves."""


class FaceFinder(Stateful):
    """Its work follows from the frames and their times alone, never from how long anything took."""

    saved = (
        "width",
        "height",
        "now",
        "detailed_at",
        "swept_at",
        "alert_until",
        "debt",
        "scanned_at",
        "found_at",
        "changes",
        "candidates",
    )

    def __init__(self, settings: FinderSettings, cascade: Cascade, min_size: int) -> None:
        self.settings = settings
        self.cascade = cascade
        self.width = self.height = 0
        self.now = 0.0
        self.detailed_at = 0.0
        """When a frame last had the detail for the smallest windows."""
        self.swept_at = 0.0
        self.alert_until = 0.0
        self.debt = 0.0
        """Work done beyond the allowance, which the next frames make up for."""
        self.scanned_at = np.zeros(MOST_TILES)
        self.found_at = np.zeros(MOST_TILES, np.float32)
        """When each tile last gave a face: people tend to come in by the same door."""
        self.changes = Changes()
        self.candidates = Candidates(cascade, min_size, settings.sure_support)
        smallest = cascade.window_round(Region(0.0, 0.0, min_size, min_size))
        self._least_scale = smallest.width / cascade.width * math.sqrt(SCALE_STEP)

    def zoom_needed(self, width: int, height: int) -> float:
        """The least `Frame.zoom` that the next frame should have, if it has this size."""
        finest = _zoom_for(self._least_scale)
        if (width, height) != (self.width, self.height):
            return finest
        pyramid = self._pyramid()
        scales = [window.width / self.cascade.width for window in self.candidates.windows.values()]
        if not self._between_bursts():
            scales += pyramid.scales[self._due_tiles(pyramid)].tolist()
        rest = _RELAXED_DETAIL_SECONDS if self._relaxed else _DETAIL_SECONDS
        resting = self._large and self.now - self.detailed_at < rest
        return min(_zoom_for(min(scales, default=math.inf)), finest / 2 if resting else finest)

    def find(self, frame: Frame, elapsed: float, taken: Sequence[Region]) -> list[Region]:
        """The faces that this frame confirms, apart from those `taken`."""
        step = min(max(elapsed, _STEP_SECONDS[0]), _STEP_SECONDS[1])
        sweeping = not self._between_bursts()
        self.now += step
        first = (frame.width, frame.height) != (self.width, self.height)
        if first:
            self.width, self.height, self.debt, sweeping = frame.width, frame.height, 0.0, True
            self.scanned_at[:] = self.now - 2 * _REFRESH_SECONDS
            self.found_at[:] = self.now - _DOOR_SECONDS
            self.candidates.watched[:] = 0
        if frame.zoom >= _zoom_for(self._least_scale):
            self.detailed_at = self.now
        steady = self.changes.look(frame, self.now, self.settings.change_threshold)
        self.changes.occupy(frame, taken, self.now)

        pyramid, faces = self._pyramid(), list(taken)
        watching = self.candidates.watch(frame, step, steady, faces)
        if sweeping:
            seconds = min(max(self.now - self.swept_at, step), _STEP_SECONDS[1])
            allowance = _FIRST_FRAME_WORK if first else self._work_a_second(pyramid) * seconds
            # However many candidates are watched, the sweep keeps most of its allowance.
            work = self._sweep(
                frame, pyramid, faces, allowance - max(self.debt, 0.0) - min(watching, allowance / 3)
            )
            self.debt, self.swept_at = 0.0 if first else min(max(-work, 0.0), allowance), self.now
        if not faces:
            self.alert_until = max(self.alert_until, self.now + _STEP_SECONDS[1])
        return faces[len(taken) :]

    def expect_more(self) -> None:
        """A face has come after the first frame, so others may follow."""
        self.alert_until = self.now + _ALERT_SECONDS

    @property
    def _large(self) -> bool:
        return self.width * self.height > _LARGE_FRAME

    @property
    def _relaxed(self) -> bool:
        slower = self.settings.relaxed_windows_per_second < self.settings.windows_per_second
        return slower and self.now > self.alert_until

    def _between_bursts(self) -> bool:
        return self._large and self._relaxed and self.now - self.swept_at < _BURST_SECONDS - _STEP_SECONDS[0]

    def _sweep(self, frame: Frame, pyramid: Pyramid, faces: list[Region], work: float) -> float:
        """Search the tiles that are due until `work` is spent. Returns what is left of it."""
        for tile in self._due_tiles(pyramid).tolist():
            if work <= 0:
                break
            if frame.zoom >= _zoom_for(pyramid.scales[tile]):
                work -= self._search_tile(frame, pyramid, tile, faces)
        return work

    def _pyramid(self) -> Pyramid:
        window = self.cascade.width, self.cascade.height
        return make_pyramid(self.width, self.height, window, self._least_scale)

    def _work_a_second(self, pyramid: Pyramid) -> float:
        sweep = (pyramid.windows + _TILE_WORK * len(pyramid.tiles)) * (1 + _LEAD_SHARE)
        settings = self.settings
        share = _LARGE_SHARE if self._large else 1.0
        relaxed = share * settings.relaxed_windows_per_second if self._relaxed else math.inf
        return min(sweep / settings.sweep_seconds, settings.windows_per_second, relaxed)

    def _due_tiles(self, pyramid: Pyramid) -> NDArray[np.intp]:
        """The most urgent first. Large windows are few, so when work runs short they wait less."""
        scanned_at = self.scanned_at[: len(pyramid.tiles)]
        changed = latest_changes(pyramid, self.changes.changed_at) > scanned_at
        periods = np.where(changed, _SOONEST * self.settings.sweep_seconds, _REFRESH_SECONDS)
        lateness = (self.now - scanned_at) / periods
        due = (lateness >= 1).nonzero()[0]
        power = _RELAXED_SIZE_POWER if self._relaxed else _SIZE_POWER
        favour = np.where(self.now - self.found_at[due] < _DOOR_SECONDS, _DOOR_FAVOUR, 1.0)
        return due[(-lateness[due] * pyramid.scales[due] ** power * favour).argsort(kind="stable")]

    def _search_tile(self, frame: Frame, pyramid: Pyramid, tile: int, faces: list[Region]) -> float:
        """Add the faces that a tile confirms to `faces`. Returns the work."""
        last = self.scanned_at.item(tile)
        since = last if self.now - last < _REFRESH_SECONDS else -math.inf
        self.scanned_at[tile] = self.now
        known = np.array(faces, np.float64).reshape(-1, 4)
        wanted = wanted_windows(pyramid, tile, self.changes.changed_at, since, known)
        work, false_leads = wanted.work + _TILE_WORK, 0
        for lead in find_leads(self.cascade, frame, wanted) if wanted.work else ():
            count = len(faces)
            spent = self.candidates.examine(frame, lead, faces)
            work += spent
            false_leads += spent > 0 and len(faces) == count
            if len(faces) > count:
                self.found_at[tile] = self.now
            if false_leads == _MOST_FALSE_LEADS:
                break
        return work


def _zoom_for(scale: float) -> float:
    return min(1 / (scale * _ENLARGEMENT), 1.0)
