"""Leung and Gong's tracker: a warped cascade, four Kalman filters, and online feature selection."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from followspot.cascade.model import LARGEST_RADIUS, Cascade
from followspot.cascade.scan import STEP
from followspot.cascade.search import Sighting, search, spread_poses
from followspot.cascade.selection import Selection, SelectionSettings
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.reports import TrackerReport
from followspot.settings import Settings
from followspot.stateful import Stateful
from followspot.trackers.kalman import Motion, Noise
from followspot.trackers.protocol import Estimate

_PAPER: dict[str, Any] = {
    "roll_degrees": 0.0,
    "least_support": None,
    "selection": {"rule": "variance", "threshold": "scaled"},
}

_NOISE = Noise(position_error=0.02, size_error=0.05, aspect_error=0.08)
_WARP_MEMORY = 0.85  # power of the filtered warp that a search is centred on: under 1, so it cannot drift
_SETTLING = 4  # searches from a first box: each goes only part of the way to the face's own size
_ANCHOR_BOUND = 8.0  # windows
_LEAST_ANCHOR = np.repeat([-_ANCHOR_BOUND, _ANCHOR_BOUND**-3], 2)
_MOST_ROLL = math.radians(60)
_ROLL_GAIN = 0.5
_GROUPS = 5  # of sixteen poses; the later ones are tried only while few windows are accepted
_ENOUGH = 6  # accepted windows
_LEARNING_GAP = 2  # sightings: neighbouring frames give much the same counts
_HALF_SURE = 8.0  # the support at which confidence is 0.75
_FRESH_SECONDS = 0.3  # after this long unseen, a sighting must be as strong as a new face's
_COLD_SECONDS = 2.0  # after this long unseen, only some frames are searched
_COLD_GAP = 3  # frames; odd, so that `_search_wider` still takes both of its turns
_NEW_FACE = 8  # accepted windows
_ELSEWHERE = 4  # accepted windows that make a sighting away from the predicted place
_ROAMING_SPEED = 6.0  # box sizes a second that an unseen target may have gone
_ROAMING_REACH = 4.0  # box sizes: further than this, a face is taken for someone else
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_SPIRAL_TURNS = 23
_ROAMING_SCALES = (1.0, 1.35, 0.74, 1.0, 1.8)


class CascadeSettings(Settings):
    """Leung and Gong's tracker."""

    preset: Literal["paper", "tuned"] = "tuned"
    """`paper` changes the defaults below to no roll, accepted windows only, and the `variance` rule with a
    `scaled` threshold."""
    warping: bool = True
    """Whether windows of other aspect ratios are tried. Without, as many unwarped ones are."""
    aspect_range: float = Field(default=1.4, ge=1, le=2)
    """The factor, either way, on the predicted aspect ratio that a search covers."""
    scale_range: float = Field(default=1.15, ge=1, le=2)
    """The same for size."""
    roll_degrees: float = Field(default=12.0, ge=0, le=45)
    """The same for turns in the picture's plane."""
    radius: int = Field(default=4, ge=1, le=LARGEST_RADIUS)
    """How far from the predicted place a search reaches at first, in pixels of the cascade's window."""
    least_support: float | None = Field(default=0.4, gt=0, le=100)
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

    saved = (
        "motion",
        "selection",
        "anchor",
        "last_sighting",
        "roll",
        "unseen_for",
        "misses",
        "sightings",
        "accepted",
        "known",
    )

    def __init__(self, settings: CascadeSettings, cascade: Cascade, seed: int) -> None:
        self.settings = settings
        self.cascade = cascade
        self.motion = Motion(_NOISE)
        self.selection = Selection(settings.selection, cascade)
        self.anchor = np.array([0.0, 0.0, *cascade.fit])
        """The box's offset from the window's centre, and its size, in shares of the window's sides."""
        self.last_sighting = np.zeros(3)
        """The window's centre and size when the target was last seen clearly."""
        self.roll = 0.0
        self.unseen_for = 0.0
        self.misses = 0
        self.sightings = 0
        self.accepted = 0
        self.known = False
        """Whether the cascade has ever seen the target."""
        aspect = settings.aspect_range if settings.warping else 1.0
        self._poses = spread_poses(settings.scale_range, aspect, math.radians(settings.roll_degrees), _GROUPS)
        self._rough_poses = self._poses._replace(groups=self._poses.groups[:1])

    def start(self, frame: Frame, region: Region, detected: bool = False) -> Estimate:
        self.motion.start(region)
        window = self.cascade.window_round(region)
        for _ in range(_SETTLING):
            sighting = search(self.cascade, frame, window, self.roll, self._poses, self.settings.radius)
            window = sighting.window
        self.accepted, self.known = sighting.accepted, self._is_sighting(sighting)
        if self.known:
            self.roll = sighting.roll
        else:
            window = self.cascade.window_round(region)
        self.selection.learn(frame, window, self.roll)
        self._note(window)
        x, y, width, height = window
        self.anchor[:] = (
            (region.x - x) / width,
            (region.y - y) / height,
            region.width / width,
            region.height / height,
        )
        return self._estimate(True, sighting.support)

    def update(self, frame: Frame, elapsed: float, others: Sequence[Region]) -> Estimate:
        sighting = self._search(frame, self._window(self.motion.predict(elapsed)))
        self.accepted = sighting.accepted
        region = self._box(sighting.window)
        if not self._is_sighting(sighting) or self._belongs_to_another(region, others):
            self.motion.coast(elapsed)
            self.unseen_for += elapsed
            self.misses += 1
            return self._estimate(False, sighting.support)
        if self.misses and region.overlap(self.motion.region) < 0.5:
            self.motion.start(region)
        self.motion.correct(region, doubt=1 + 1 / math.sqrt(sighting.support))
        self.roll = min(max(self.roll + _ROLL_GAIN * (sighting.roll - self.roll), -_MOST_ROLL), _MOST_ROLL)
        self.known, self.unseen_for, self.misses = True, 0.0, 0
        if sighting.accepted >= _ELSEWHERE:
            self._note(sighting.window)
        self.sightings += 1
        if not self.sightings % _LEARNING_GAP:
            self.selection.learn(frame, sighting.window, sighting.roll)
        return self._estimate(True, sighting.support)

    def resemblance(self, frame: Frame, region: Region) -> float:
        """The cascade cannot tell people apart, so this goes by place and size alone."""
        x, y, size = self.last_sighting.tolist()
        size = max(size, 1.0)
        reach = min(1 + _ROAMING_SPEED * abs(self.unseen_for), _ROAMING_REACH) * size
        distance = math.hypot(region.x - x, region.y - y) / reach
        return math.exp2(-(distance**2 + math.log2(self.cascade.window_round(region).size / size) ** 2))

    def resume(self, frame: Frame, region: Region) -> Estimate:
        window = self.cascade.window_round(region)
        self.motion.start(self._box(window))
        self.known, self.unseen_for, self.misses, self.roll = True, 0.0, 0, 0.0
        self._note(window)
        return self._estimate(True, _NEW_FACE)

    def rescale(self, factor: float) -> None:
        self.motion.rescale(factor)
        self.last_sighting *= factor

    def report(self) -> TrackerReport:
        selection = self.selection.report(self.accepted)
        return TrackerReport(kalman=self.motion.report(), selection=selection, fisher=None)

    def _search(self, frame: Frame, predicted: Region) -> Sighting:
        if self.unseen_for > _COLD_SECONDS and self.misses % _COLD_GAP:
            return Sighting(predicted, self.roll, accepted=0, support=0.0, depth=0)
        cascade = self.selection.cascade
        if self.unseen_for > _FRESH_SECONDS:
            return self._search_wider(cascade, frame)
        near = search(cascade, frame, predicted, self.roll, self._poses, self.settings.radius, _ENOUGH)
        if near.accepted and not self.misses:
            return near
        wider = self._search_wider(cascade, frame)
        return wider if wider.accepted >= _ELSEWHERE and wider.support > 2 * near.support else near

    def _search_wider(self, cascade: Cascade, frame: Frame) -> Sighting:
        """Search as far as one search reaches: at the last sighting, and every other miss along a spiral."""
        x, y, size = self.last_sighting.tolist()
        turn, roaming = divmod(self.misses, 2)
        if roaming:
            share = math.sqrt(turn % _SPIRAL_TURNS / _SPIRAL_TURNS)
            distance = size * min(0.5 + share * _ROAMING_REACH, _ROAMING_SPEED * self.unseen_for)
            x = min(max(x + distance * math.cos(turn * _GOLDEN_ANGLE), 0.0), float(frame.width))
            y = min(max(y + distance * math.sin(turn * _GOLDEN_ANGLE), 0.0), float(frame.height))
        size *= _ROAMING_SCALES[turn % len(_ROAMING_SCALES)]
        scale = size / math.sqrt(cascade.width * cascade.height)
        window = Region(x, y, cascade.width * scale, cascade.height * scale)
        roll = 0.0 if turn % 2 else self.roll
        rough = search(cascade, frame, window, roll, self._rough_poses, LARGEST_RADIUS)
        if not rough.accepted:
            return rough
        return search(cascade, frame, rough.window, rough.roll, self._poses, STEP, _NEW_FACE)

    def _note(self, window: Region) -> None:
        self.last_sighting[:] = window.x, window.y, window.size

    def _is_sighting(self, sighting: Sighting) -> bool:
        if self.unseen_for > _FRESH_SECONDS:
            return sighting.accepted >= _NEW_FACE
        least = self.settings.least_support
        return sighting.accepted > 0 if least is None else sighting.support >= least

    def _belongs_to_another(self, region: Region, others: Sequence[Region]) -> bool:
        ours = region.overlap(self.motion.region)
        return any(region.overlap(other) > max(ours, 0.4) for other in others)

    def _anchor(self) -> list[float]:
        """Bounded, since a snapshot may hold any numbers."""
        anchor: list[float] = np.minimum(np.maximum(self.anchor, _LEAST_ANCHOR), _ANCHOR_BOUND).tolist()
        return anchor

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
        mend = math.pow(warp, (_WARP_MEMORY - 1) / 2)
        return Region(box.x - x * width, box.y - y * height, width * mend, height / mend)

    def _warp(self, box: Region) -> float:
        _, _, across, down = self._anchor()
        return box.width / across / self.cascade.width / (box.height / down / self.cascade.height)

    def _estimate(self, seen: bool, support: float) -> Estimate:
        region, strength = self.motion.region, support / (support + _HALF_SURE)
        confidence = 0.5 + strength / 2 if seen else min(strength, 0.49)
        warp = self._warp(region) if self.known else None
        return Estimate(region, seen, confidence, warp, self.selection.rejected_features)
