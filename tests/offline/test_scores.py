import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from followspot.geometry import Box, Region
from followspot.offline.scores import overlaps, score_many_targets, score_one_target

NONE = [np.nan] * 4
SQUARE = [0.1, 0.2, 10.3, 10.7]
boxes = st.tuples(*[st.floats(-50, 50)] * 2, *[st.floats(1, 50)] * 2)


@given(boxes, boxes)
def test_overlaps_agree_with_regions(first, second):
    one, other = (Region.from_box(Box(x=x, y=y, width=w, height=h)) for x, y, w, h in (first, second))
    assert overlaps(np.array(first), np.array(second)) == pytest.approx(one.overlap(other), abs=1e-9)


def test_a_perfect_tracker_exceeds_every_threshold_but_the_last():
    labels = np.array([SQUARE] * 3)
    assert score_one_target(labels, labels)[:3] == pytest.approx((20 / 21, 1, 0))


def test_a_tracker_that_gives_no_box_keeps_its_last_and_unlabelled_frames_do_not_count():
    labels = np.array([[0, 0, 10, 10], NONE, [100, 0, 10, 10], [104, 0, 10, 10]])
    found = np.array([NONE, [100, 0, 10, 10], NONE, NONE])
    # The overlaps are 1, 1 and 6/14, which exceeds the nine thresholds up to 0.4.
    assert score_one_target(found, labels)[:3] == pytest.approx(((20 + 20 + 9) / 63, 2 / 3, 4 / 3))


def test_many_targets_count_misses_false_boxes_and_switches():
    here, there = (0, 0, 10, 10), (50, 0, 10, 10)
    labels = {frame: {1: here} for frame in range(10)}
    found = {frame: {7 if frame < 6 else 8: here} for frame in range(9)} | {12: {9: there}}
    assert score_many_targets(found, labels) == pytest.approx((2 * 6 / 20, 1 - 3 / 10, 1))
    assert score_many_targets({}, labels) == (0, 0, 0)
