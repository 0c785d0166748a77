"""Finding new faces in a stream, a little at a time.

A sparse sweep with the cascade's early stages gives *leads*. A warped search at each lead measures its
support. A strong one is a face at once; a weak one is watched over the next frames.
"""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from followspot.cascade.change import Changes
from followspot.cascade.model import Cascade
from followspot.cascade.scan import STEP
from followspot.cascade.search import Sighting, search, spread_poses
from followspot.cascade.sweep import (
    COLUMNS,
    MOST_TILES,
    PITCH,
    ROWS,
    Pyramid,
    latest_changes,
    make_pyramid,
    scan_tile,
    wanted_windows,
)
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.settings import Settings
from followspot.stateful import Stateful

_REFRESH_SECONDS = 5.0  # even a still tile is scanned this often
_STEP_SECONDS = (1 / 120, 0.5)  # the least and most time that one frame is given work for
_FIRST_FRAME_WINDOWS = 1_500_000  # all of 1080p
_TILE_WORK = 600  # windows that take as long as setting up a tile does
_LEAD_WORK = 3000  # and as searching at a lead does
_ENLARGEMENT = 1.25  # the most that stored pixels are stretched to fill a window
_LARGE_FRAME = 600_000  # pixels; a larger frame is asked for in detail only now and then
_DETAIL_SECONDS = 0.12
_SWEPT_STAGES, _LEAD_STAGES = 0.65, 0.55  # shares of the cascade's stages
_WATCHED = 8  # weak sightings
_POSES = spread_poses(1.15, 1.2, math.radians(12), groups=2)
_FIRST_POSES = _POSES._replace(groups=_POSES.groups[:1])


class FinderSettings(Settings):
    """How faces that are not yet targets are found."""

    sweep_seconds: float = Field(default=0.2, ge=0.001, le=_REFRESH_SECONDS)
    """How often the parts of the picture that change are searched."""
    windows_per_second: int = Field(default=2_000_000, ge=10_000, le=20_000_000)
    """The most work for each second of video. In a large picture that changes all over, the smallest faces
    are looked for less often than `sweep_seconds` says, to keep to it."""
    change_threshold: int = Field(default=6, ge=-1, le=255)
    """The difference, in grey levels, that counts as a change; with -1, everything always does."""
    sure_support: float = Field(default=20.0, gt=0, le=500)
    """Accepted windows that make a face in a single frame."""
    weak_support: float = Field(default=5.0, gt=0, le=500)
    """Accepted windows that make a face when they last over several frames and move."""


class FaceFinder(Stateful):
    """Its work follows from the frames and their times alone, never from how long anything took."""

    saved = ("width", "height", "now", "detailed_at", "scanned_at", "changes", "watched")

    def __init__(self, settings: FinderSettings, cascade: Cascade, min_size: int) -> None:
        self.settings = settings
        self.cascade = cascade
        self.least_scale = (
            cascade.window_round(Region(0.0, 0.0, min_size, min_size)).width / cascade.width * 1.08
        )
        self.width = self.height = 0
        self.now = self.detailed_at = 0.0
        self.scanned_at = np.zeros(MOST_TILES)
        self.changes = Changes()
        self.watched = np.zeros((_WATCHED, 8))

    def zoom_needed(self, width: int, height: int) -> float:
        """The least `Frame.zoom` that the next frame should have, if it has this size."""
        return 1.0

    def find(self, frame: Frame, elapsed: float, taken: Sequence[Region]) -> list[Region]:
        """The faces that this frame confirms, apart from those `taken`."""
        step = min(max(elapsed, _STEP_SECONDS[0]), _STEP_SECONDS[1])
        self.now += step
        pyramid = make_pyramid(
            frame.width, frame.height, (self.cascade.width, self.cascade.height), self.least_scale
        )
        windows = float(pyramid.tiles[:, COLUMNS] @ pyramid.tiles[:, ROWS]) + _TILE_WORK * len(pyramid.tiles)
        budget = min(windows / self.settings.sweep_seconds, self.settings.windows_per_second) * step
        if (frame.width, frame.height) != (self.width, self.height):
            self.width, self.height = frame.width, frame.height
            self.scanned_at[:] = self.now - 2 * _REFRESH_SECONDS
            budget = _FIRST_FRAME_WINDOWS
        self.changes.look(frame, self.now, self.settings.change_threshold)
        faces = list(taken)
        for face in taken:
            self.changes.touch(frame, face, self.now)
        leads = sorted(self._sweep(frame, pyramid, budget, taken), reverse=True)
        for _, x, y, scale in leads[: int(budget / _LEAD_WORK / 2) + 1]:
            window = Region(x, y, self.cascade.width * scale, self.cascade.height * scale)
            if not _is_among(self.cascade.object_in(window), faces):
                sighting = self._examine(frame, window)
                face = self.cascade.object_in(sighting.window)
                if sighting.support >= self.settings.sure_support and not _is_among(face, faces):
                    faces.append(face)
        return faces[len(taken) :]

    def _sweep(
        self, frame: Frame, pyramid: Pyramid, budget: float, taken: Sequence[Region]
    ) -> list[tuple[float, float, float, float]]:
        scanned_at = self.scanned_at[: len(pyramid.tiles)]
        waited = self.now - scanned_at
        changed = latest_changes(pyramid, self.changes.changed_at) > scanned_at
        overdue = waited / np.where(changed, self.settings.sweep_seconds * 0.99, _REFRESH_SECONDS)
        known = np.array(taken, np.float64).reshape(-1, 4)
        stages = len(self.cascade.stage_ends)
        leads = []
        for index in np.argsort(-overdue, kind="stable").tolist():
            if budget <= 0 or overdue[index] < 1:
                break
            since = scanned_at[index] if waited[index] < _REFRESH_SECONDS else -math.inf
            wanted, column, row, work = wanted_windows(
                pyramid, index, self.changes.changed_at, float(since), known
            )
            scanned_at[index] = self.now
            budget -= work + _TILE_WORK
            if work:
                x, y, pitch = pyramid.tiles[index, : PITCH + 1].tolist()
                leads += scan_tile(
                    self.cascade,
                    frame,
                    x + column * pitch,
                    y + row * pitch,
                    pitch / STEP,
                    wanted,
                    math.ceil(_SWEPT_STAGES * stages),
                    math.ceil(_LEAD_STAGES * stages),
                )
        return leads

    def _examine(self, frame: Frame, window: Region) -> Sighting:
        first = search(self.cascade, frame, window, 0.0, _FIRST_POSES, 2)
        if first.support < 0.5:
            return first
        return search(self.cascade, frame, first.window, first.roll, _POSES, 2)


def _is_among(face: Region, faces: Sequence[Region]) -> bool:
    return any(face.shared_area(other) > 0.5 * min(face.area, other.area) for other in faces)
