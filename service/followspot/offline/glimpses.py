"""Searching a whole frame for faces to blur, including those that are tilted or in profile."""

import functools
import math
from typing import cast

import cv2
import numpy as np

from followspot.cascade.detection import detect_faces
from followspot.cascade.model import Cascade, installed_cascade
from followspot.geometry import Box, Region
from followspot.jit import Bytes

_TILT = 25.0  # degrees: the cascade finds faces within about half of this
_SURE_WINDOWS = 9  # in the other poses, which are rarer, and where a false face blurs just as much


def search_frame(pixels: Bytes, turn: int, min_size: int, cascade: Cascade | None) -> list[Box]:
    """The upright faces and, by turns, those of one other pose. A given cascade has no profiles."""
    poses = [functools.partial(_tilted, degrees=degrees, cascade=cascade) for degrees in (_TILT, -_TILT)]
    if cascade is None:
        poses += [functools.partial(_in_profile, mirrored=mirrored) for mirrored in (False, True)]
    grey = cast(Bytes, cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY))
    return detect_faces(grey, min_size=min_size, cascade=cascade) + poses[turn % len(poses)](grey, min_size)


def _tilted(pixels: Bytes, min_size: int, *, degrees: float, cascade: Cascade | None) -> list[Box]:
    rows, columns = pixels.shape[:2]
    cos, sin = math.cos(math.radians(degrees)), abs(math.sin(math.radians(degrees)))
    size = math.ceil(columns * cos + rows * sin), math.ceil(columns * sin + rows * cos)
    matrix = np.array(cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1.0))
    matrix[:, 2] += (size[0] - columns) / 2, (size[1] - rows) / 2
    turned, back = cv2.warpAffine(pixels, matrix, size), cv2.invertAffineTransform(matrix)
    faces = map(
        Region.from_box, detect_faces(turned, min_size=min_size, min_windows=_SURE_WINDOWS, cascade=cascade)
    )
    return [Region._make([*(back @ (x, y, 1)).tolist(), *sides]).to_box() for x, y, *sides in faces]


def _in_profile(pixels: Bytes, min_size: int, *, mirrored: bool) -> list[Box]:
    """The cascade knows faces that look one way only."""
    view = cast(Bytes, cv2.flip(pixels, 1)) if mirrored else pixels
    faces = detect_faces(
        view, min_size=min_size, min_windows=_SURE_WINDOWS, cascade=installed_cascade("profileface")
    )
    if not mirrored:
        return faces
    return [face.model_copy(update={"x": pixels.shape[1] - face.x - face.width}) for face in faces]
