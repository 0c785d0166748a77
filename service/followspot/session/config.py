"""A session's settings, and the limits that its host sets."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, ValidationError

from followspot.cascade.finder import FinderSettings
from followspot.errors import InvalidSettingsError, explain
from followspot.settings import Settings
from followspot.trackers.cascade import CascadeSettings
from followspot.trackers.fisher import FisherSettings
from followspot.trackers.fusion.settings import FusionSettings

DEFAULT_CASCADE = "face"


class SessionConfig(Settings):
    """How a session tracks."""

    tracker: Literal["fusion", "cascade", "fisher"] = "fusion"
    """`fusion` is ours, `cascade` is Leung and Gong's, and `fisher` is Chen and Park's."""
    detect_faces: bool = True
    """Whether faces become targets by themselves. Boxes that you give are followed either way."""
    min_size: int = Field(default=24, ge=12, le=8192)
    """The smallest face looked for, in pixels."""
    mode: Literal["lossless", "live"] = "lossless"
    """On a stream, `lossless` tracks every frame, with back-pressure; in `live` the newest frame wins."""
    fps: float = Field(default=30.0, ge=0.001, le=100_000)
    """The clock for frames that carry no timestamp. A `live` stream uses arrival time."""
    seed: int = Field(default=0, ge=0, lt=2**53)
    """The same frames, settings and seed give the same results."""
    coast_seconds: float = Field(default=0.5, ge=0, le=3600)
    """How long an unseen target keeps a predicted box before it is lost."""
    forget_seconds: float = Field(default=30.0, ge=0, le=86_400)
    """How long a lost target is looked for before it is removed."""
    cascade_name: str = Field(default=DEFAULT_CASCADE, max_length=100)
    """Which of the cascades on offer finds and holds targets."""
    finder: FinderSettings = FinderSettings()
    fusion: FusionSettings = FusionSettings()
    cascade: CascadeSettings = CascadeSettings()
    fisher: FisherSettings = FisherSettings()

    if not TYPE_CHECKING:  # type checkers keep the signature that the fields give

        def __init__(self, /, **settings: Any) -> None:
            try:
                super().__init__(**settings)
            except ValidationError as error:
                raise InvalidSettingsError(explain(error)) from None

        # Tells pydantic to validate nested and parsed settings without this method, as a plain model.
        __init__.__pydantic_base_init__ = True


@dataclass(frozen=True, slots=True)
class Limits:
    """What a session refuses. A server sets these; its clients cannot."""

    max_pixels: int = 40_000_000
    """A frame. 8K fits."""
    max_targets: int = 256


DEFAULT_LIMITS = Limits()
