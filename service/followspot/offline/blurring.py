"""A video with the faces blurred.

A tracker's boxes alone would leak: a face is confirmed some frames after it appears, and is lost while it is
still there. So frames are held back, and what is learnt later covers them before they are written.
"""

import math
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, Self, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from followspot.geometry import Box, Region
from followspot.jit import Bytes
from followspot.offline.glimpses import search_frame
from followspot.offline.recipe import Recipe
from followspot.offline.sources import SourceFrame
from followspot.offline.video_writer import VideoWriter
from followspot.session.results import Result, Target

_HELD_SECONDS = 10.0
_HELD_BYTES = 512 * 2**20
_SEARCHERS = min(os.cpu_count() or 1, 8)  # threads: searching whole frames takes most of the time
_HELD_QUALITY = 95  # frames wait as JPEG, at a tenth of the memory
_PADDING = 0.4  # of a box's longer side, added on every side: hair, ears and chin, and the box's error
_LINGER_SECONDS = 1.5  # how long a place stays covered before and after a face was seen there
_SPREAD = 0.6  # longer sides a second by which a cover grows on every side, for an unseen face may move
_SMALLEST_TRACED = 4  # pixels a side
_CELLS = 6  # all that is left across a cover, so under four across the face

Cover = NDArray[np.float64]
"""Left, top, right and bottom, as shares of the frame, which may change its size."""


class _Sighting(NamedTuple):
    """Where a face was seen. It covers frames near it in time, the more widely the further they are."""

    time: float
    box: Box
    velocity: tuple[float, float]
    frame_size: tuple[int, int]

    @classmethod
    def of(cls, target: Target, box: Box, result: Result) -> Self:
        return cls(
            result.timestamp, box, (target.velocity.x, target.velocity.y), (result.width, result.height)
        )

    def cover(self, time: float) -> Cover:
        """From where it was to where it would be at `time` had it kept its velocity, and a margin."""
        box, elapsed = self.box, time - self.time
        margin = max(box.width, box.height) * (_PADDING + _SPREAD * abs(elapsed))
        moved = np.multiply(self.velocity, elapsed)
        near = np.minimum(moved, 0) + np.array((box.x, box.y)) - margin
        far = np.maximum(moved, 0) + np.array((box.x + box.width, box.y + box.height)) + margin
        return np.concatenate([near / self.frame_size, far / self.frame_size])

    def reaches(self, time: float) -> bool:
        return abs(time - self.time) <= _LINGER_SECONDS


class _Trail:
    """Turns one session's results into covers: its boxes, and the places where it last saw its targets."""

    def __init__(self) -> None:
        self.last_seen: dict[int, _Sighting] = {}

    def covers(self, result: Result) -> list[Cover]:
        now, coasting = result.timestamp, []
        for target in result.targets:
            if target.box and target.state == "tracking":
                self.last_seen[target.id] = _Sighting.of(target, target.box, result)
            elif target.box:
                coasting.append(_Sighting.of(target, target.box, result))
        alive = {target.id for target in result.targets}
        self.last_seen = {
            key: seen for key, seen in self.last_seen.items() if key in alive or seen.reaches(now)
        }
        return [seen.cover(now) for seen in (*self.last_seen.values(), *coasting) if seen.reaches(now)]


@dataclass
class _HeldFrame:
    time: float
    image: bytes
    covers: list[Cover]


class BlurredVideo:
    def __init__(self, video: VideoWriter, recipe: Recipe) -> None:
        self._video, self._recipe = video, recipe
        self._held: deque[_HeldFrame] = deque()
        self._held_bytes = 0
        self._trail = _Trail()
        self._glimpses: list[_Sighting] = []
        self._searchers = ThreadPoolExecutor(_SEARCHERS)
        self._searching: deque[tuple[SourceFrame, Result, Future[list[Box]]]] = deque()

    def write(self, frame: SourceFrame, result: Result) -> None:
        self._searching.append((frame, result, self._searchers.submit(self._search, frame, result.frame)))
        if len(self._searching) > _SEARCHERS:
            self._hold_next()

    def close(self) -> None:
        try:
            while self._searching:
                self._hold_next()
            while self._held:
                self._release()
        finally:
            self._searchers.shutdown(cancel_futures=True)
            self._video.close()

    def _search(self, frame: SourceFrame, number: int) -> list[Box]:
        """All of every frame, for faces that pass too quickly, or come too late, to be confirmed."""
        config = self._recipe.config
        cascade = self._recipe.cascades.get(config.cascade_name)
        return search_frame(frame.pixels(), number, config.min_size, cascade) if config.detect_faces else []

    def _hold_next(self) -> None:
        try:
            frame, result, faces = self._searching.popleft()
            held = self._cover(frame, result, faces.result())
        except BaseException:
            # They may show a face that was about to be covered.
            self._held.clear()
            self._searching.clear()
            raise
        self._held.append(held)
        self._held_bytes += len(held.image)
        while len(self._held) > 1 and (
            held.time - self._held[0].time > _HELD_SECONDS or self._held_bytes > _HELD_BYTES
        ):
            self._release()

    def _cover(self, frame: SourceFrame, result: Result, faces: list[Box]) -> _HeldFrame:
        """Cover the faces of a new frame, in it and in the frames before it."""
        seen_before = dict(self._trail.last_seen)
        previous_time = self._held[-1].time if self._held else None
        held = _HeldFrame(result.timestamp, _encoded(frame), self._trail.covers(result))
        held.covers += self._cover_glimpses(faces, result)
        for key, seen in self._trail.last_seen.items():
            before = seen_before.get(key)
            if seen.time == held.time and (before is None or before.time != previous_time):
                self._cover_absence(held, seen, before)
        return held

    def _cover_glimpses(self, faces: list[Box], result: Result) -> list[Cover]:
        """Cover the detected faces that no target is on."""
        now = result.timestamp
        tracked = [target.box for target in result.targets if target.box and target.state == "tracking"]
        for box in faces:
            if any(_same_face(box, other) for other in tracked):
                continue
            glimpse = _Sighting(now, box, (0.0, 0.0), (result.width, result.height))
            others = [other for other in self._glimpses if not _same_face(box, other.box)]
            if len(others) == len(self._glimpses):
                self._linger_before(glimpse, since=-math.inf)
            self._glimpses = [*others, glimpse]
        self._glimpses = [glimpse for glimpse in self._glimpses if glimpse.reaches(now)]
        return [glimpse.cover(now) for glimpse in self._glimpses]

    def _cover_absence(self, latest: _HeldFrame, seen: _Sighting, before: _Sighting | None) -> None:
        """A target is seen for the first time, or again: cover where it was while it was not."""
        since = before.time if before else -math.inf
        self._linger_before(seen, since)
        self._trace_back(latest, seen.box, since)
        if before:
            start, end = before.cover(before.time), seen.cover(seen.time)
            for held in self._back_to(since):
                held.covers.append(start + (end - start) * (held.time - since) / (seen.time - since))

    def _linger_before(self, seen: _Sighting, since: float) -> None:
        for held in self._back_to(max(since, seen.time - _LINGER_SECONDS)):
            held.covers.append(seen.cover(held.time))

    def _trace_back(self, latest: _HeldFrame, box: Box, since: float) -> None:
        """Track the face backwards through the held frames."""
        if min(box.width, box.height) < _SMALLEST_TRACED:
            return
        session, trail = self._recipe.detecting(False).session(), _Trail()
        session.add_target(box)
        for held in (latest, *self._back_to(since)):
            covers = trail.covers(session.process(held.image, latest.time - held.time))
            if not covers:
                return
            held.covers += covers

    def _back_to(self, time: float) -> Iterator[_HeldFrame]:
        for held in reversed(self._held):
            if held.time <= time:
                return
            yield held

    def _release(self) -> None:
        held = self._held.popleft()
        self._held_bytes -= len(held.image)
        pixels = SourceFrame(held.image, None, "").pixels().copy()
        for cover in held.covers:
            _blur(pixels, cover)
        self._video.write(pixels, held.time)


def _encoded(frame: SourceFrame) -> bytes:
    if isinstance(frame.image, bytes):
        return frame.image
    return cv2.imencode(".jpg", frame.image, [cv2.IMWRITE_JPEG_QUALITY, _HELD_QUALITY])[1].tobytes()


def _same_face(first: Box, second: Box) -> bool:
    return Region.from_box(first).overlap(Region.from_box(second)) > 0.4


def _blur(pixels: Bytes, cover: Cover) -> None:
    """Keep only the mean colours of a few cells. Unlike a Gaussian blur, that cannot be undone."""
    size = pixels.shape[1::-1]
    near, far = np.floor(cover[:2] * size).astype(int), np.ceil(cover[2:] * size).astype(int)
    cell = max(far - near) / _CELLS
    (left, top), (right, bottom) = np.maximum(near, 0), np.maximum(far, 0)
    part = pixels[top:bottom, left:right]
    if part.size:
        rows, columns = part.shape[:2]
        cells = max(round(columns / cell), 1), max(round(rows / cell), 1)
        means = cv2.resize(part, cells, interpolation=cv2.INTER_AREA)
        part[:] = cast(Bytes, cv2.resize(means, (columns, rows), interpolation=cv2.INTER_LINEAR))
