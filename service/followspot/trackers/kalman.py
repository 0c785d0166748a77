"""Leung and Gong's four separate Kalman filters: x, y, scale and aspect ratio.

The paper gives no motion model. Here x and y have constant velocity, log size and log aspect are random
walks, and all noise is relative to the box, so that a scene behaves alike at every resolution.
"""

import math
from typing import NamedTuple

import numpy as np

from followspot.geometry import Region
from followspot.reports import KalmanReport, MotionReport
from followspot.stateful import Stateful

X, Y, LOG_SIZE, LOG_ASPECT = range(4)
VALUE, RATE, VALUE_VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)

_FIRST_SPEED = 3.0  # box sizes a second: how unsure the first velocity is
_LONGEST_STEP = 1.0  # seconds: no motion is extrapolated further across a gap
_COASTING_TIME = 0.3  # seconds for the velocity of an unseen target to fall to 1/e
_SIZE_BOUNDS = (math.log(2.0), math.log(65536.0))  # pixels
_ASPECT_BOUND = math.log(1024.0)


class Noise(NamedTuple):
    """Standard deviations. Those of the process are per root second."""

    acceleration: float = 12.0
    """Box sizes a second."""
    size_drift: float = 0.25
    """Log size."""
    aspect_drift: float = 0.2
    """Log aspect."""
    position_error: float = 0.03
    """Box sizes."""
    size_error: float = 0.04
    aspect_error: float = 0.06


class Motion(Stateful):
    """Where a target is, how it moves, and how sure that is.

    The arithmetic is a few dozen operations a frame, which plain floats do faster than a call to a kernel.
    """

    saved = ("filters",)

    def __init__(self, noise: Noise) -> None:
        self.noise = noise
        self.filters = np.zeros((4, 5))
        self._region: Region | None = None

    @property
    def region(self) -> Region:
        if self._region is None:
            x, y, log_size, log_aspect = self.filters[:, VALUE].tolist()
            size = math.exp(min(max(log_size, _SIZE_BOUNDS[0]), _SIZE_BOUNDS[1]))
            stretch = math.exp(min(max(log_aspect, -_ASPECT_BOUND), _ASPECT_BOUND) / 2)
            self._region = Region(x, y, size * stretch, size / stretch)
        return self._region

    @property
    def velocity(self) -> tuple[float, float]:
        """Pixels a second."""
        return self.filters.item(X, RATE), self.filters.item(Y, RATE)

    def start(self, region: Region) -> None:
        """Place the target, at rest."""
        self.filters[:], self._region = 0, None
        self.filters[:, VALUE] = _measurement(region)
        self.filters[:, VALUE_VARIANCE] = self._errors(region)
        self.filters[:LOG_SIZE, RATE_VARIANCE] = (_FIRST_SPEED * region.size) ** 2

    def predict(self, elapsed: float) -> Region:
        step, noise = min(elapsed, _LONGEST_STEP), self.noise
        push = (noise.acceleration * self.region.size) ** 2 * step
        rows = self.filters.tolist()
        for row in rows[:LOG_SIZE]:
            # x' = F x and P' = F P F^T + Q, with F = [[1, t], [0, 1]] and Q from white acceleration
            row[VALUE] += step * row[RATE]
            row[VALUE_VARIANCE] += step * (2 * row[COVARIANCE] + step * (row[RATE_VARIANCE] + push / 3))
            row[COVARIANCE] += step * (row[RATE_VARIANCE] + push / 2)
            row[RATE_VARIANCE] += push
        rows[LOG_SIZE][VALUE_VARIANCE] += noise.size_drift**2 * step
        rows[LOG_ASPECT][VALUE_VARIANCE] += noise.aspect_drift**2 * step
        self.filters[:], self._region = rows, None
        return self.region

    def correct(self, measured: Region, doubt: float = 1.0) -> Region:
        """Take in a measurement whose errors are `doubt` times the usual ones."""
        rows = self.filters.tolist()
        for row, value, error in zip(rows, _measurement(measured), self._errors(measured), strict=True):
            # K = P H^T / (H P H^T + R), x' = x + K (z - H x) and P' = (I - K H) P, with H = [1, 0]
            innovation_variance = abs(row[VALUE_VARIANCE]) + error * doubt * doubt
            gain, rate_gain = row[VALUE_VARIANCE] / innovation_variance, row[COVARIANCE] / innovation_variance
            innovation = value - row[VALUE]
            row[VALUE] += gain * innovation
            row[RATE] += rate_gain * innovation
            row[RATE_VARIANCE] -= rate_gain * row[COVARIANCE]
            row[COVARIANCE] *= 1 - gain
            row[VALUE_VARIANCE] *= 1 - gain
        self.filters[:], self._region = rows, None
        return self.region

    def coast(self, elapsed: float) -> None:
        """Nothing was measured: slow down, so that the prediction stays near the last sighting."""
        self.filters[:LOG_SIZE, RATE] *= math.exp(-elapsed / _COASTING_TIME)

    def rescale(self, factor: float) -> None:
        self.filters[:LOG_SIZE, :VALUE_VARIANCE] *= factor
        self.filters[:LOG_SIZE, VALUE_VARIANCE:] *= factor * factor
        self.filters[LOG_SIZE, VALUE] += math.log(factor)
        self._region = None

    def report(self) -> MotionReport:
        x, y, log_size, log_aspect = (
            KalmanReport(value=row[VALUE], rate=row[RATE], variance=row[VALUE_VARIANCE])
            for row in self.filters.tolist()
        )
        return MotionReport(x=x, y=y, log_size=log_size, log_aspect=log_aspect)

    def _errors(self, region: Region) -> tuple[float, float, float, float]:
        position = (self.noise.position_error * region.size) ** 2
        return position, position, self.noise.size_error**2, self.noise.aspect_error**2


def _measurement(region: Region) -> tuple[float, float, float, float]:
    return region.x, region.y, math.log(region.size), region.log_aspect
