import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from followspot.cascade.model import make_cascade
from followspot.cascade.training.boosting import _best_splits, _bin, boost
from followspot.cascade.training.haar import draw_features, feature_values, prepare
from followspot.cascade.training.mining import mine, survivors
from tests.footage import backdrop


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(2) as pool:
        yield pool


def noise(random, count):
    return random.integers(0, 200, (count, 9, 12), np.uint8)


def test_a_24_pixel_window_has_the_known_number_of_features(random):
    features = draw_features(random, 24, 24, 200_000)
    assert len(np.unique(features, axis=0)) == 162_336
    assert (features[..., :2] + features[..., 2:4]).max() == 24
    assert not features[..., 2:].prod(axis=2).sum(axis=1).any()  # none sees plain brightness


def test_values_are_rectangle_sums_over_the_contrast(random):
    windows = noise(random, 21)
    contrast = 70 * windows[:, 1:-1, 1:-1].std(axis=(1, 2))
    for feature in draw_features(random, 12, 9, 40):
        parts = (
            w * windows[:, y : y + down, x : x + across].sum((1, 2), int) for x, y, across, down, w in feature
        )
        assert np.allclose(feature_values(prepare(windows), feature)[:21], sum(parts) / contrast, atol=1e-5)


def test_splits_are_nearly_those_of_an_exhaustive_search(random):
    windows, features = prepare(noise(random, 64)), draw_features(random, 12, 9, 30)
    signed = random.choice([-1, 1], 64).astype(np.float32) / 64
    for feature, (agreement, threshold) in zip(
        features, _best_splits(_bin(windows, features), signed), strict=True
    ):
        values = feature_values(windows, feature)
        assert np.where(values >= threshold, 1, -1) @ signed == pytest.approx(agreement)
        assert abs(agreement) >= np.abs(np.where(values >= values[:, None], 1, -1) @ signed).max() - 4 / 64


def test_a_stage_keeps_its_rates_in_the_real_evaluator_and_mining_finds_its_mistakes(random, pool):
    positives, negatives = noise(random, 600), noise(random, 300)
    positives[:, 2:6, 3:8] += 40
    rounds = list(
        itertools.islice(boost(positives, negatives, draw_features(random, 12, 9, 1500), 0.95, pool), 12)
    )
    stage, passing = rounds[-1]
    cascade = make_cascade(12, 9, [stage])
    assert 0.95 <= len(survivors(cascade, positives)) / 600 < 0.97
    assert len(survivors(cascade, negatives)) / 300 == pytest.approx(passing)
    assert passing < rounds[0][1] / 2

    mined = mine(random, cascade, [backdrop(160, 120)[..., 1].copy()], 200, pool)
    assert len(survivors(cascade, mined)) == 200
