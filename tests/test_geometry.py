import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from followspot.geometry import Box, Region

corners, sides = st.integers(-15, 25), st.integers(1, 25)
boxes = st.builds(Box, x=corners, y=corners, width=sides, height=sides)
regions = boxes.map(Region.from_box)


def pixels(box):
    """The whole pixels that a box covers."""
    x, y, width, height = (int(value) for _, value in box)
    return {(x + across, y + down) for across, down in np.ndindex(width, height)}


def test_a_region_is_a_box_by_its_centre_in_floats():
    region = Region.from_box(Box(x=10, y=20, width=4, height=9))
    assert region == (12, 24.5, 4, 9)
    assert {type(value) for value in region} == {float}
    assert (region.area, region.size) == (36, 6)


def test_a_box_cannot_change_or_take_other_fields():
    with pytest.raises(ValidationError):
        Box(x=0, y=0, width=1, height=1).x = 1
    with pytest.raises(ValidationError):
        Box(x=0, y=0, width=1, height=1, w=1)


@given(boxes)
def test_a_box_comes_back_from_its_region(box):
    assert Region.from_box(box).to_box() == box


@given(boxes, boxes)
def test_overlap_counts_the_pixels_in_both_over_those_in_either(first, second):
    both, either = pixels(first) & pixels(second), pixels(first) | pixels(second)
    assert Region.from_box(first).shared_area(Region.from_box(second)) == len(both)
    assert Region.from_box(first).overlap(Region.from_box(second)) == pytest.approx(len(both) / len(either))


def test_empty_regions_overlap_nothing():
    empty = Region(1.0, 1.0, 0.0, 0.0)
    assert empty.overlap(empty) == 0


@given(boxes)
def test_clipping_keeps_the_pixels_in_the_frame_or_gives_none(box):
    inside = pixels(box) & set(np.ndindex(20, 12))
    clipped = Region.from_box(box).clipped(20, 12)
    assert (clipped and pixels(clipped.to_box())) == (inside or None)


def test_scaling_moves_the_centre_and_growing_does_not():
    region = Region(10.0, 20.0, 4.0, 6.0)
    assert (region.scaled(2), region.grown(2)) == ((20, 40, 8, 12), (10, 20, 8, 12))


def test_after_a_quarter_turn_clockwise_across_is_down():
    assert Region(0.0, 0.0, 4.0, 6.0).moved(3, 1, math.pi / 2) == pytest.approx((-1, 3, 4, 6))


@given(regions, regions, st.floats(-7, 7))
def test_moving_by_the_offset_reaches_the_other_centre(first, second, roll):
    assert first.moved(*first.offset_to(second, roll), roll)[:2] == pytest.approx(second[:2], abs=1e-9)


@given(regions)
def test_size_and_aspect_ratio_change_apart(region):
    x, y, width, height = reshaped = region.reshaped(math.log(2), math.log(3))
    assert (x, y) == region[:2]
    assert (reshaped.size, width / height) == pytest.approx(
        (2 * region.size, 3 * region.width / region.height)
    )
