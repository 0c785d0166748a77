"""Leung and Gong's tracker: a warped cascade, four Kalman filters, and online feature selection."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from followspot.cascade.model import LARGEST_RADIUS, Cascade
from followspot.cascade.search import Sighting, search, spread_poses
from followspot.cascade.selection import Selection, SelectionSettings
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.settings import Settings
from followspot.stateful import Stateful
from followspot.trackers.kalman import Motion, Noise
from followspot.trackers.protocol import Estimate
from followspot.trackers.reports import TrackerReport

_PAPER: dict[str, Any] = {"roll_degrees": 0.0, "least_support": None, "selection": {"rule": "variance"}}

_NOISE = Noise(position_error=0.02, size_error=0.05, aspect_error=0.08)
_WARPS = (0.6, 1.4)  # the narrowest and widest that a search is centred on
_ANCHOR_BOUND = 8.0
_MOST_ROLL = math.radians(60)
_ROLL_GAIN = 0.5
_GROUPS = 3  # of sixteen poses; the later ones are tried only while few windows are accepted
_ENOUGH = 6  # accepted windows
_HALF_SURE = 8.0  # the support at which confidence is 0.75
_FRESH_SECONDS = 0.3  # after this long unseen, a sighting must be as strong as a new face's
_NEW_FACE = 6  # accepted windows
_ROAMING_SPEED = 6.0  # box sizes a second that an unseen target may have gone
_ROAMING_REACH = 4.0  # box sizes: further than this, a face is taken for someone else
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_ROAMING_TURNS = 13


class CascadeSettings(Settings):
    """Leung and Gong's tracker."""

    preset: Literal["paper", "tuned"] = "tuned"
    """`paper` changes the defaults below to no roll, accepted windows only, and the `variance` rule."""
    warping: bool = True
    """Whether windows of other aspect ratios are tried. Without, as many unwarped ones are."""
    aspect_range: float = Field(default=1.25, ge=1, le=2)
    """The factor, either way, on the predicted aspect ratio that a search covers."""
    scale_range: float = Field(default=1.15, ge=1, le=2)
    """The same for size."""
    roll_degrees: float = Field(default=12.0, ge=0, le=45)
    """The same for turns in the picture's plane."""
    radius: int = Field(default=4, ge=1, le=LARGEST_RADIUS)
    """How far from the predicted place a search reaches at first, in pixels of the cascade's window."""
    least_support: float | None = Field(default=0.05, gt=0, le=100)
    """The evidence that counts as a sighting, in accepted windows; one that falls short counts a half for
    each stage that it missed. With null, only accepted windows count."""
    selection: SelectionSettings = SelectionSettings()

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("preset") != "paper":
            return given
        merged = _PAPER | given
        if isinstance(merged["selection"], dict):
            merged["selection"] = _PAPER["selection"] | merged["selection"]
        return merged


class CascadeTracker(Stateful):
    """The Kalman filters follow the target's box; the cascade's window keeps its place relative to that."""

    saved = ("motion", "selection", "anchor", "roll", "unseen_for", "misses", "accepted", "known")

    def __init__(self, settings: CascadeSettings, cascade: Cascade, seed: int) -> None:
        self.settings = settings
        self.cascade = cascade
        self.motion = Motion(_NOISE)
        self.selection = Selection(settings.selection, cascade)
        self.anchor = np.array([0.0, 0.0, *cascade.fit])
        """The box's offset from the window's centre, and its size, in shares of the window's sides."""
        self.roll = 0.0
        self.unseen_for = 0.0
        self.misses = 0
        self.accepted = 0
        self.known = False
        """Whether the cascade has ever seen the target."""
        aspect = settings.aspect_range if settings.warping else 1.0
        self._poses = spread_poses(settings.scale_range, aspect, math.radians(settings.roll_degrees), _GROUPS)

    def start(self, frame: Frame, region: Region) -> Estimate:
        self.motion.start(region)
        window = self.cascade.window_round(region)
        for _ in range(2):  # a client's box may be too loose or too tight for one search to reach the face
            sighting = search(self.cascade, frame, window, self.roll, self._poses, self.settings.radius)
            window = sighting.window
        self.accepted, self.known = sighting.accepted, self._is_sighting(sighting)
        if self.known:
            self.roll = sighting.roll
        else:
            window = self.cascade.window_round(region)
        self.selection.learn(frame, window, self.roll)
        x, y, width, height = window
        self.anchor[:] = (
            (region.x - x) / width,
            (region.y - y) / height,
            region.width / width,
            region.height / height,
        )
        return self._estimate(True, sighting.support)

    def update(self, frame: Frame, elapsed: float, others: Sequence[Region]) -> Estimate:
        window = self._window(self.motion.predict(elapsed))
        cascade = self.selection.cascade
        sighting = search(cascade, frame, window, self.roll, self._poses, self.settings.radius, _ENOUGH)
        if sighting.accepted < _ENOUGH:
            wider = self._search_wider(cascade, frame, window)
            if wider.accepted >= _NEW_FACE / 2 and wider.support > 2 * sighting.support:
                sighting = wider
        self.accepted = sighting.accepted
        region = self._box(sighting.window)
        if not self._is_sighting(sighting) or self._belongs_to_another(region, others):
            self.motion.coast(elapsed)
            self.unseen_for += elapsed
            self.misses += 1
            return self._estimate(False, sighting.support)
        if self.unseen_for > _FRESH_SECONDS:
            self.motion.start(region)
        self.motion.correct(region, doubt=1 + 1 / math.sqrt(sighting.support))
        self.roll = min(max(self.roll + _ROLL_GAIN * (sighting.roll - self.roll), -_MOST_ROLL), _MOST_ROLL)
        self.unseen_for, self.misses, self.known = 0.0, 0, True
        self.selection.learn(frame, sighting.window, sighting.roll)
        return self._estimate(True, sighting.support)

    def resemblance(self, frame: Frame, region: Region) -> float:
        """The cascade cannot tell people apart, so this goes by place and size alone."""
        last = self.motion.region
        reach = min(1 + _ROAMING_SPEED * abs(self.unseen_for), _ROAMING_REACH) * last.size
        distance = math.hypot(region.x - last.x, region.y - last.y) / reach
        return math.exp2(-(distance**2 + math.log2(region.size / last.size) ** 2))

    def resume(self, frame: Frame, region: Region) -> Estimate:
        self.motion.start(self._box(self.cascade.window_round(region)))
        self.roll, self.unseen_for, self.misses, self.known = 0.0, 0.0, 0, True
        return self._estimate(True, _NEW_FACE)

    def rescale(self, factor: float) -> None:
        self.motion.rescale(factor)

    def report(self) -> TrackerReport:
        selection = self.selection.report(self.accepted)
        return TrackerReport(kalman=self.motion.report(), selection=selection, fisher=None)

    def _search_wider(self, cascade: Cascade, frame: Frame, window: Region) -> Sighting:
        """One group of poses as far as a search reaches: in place at first, then along a spiral."""
        roll = self.roll
        if self.misses:
            turn = (self.misses - 1) % _ROAMING_TURNS
            distance = window.size * min(math.sqrt(turn) * 0.6, _ROAMING_SPEED * self.unseen_for)
            angle = self.misses * _GOLDEN_ANGLE
            plain = self.cascade.window_round(self.cascade.object_in(window))
            x = min(max(window.x + distance * math.cos(angle), 0.0), float(frame.width))
            y = min(max(window.y + distance * math.sin(angle), 0.0), float(frame.height))
            window, roll = Region(x, y, plain.width, plain.height), roll * (self.misses % 2)
        poses = self._poses._replace(groups=self._poses.groups[:1])
        return search(cascade, frame, window, roll, poses, LARGEST_RADIUS)

    def _is_sighting(self, sighting: Sighting) -> bool:
        if self.unseen_for > _FRESH_SECONDS:
            return sighting.accepted >= _NEW_FACE
        least = self.settings.least_support
        return sighting.accepted > 0 if least is None else sighting.support >= least

    def _belongs_to_another(self, region: Region, others: Sequence[Region]) -> bool:
        ours = region.overlap(self.motion.region)
        return any(region.overlap(other) > max(ours, 0.4) for other in others)

    def _anchor(self) -> tuple[float, float, float, float]:
        x, y, width, height = (
            min(max(value, -_ANCHOR_BOUND), _ANCHOR_BOUND) for value in self.anchor.tolist()
        )
        return x, y, max(width, 1 / _ANCHOR_BOUND**3), max(height, 1 / _ANCHOR_BOUND**3)

    def _box(self, window: Region) -> Region:
        x, y, width, height = self._anchor()
        return Region(
            window.x + x * window.width,
            window.y + y * window.height,
            window.width * width,
            window.height * height,
        )

    def _window(self, box: Region) -> Region:
        x, y, across, down = self._anchor()
        width, height = box.width / across, box.height / down
        warp = self._warp(box)
        mend = math.sqrt(min(max(warp, _WARPS[0]), _WARPS[1]) / warp)
        return Region(box.x - x * width, box.y - y * height, width * mend, height / mend)

    def _warp(self, box: Region) -> float:
        _, _, across, down = self._anchor()
        return box.width / across / self.cascade.width / (box.height / down / self.cascade.height)

    def _estimate(self, seen: bool, support: float) -> Estimate:
        region, strength = self.motion.region, support / (support + _HALF_SURE)
        confidence = 0.5 + strength / 2 if seen else min(strength, 0.49)
        warp = self._warp(region) if self.known else None
        return Estimate(region, seen, confidence, warp, self.selection.rejected_features)
