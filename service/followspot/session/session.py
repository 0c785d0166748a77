"""The session: frames in, results out."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from followspot.cascade.finder import FaceFinder
from followspot.cascade.model import Cascade, default_cascade
from followspot.errors import InvalidBoxError, InvalidSettingsError
from followspot.geometry import Box, Region
from followspot.imaging.decoding import check_pixels, decode, possible_reduction, read_encoded, reduction_for
from followspot.imaging.frame import Frame, frame_from_array
from followspot.session import snapshot
from followspot.session.clock import Clock
from followspot.session.config import DEFAULT_CASCADE, DEFAULT_LIMITS, Limits, SessionConfig
from followspot.session.results import Result, TargetModel, Timing
from followspot.session.roster import Roster
from followspot.stateful import Stateful

_SMALLEST_BOX = 4  # pixels a side
_LARGEST_COORDINATE = 1_000_000  # pixels
_SAME_SHAPE = 0.02  # frames whose aspect ratios differ by less than this share show the same picture

Image = bytes | bytearray | memoryview | NDArray[Any]


class Session(Stateful):
    """Follows targets through one stream of frames. Use it from one thread at a time."""

    saved = ("_clock", "_finder", "_width", "_height")

    def __init__(
        self,
        config: SessionConfig | None = None,
        *,
        cascades: Mapping[str, Cascade] | None = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        """`cascades` are those that `config.cascade_name` may pick, besides the built-in `face`."""
        self.config = config or SessionConfig()
        self.last_result: Result | None = None
        self._limits = limits
        cascade = _pick_cascade(self.config.cascade_name, cascades or {})
        self._clock = Clock(self.config.fps)
        self._roster = Roster(self.config, cascade, limits.max_targets)
        self._finder = self._blank_finder()
        self._width = self._height = 0

    @property
    def next_frame(self) -> int:
        return self._clock.next_frame

    @property
    def target_count(self) -> int:
        return len(self._roster.tracks)

    def add_target(self, box: Box) -> int:
        """Follow what is in `box` on the next frame. Returns the target's id."""
        return self._roster.add(self._check_box(box))

    def correct_target(self, target_id: int, box: Box) -> None:
        """Keep the id, and restart the target's models from `box` on the next frame."""
        self._roster.correct(target_id, self._check_box(box))

    def remove_target(self, target_id: int) -> None:
        self._roster.remove(target_id)

    def inspect_target(self, target_id: int) -> TargetModel:
        """A copy of what the target's tracker has learnt."""
        return TargetModel(id=target_id, **dict(self._roster[target_id].tracker.report()))

    def reset(self) -> None:
        """Remove all targets and restart the clock. Frame numbers and ids go on rising."""
        for target_id in list(self._roster.tracks):
            self._roster.remove(target_id)
        self._clock.restart()
        self._finder = self._blank_finder()
        self._width = self._height = 0

    def skip_frame(self, number: int | None = None) -> int:
        """Use up a frame's number without tracking it. Returns the number."""
        return self._clock.take_number(number)

    def process(self, frame: Image, timestamp: float | None = None, *, number: int | None = None) -> Result:
        """Track one frame: JPEG, PNG or WebP bytes, or a BGR or grey uint8 array. `timestamp` is in seconds.

        A frame that is refused uses up its number, and changes nothing else.
        """
        began = time.perf_counter()
        number = self._clock.take_number(number)
        self._clock.check(timestamp)
        picture, free_zoom = self._read(frame)
        decoded = time.perf_counter()

        elapsed = self._clock.advance(number, timestamp)
        first = not self._width
        self._fit_to(picture)
        self._roster.follow(picture, elapsed)
        if self.config.detect_faces:
            for face in self._finder.find(picture, elapsed, self._roster.taken(), free_zoom):
                if self._roster.welcome(picture, face) and not first:
                    self._finder.expect_more()

        self.last_result = Result(
            frame=number,
            timestamp=self._clock.now,
            width=picture.width,
            height=picture.height,
            targets=[track.describe(picture) for track in self._roster.tracks.values()],
            events=self._roster.take_events(),
            timing_ms=Timing(decode=(decoded - began) * 1000, track=(time.perf_counter() - decoded) * 1000),
        )
        return self.last_result

    def snapshot(self) -> bytes:
        """The whole state. It holds templates of the targets' appearance: keep it as you would a photo."""
        return snapshot.write(self, self._roster, self.last_result)

    @classmethod
    def restore(
        cls, data: bytes, *, cascades: Mapping[str, Cascade] | None = None, limits: Limits = DEFAULT_LIMITS
    ) -> Session:
        """A session that goes on exactly as the one that made the snapshot would have."""
        stored = snapshot.read(data)
        session = cls(stored.record.config, cascades=cascades, limits=limits)
        stored.fill(session, session._roster)
        session.last_result = stored.record.last_result
        return session

    def _blank_finder(self) -> FaceFinder:
        return FaceFinder(self.config.finder, self._roster.cascade, self.config.min_size)

    def _check_box(self, box: Box) -> Region:
        if not all(abs(value) <= _LARGEST_COORDINATE for _, value in box):
            raise InvalidBoxError(
                f"A box's numbers must be finite and within ±{_LARGEST_COORDINATE}: got {box}."
            )
        if min(box.width, box.height) < _SMALLEST_BOX:
            raise InvalidBoxError(f"A box must be at least {_SMALLEST_BOX} pixels wide and high: got {box}.")
        region = Region.from_box(box)
        # Until a frame has been seen, only the top and left edges are known.
        inside = region.clipped(self._width or np.inf, self._height or np.inf)
        if inside is None or min(inside.width, inside.height) < 1:
            size = f"{self._width}x{self._height} " if self._width else ""
            raise InvalidBoxError(f"The box lies outside the {size}frame: got {box}.")
        return region

    def _read(self, image: Image) -> tuple[Frame, float]:
        """The frame, decoded as small as may be, and the zoom that it would have had but for the finder."""
        if isinstance(image, np.ndarray):
            frame = frame_from_array(image)
            check_pixels(frame.width, frame.height, self._limits.max_pixels)
            return frame, 1.0
        data, header = read_encoded(image, self._limits.max_pixels)
        if {header.width, header.height} != {self._width, self._height}:
            return decode(data, header), 1.0
        free = reduction = possible_reduction(header, reduction_for(self._roster.zoom_needed()))
        if self.config.detect_faces:
            reduction = min(free, reduction_for(self._finder.zoom_needed(self._width, self._height)))
        return decode(data, header, reduction), 1 / free

    def _fit_to(self, frame: Frame) -> None:
        """Carry the targets over to a frame of a new size, or end them if its shape is new too."""
        if self._width and (frame.width, frame.height) != (self._width, self._height):
            factor = frame.width / self._width
            if abs(self._height * factor - frame.height) < _SAME_SHAPE * frame.height:
                self._roster.rescale(factor)
            else:
                self._roster.end_scene()
        self._width, self._height = frame.width, frame.height


def _pick_cascade(name: str, cascades: Mapping[str, Cascade]) -> Cascade:
    if name in cascades:
        return cascades[name]
    if name == DEFAULT_CASCADE:
        return default_cascade()
    offered = ", ".join(sorted({DEFAULT_CASCADE, *cascades}))
    raise InvalidSettingsError(f"cascade_name: there is no cascade {name!r}; those on offer are: {offered}.")
