"""Footage for tests: the shared data where it is present, and scenes made from the dependencies' photos."""

import functools
import os
from pathlib import Path

import cv2
import matplotlib.cbook
import numpy as np
import pytest
import skimage.data

from followspot.geometry import Box, Region

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

needs_data = pytest.mark.skipif(
    not DATA.is_dir() and not os.environ.get("CI"), reason="needs the labelled footage in ../shared/data"
)

# The astronaut's head, and her face within it as people would label it.
_HEAD = np.s_[20:200, 150:300]
_FACE = Region(74.0, 97.0, 84.0, 106.0)


@functools.cache
def head():
    return np.ascontiguousarray(skimage.data.astronaut()[_HEAD][..., ::-1])


@functools.cache
def other_head():
    """The head from matplotlib's sample portrait, placed in its picture as the astronaut's is."""
    portrait = cv2.imread(str(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    return cv2.resize(portrait[:420, 88:438], head().shape[1::-1], interpolation=cv2.INTER_AREA)


@functools.cache
def _backdrop(width, height):
    return cv2.resize(skimage.data.coffee()[..., ::-1], (width, height), interpolation=cv2.INTER_AREA)


def backdrop(width=640, height=480):
    """A cluttered picture with no face in it."""
    return _backdrop(width, height).copy()


def paste(frame, x, y, scale=1.0, squeeze=1.0, roll=0.0, picture=None):
    """Draw the head (or a picture of its size) with the face's centre at x, y. Returns the face's box."""
    picture = head() if picture is None else picture
    cos, sin = np.cos(roll), np.sin(roll)
    linear = np.array([[cos, -sin], [sin, cos]]) @ np.diag([scale * squeeze, scale])
    matrix = np.column_stack([linear, np.array([x, y]) - 0.5 - linear @ (np.array(_FACE[:2]) - 0.5)])
    cv2.warpAffine(picture, matrix, frame.shape[1::-1], frame, borderMode=cv2.BORDER_TRANSPARENT)
    return Region(float(x), float(y), _FACE.width * scale * squeeze, _FACE.height * scale).to_box()


def scene(x=320, y=240, width=640, height=480, **pose):
    """One face on the backdrop: the frame, and the face's box."""
    frame = backdrop(width, height)
    return frame, paste(frame, x, y, **pose)


def jpeg(frame, quality=90):
    return cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def overlap(first: Box | None, second: Box | None):
    return Region.from_box(first).overlap(Region.from_box(second)) if first and second else 0.0
