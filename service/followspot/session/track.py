"""One target's life: given, tracking, coasting, lost."""

from collections.abc import Sequence

import numpy as np

from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.session.results import EventType, State, Target, Velocity
from followspot.stateful import Stateful
from followspot.trackers.protocol import Estimate, Tracker

# Shares of its box inside the frame. With less than the first, most of a box is a guess, so the target is
# coasting; with less than the second it has left.
_LEAST_TRACKED, _LEAST_VISIBLE = 0.5, 0.2
_LEAST_SIZE = 1e-3  # pixels


class Track(Stateful):
    """Turns a tracker's estimates into states and events."""

    saved = (
        "detected",
        "nested",
        "given",
        "found",
        "lost",
        "unseen_for",
        "doubled_for",
        "first_size",
        "tracker",
    )

    def __init__(self, target_id: int, tracker: Tracker, detected: bool = False) -> None:
        self.id = target_id
        self.tracker = tracker
        self.detected = detected
        """Started by the face finder, and never corrected by the client."""
        self.nested = False
        """Given on top of another target, as a head is on a face: the two need not keep apart."""
        self.given = np.zeros(4)
        """A client's region that the next frame starts the tracker from; all 0 when there is none."""
        self.found = False
        self.lost = False
        self.unseen_for = 0.0
        self.doubled_for = 0.0
        """Seconds spent on the same spot as a target that has the better claim to it."""
        self.first_size = 1.0
        self.estimate = Estimate(Region(0.0, 0.0, 1.0, 1.0), seen=False, confidence=0.0)
        """Of the frame in hand; not carried from one frame to the next."""

    @property
    def waiting(self) -> bool:
        return self.given.item(2) > 0 and self.given.item(3) > 0

    @property
    def region(self) -> Region:
        return Region(*self.given.tolist()) if self.waiting else self.tracker.motion.region

    @property
    def state(self) -> State:
        return "lost" if self.lost else "tracking" if self.estimate.seen else "coasting"

    def start(self, frame: Frame, region: Region) -> EventType | None:
        self.given[:] = 0
        if not self.found:
            self.first_size = region.size
        return self._see(self.tracker.start(frame, region, self.detected))

    def resume(self, frame: Frame, region: Region) -> EventType | None:
        return self._see(self.tracker.resume(frame, region))

    def follow(
        self, frame: Frame, elapsed: float, others: Sequence[Region], coast_seconds: float
    ) -> EventType | None:
        estimate = self.tracker.update(frame, elapsed, others)
        inside = estimate.region.clipped(frame.width, frame.height)
        # A box larger than the frame has not left it.
        room = min(estimate.region.width, frame.width) * min(estimate.region.height, frame.height)
        visible = inside.area / room if estimate.seen and inside else 0.0
        if visible >= _LEAST_TRACKED:
            return self._see(estimate)
        self.estimate = estimate._replace(seen=False, confidence=min(estimate.confidence, 0.49))
        if self.lost or visible < _LEAST_VISIBLE:
            self.unseen_for += elapsed
        if self.lost or (inside and self.unseen_for <= coast_seconds):
            return None
        self.lost = True
        return "lost"

    def rest(self, elapsed: float) -> None:
        """Let a frame pass without looking for this lost target."""
        self.unseen_for += elapsed
        self.estimate = Estimate(self.region, seen=False, confidence=0.0)

    def rescale(self, factor: float) -> None:
        self.first_size *= factor
        self.tracker.rescale(factor)

    def describe(self, frame: Frame) -> Target:
        region, _, confidence, warp, rejected_features = self.estimate
        inside = None if self.lost else region.clipped(frame.width, frame.height)
        across, down = (0.0, 0.0) if self.lost else self.tracker.motion.velocity
        return Target(
            id=self.id,
            state=self.state,
            confidence=confidence,
            box=inside.to_box() if inside else None,
            aspect_ratio=region.width / region.height,
            warp=warp,
            scale=region.size / max(self.first_size, _LEAST_SIZE),
            velocity=Velocity(x=across, y=down),
            rejected_features=list(rejected_features),
        )

    def _see(self, estimate: Estimate) -> EventType | None:
        event: EventType | None = "found" if not self.found else "recovered" if self.lost else None
        self.estimate, self.found, self.lost, self.unseen_for = estimate, True, False, 0.0
        return event
