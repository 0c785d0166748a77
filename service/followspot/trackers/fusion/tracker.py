"""One frame of the fusion tracker: propose a place, judge it, refine the pose, and learn."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from followspot.cascade.model import Cascade
from followspot.cascade.search import Sighting
from followspot.correlation.locator import Locator, Peak
from followspot.correlation.pose import ASPECT, ROLL, SIZE, PoseFilters, map_outlines
from followspot.fisher.appearance import Appearance
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.jit import Floats
from followspot.stateful import Stateful
from followspot.trackers.fusion import evidence
from followspot.trackers.fusion.anchor import CLEAR, Anchor, Pose
from followspot.trackers.fusion.evidence import FRESH_SECONDS, Evidence
from followspot.trackers.fusion.roaming import Roamer
from followspot.trackers.fusion.settings import FusionSettings
from followspot.trackers.kalman import Motion, Noise
from followspot.trackers.protocol import Estimate
from followspot.trackers.reports import TrackerReport

_NOISE = Noise(position_error=0.008, size_error=0.016, aspect_error=0.05)
_COLOUR_WEIGHT = 0.48
_LEAD = 0.2  # share of the predicted move that a search makes: targets turn back more often than not

# How far a peak is expected from a search's centre, in box sizes: by the recent moves, or when roaming.
_STILL_REACH, _REACH_A_MOVE, _ROAMING_REACH = 0.9, 1.2, 2.5
_FIRST_MOVE, _MOVE_RATE = 0.3, 0.2
_ROAM_SECONDS = 0.35  # unseen for longer, the target is no longer followed but searched for

# Costly checks are made only where they may decide. These are distances from the evidence that is needed.
_HOPELESS, _PROMISING, _SAFE = -6.0, -2.0, 2.0
_CASCADE_EVERY, _STRANGE_CASCADE_EVERY = 4, 24  # frames: for a face, and for what has never looked like one
_LEAST_FACE, _LEAST_OBJECT = 0.5, 0.02  # for a roaming search to end

_ROLL_GAIN, _ROLL_RETURN = 0.7, 0.07  # the share of a measured turn that is made, and the pull to upright
_ASPECT_GAIN, _ASPECT_RETURN = 0.5, 0.1  # the same for the aspect ratio, and the pull to the first one

_LEARN_FROM, _REMEMBER_FROM = -3.0, 2.0  # evidence: for the filters, and for the templates
_YOUNG = 6  # sightings, in which every frame is a lesson
_YOUNG_RATE = 0.5  # over the number of sightings
_COLOUR_RATE, _POSE_RATE = 0.06, 0.05  # a lesson
_TEMPLATE_SECONDS = 0.3
_SURE = 10.0  # the evidence of a given or detected box


class _Candidate(NamedTuple):
    """A peak, and what the other models make of it."""

    peak: Peak
    evidence: float
    outlines: Floats | None = None
    outline_match: float = 0.0
    growth: float = 0.0
    """In log size."""
    sighting: Sighting | None = None

    @property
    def region(self) -> Region:
        return self.peak.region.reshaped(self.growth, 0.0)


class FusionTracker(Stateful):
    """The Kalman filters hold the box as it would be with no roll."""

    saved = (
        *("motion", "locator", "pose", "anchor", "appearance", "evidence", "roamer"),
        *("detected", "roll", "first_aspect", "usual_move", "frames", "unseen_for", "template_age"),
    )

    def __init__(self, settings: FusionSettings, cascade: Cascade, seed: int) -> None:
        self.settings = settings
        self.motion = Motion(_NOISE)
        self.locator = Locator(_COLOUR_WEIGHT if settings.colour else 0.0)
        self.pose = PoseFilters()
        self.anchor = Anchor(settings.selection, cascade, settings.warping)
        self.appearance = Appearance(seed)
        self.evidence = Evidence()
        self.roamer = Roamer()
        self.detected = False
        """If so, the session's finder is there to look for it far away."""
        self.roll = 0.0
        self.first_aspect = 0.0
        """Its logarithm."""
        self.usual_move = _FIRST_MOVE
        """Box sizes a frame."""
        self.frames = 0
        self.unseen_for = 0.0
        self.template_age = 0.0

    def start(self, frame: Frame, region: Region, detected: bool = False) -> Estimate:
        self.motion.start(region)
        self.roamer.settle(region)
        self.first_aspect = region.log_aspect
        outlines, unchanged = map_outlines(frame, region, 0.0), np.zeros(3)
        for axis in (SIZE, ASPECT, ROLL):
            self.pose.learn(outlines, unchanged, axis, 1.0)
        self.evidence.start(
            self.locator.start(frame, region), self.pose.measure(outlines, unchanged, SIZE)[1]
        )
        self.appearance.learn(frame, region)
        self.detected = detected
        if self.settings.cascade and detected:
            self.anchor.adopt()
        elif self.settings.cascade:
            self.anchor.start(frame, region)
        return self._estimate(True, _SURE)

    def update(self, frame: Frame, elapsed: float, others: Sequence[Region]) -> Estimate:
        self.frames += 1
        self.template_age += elapsed
        roaming, needed = self.unseen_for > _ROAM_SECONDS, evidence.needed(self.unseen_for)
        centre = self._predict(elapsed)
        peak = self._roam(frame, others) if roaming else self._follow(frame, centre, others)
        candidate = self._judge(frame, peak, needed)
        seen = self.evidence.weigh(candidate.evidence - needed)
        if seen and candidate.outlines is not None:
            if roaming:
                self.motion.start(peak.region)
            else:
                move = math.hypot(*centre.offset_to(peak.region, 0.0)) / centre.size
                self.usual_move += (move - self.usual_move) * _MOVE_RATE
            self._accept(frame, candidate, candidate.outlines)
            return self._estimate(True, candidate.evidence)
        self.unseen_for += elapsed
        self.evidence.fade(elapsed)
        self.motion.coast(elapsed)
        surplus = candidate.evidence - needed
        if roaming:
            self.roamer.pursue(candidate.region if surplus > _PROMISING else None, surplus > 0)
        elif surplus > _ADRIFT:
            # A doubtful peak is still the best guess, as when the target is blurred or partly hidden.
            self._place(peak.region)
        return self._estimate(False, candidate.evidence)

    def resemblance(self, frame: Frame, region: Region) -> float:
        box = self.anchor.box_for(region, self.motion.region)
        similarity = self.appearance.similarity(frame, box, face=self.anchor.known)
        return self._identity(similarity, box)

    def _identity(self, similarity: float, box: Region) -> float:
        odds = evidence.log_odds(similarity) + self.roamer.plausibility(box, self.unseen_for)
        return 0.5 + math.tanh(odds / 2) / 2

    def resume(self, frame: Frame, region: Region) -> Estimate:
        box = self.anchor.box_for(region, self.motion.region)
        self.motion.start(box)
        self.roamer.settle(box)
        self.roll = self.unseen_for = 0.0
        self.evidence.start(self.locator.relearn(frame, box), self.evidence.outline)
        return self._estimate(True, _SURE)

    def rescale(self, factor: float) -> None:
        self.motion.rescale(factor)
        self.roamer.rescale(factor)

    def report(self) -> TrackerReport:
        selection = self.anchor.selection.report(self.anchor.accepted) if self.anchor.known else None
        return TrackerReport(
            kalman=self.motion.report(), selection=selection, fisher=self.appearance.report()
        )

    def _predict(self, elapsed: float) -> Region:
        """Where to centre the search."""
        last = self.motion.region
        if not self.settings.kalman:
            return last
        across, down = last.offset_to(self.motion.predict(elapsed), 0.0)
        return last.moved(across * _LEAD, down * _LEAD, 0.0)

    def _place(self, region: Region) -> Region:
        if self.settings.kalman:
            return self.motion.correct(region)
        self.motion.start(region)
        return region

    def _follow(self, frame: Frame, centre: Region, others: Sequence[Region]) -> Peak:
        reach = _STILL_REACH + _REACH_A_MOVE * abs(self.usual_move)
        return self.locator.find(self.locator.view(frame, centre, self.roll), reach, others)

    def _roam(self, frame: Frame, others: Sequence[Region]) -> Peak:
        roamer = self.roamer
        place = roamer.next_place(frame, self.unseen_for, self.settings.roaming and not self.detected)
        view = self.locator.view(frame, place, self.roll if roamer.looks % 3 == 1 else 0.0)
        return self.locator.find(view, _STILL_REACH if roamer.lead_looks else _ROAMING_REACH, others)

    def _judge(self, frame: Frame, peak: Peak, needed: float) -> _Candidate:
        """Gather evidence, the cheapest first."""
        settings, roll, stale = self.settings, peak.view.roll, self.unseen_for > FRESH_SECONDS
        total = self.evidence.of_peak(peak)
        if total < needed + _HOPELESS:
            return _Candidate(peak, total)
        outlines = map_outlines(frame, peak.region, roll)
        growth, outline_match = self.pose.measure(outlines, np.zeros(3), SIZE)
        growth *= settings.scale
        region, sighting = peak.region.reshaped(growth, 0.0), None
        if stale:
            total += self.evidence.of_outline(outline_match)
        if settings.cascade and self._cascade_is_due(total < needed + _SAFE):
            sighting = self.anchor.look(frame, Pose(region, roll))
            total += evidence.of_support(sighting.support) * self.anchor.known
        if settings.appearance and total > needed + 2 * _PROMISING and (stale or total < needed + _SAFE):
            similarity = self.appearance.similarity(frame, region, roll, face=self.anchor.known)
            total += evidence.of_similarity(similarity)
            least = _LEAST_FACE if self.anchor.known else _LEAST_OBJECT
            if self.unseen_for > _ROAM_SECONDS and self._identity(similarity, region) < least:
                total = min(total, needed + _PROMISING)
        return _Candidate(peak, total, outlines, outline_match, growth, sighting)

    def _cascade_is_due(self, in_doubt: bool) -> bool:
        if self.anchor.known:
            return in_doubt or self.frames % _CASCADE_EVERY == 1
        return self.frames % _STRANGE_CASCADE_EVERY == 1

    def _accept(self, frame: Frame, candidate: _Candidate, outlines: Floats) -> None:
        peak, sighting = candidate.peak, candidate.sighting
        measured = self._refine(candidate, outlines)
        if sighting is not None and sighting.support > CLEAR:
            measured = self.anchor.correct(frame, measured, sighting)
        region, self.roll = self._place(measured.region), measured.roll * self.settings.roll
        self.unseen_for = 0.0
        self.roamer.settle(region)
        self.evidence.note(peak, candidate.outline_match)
        if candidate.evidence > _LEARN_FROM:
            self._learn(peak, outlines, measured.region, region)
        if candidate.evidence > _REMEMBER_FROM and self.template_age > _TEMPLATE_SECONDS:
            self.appearance.learn(frame, region, self.roll)
            self.template_age = 0.0

    def _refine(self, candidate: _Candidate, outlines: Floats) -> Pose:
        """Roll and aspect ratio change slowly, so they take turns. Each drifts unless it is pulled back."""
        region, roll, change = (
            candidate.region,
            candidate.peak.view.roll,
            np.array([candidate.growth, 0, 0.0]),
        )
        if self.frames % 2 and self.settings.roll:
            roll += _ROLL_GAIN * self.pose.measure(outlines, change, ROLL)[0] - _ROLL_RETURN * math.sin(roll)
        elif self.frames % _ASPECT_EVERY == 2 % _ASPECT_EVERY and self.settings.scale:
            squeeze = _ASPECT_GAIN * self.pose.measure(outlines, change, ASPECT)[0]
            region = region.reshaped(0.0, squeeze - _ASPECT_RETURN * (region.log_aspect - self.first_aspect))
        return Pose(region, roll)

    def _learn(self, peak: Peak, outlines: Floats, measured: Region, region: Region) -> None:
        """The models take turns, which keeps the time a frame even."""
        sightings = self.evidence.sightings
        if self.frames % 2 == 0 or sightings < _YOUNG:
            rate = max(self.settings.learning_rate, _YOUNG_RATE / (sightings + 1))
            self.locator.learn(peak.view, measured, rate, _COLOUR_RATE)
        if self.frames % 2:
            growth, squeeze = (
                math.log(region.size / peak.region.size),
                region.log_aspect - peak.region.log_aspect,
            )
            change = np.array([growth, squeeze, self.roll - peak.view.roll])
            for axis in (SIZE, ROLL if self.frames % 4 == 1 else ASPECT):
                self.pose.learn(outlines, change, axis, _POSE_RATE * (1 if axis == SIZE else _OTHER_RATE))

    def _estimate(self, seen: bool, total: float) -> Estimate:
        """The box is that of an ellipse in the rolled one: corners are seldom the target."""
        x, y, width, height = region = self.motion.region
        cos, sin = math.cos(self.roll), math.sin(self.roll)
        upright = Region(x, y, math.hypot(width * cos, height * sin), math.hypot(height * cos, width * sin))
        confidence, rejected = evidence.confidence(total, seen), self.anchor.selection.rejected_features
        return Estimate(upright, seen, confidence, self.anchor.warp(region), rejected)


_ADRIFT, _ASPECT_EVERY, _OTHER_RATE = -99.0, 4, 1.5
