"""Chen and Park's tracker, and what the paper leaves out: noticing a loss, and looking again."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from followspot.cascade.model import Cascade
from followspot.fisher.appearance import Appearance
from followspot.fisher.model import Match, Model
from followspot.fisher.printed import PrintedModel
from followspot.fisher.tuned import TunedModel
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.reports import TrackerReport
from followspot.settings import Settings
from followspot.stateful import Stateful
from followspot.trackers.kalman import Motion, Noise
from followspot.trackers.protocol import Estimate

_EXACT = Noise(position_error=1e-4)  # the paper reports each match as it is
_USUAL_RATE = 0.1  # of the running mean of the likeness
_FIRST_USUAL = 0.8
_KEEPING_SHARE = 0.45  # of the usual likeness, for a target that was seen in the last frame
_RETURNING_SHARE = 0.6  # for one that was not, or that is on top of another
_SURE_SHARE = 0.75  # above this, a target that was seen needs no second opinion
_KEEPING_SIMILARITY, _RETURNING_SIMILARITY = 0.2, 0.4
_LEAST_LIKENESS = 0.2
_FAR_LIKENESS = 0.6  # for a match away from where the target was expected
_SAME_SPOT = 0.4  # the overlap from which a match is on another target
_WIDENING = 4.0  # box sizes a second by which the search for an unseen target spreads
_NEAR_SECONDS = 0.2  # for this long, an unseen target is looked for only where it was expected
_FAR_SHARE = 0.6  # of the frames after that, which look somewhere else
_SECONDS_A_VIEW = 0.15


class FisherSettings(Settings):
    """Chen and Park's tracker. Where a number is null, the preset's value holds."""

    preset: Literal["tuned", "paper"] = "tuned"
    """`paper` is the method as printed; `tuned` departs from it where that tracks better."""
    feature_count: int | None = Field(default=None, ge=16, le=512)
    """Random Haar-like features: 100 in `paper`, 225 in `tuned`."""
    template_count: int | None = Field(default=None, ge=4, le=64)
    """Recent views that PCA is fitted on: 20 in `paper`, 16 in `tuned`."""
    template_rate: float | None = Field(default=None, ge=0, le=1)
    """The new view's share of the template, each frame (lambda): 0.85 in `paper`, 0.06 in `tuned`."""
    weight_rate: float | None = Field(default=None, ge=0, le=1)
    """The new Fisher weights' share, each frame (eta): 0.85 in `paper`, 0.1 in `tuned`."""

    def model(self, seed: int) -> Model:
        kind = PrintedModel if self.preset == "paper" else TunedModel
        return kind(kind.defaults._replace(**self.model_dump(exclude={"preset"}, exclude_none=True)), seed)


class FisherTracker(Stateful):
    """Follows any boxed object. The box keeps the size that it was given."""

    saved = ("motion", "model", "appearance", "usual_likeness", "seen", "unseen_for", "since_view")

    def __init__(self, settings: FisherSettings, cascade: Cascade, seed: int) -> None:
        self.printed = settings.preset == "paper"
        self.motion = Motion(_EXACT if self.printed else Noise())
        self.model = settings.model(seed)
        self.appearance = Appearance(seed)
        self.usual_likeness = _FIRST_USUAL
        self.seen = True
        self.unseen_for = 0.0
        self.since_view = 0.0

    def start(self, frame: Frame, region: Region, detected: bool = False) -> Estimate:
        self.motion.start(region)
        self.model.start(frame, region)
        self.appearance.learn(frame, region)
        self.usual_likeness, self.seen, self.unseen_for = _FIRST_USUAL, True, 0.0
        return Estimate(region, True, 1.0)

    def update(self, frame: Frame, elapsed: float, others: Sequence[Region]) -> Estimate:
        last = self.motion.region
        predicted = self.motion.predict(elapsed)
        far = self.unseen_for > _NEAR_SECONDS and self.model.random.random() < _FAR_SHARE
        around = self._elsewhere(frame, predicted) if far else last if self.printed else predicted
        match = self.model.search(frame, around)
        margin = self._margin(frame, match, others, _FAR_LIKENESS if far else _LEAST_LIKENESS)
        self.seen = margin >= 0
        if match is None or not self.seen:
            self.unseen_for += elapsed
            self.motion.coast(elapsed)
            return Estimate(predicted, False, max(0.49 + margin, 0.0))
        if far:
            self.motion.start(match.region)
        self._learn(frame, match, elapsed)
        return Estimate(self.motion.correct(match.region), True, min(0.5 + margin, 1.0))

    def resemblance(self, frame: Frame, region: Region) -> float:
        return self.appearance.similarity(frame, region)

    def resume(self, frame: Frame, region: Region) -> Estimate:
        """The face's box may be framed differently, so only the memory of who it is carries over."""
        return self.start(frame, region)

    def rescale(self, factor: float) -> None:
        self.motion.rescale(factor)

    def report(self) -> TrackerReport:
        return TrackerReport(kalman=self.motion.report(), selection=None, fisher=self.model.report())

    def _margin(self, frame: Frame, match: Match | None, others: Sequence[Region], least: float) -> float:
        """By how much a match is more like the target than it must be to count as a sighting."""
        if match is None or not match.likeness > 0:
            return -1.0
        region = match.region
        crowded = any(region.overlap(other) > _SAME_SPOT for other in others)
        if (crowded and not self.seen) or not (
            0 <= region.x <= frame.width and 0 <= region.y <= frame.height
        ):
            return -1.0
        share = _KEEPING_SHARE if self.seen and not crowded else _RETURNING_SHARE
        margin = match.likeness - max(share * self.usual_likeness, least)
        if margin < 0 or (self.seen and match.likeness > _SURE_SHARE * self.usual_likeness):
            return margin
        # The best of a thousand background windows can be this like the target, so ask a second model.
        wanted = _KEEPING_SIMILARITY if self.seen else _RETURNING_SIMILARITY
        return min(margin, self.appearance.similarity(frame, region, face=False) - wanted)

    def _elsewhere(self, frame: Frame, expected: Region) -> Region:
        """A random place in the frame that the target could have reached while it was unseen."""
        reach = expected.size * (1 + _WIDENING * self.unseen_for)
        area = Region(expected.x, expected.y, 2 * reach, 2 * reach).clipped(frame.width, frame.height)
        if area is None:
            return expected
        across, down = (self.model.random.random(2) - 0.5).tolist()
        return expected._replace(x=area.x + across * area.width, y=area.y + down * area.height)

    def _learn(self, frame: Frame, match: Match, elapsed: float) -> None:
        self.model.learn(match)
        self.usual_likeness += _USUAL_RATE * (match.likeness - self.usual_likeness)
        self.unseen_for, self.since_view = 0.0, self.since_view + elapsed
        if self.since_view >= _SECONDS_A_VIEW:
            self.since_view = 0.0
            self.appearance.learn(frame, match.region)
