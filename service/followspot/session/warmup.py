"""Compiling, or loading from the cache, every kernel before the first real frame."""

from collections.abc import Callable
from typing import get_args

import cv2
import numpy as np

from followspot.geometry import Box, Region
from followspot.imaging.frame import frame_from_array
from followspot.session.config import SessionConfig
from followspot.session.session import Session

_FRAMES = 8  # enough for work that trackers do only now and then


def warm_up(progress: Callable[[str], None] | None = None) -> None:
    """Make the first frame as quick as the rest. `progress` is told the name of each step as it begins."""
    noise = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    picture = cv2.resize(noise, (160, 120))
    shown, blank = (cv2.imencode(".jpg", image)[1].tobytes() for image in (picture, np.zeros_like(picture)))
    box = Box(x=56, y=32, width=48, height=56)
    for tracker in get_args(SessionConfig.model_fields["tracker"].annotation):
        if progress:
            progress(f"the {tracker} tracker")
        session = Session(SessionConfig(tracker=tracker))
        target = session.add_target(box)
        for frame in [shown] * _FRAMES + [blank] * _FRAMES:
            session.process(frame)
        session.inspect_target(target)
        session._roster.welcome(frame_from_array(picture), Region.from_box(box))
