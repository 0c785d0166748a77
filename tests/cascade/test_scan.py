import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from followspot.cascade.model import make_cascade
from followspot.cascade.scan import STEP, lattice, scan
from tests.cascade.plain import photo, random_stages, stages_passed

PHOTO = photo()
STAGES = random_stages(np.random.default_rng(1), 20, 20)
CASCADE = make_cascade(20, 20, STAGES)
ROUNDING = 0.005  # share of the windows that may lie within float32's error of a threshold


def everywhere(cascade, grey, left=0, top=0, stages=3):
    return scan(cascade, grey, lattice(cascade, *grey.shape) + 1, left, top, 10.0, stages)


@given(
    window=st.tuples(st.integers(4, 40), st.integers(4, 40)),
    spare=st.tuples(st.integers(1, 80), st.integers(1, 200)),
    corner=st.tuples(st.integers(0, 1), st.integers(0, 1)),
)
def test_agrees_with_a_plain_cascade(window, spare, corner):
    (width, height), (left, top) = window, corner
    stages = random_stages(np.random.default_rng(window), width, height)
    grey = PHOTO[60:, 150:][: height + spare[1], : width + spare[0]].copy()
    windows = sliding_window_view(grey, (height, width))[top::STEP, left::STEP]
    passed = everywhere(make_cascade(width, height, stages), grey, left, top)
    expected = np.zeros_like(passed)
    expected[: windows.shape[0], : windows.shape[1]] = stages_passed(stages, windows, 10.0)
    assert (passed != expected).sum() <= ROUNDING * passed.size


@pytest.mark.parametrize("window", [(5, 4), (10, 7), (19, 19)])
@pytest.mark.parametrize("shape", [(60, 61), (121, 200)])
def test_windows_that_are_set_aside_get_the_same_verdicts(window, shape):
    """The later stages are long enough for a few survivors to be moved, and moved again."""
    stages = random_stages(np.random.default_rng(2), *window, counts=(2, 3, 8, 12, 30, 40, 60))
    grey = PHOTO[60:, 150:][: shape[0], : shape[1]].copy()
    expected = stages_passed(stages, sliding_window_view(grey, window[::-1])[::STEP, ::STEP], 10.0)
    passed = everywhere(make_cascade(*window, stages), grey, stages=len(stages))[:, : expected.shape[1]]
    assert (expected > 3).any()
    assert (passed != expected).sum() <= ROUNDING * (expected > 1).sum()


def test_stays_exact_down_a_tall_bright_picture():
    tile = 255 - PHOTO[100:140, 200:260] // 3
    passed = everywhere(CASCADE, np.tile(tile, (200, 1)))
    assert set(passed.flat) == {0, 1, 2, 3}
    assert (passed[len(tile) // STEP :] != passed[: -len(tile) // STEP]).mean() < ROUNDING


def test_tries_the_wanted_windows_and_leaves_far_ones():
    wanted = (np.random.default_rng(0).random(lattice(CASCADE, *PHOTO.shape).shape) < 0.01).astype(np.uint8)
    wanted[100:200] = 0
    passed, whole = scan(CASCADE, PHOTO, wanted, 0, 0, 10.0, 3), everywhere(CASCADE, PHOTO)
    assert (passed != whole)[wanted > 0].mean() < ROUNDING
    assert whole[100:200].any() and not passed[100:200].any()


def test_stops_after_the_stages_asked_for():
    np.testing.assert_array_equal(everywhere(CASCADE, PHOTO, stages=2), everywhere(CASCADE, PHOTO).clip(0, 2))


@pytest.mark.parametrize("shape", [(1, 1), (19, 100), (100, 19), (60, 60)])
def test_nothing_passes_in_a_small_or_flat_picture(shape):
    assert not everywhere(CASCADE, np.full(shape, 200, np.uint8)).any()
