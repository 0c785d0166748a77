"""One frame of the fusion tracker: propose a place, judge it, refine the pose, and learn."""

from collections.abc import Sequence
from typing import NamedTuple

from followspot.cascade.model import Cascade
from followspot.cascade.search import Sighting
from followspot.correlation.locator import Locator, Peak
from followspot.fisher.appearance import Appearance
from followspot.geometry import Pose, Region
from followspot.imaging.frame import Frame
from followspot.reports import TrackerReport
from followspot.stateful import Stateful
from followspot.trackers.fusion import evidence
from followspot.trackers.fusion.anchor import CLEAR, Anchor
from followspot.trackers.fusion.evidence import Evidence
from followspot.trackers.fusion.roaming import Roamer
from followspot.trackers.fusion.scene import Scene
from followspot.trackers.fusion.settings import FusionSettings
from followspot.trackers.fusion.shape import Outline, Shape
from followspot.trackers.kalman import Motion, Noise
from followspot.trackers.protocol import Estimate

_NOISE = Noise(position_error=0.008, size_error=0.016, aspect_error=0.05)
_COLOUR_WEIGHT = 0.68  # of the colour score, beside the filter's answer
_LEAD = 0.2  # the share of the predicted move that a search makes: a quick target often turns back

# How far from a search's centre a peak is expected, in box sizes: by the recent moves, or when roaming.
_STILL_REACH, _REACH_A_MOVE, _ROAMING_REACH = 0.7, 1.2, 2.5
_OFF_CENTRE, _PLAIN = 0.4, 5.0  # a peak this many box sizes out, with less evidence, gets a second look
_FIRST_MOVE, _MOVE_RATE = 0.3, 0.2

# Seconds unseen: after which a target must show that it is the same one, and is searched for rather than
# followed; and what a cut counts as.
_STALE_SECONDS, _ROAM_SECONDS, _CUT_SECONDS = 0.15, 0.35, 1.0

# Evidence over what is needed. Costly checks are made only where they may decide.
_HOPELESS, _WORTH_COMPARING, _PROMISING, _SAFE = -7.0, -4.0, -2.0, 2.0
_VOUCHING = 8.0  # the cascade's support that brings back a detected face that it had stopped seeing
_TAKEN = 0.5  # the share of its area that a returning target may have in common with another
_LEAST_LIKENESS = -1.5  # log odds that a face found by roaming is the same one

# For so long after the cascade sees a face, it keeps the size from running away; and the face is not covered.
_HOLD_SECONDS, _UNCOVERED_SECONDS = 0.5, 0.15
_HEAD = 1.6  # box sizes across what another target hides

_REMEMBER_FROM, _SURE = 2.0, 10.0  # evidence: for a view to become a template; of a given or detected box
_TEMPLATE_SECONDS = 0.3
_YOUNG, _YOUNG_RATE = 6, 0.5  # sightings in which every frame is a lesson; over their number, the rate
_COLOUR_RATE = 0.06  # a lesson


class _Candidate(NamedTuple):
    """A peak, and what the other models make of it. A hopeless one has no outline."""

    peak: Peak
    evidence: float
    outline: Outline | None = None
    sighting: Sighting | None = None


class FusionTracker(Stateful):
    """The Kalman filters hold the box as it would be with no roll."""

    saved = (
        *("motion", "locator", "shape", "anchor", "appearance", "evidence", "roamer", "scene"),
        *("detected", "roll", "usual_move", "frames", "unseen_for", "template_age"),
    )

    def __init__(self, settings: FusionSettings, cascade: Cascade, seed: int) -> None:
        self.settings = settings
        self.motion = Motion(_NOISE)
        self.locator = Locator(_COLOUR_WEIGHT if settings.colour else 0.0)
        self.shape = Shape(settings.scale, settings.roll)
        self.anchor = Anchor(settings.selection, cascade, settings.warping)
        self.appearance = Appearance(seed)
        self.evidence = Evidence()
        self.roamer = Roamer()
        self.scene = Scene()
        self.detected = False
        """If so, the session's finder is there to look for it far away."""
        self.roll = 0.0
        self.usual_move = _FIRST_MOVE
        """Box sizes a frame."""
        self.frames = 0
        self.unseen_for = 0.0
        self.template_age = 0.0

    def start(self, frame: Frame, region: Region, detected: bool = False) -> Estimate:
        self.detected = detected
        self.motion.start(region)
        self.roamer.settle(region)
        self.scene.start(frame)
        self.evidence.start(self.locator.start(frame, region))
        self.shape.start(frame, region)
        self.appearance.learn(frame, region)
        if self.settings.cascade:
            self.anchor.start(frame, region, exact=detected)
        return self._estimate(True, _SURE)

    def update(self, frame: Frame, elapsed: float, others: Sequence[Region]) -> Estimate:
        self.frames += 1
        self.template_age += elapsed
        if self.scene.is_cut(frame):
            self.unseen_for = max(self.unseen_for, _CUT_SECONDS)
            self.evidence.doubt()
        centre, roaming = self._predict(elapsed), self.unseen_for > _ROAM_SECONDS
        peak = self._roam(frame, others) if roaming else self._follow(frame, centre, others)
        needed = evidence.needed(
            self.unseen_for, self.anchor.wait(elapsed), self.roamer.distance(peak.region)
        )
        candidate = self._judge(frame, peak, needed, others)
        surplus = candidate.evidence - needed
        if not self.evidence.weigh(surplus) or candidate.outline is None:
            self._miss(candidate, surplus, elapsed, roaming)
            return self._estimate(False, candidate.evidence)
        if roaming:
            self.motion.start(peak.region)
        else:
            self.usual_move += (centre.distance_to(peak.region) - self.usual_move) * _MOVE_RATE
        pose = self._accept(frame, candidate, candidate.outline)
        if not self._is_covered(peak, candidate.outline, others, elapsed):
            self._learn(frame, candidate, candidate.outline, pose)
        return self._estimate(True, candidate.evidence)

    def resemblance(self, frame: Frame, region: Region) -> float:
        box = self.anchor.box_for(region, self.motion.region)
        return evidence.chance(self._likeness(self._similarity(frame, Pose(box, 0.0)), box))

    def resume(self, frame: Frame, region: Region) -> Estimate:
        box = self.anchor.box_for(region, self.motion.region)
        self.motion.start(box)
        self.roamer.settle(box)
        self.scene.start(frame)
        self.evidence.start(self.locator.relearn(frame, box))
        self.roll = self.unseen_for = self.anchor.unseen_for = 0.0
        return self._estimate(True, _SURE)

    def rescale(self, factor: float) -> None:
        self.motion.rescale(factor)
        self.roamer.rescale(factor)

    def report(self) -> TrackerReport:
        selection, fisher = self.anchor.report(), self.appearance.report()
        return TrackerReport(kalman=self.motion.report(), selection=selection, fisher=fisher)

    def _predict(self, elapsed: float) -> Region:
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
        view = self.locator.view(frame, self.roamer.lead or centre, self.roll)
        peak = self.locator.find(view, _STILL_REACH + _REACH_A_MOVE * abs(self.usual_move), others)
        if view.centre.distance_to(peak.region) < _OFF_CENTRE or self.evidence.of_peak(peak) > _PLAIN:
            return peak
        # The view fades towards its edges, so a target that has gone far is seen better from there.
        closer = self.locator.find(self.locator.view(frame, peak.region, self.roll), _STILL_REACH, others)
        return max(peak, closer, key=self.evidence.of_peak)

    def _roam(self, frame: Frame, others: Sequence[Region]) -> Peak:
        lead, far = self.roamer.lead, self.settings.roaming and not self.detected
        place = lead or self.roamer.next_place(frame, self.unseen_for, far)
        view = self.locator.view(frame, place, self.roll if self.roamer.keeps_roll else 0.0)
        return self.locator.find(view, _STILL_REACH if lead else _ROAMING_REACH, others)

    def _judge(self, frame: Frame, peak: Peak, needed: float, others: Sequence[Region]) -> _Candidate:
        """Gather evidence, the cheapest first."""
        total, stale = self.evidence.of_peak(peak), self.unseen_for > _STALE_SECONDS
        if stale and any(peak.region.coverage(other) > _TAKEN for other in others):
            total = min(total, needed + _HOPELESS)
        if total <= needed + _HOPELESS:
            return _Candidate(peak, total)
        outline, sighting = self.shape.look(frame, Pose(peak.region, peak.view.roll)), None
        if stale:
            total += self.evidence.of_outline(outline.match)
        if self.settings.cascade and self.anchor.is_due(self.frames, stale or total < needed + _SAFE):
            sighting = self.anchor.look(frame, outline.pose)
            total += evidence.of_support(sighting.support) if self.anchor.known else 0.0
        if self.anchor.discredited and (sighting is None or sighting.support < _VOUCHING):
            return _Candidate(peak, min(total, needed + _HOPELESS))
        if (
            self.settings.appearance
            and total > needed + _WORTH_COMPARING
            and (stale or total < needed + _SAFE)
        ):
            similarity = self._similarity(frame, outline.pose)
            total += evidence.of_similarity(similarity)
            returning_face = self.anchor.known and self.unseen_for > _ROAM_SECONDS
            if returning_face and self._likeness(similarity, outline.pose.region) < _LEAST_LIKENESS:
                total = min(total, needed + _PROMISING)
        return _Candidate(peak, total, outline, sighting)

    def _similarity(self, frame: Frame, pose: Pose) -> float:
        """In log odds. With the templates switched off, every view is as likely the target as not."""
        if not self.settings.appearance:
            return 0.0
        return evidence.log_odds(self.appearance.similarity(frame, *pose, face=self.anchor.known))

    def _likeness(self, similarity: float, region: Region) -> float:
        closeness = self.roamer.closeness(region, self.unseen_for) if self.anchor.known else 0.0
        return self.evidence.likeness(similarity, closeness)

    def _miss(self, candidate: _Candidate, surplus: float, elapsed: float, roaming: bool) -> None:
        self.unseen_for += elapsed
        self.evidence.fade(elapsed)
        self.motion.coast(elapsed)
        peak, outline = candidate.peak, candidate.outline
        if roaming:
            self.roamer.pursue(outline.pose.region if outline and surplus > _PROMISING else None, surplus > 0)
        elif surplus > _HOPELESS:
            # A doubtful peak is still the best guess, as when the target is blurred or partly hidden.
            self._place(peak.region)
            self.roamer.pursue(None)
        else:
            # The box keeps to the prediction, and searches go there and to the peak in turn.
            self.roamer.pursue(None if self.roamer.lead else peak.region)

    def _accept(self, frame: Frame, candidate: _Candidate, outline: Outline) -> Pose:
        measured = self.shape.refine(outline, self.frames, anchored=self.anchor.seen_within(_HOLD_SECONDS))
        if candidate.sighting is not None and candidate.sighting.support > CLEAR:
            measured = self.anchor.correct(frame, measured, candidate.sighting)
        pose = Pose(self._place(measured.region), measured.roll if self.settings.roll else 0.0)
        self.roll, self.unseen_for = pose.roll, 0.0
        self.roamer.settle(pose.region)
        return pose

    def _is_covered(self, peak: Peak, outline: Outline, others: Sequence[Region], elapsed: float) -> bool:
        crowded = any(peak.region.shared_area(other.grown(_HEAD)) for other in others)
        covered = self.evidence.is_covered(peak, outline.match, crowded, elapsed)
        if not covered or self.anchor.seen_within(_UNCOVERED_SECONDS):
            return False
        if crowded:
            self.evidence.expect_nearby()
        return True

    def _learn(self, frame: Frame, candidate: _Candidate, outline: Outline, pose: Pose) -> None:
        """The models take turns, which keeps the time a frame even."""
        self.evidence.note(candidate.peak, outline.match)
        sightings = self.evidence.sightings
        if self.frames % 2 == 0 or sightings < _YOUNG:
            rate = max(self.settings.learning_rate, _YOUNG_RATE / (sightings + 1))
            self.locator.learn(candidate.peak.view, pose.region, rate, _COLOUR_RATE)
        if self.frames % 2:
            self.shape.learn(outline, pose, self.frames)
        due = self.settings.appearance and self.template_age > _TEMPLATE_SECONDS
        if due and candidate.evidence > _REMEMBER_FROM:
            self.evidence.note_similarity(self._similarity(frame, pose))
            self.appearance.learn(frame, *pose)
            self.template_age = 0.0

    def _estimate(self, seen: bool, total: float) -> Estimate:
        region, confidence = self.motion.region, evidence.confidence(total, seen)
        warp, rejected = self.anchor.warp(region), self.anchor.selection.rejected_features
        return Estimate(Pose(region, self.roll).upright(), seen, confidence, warp, rejected)
