import math

import numpy as np
import pytest

from followspot.geometry import Region
from followspot.trackers.kalman import Motion, Noise


def test_the_position_filter_is_the_textbook_one():
    noise, size, random = Noise(), 50.0, np.random.default_rng(0)
    motion = Motion(noise)
    motion.start(Region(10.0, 0.0, size, size))
    error = (noise.position_error * size) ** 2
    state, covariance = np.array([10.0, 0]), np.diag([error, (3 * size) ** 2])
    for step, measured in zip(random.uniform(0.01, 0.2, 20), random.normal(30, 10, 20), strict=True):
        move = np.array([[1, step], [0, 1]])
        push = (noise.acceleration * size) ** 2 * np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])
        state, covariance = move @ state, move @ covariance @ move.T + push
        gain = covariance[:, 0] / (covariance[0, 0] + error)
        state, covariance = state + gain * (measured - state[0]), covariance - np.outer(gain, covariance[0])
        motion.predict(step)
        motion.correct(Region(measured, 0.0, size, size))
        report = motion.report().x
        assert (report.value, report.rate, report.variance) == pytest.approx((*state, covariance[0, 0]))


def test_an_unseen_target_slows_down_and_its_place_grows_uncertain():
    motion = Motion(Noise())
    motion.start(Region(0.0, 0.0, 50.0, 50.0))
    for step in range(1, 11):
        motion.predict(0.1)
        motion.correct(Region(10.0 * step, 0.0, 50.0, 50.0))
    assert motion.velocity == pytest.approx((100, 0), abs=1)
    variance = motion.report().x.variance
    for _ in range(50):
        motion.predict(0.1)
        motion.coast(0.1)
    assert 110 < motion.region.x < 200
    assert motion.report().x.variance > 100 * variance


def test_rescaling_is_a_change_of_units():
    small, large = Motion(Noise()), Motion(Noise())
    for motion, factor in (small, 1), (large, 3):
        motion.start(Region(5.0, 9.0, 20.0, 30.0).scaled(factor))
        motion.predict(0.1)
        motion.correct(Region(8.0, 7.0, 22.0, 30.0).scaled(factor))
    small.rescale(3)
    np.testing.assert_allclose(small.filters, large.filters)
    assert math.isclose(small.region.width, large.region.width)
