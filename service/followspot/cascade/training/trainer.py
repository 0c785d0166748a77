"""Stage after stage, each trained on the mistakes of those before it."""

import itertools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from followspot.cascade.model import Cascade, Stage, Stump, make_cascade
from followspot.cascade.training.boosting import boost
from followspot.cascade.training.haar import draw_features
from followspot.cascade.training.mining import (
    LEAST_DEVIATION,
    count_windows,
    mine,
    stages_passed_by,
    survivors,
)
from followspot.cascade.training.samples import FEWEST_POSITIVES, Pictures, Samples, augment, resized
from followspot.cascade.training.settings import MOST_STUMPS, TrainingSettings
from followspot.errors import InvalidFileError

_FEWEST_NEGATIVES = 50  # that a stage can be trained on
_ANY_CONTRAST = [Stage(-1.0, [Stump([(0, 0, 1, 1, 1.0)], 0.0, 0.0, 0.0)])]  # passes all but flat windows
_FLAT = f"have too little contrast (a standard deviation of {LEAST_DEVIATION:g} grey levels or less)"


class Trained(NamedTuple):
    stages: list[Stage]
    stopped: str | None
    """Why there are fewer stages than were asked for."""


class Rates(NamedTuple):
    """How the first stages of a cascade do together."""

    detection: float
    false_positives: float
    """A share of windows."""


def train_stages(
    samples: Samples, settings: TrainingSettings, progress: Callable[[int, int], None]
) -> Trained:
    """`progress` is told the number of finished stages, and of stumps in the next one."""
    random, (width, height) = np.random.default_rng(settings.seed), samples.window
    crops, backgrounds = samples.training
    stages: list[Stage] = []
    negatives = np.empty((0, height, width), np.uint8)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for count in settings.counts or [0] * settings.stages:
            progress(len(stages), 0)
            cascade = make_cascade(width, height, stages or _ANY_CONTRAST)
            drawn = [crops[index] for index in random.permutation(len(crops))[: 2 * settings.samples]]
            positives = random.permutation(
                survivors(cascade, augment(random, drawn, 2 * settings.samples, settings.mirror))
            )
            if len(positives) < FEWEST_POSITIVES:
                return _cut_short(
                    stages, "too few positives pass the stages so far", f"The positives {_FLAT}."
                )
            negatives = survivors(cascade, negatives) if stages else negatives
            negatives = np.concatenate(
                [negatives, mine(random, cascade, backgrounds, settings.samples - len(negatives), pool)]
            )
            if len(negatives) < _FEWEST_NEGATIVES:
                return _cut_short(
                    stages, "almost no background window passes any more", f"The backgrounds {_FLAT}."
                )

            features = draw_features(random, width, height, settings.features)
            rounds = boost(positives, negatives, features, settings.detection_rate, pool)
            for stage, passing in itertools.islice(rounds, count or MOST_STUMPS):
                progress(len(stages), len(stage.stumps))
                if not count and passing <= settings.false_positive_rate:
                    break
            rounds.close()
            if not count and passing > settings.false_positive_rate:
                reason = f"{MOST_STUMPS} weak classifiers did not reach the false-positive rate"
                return _cut_short(stages, reason, f"The positives look like the backgrounds: {reason}.")
            stages.append(stage)
    progress(len(stages), 0)
    return Trained(stages, None)


def _cut_short(stages: list[Stage], reason: str, refusal: str) -> Trained:
    if not stages:
        raise InvalidFileError(refusal)
    return Trained(stages, reason)


def rates(cascade: Cascade, pictures: Pictures) -> tuple[Sequence[Rates], int]:
    """The rates after each stage, and the number of background windows that they are out of."""
    windows = np.stack([resized(crop, (cascade.width, cascade.height)) for crop in pictures.positives])
    passed = stages_passed_by(cascade, windows)
    counts = np.sum([count_windows(cascade, background) for background in pictures.backgrounds], axis=0)
    stages = range(1, len(counts))
    return [Rates(float((passed >= n).mean()), float(counts[n:].sum() / counts.sum())) for n in stages], int(
        counts.sum()
    )
