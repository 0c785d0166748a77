"""What a session needs of a tracker. One tracker follows one target."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.reports import TrackerReport
from followspot.trackers.kalman import Motion


class Estimate(NamedTuple):
    """A tracker's answer for one frame."""

    region: Region
    seen: bool
    """False when the region is only a prediction."""
    confidence: float
    """From 0 to 1; at least 0.5 when seen, and under 0.5 when not."""
    warp: float | None = None
    rejected_features: Sequence[int] = ()


class Tracker(Protocol):
    """Implementations are `Stateful`, and are built blank as `Class(settings, cascade, seed)`."""

    motion: Motion

    def start(self, frame: Frame, region: Region, detected: bool = False) -> Estimate:
        """Learn the target from its first box, which is a client's unless the finder `detected` it.

        Called once, on a blank tracker.
        """

    def update(self, frame: Frame, elapsed: float, others: Sequence[Region]) -> Estimate:
        """Look for the target `elapsed` seconds (0 or more) after the last frame.

        Called on every frame, also while the target is lost. `others` are the session's other visible
        targets nearby, which this one must not jump to.
        """

    def resemblance(self, frame: Frame, region: Region) -> float:
        """How much a newly detected face is like this unseen target: from 0 to 1, and the same from 0.5."""

    def resume(self, frame: Frame, region: Region) -> Estimate:
        """Go on from a detected face that resembled the target, keeping what was learnt."""

    def rescale(self, factor: float) -> None:
        """Frames are `factor` times as large from now on."""

    def report(self) -> TrackerReport:
        """A copy of the models, for people to look at."""
