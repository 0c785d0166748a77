"""Fisher's discriminant when every background sample is a class of its own."""

import numpy as np

from followspot.fisher.features import columns
from followspot.jit import Floats, Ints, brief_kernel
from followspot.lanes import LANES, load, spread, total
from followspot.stateful import Stateful

_LEAST_VARIANCE = 1e-2  # a flat picture has none at all


class Discriminant(Stateful):
    """Each feature's weight, and what the background looks like to it."""

    saved = ("weights", "background", "background_variance")

    def __init__(self, count: int, floor: float) -> None:
        """`floor` is the share of the mean variance that is added to each feature's."""
        self.floor = floor
        self.weights = np.full(count, 1 / count, np.float32)
        self.background = np.zeros(count, np.float32)
        self.background_variance = np.ones(count, np.float32)

    def learn(self, target: Floats, variance: Floats, values: Floats, negatives: Ints, rate: float) -> None:
        """Blend in one frame: the target's mean and variance, and the background windows among `values`."""
        state = self.weights, self.background, self.background_variance
        _blend(state, target, variance, moments(values, negatives), self.floor, rate)

    def scales(self) -> Floats:
        """Factors that put features in units of the background's deviation, then apply the weights."""
        scales: Floats = np.sqrt(np.abs(self.weights) / np.maximum(self.background_variance, _LEAST_VARIANCE))
        return scales


@brief_kernel
def moments(values: Floats, windows: Ints) -> tuple[Floats, Floats]:
    """Each feature's mean and variance over some of the windows."""
    taken, count = columns(values, windows), len(windows)
    means, variances = np.empty(len(values), np.float32), np.empty(len(values), np.float32)
    for feature in range(len(values)):
        # Measured from the last value, the padding counts for nothing and float32 keeps its precision.
        last, sums, squares = taken[feature, count - 1], spread(0.0), spread(0.0)
        for first in range(0, count, LANES):
            value = load(taken, feature * taken.shape[1] + first) - last
            sums, squares = sums + value, squares + value * value
        mean = total(sums) / count
        means[feature], variances[feature] = last + mean, max(total(squares) / count - mean * mean, 0.0)
    return means, variances


@brief_kernel
def _blend(
    state: tuple[Floats, Floats, Floats],
    target: Floats,
    target_variance: Floats,
    negatives: tuple[Floats, Floats],
    floor: float,
    rate: float,
) -> None:
    (weights, background, background_variance), (mean, variance) = state, negatives
    count, target_floor, floor_of_background = len(weights), _LEAST_VARIANCE, _LEAST_VARIANCE
    for i in range(count):
        target_floor += floor * target_variance[i] / count
        floor_of_background += floor * variance[i] / count
    fresh, fresh_sum = np.empty(count, np.float32), 0.0
    for i in range(count):
        # Equation 3-1: w = (mean over negatives of (target - v)^2 + their variance) / the target's variance
        scatter = (target[i] - mean[i]) ** 2 + 2 * variance[i]
        fresh[i] = (scatter + _LEAST_VARIANCE) / (target_variance[i] + target_floor)
        fresh_sum += fresh[i]
    for i in range(count):
        weights[i] += rate * (fresh[i] / fresh_sum - weights[i])
        background[i] += rate * (mean[i] - background[i])
        background_variance[i] += rate * (variance[i] + floor_of_background - background_variance[i])
