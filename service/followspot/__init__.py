"""Streaming face and object tracking.

Names are imported on first use, so that `followspot --help` does not wait for numba and OpenCV.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from followspot.cascade.detection import detect_faces
    from followspot.cascade.model import load_cascade
    from followspot.errors import FollowspotError
    from followspot.geometry import Box
    from followspot.session.config import Limits, SessionConfig
    from followspot.session.results import Event, Result, Target, TargetModel
    from followspot.session.session import Session
    from followspot.session.warmup import warm_up

__all__ = [
    "Box",
    "Event",
    "FollowspotError",
    "Limits",
    "Result",
    "Session",
    "SessionConfig",
    "Target",
    "TargetModel",
    "detect_faces",
    "load_cascade",
    "warm_up",
]

_MODULES = {
    "cascade.detection": ("detect_faces",),
    "cascade.model": ("load_cascade",),
    "errors": ("FollowspotError",),
    "geometry": ("Box",),
    "session.config": ("Limits", "SessionConfig"),
    "session.results": ("Event", "Result", "Target", "TargetModel"),
    "session.session": ("Session",),
    "session.warmup": ("warm_up",),
}

if not TYPE_CHECKING:  # so that a misspelt name stays a type error

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
