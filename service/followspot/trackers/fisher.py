"""Chen and Park's tracker."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from followspot.fisher.features import describe, measure, printed_features
from followspot.fisher.windows import draw, ring, square
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.imaging.integral import integrate
from followspot.imaging.patches import sample_grey
from followspot.jit import Floats, Ints
from followspot.settings import Settings
from followspot.stateful import Stateful
from followspot.trackers.kalman import Motion, Noise
from followspot.trackers.protocol import Estimate
from followspot.trackers.reports import FisherReport, TrackerReport


class FisherSettings(Settings):
    """Chen and Park's tracker."""

    preset: Literal["tuned", "paper"] = "tuned"
    """`paper` is the method as printed."""


class FisherTracker(Stateful):
    """Fisher weights pick candidates, and the one whose PCA code is most like the template's wins."""

    saved = ("motion", "random", "weights", "templates", "gate", "look")

    def __init__(self, settings: FisherSettings, cascade: object, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.features = printed_features(self.random, 100, 64)
        self.motion = Motion(Noise(position_error=0.003))
        self.weights = np.zeros(100, np.float32)
        self.templates = np.zeros((20, 100), np.float32)
        self.gate = np.zeros(2)
        self.look = np.zeros(256, np.float32)

    def start(self, frame: Frame, region: Region) -> Estimate:
        self.motion.start(region)
        self.templates[:] = self._measure(frame, region, ring(0, 4).offsets)[:, 3:43:2].T
        self.look[:] = _look(frame, region)
        self._learn(frame, region, 1.0)
        return Estimate(region, True, 1.0)

    def update(self, frame: Frame, elapsed: float, others: Sequence[Region]) -> Estimate:
        last = self.motion.region
        self.motion.predict(elapsed)
        offsets = square(16).offsets
        values = self._measure(frame, last, offsets)
        passed = np.abs(self.weights @ values - self.gate[0]) <= 2 * self.gate[1]
        basis = np.linalg.svd(self.templates - self.templates.mean(0), full_matrices=False)[2][:-1]
        codes = basis @ values
        scores = (basis @ self.templates[-1]) @ codes / (np.linalg.norm(codes, axis=0) + 1e-6)
        x, y = offsets[:, np.where(passed, scores, -np.inf).argmax()].tolist()
        found = last._replace(x=last.x + x * last.width / 64, y=last.y + y * last.height / 64)
        likeness = self.resemblance(frame, found)
        if not passed.any() or likeness < 0.5:
            self.motion.coast(elapsed)
            return Estimate(self.motion.region, False, min(likeness, 0.49))
        self.look += 0.2 * (_look(frame, found) - self.look)
        self._learn(frame, found, 0.85)
        return Estimate(self.motion.correct(found), True, likeness)

    def resemblance(self, frame: Frame, region: Region) -> float:
        return float(np.clip(self.look @ _look(frame, region), 0, 1))

    def resume(self, frame: Frame, region: Region) -> Estimate:
        return self.start(frame, region)

    def rescale(self, factor: float) -> None:
        self.motion.rescale(factor)

    def report(self) -> TrackerReport:
        fisher = FisherReport(
            features=describe(self.features),
            weights=self.weights.tolist(),
            templates=self.templates.tolist(),
            components=int(np.linalg.matrix_rank(self.templates - self.templates.mean(0))),
        )
        return TrackerReport(kalman=self.motion.report(), selection=None, fisher=fisher)

    def _measure(self, frame: Frame, region: Region, offsets: Ints) -> Floats:
        side = 64 + 2 * int(np.abs(offsets).max())
        table = integrate(sample_grey(frame, region.grown(side / 64), 0.0, side, side), 1)
        return measure(table, self.features, offsets)

    def _learn(self, frame: Frame, region: Region, rate: float) -> None:
        positives = self._measure(frame, region, ring(0, 4).offsets)[:, :45]
        negatives = self._measure(frame, region, draw(self.random, ring(8, 30), 50).offsets)[:, :50]
        mean, variance = positives.mean(1), positives.var(1) + 1
        weights = (((negatives - mean[:, None]) ** 2).sum(1) + negatives.var(1) + 1) / variance
        self.weights += rate * (weights / weights.sum() - self.weights)
        self.gate[:] = self.weights @ mean, np.sqrt(self.weights**2 @ variance)
        newest = rate * positives[:, 22] + (1 - rate) * self.templates[-1]
        self.templates[:] = np.vstack([self.templates[1:], newest])


def _look(frame: Frame, region: Region) -> Floats:
    pixels = sample_grey(frame, region, 0.0, 16, 16).ravel().astype(np.float32)
    pixels -= pixels.mean()
    pixels /= np.linalg.norm(pixels) + 1
    return pixels
