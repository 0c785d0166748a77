"""What a session answers. These models are also the definition of the wire."""

from typing import Literal

from pydantic import ConfigDict

from followspot.geometry import Box
from followspot.reports import Report, TrackerReport

State = Literal["tracking", "coasting", "lost"]
EventType = Literal["found", "lost", "recovered", "removed"]


class Velocity(Report):
    """Of the box's centre, in pixels a second."""

    x: float
    y: float


class Target(Report):
    """One face or object in one frame."""

    id: int
    """Never reused in a session."""
    state: State
    """`tracking`: seen in the frame. `coasting`: predicted, or mostly outside it. `lost`: looked for."""
    confidence: float
    """From 0 to 1; at least 0.5 while tracking."""
    box: Box | None
    """Clipped to the frame; null when lost."""
    aspect_ratio: float
    """Width over height, before clipping."""
    warp: float | None
    """The aspect ratio over the frontal one, or null where the cascade does not know the target."""
    scale: float
    """1 at the first box."""
    velocity: Velocity
    rejected_features: list[int]
    """The cascade's weak classifiers that mutual-information selection has switched off."""


class Event(Report):
    type: EventType
    target: int


class Timing(Report):
    """Milliseconds."""

    decode: float
    track: float


class Result(Report):
    """The answer to one frame."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    type: Literal["result"] = "result"
    frame: int
    timestamp: float
    """Seconds."""
    width: int
    height: int
    targets: list[Target]
    events: list[Event]
    timing_ms: Timing


class TargetModel(TrackerReport):
    """What a target's tracker has learnt."""

    id: int
