"""One stage, by discrete AdaBoost.

Each feature's values are sorted into bins once. The best threshold for any weighting of the samples then
comes from one histogram, with no sorting.
"""

import math
from collections.abc import Generator
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from followspot.cascade.model import Stage, Stump
from followspot.cascade.training.haar import Windows, feature_values, prepare
from followspot.jit import Bytes, Doubles, Floats, Ints, kernel
from followspot.lanes import LANES, load, maximum, minimum, store, to_int

_BINS = 256
_BATCH = 1000  # features that a thread takes at a time
_LEAST_ERROR = 1e-3  # keeps the weight of a stump that makes no mistake finite
_LEAST_GAP = 1e-3  # between a stage's threshold and any positive's sum, so that rounding decides nothing


class _Binned(NamedTuple):
    bins: Bytes
    """Features by windows."""
    edges: Floats
    """For each feature, where its first bin starts, and how wide each is."""


def boost(
    positives: Bytes, negatives: Bytes, features: Ints, detection_rate: float, pool: Executor
) -> Generator[tuple[Stage, float]]:
    """The stage after each further stump, and the share of the negatives that it passes.

    Stumps are fitted to the first half of the positives. The stage's threshold is set on all of them, since
    samples that it has learnt by heart would put it too high.
    """
    learnt = np.concatenate([negatives, positives[: (len(positives) + 1) // 2]])
    windows, judges = prepare(learnt), prepare(positives)
    batches = list(
        pool.map(lambda at: _bin(windows, features[at : at + _BATCH]), range(0, len(features), _BATCH))
    )
    labels = np.where(np.arange(len(learnt)) < len(negatives), -1.0, 1.0)
    weights = np.where(labels < 0, 1 / len(negatives), 1 / (len(learnt) - len(negatives)))
    unused = np.ones(len(features))
    stumps: list[Stump] = []
    sums, positive_sums = np.zeros(len(learnt)), np.zeros(len(positives))
    while unused.any():
        weights /= weights.sum()
        signed = (weights * labels).astype(np.float32)
        splits = np.concatenate(list(pool.map(_best_splits, batches, [signed] * len(batches))))
        best = int(((np.abs(splits[:, 0]) + 1) * unused).argmax())
        (agreement, threshold), unused[best] = splits[best].tolist(), 0
        # alpha = ln((1 - error) / error) / 2, where error = (1 - |agreement|) / 2
        error = max((1 - abs(agreement)) / 2, _LEAST_ERROR)
        vote = math.copysign(math.log((1 - error) / error) / 2, agreement)
        rectangles = [(x, y, across, down, w) for x, y, across, down, w in features[best].tolist() if w]
        stumps.append(Stump(rectangles, threshold, -vote, vote))

        votes, positive_votes = (
            np.where(feature_values(each, features[best]) >= threshold, vote, -vote)
            for each in (windows, judges)
        )
        sums += votes[: len(sums)]
        positive_sums += positive_votes[: len(positives)]
        weights *= np.exp(-labels * votes[: len(sums)])
        least = float(np.quantile(positive_sums, 1 - detection_rate, method="lower")) - _LEAST_GAP
        yield Stage(least, tuple(stumps)), float((sums[: len(negatives)] >= least).mean())


@kernel
def _bin(windows: Windows, features: Ints) -> _Binned:
    count = len(windows.scales)
    binned = _Binned(np.empty((len(features), count), np.uint8), np.empty((len(features), 2), np.float32))
    ends = np.empty((2, LANES), np.float32)
    for feature in range(len(features)):
        values = feature_values(windows, features[feature])
        lows = highs = load(values, 0)
        for first in range(0, count, LANES):
            lows, highs = minimum(lows, load(values, first)), maximum(highs, load(values, first))
        store(ends, 0, lows)
        store(ends, LANES, highs)
        low, high = min(ends[0]), max(ends[1])
        width = (high - low) / (_BINS - 0.5) + 1e-9
        binned.edges[feature, 0], binned.edges[feature, 1] = low, width
        for first in range(0, count, LANES):
            store(binned.bins, feature * count + first, to_int((load(values, first) - low) / width))
    return binned


@kernel
def _best_splits(binned: _Binned, signed_weights: Floats) -> Doubles:
    """For each feature, the strongest weighted agreement of a stump with the labels, and its threshold."""
    splits = np.zeros((len(binned.bins), 2))
    histogram, everything = np.empty(_BINS, np.float32), 0.0
    for weight in signed_weights:
        everything += weight
    for feature in range(len(splits)):
        bins = binned.bins[feature]
        histogram[:] = 0
        for sample in range(len(signed_weights)):
            histogram[bins[sample]] += signed_weights[sample]
        below, best, first_bin, last_bin = 0.0, 0.0, 0, 0
        for edge in range(1, _BINS):
            below += histogram[edge - 1]
            agreement = everything - 2 * below
            if abs(agreement) > abs(best):
                best, first_bin, last_bin = agreement, edge, edge
            elif agreement == best and last_bin == edge - 1:
                last_bin = edge  # across empty bins, the middle leaves the most room to both sides
        splits[feature, 0] = best
        splits[feature, 1] = binned.edges[feature, 0] + binned.edges[feature, 1] * (first_bin + last_bin) / 2
    return splits
