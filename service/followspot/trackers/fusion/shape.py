"""Following the target's size, aspect ratio and roll, from its outline."""

import math
from typing import NamedTuple

from followspot.correlation.pose import ASPECT, ROLL, SIZE, PoseTemplates, map_outlines
from followspot.geometry import Pose, Region
from followspot.imaging.frame import Frame
from followspot.jit import Floats
from followspot.stateful import Stateful

# One frame's measure is noisy, so only this share of it is taken.
_SIZE_GAIN, _ASPECT_GAIN, _ROLL_GAIN = 0.28, 0.22, 0.3
# Aspect ratio and roll drift, unless each measure also pulls them this far to the first box's.
_ASPECT_RETURN, _ROLL_RETURN = 0.1, 0.07
_TREND_GAIN, _TREND_FADE = 0.22, 0.1  # a frame
_TREND_NOISE = 0.002  # log size a frame: so much of a trend is ignored
_SIZE_RATE, _OTHER_RATE = 0.03, 0.06  # a lesson: the others have half as many
# Between these matches an outline becomes clear: the pull fades to nothing, and the gain rises by this much.
_CLEAR_FROM, _CLEAR_TO, _CLEAR_GAIN = 0.45, 0.85, 2.0
_UNCHANGED = (0.0, 0.0, 0.0)


class Outline(NamedTuple):
    """The gradients round a pose, and what they say of the target's size."""

    gradients: Floats
    mapped: Pose
    growth: float
    """From `mapped`, in log size."""
    match: float

    @property
    def pose(self) -> Pose:
        return Pose(self.mapped.region.reshaped(self.growth, 0.0), self.mapped.roll)


class Shape(Stateful):
    saved = ("templates", "first_aspect", "trend")

    def __init__(self, scaling: bool, rolling: bool) -> None:
        self.scaling = scaling
        self.rolling = rolling
        self.templates = PoseTemplates()
        self.first_aspect = 0.0
        """Its logarithm."""
        self.trend = 0.0
        """Log size a frame."""

    def start(self, frame: Frame, region: Region) -> None:
        self.first_aspect = region.log_aspect
        gradients = map_outlines(frame, region, 0.0)
        for axis in SIZE, ASPECT, ROLL:
            self.templates.learn(gradients, _UNCHANGED, axis, 1.0)

    def look(self, frame: Frame, pose: Pose) -> Outline:
        gradients = map_outlines(frame, *pose)
        growth, match = self.templates.measure(gradients, _UNCHANGED, SIZE)
        return Outline(gradients, pose, _SIZE_GAIN * growth if self.scaling else 0.0, match)

    def refine(self, outline: Outline, turn: int, anchored: bool) -> Pose:
        """The target's pose. Roll and aspect ratio change slowly, so they are measured by turns.

        Carrying a trend in size forward ends the lag behind someone who walks up to the camera. It also
        carries errors forward, so it is only for a target whose size the cascade holds: an `anchored` one.
        """
        self.trend = min(max(self.trend * (1 - _TREND_FADE) + _TREND_GAIN * outline.growth, -1), 1)
        carried = math.copysign(max(abs(self.trend) - _TREND_NOISE, 0.0), self.trend) if anchored else 0.0
        (region, roll), change, squeeze = outline.mapped, (outline.growth, 0.0, 0.0), 0.0
        clarity = min(max(outline.match - _CLEAR_FROM, 0.0) / (_CLEAR_TO - _CLEAR_FROM), 1.0)
        trust, doubt = 1 + _CLEAR_GAIN * clarity, 1 - clarity
        if turn % 2 and self.rolling:
            measured, _ = self.templates.measure(outline.gradients, change, ROLL)
            roll += _ROLL_GAIN * trust * measured - _ROLL_RETURN * doubt * math.sin(roll)
        elif turn % 4 == 2 and self.scaling:
            measured, _ = self.templates.measure(outline.gradients, change, ASPECT)
            strayed = min(max(region.log_aspect - self.first_aspect, -1), 1)
            squeeze = _ASPECT_GAIN * trust * measured - _ASPECT_RETURN * doubt * strayed
        return Pose(region.reshaped(outline.growth + carried, squeeze), roll)

    def learn(self, outline: Outline, pose: Pose, turn: int) -> None:
        """Take it that the target has `pose`. Called on odd turns."""
        mapped, roll = outline.mapped
        change = (
            math.log(pose.region.size / mapped.size),
            pose.region.log_aspect - mapped.log_aspect,
            pose.roll - roll,
        )
        self.templates.learn(outline.gradients, change, SIZE, _SIZE_RATE)
        self.templates.learn(outline.gradients, change, ROLL if turn % 4 == 1 else ASPECT, _OTHER_RATE)
