"""Rectangles: `Box` for callers and the wire, `Region` inside."""

from __future__ import annotations

import math
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict


class Box(BaseModel):
    """A rectangle in pixels of the upright frame, with the origin at the top left."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    x: float
    y: float
    width: float
    height: float


class Region(NamedTuple):
    """A rectangle by its centre, in pixels of the upright frame. It may reach outside the frame.

    Pixel (i, j) covers the square from (i, j) to (i + 1, j + 1). Fields are floats, never ints:
    kernels take a Region as it is, and would compile again for another mix.
    """

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def from_box(cls, box: Box) -> Region:
        return cls(box.x + box.width / 2, box.y + box.height / 2, box.width, box.height)

    def to_box(self) -> Box:
        x, y, width, height = self
        return Box(x=x - width / 2, y=y - height / 2, width=width, height=height)

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def size(self) -> float:
        """The side of a square of the same area."""
        return math.sqrt(self.width * self.height)

    @property
    def log_aspect(self) -> float:
        return math.log(self.width / self.height)

    def scaled(self, factor: float) -> Region:
        """The same region in a frame `factor` times as large."""
        return Region(self.x * factor, self.y * factor, self.width * factor, self.height * factor)

    def grown(self, factor: float) -> Region:
        return Region(self.x, self.y, self.width * factor, self.height * factor)

    def moved(self, across: float, down: float, roll: float) -> Region:
        """Shifted along axes that are turned clockwise by `roll` radians."""
        cos, sin = math.cos(roll), math.sin(roll)
        return Region(self.x + across * cos - down * sin, self.y + across * sin + down * cos, *self[2:])

    def offset_to(self, other: Region, roll: float) -> tuple[float, float]:
        """The shift that `moved` needs to reach the other's centre."""
        cos, sin, x, y = math.cos(roll), math.sin(roll), other.x - self.x, other.y - self.y
        return x * cos + y * sin, y * cos - x * sin

    def distance_to(self, other: Region) -> float:
        """Between the centres, in sizes of this region."""
        return math.hypot(other.x - self.x, other.y - self.y) / self.size

    def reshaped(self, log_size: float, log_aspect: float) -> Region:
        """With its size and its aspect ratio multiplied by the exponentials of these."""
        across, down = math.exp(log_size + log_aspect / 2), math.exp(log_size - log_aspect / 2)
        return Region(self.x, self.y, self.width * across, self.height * down)

    def clipped(self, width: float, height: float) -> Region | None:
        """The part inside a frame of that size, if there is any."""
        left, right = max(self.x - self.width / 2, 0.0), min(self.x + self.width / 2, width)
        top, bottom = max(self.y - self.height / 2, 0.0), min(self.y + self.height / 2, height)
        if right <= left or bottom <= top:
            return None
        return Region((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)

    def shared_area(self, other: Region) -> float:
        across = min((self.width + other.width) / 2 - abs(self.x - other.x), self.width, other.width)
        down = min((self.height + other.height) / 2 - abs(self.y - other.y), self.height, other.height)
        return across * down if across > 0 and down > 0 else 0.0

    def coverage(self, other: Region) -> float:
        """Intersection over the smaller of the two."""
        shared = self.shared_area(other)
        return shared / min(self.area, other.area) if shared else 0.0

    def overlap(self, other: Region) -> float:
        """Intersection over union."""
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared) if shared else 0.0


class Pose(NamedTuple):
    """A region that is turned clockwise about its centre by `roll` radians."""

    region: Region
    roll: float

    def upright(self) -> Region:
        """The box round the ellipse inside it: a target seldom fills its corners."""
        (x, y, width, height), cos, sin = self.region, math.cos(self.roll), math.sin(self.roll)
        return Region(x, y, math.hypot(width * cos, height * sin), math.hypot(height * cos, width * sin))
