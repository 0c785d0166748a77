"""Finding every face in one picture."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from followspot.cascade.model import Cascade, default_cascade
from followspot.cascade.scan import STEP, lattice, scan
from followspot.errors import FrameTooLargeError, InvalidSettingsError
from followspot.geometry import Box, Region
from followspot.imaging.decoding import decode, read_encoded
from followspot.imaging.frame import frame_from_array
from followspot.jit import Bytes, Doubles, Ints, inlined, kernel
from followspot.lanes import LANES, bits, count, load

_MAX_PIXELS = 250_000_000  # of the picture as it is scanned, which may be enlarged
_LEAST_STEP = 1.01
_LEAST_SIZE = 8  # pixels
_LEAST_DEVIATION = 10.0  # grey levels; OpenCV's
_DENSE_SCALE = 2.0  # from this scale on, OpenCV tries every pixel of the shrunken picture, not every other
_SURVEY_STEP = 1.25  # the most that two surveyed sizes differ by
_PROMISING = 0.45  # share of the stages: the neighbours of a window that passes them are tried too
_SIMILAR = 0.2  # share of their size by which the edges of two windows on one face may differ


class _Level(NamedTuple):
    """The picture shrunk by `scale`."""

    scale: float
    grey: Bytes


def detect_faces(
    image: bytes | bytearray | memoryview | NDArray[Any],
    scale_step: float = 1.1,
    min_size: int = 24,
    *,
    min_windows: int = 6,
    cascade: Cascade | None = None,
) -> list[Box]:
    """The upright, roughly frontal faces in an encoded image or a BGR or grey uint8 array, surest first.

    Windows grow by `scale_step` from `min_size` pixels, which may be less than the cascade's own window.
    It takes `min_windows` accepted ones to make a face.
    """
    if not _LEAST_STEP <= scale_step < math.inf:
        raise InvalidSettingsError(f"scale_step must be a number from {_LEAST_STEP} up, not {scale_step}.")
    if not _LEAST_SIZE <= min_size < math.inf:
        raise InvalidSettingsError(f"min_size must be a number from {_LEAST_SIZE} up, not {min_size}.")
    if not 1 <= min_windows < math.inf:
        raise InvalidSettingsError(f"min_windows must be a number from 1 up, not {min_windows}.")
    if isinstance(image, np.ndarray):
        frame = frame_from_array(image)
    else:
        frame = decode(*read_encoded(image, _MAX_PIXELS))
    cascade = cascade or default_cascade()
    enlargement = max(min(cascade.width, cascade.height) / min_size, 1)
    if frame.width * frame.height * enlargement**2 > _MAX_PIXELS:
        raise FrameTooLargeError(
            f"The picture is {frame.width}x{frame.height}; with min_size {min_size}, "
            f"the limit is {int(_MAX_PIXELS / enlargement**2)} pixels."
        )
    pixels: Any = frame.pixels
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if pixels.shape[2] == 3 else pixels[..., 0]
    windows = _merge(accepted_windows(cascade, grey, scale_step, min_size), min_windows)
    faces = (cascade.object_in(window).clipped(frame.width, frame.height) for window in windows)
    return [face.to_box() for face in faces if face]


def accepted_windows(cascade: Cascade, grey: Bytes, scale_step: float, min_size: float) -> Doubles:
    """Windows that pass every stage, as rows of centre x, centre y, width and height.

    They lie on the grid of OpenCV's `detectMultiScale`, but most of that grid is never tried. A survey takes
    every other pixel at some of the sizes, and the rest is tried only beside windows that got far.
    """
    scales = _scales(cascade, grey, scale_step, min_size)
    gap = max(int(math.log(_SURVEY_STEP, scale_step)), 1)
    found = [np.empty((0, 4))]
    leads = [np.empty((0, 4))]
    # Each surveyed size is followed by the sizes between it and the surveyed one before.
    for surveyed in range(min(gap // 2, len(scales) - 1), len(scales) + gap - 1, gap) if scales else ():
        leads = [leads[-1], np.empty((0, 4))]
        for index in range(min(surveyed, len(scales) - 1), max(surveyed - gap, -1), -1):
            if index != surveyed and not (len(leads[0]) or len(leads[1])):
                continue
            level = _shrink(grey, scales[index])
            wanted = _beside(cascade, level, np.concatenate(leads))
            if index == surveyed:
                wanted[:] = 1
            windows, promising = _try_level(cascade, level, wanted)
            found.append(windows)
            if index == surveyed:
                leads[1] = promising
    return np.concatenate(found)


def _scales(cascade: Cascade, grey: Bytes, step: float, min_size: float) -> list[float]:
    first = math.ceil(math.log((min_size - 0.5) / min(cascade.width, cascade.height), step))
    last = math.floor(math.log(min(grey.shape[1] / cascade.width, grey.shape[0] / cascade.height), step))
    return [float(step) ** power for power in range(first, last + 1)]


def _shrink(grey: Bytes, scale: float) -> _Level:
    size = round(grey.shape[1] / scale), round(grey.shape[0] / scale)
    return _Level(scale, np.asarray(cv2.resize(grey, size), np.uint8))


def _try_level(cascade: Cascade, level: _Level, wanted: Bytes) -> tuple[Doubles, Doubles]:
    """The accepted windows, and the promising ones."""
    stages = len(cascade.stage_ends)
    passed = scan(cascade, level.grey, wanted, 0, 0, _LEAST_DEVIATION, stages)
    promising = _windows(cascade, level.scale, passed, math.ceil(_PROMISING * stages), 0, 0)
    found = [_windows(cascade, level.scale, passed, stages, 0, 0)]
    if level.scale >= _DENSE_SCALE and len(promising):
        wanted = _beside(cascade, level, promising)
        for left, top in ((1, 0), (0, 1), (1, 1)):
            passed = scan(cascade, level.grey, wanted, left, top, _LEAST_DEVIATION, stages)
            found.append(_windows(cascade, level.scale, passed, stages, left, top))
    return np.concatenate(found), promising


@kernel
def _windows(cascade: Cascade, scale: float, passed: Bytes, least: int, left: int, top: int) -> Doubles:
    """Those that passed `least` stages in a scan from `left` and `top`."""
    total = 0
    for block in range(0, passed.size, LANES):
        total += count(load(passed, block) >= least)
    windows, index = np.empty((total, 4)), 0
    for block in range(0, passed.size, LANES):
        chosen = bits(load(passed, block) >= least)
        for lane in range(LANES if chosen else 0):
            if chosen >> lane & 1:
                row, column = divmod(block + lane, passed.shape[1])
                windows[index, 0] = (left + STEP * column + cascade.width / 2) * scale
                windows[index, 1] = (top + STEP * row + cascade.height / 2) * scale
                windows[index, 2], windows[index, 3] = cascade.width * scale, cascade.height * scale
                index += 1
    return windows


def _beside(cascade: Cascade, level: _Level, windows: Doubles) -> Bytes:
    """A lattice that marks the windows within a step of those windows' centres."""
    wanted = lattice(cascade, *level.grey.shape)
    _mark_beside(cascade, level.scale, windows, wanted)
    return wanted


@kernel
def _mark_beside(cascade: Cascade, scale: float, windows: Doubles, wanted: Bytes) -> None:
    rows, columns = wanted.shape
    for index in range(len(windows)):
        column = round((windows[index, 0] / scale - cascade.width / 2) / STEP)
        row = round((windows[index, 1] / scale - cascade.height / 2) / STEP)
        for j in range(row - 1, row + 2):
            for i in range(column - 1, column + 2):
                wanted[min(max(j, 0), rows - 1), min(max(i, 0), columns - 1)] = 1


def _merge(windows: Doubles, least: int) -> list[Region]:
    """The mean of each large group of similar windows, unless it lies within a larger group's."""
    windows = windows[np.argsort(windows[:, 0] - windows[:, 2] / 2, kind="stable")]
    groups = _group(windows)
    counts = np.bincount(groups)
    sums = np.column_stack([np.bincount(groups, column) for column in windows.T])
    faces: list[Region] = []
    for group in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]:
        face = Region(*(sums[group] / counts[group]).tolist())
        if all(face.shared_area(other.grown(1 + 2 * _SIMILAR)) < 0.99 * face.area for other in faces):
            faces.append(face)
    return faces


@kernel
def _group(windows: Doubles) -> Ints:
    """Label the connected groups of similar windows, which come sorted by their left edges."""
    parents = np.empty(len(windows), np.int32)
    for index in range(len(windows)):
        parents[index] = index
    for one in range(len(windows)):
        x, y, width, height = windows[one, 0], windows[one, 1], windows[one, 2], windows[one, 3]
        for other in range(one + 1, len(windows)):
            wider, taller = windows[other, 2] - width, windows[other, 3] - height
            if windows[other, 0] - x - wider / 2 > _SIMILAR * (width + height) / 2:
                break
            across, down = abs(windows[other, 0] - x), abs(windows[other, 1] - y)
            slack = _SIMILAR * (width + min(wider, 0.0) + height + min(taller, 0.0)) / 2
            if across + abs(wider) / 2 <= slack and down + abs(taller) / 2 <= slack:
                parents[_root(parents, other)] = _root(parents, one)
    for index in range(len(windows)):
        parents[index] = _root(parents, index)
    return parents


@inlined
def _root(parents: Ints, index: int) -> int:
    while parents[index] != index:
        parents[index] = parents[parents[index]]
        index = parents[index]
    return index
