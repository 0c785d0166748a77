"""Finding new faces in a stream, a little at a time.

A sparse sweep over the parts of the picture that have changed gives *leads*, and a warped search at each lead
decides. Every frame brings an allowance of work for the time that it stands for. That also pays for decoding
a frame in more detail than its targets need, so large frames are swept in bursts, and decoded small between.
"""

import itertools
import math
from collections.abc import Sequence
from operator import itemgetter

import numpy as np
from pydantic import Field

from followspot.cascade.candidates import Candidates
from followspot.cascade.change import Changes
from followspot.cascade.model import Cascade
from followspot.cascade.sweep import (
    DOOR_SECONDS,
    MOST_FALSE_LEADS,
    REFRESH_SECONDS,
    TILE_WORK,
    Schedule,
    sweep,
)
from followspot.cascade.tiles import MOST_TILES, SCALE_STEP, Pyramid, make_pyramid
from followspot.geometry import Region
from followspot.imaging.decoding import reduction_for
from followspot.imaging.frame import Frame
from followspot.jit import Doubles
from followspot.settings import Settings
from followspot.stateful import Stateful

MOST_WINDOWS = 20_000_000  # a second

_SOONEST, _RELAXED_SOONEST = 0.3, 1.0  # shares of `sweep_seconds` before a changed tile is scanned again
_SIZE_POWER, _RELAXED_SIZE_POWER = 0.5, 1.3  # see `Schedule`
_STEP_SECONDS = (1 / 240, 0.5)  # the least and most time that one frame stands for
_ALERT_SECONDS = 5.0  # after a newcomer, before the finder relaxes
_LARGE_FRAME, _LARGE_SHARE = 1_000_000, 0.4  # a frame with more pixels gets this share of the relaxed work

# Work is counted in swept windows, and other steps in the windows that take as long.
_FIRST_FRAME_WORK = 3_000_000  # all of a 4K picture
_LEAD_SHARE = 0.3  # of a sweep's work, what is allowed on top for its leads
_PIXEL_WORK = 1 / 60  # of decoding
_BURST = 2.0  # a frame is decoded in detail once this many times the work of that has been saved up

# Stored pixels for each pixel of a window: for a sweep, and to settle a doubt.
_SWEEP_DETAIL, _CLOSE_DETAIL = 0.8, 1.25


class FinderSettings(Settings):
    """How faces that are not yet targets are found."""

    sweep_seconds: float = Field(default=0.25, ge=0.001, le=REFRESH_SECONDS)
    """The time in which a picture that changes all over is searched once; less change takes less."""
    windows_per_second: int = Field(default=2_000_000, ge=10_000, le=MOST_WINDOWS)
    """The most work for each second of video. Past it, sweeps take longer, and most so for small faces."""
    relaxed_windows_per_second: int = Field(default=500_000, ge=10_000, le=MOST_WINDOWS)
    """The same while some target is in view and no new face has come for 5 seconds. Frames over a megapixel
    get 40%. It slows the search most when the camera moves, and for small faces."""
    change_threshold: int = Field(default=12, ge=-1, le=255)
    """The difference, in grey levels, that counts as a change; with -1, everything always does."""
    sure_support: float = Field(default=35.0, gt=0, le=288)
    """How many of the 288 windows tried on a small face must be accepted, to confirm it from one frame. A
    face that fills more of the picture needs fewer, and so does one that lasts and moves."""


class FaceFinder(Stateful):
    """Its work follows from the frames and their times alone, never from how long anything took."""

    saved = (
        *("width", "height", "now", "alert_until", "allowance", "credit", "next_zoom"),
        *("scanned_at", "found_at", "changes", "candidates"),
    )

    def __init__(self, settings: FinderSettings, cascade: Cascade, min_size: int) -> None:
        self.settings = settings
        self.cascade = cascade
        self.width = self.height = 0
        self.now = 0.0
        self.alert_until = 0.0
        self.allowance = 0.0
        """The work that the last frame brought."""
        self.credit = 0.0
        """Work that is saved up or, under 0, that the next frames make up for."""
        self.next_zoom = 0.0
        """What the most urgent tile needs."""
        self.scanned_at = np.zeros(MOST_TILES)
        self.found_at = np.zeros(MOST_TILES, np.float32)
        """When each tile last gave a face: people tend to come in by the same door."""
        self.changes = Changes()
        self.candidates = Candidates(cascade, min_size, settings.sure_support)
        smallest = cascade.window_round(Region(0.0, 0.0, min_size, min_size))
        self._least_scale = smallest.width / cascade.width * math.sqrt(SCALE_STEP)

    def zoom_needed(self, width: int, height: int) -> float:
        """The least `Frame.zoom` that the next frame should have, if it has this size."""
        if (width, height) != (self.width, self.height):
            return _SWEEP_DETAIL / self._least_scale
        funds = self.credit + self.allowance
        zooms = [self.next_zoom if funds >= _BURST * self._decoding_work(self.next_zoom) else 0.0]
        if funds > -self._decoding_work(1.0):
            zooms += [
                _CLOSE_DETAIL * self.cascade.width / window.width for window in self.candidates.promising
            ]
        return max(zooms)

    def find(
        self, frame: Frame, elapsed: float, taken: Sequence[Region], free_zoom: float = 1.0
    ) -> list[Region]:
        """The faces that this frame confirms, apart from those `taken`.

        `free_zoom` is what the frame would have had without `zoom_needed`.
        """
        step = min(max(elapsed, _STEP_SECONDS[0]), _STEP_SECONDS[1])
        self.now += step
        first = (frame.width, frame.height) != (self.width, self.height)
        if first:
            self._start(frame)
        steady = self.changes.look(frame, self.now, self.settings.change_threshold)
        self.changes.occupy(frame, taken, self.now)

        pyramid, faces = self._pyramid(), list(taken)
        self.allowance = self._work_a_second(pyramid) * step
        decoding = self._decoding_work(frame.zoom) - self._decoding_work(free_zoom)
        # However many candidates are watched, the sweep keeps most of its allowance.
        watching = min(self.candidates.watch(frame, step, steady, faces), self.allowance / 3)
        self.credit += self.allowance - decoding - watching
        work = min(self.credit, max(self.allowance, (_BURST - 1) * decoding))
        spent = self._sweep(frame, pyramid, faces, _FIRST_FRAME_WORK if first else work)
        most = max(self.allowance, _BURST * self._decoding_work(1.0))
        self.credit = 0.0 if first else min(max(self.credit - spent, -most), most)
        if not faces:
            self.alert_until = max(self.alert_until, self.now + _STEP_SECONDS[1])
        return faces[len(taken) :]

    def expect_more(self) -> None:
        """A face has come after the first frame, so others may follow."""
        self.alert_until = self.now + _ALERT_SECONDS

    @property
    def _relaxed(self) -> bool:
        slower = self.settings.relaxed_windows_per_second < self.settings.windows_per_second
        return slower and self.now > self.alert_until

    def _start(self, frame: Frame) -> None:
        self.width, self.height = frame.width, frame.height
        self.scanned_at[:] = self.now - 2 * REFRESH_SECONDS
        self.found_at[:] = self.now - DOOR_SECONDS
        self.candidates.forget()
        self.changes.start(frame)

    def _pyramid(self) -> Pyramid:
        window = self.cascade.width, self.cascade.height
        return make_pyramid(self.width, self.height, window, self._least_scale)

    def _work_a_second(self, pyramid: Pyramid) -> float:
        whole = (pyramid.windows + TILE_WORK * len(pyramid.tiles)) * (1 + _LEAD_SHARE)
        settings = self.settings
        share = _LARGE_SHARE if self.width * self.height > _LARGE_FRAME else 1.0
        relaxed = share * settings.relaxed_windows_per_second if self._relaxed else math.inf
        return min(whole / settings.sweep_seconds, settings.windows_per_second, relaxed)

    def _decoding_work(self, zoom: float) -> float:
        return _PIXEL_WORK * self.width * self.height / reduction_for(zoom) ** 2

    def _sweep(self, frame: Frame, pyramid: Pyramid, faces: list[Region], work: float) -> float:
        """Do about that much work, and add the faces that it confirms to `faces`. Returns the work done."""
        schedule = Schedule(
            self.now,
            self.scanned_at,
            self.found_at,
            self.changes.changed_at,
            fresh_period=_SOONEST * self.settings.sweep_seconds,
            busy_period=(_RELAXED_SOONEST if self._relaxed else _SOONEST) * self.settings.sweep_seconds,
            size_power=_RELAXED_SIZE_POWER if self._relaxed else _SIZE_POWER,
        )
        known = np.array(faces, np.float64).reshape(-1, 4)
        finest = _SWEEP_DETAIL / frame.zoom if frame.zoom < 1 else 0.0
        leads, spent, next_scale = sweep(self.cascade, frame, pyramid, schedule, known, finest, float(work))
        self.next_zoom = _SWEEP_DETAIL / next_scale
        return spent + self._examine(frame, leads, faces)

    def _examine(self, frame: Frame, leads: Doubles, faces: list[Region]) -> int:
        """Each tile's leads, the best first, until too many are false. Returns the work."""
        work = 0
        for tile, rows in itertools.groupby(leads.tolist(), itemgetter(0)):
            false_leads = 0
            for _, _, x, y, scale in sorted(rows, reverse=True):
                window = Region(x, y, self.cascade.width * scale, self.cascade.height * scale)
                count = len(faces)
                spent = self.candidates.examine(frame, window, faces)
                work += spent
                false_leads += spent > 0 and len(faces) == count
                if len(faces) > count:
                    self.found_at[int(tile)] = self.now
                if false_leads == MOST_FALSE_LEADS:
                    break
        return work
