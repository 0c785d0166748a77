"""Patches beside SciPy's interpolation and OpenCV's resizing."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from followspot.geometry import Region
from followspot.imaging.frame import frame_from_array
from followspot.imaging.patches import sample_colour, sample_grey
from followspot.lanes import LANES

COLOUR = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
GREY = COLOUR[..., 0].copy()
WHOLE = Region(64.0, 48.0, 128.0, 96.0)

either_kind = pytest.mark.parametrize("image", [COLOUR, GREY], ids=["colour", "grey"])
either_quality = pytest.mark.parametrize("fine", [True, False], ids=["fine", "quick"])


def as_colour(image):
    return np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3)).astype(float)


def sample(image, region, roll, rows, columns, fine=True):
    patch = sample_colour(frame_from_array(image), region, roll, rows, columns, fine)
    assert patch.shape == (3, rows, math.ceil(columns / LANES) * LANES)
    return patch[..., :columns].transpose(1, 2, 0)


def bilinear(image, region, roll, rows, columns):
    down, across = np.mgrid[:rows, :columns] + 0.5
    offsets = (across / columns - 0.5) * region.width + 1j * (down / rows - 0.5) * region.height
    points = complex(region.x - 0.5, region.y - 0.5) + offsets * np.exp(1j * roll)
    planes = as_colour(image).transpose(2, 0, 1)
    return np.dstack(
        [map_coordinates(p, [points.imag, points.real], order=1, mode="nearest") for p in planes]
    )


@either_kind
@either_quality
def test_the_whole_frame_at_its_own_size_is_the_frame(image, fine):
    np.testing.assert_allclose(sample(image, WHOLE, 0.0, 96, 128, fine), as_colour(image), atol=0.01)


@either_kind
@either_quality
@given(
    region=st.builds(Region, st.floats(-30, 160), st.floats(-30, 130), st.floats(1, 40), st.floats(1, 26)),
    roll=st.floats(-4, 4),
)
def test_a_region_is_interpolated_and_the_frames_edges_are_repeated(image, fine, region, roll):
    expected = bilinear(image, region, roll, 13, 21)
    np.testing.assert_allclose(sample(image, region, roll, 13, 21, fine), expected, atol=0.05)


def test_a_region_turned_clockwise_has_the_frames_right_at_its_top():
    patch = sample(COLOUR, Region(64.0, 48.0, 96.0, 128.0), math.pi / 2, 128, 96)
    np.testing.assert_allclose(patch, np.rot90(COLOUR), atol=0.05)


@either_kind
def test_a_fine_patch_of_a_quarter_the_size_is_the_mean_of_every_pixel(image):
    expected = cv2.resize(as_colour(image), (32, 24), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(sample(image, WHOLE, 0.0, 24, 32), expected, atol=0.01)


@either_kind
def test_a_quick_patch_interpolates_four_pixels_that_lie_half_a_step_apart(image):
    # Each 8x8 block's centre is at 3.5, which is three eighths of the way from pixel 2 to pixel 6.
    weights = np.array([0, 0, 5, 0, 0, 0, 3, 0]) / 8
    expected = np.einsum("aibjc,i,j->abc", as_colour(image).reshape(12, 8, 16, 8, 3), weights, weights)
    np.testing.assert_allclose(sample(image, WHOLE, 0.0, 12, 16, fine=False), expected, atol=0.01)


def test_a_region_is_in_pixels_of_the_picture_however_small_that_was_decoded():
    region, halved = Region(100.0, 90.0, 60.0, 40.0), frame_from_array(COLOUR)._replace(zoom=0.5)
    patch = sample_colour(halved, region, 0.3, 16, 16, True).transpose(1, 2, 0)
    np.testing.assert_allclose(patch, bilinear(COLOUR, region.scaled(0.5), 0.3, 16, 16), atol=0.05)


@either_kind
def test_grey_is_opencvs(image):
    expected = cv2.cvtColor(as_colour(image).astype(np.uint8), cv2.COLOR_BGR2GRAY)
    grey = sample_grey(frame_from_array(image), WHOLE, 0.0, 96, 128, True)
    assert grey.dtype == np.uint8
    assert np.abs(grey - expected.astype(int)).max() <= 1
    assert np.mean(grey != expected) < 0.01


@either_quality
@given(
    shape=st.tuples(st.integers(1, 9), st.integers(1, 9), st.sampled_from([1, 3])),
    region=st.builds(Region, *[st.floats(-20, 20) | st.floats()] * 4),
    roll=st.floats(),
)
def test_no_region_reads_outside_a_frame(fine, shape, region, roll):
    """The frame lies between white bytes, which would show in the patch."""
    memory = np.full(1000, 255, np.uint8)
    image = memory[400 : 400 + math.prod(shape)].reshape(shape)
    image[:] = 7
    np.testing.assert_allclose(sample(image, region, roll, 5, 5, fine), 7, atol=0.01)
