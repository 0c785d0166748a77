"""How well boxes agree with labels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from followspot.offline.labels import Boxes, Tracks

THRESHOLDS = np.linspace(0, 1, 21)
MATCHING_OVERLAP = 0.5


class OneTargetScores(NamedTuple):
    auc: float
    """The area under the success plot: the mean of `curve`."""
    success: float
    """The share of labelled frames whose IoU exceeds 0.5."""
    centre_error: float
    """The mean distance between centres, in pixels."""
    curve: tuple[float, ...]
    """For each of THRESHOLDS, the share of labelled frames whose IoU exceeds it."""


class ManyTargetScores(NamedTuple):
    idf1: float
    mota: float
    id_switches: int


def overlaps(first: Boxes, second: Boxes) -> NDArray[np.float64]:
    """Intersection over union of boxes along the last axis, with broadcasting."""
    near = np.maximum(first[..., :2], second[..., :2])
    far = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    shared = np.maximum(far - near, 0).prod(axis=-1)
    union = first[..., 2:].prod(axis=-1) + second[..., 2:].prod(axis=-1) - shared
    # Rounding can put identical boxes a hair over 1, and so past the last threshold.
    return np.asarray(np.minimum(shared / np.maximum(union, 1e-12), 1))


def centre_errors(first: Boxes, second: Boxes) -> NDArray[np.float64]:
    difference = first - second
    return np.asarray(np.linalg.norm(difference[..., :2] + difference[..., 2:] / 2, axis=-1))


def score_one_target(found: Boxes, labels: Boxes) -> OneTargetScores:
    """Score one pass over the labelled frames. Where `found` is NaN, the tracker keeps its last box.

    Before it has given any, it keeps the first label, which is what it was started from.
    """
    labelled = ~np.isnan(labels[:, 0])
    latest = np.maximum.accumulate(np.where(np.isnan(found[:, 0]), 0, np.arange(1, len(found) + 1)))
    held = np.vstack([labels[labelled][0], found])[latest][labelled]
    overlap = overlaps(held, labels[labelled])
    curve = (overlap[:, None] > THRESHOLDS).mean(axis=0)
    return OneTargetScores(
        auc=float(curve.mean()),
        success=float((overlap > MATCHING_OVERLAP).mean()),
        centre_error=float(centre_errors(held, labels[labelled]).mean()),
        curve=tuple(curve.tolist()),
    )


def score_many_targets(found: Tracks, labels: Tracks) -> ManyTargetScores:
    """The CLEAR and identity metrics, matching boxes at IoU 0.5."""
    import motmetrics  # It loads pandas, which takes most of a second.

    accumulator = motmetrics.MOTAccumulator()
    for frame in sorted(found.keys() | labels.keys()):
        true, given = labels.get(frame, {}), found.get(frame, {})
        true_boxes, given_boxes = (np.array(list(boxes.values())).reshape(-1, 4) for boxes in (true, given))
        overlap = overlaps(true_boxes[:, None], given_boxes[None])
        distances = np.where(overlap >= MATCHING_OVERLAP, 1 - overlap, np.nan)
        accumulator.update(list(true), list(given), distances, frameid=frame)
    scores = motmetrics.metrics.create().compute(
        accumulator, metrics=["idf1", "mota", "num_switches"], return_dataframe=False
    )
    return ManyTargetScores(float(scores["idf1"]), float(scores["mota"]), int(scores["num_switches"]))
