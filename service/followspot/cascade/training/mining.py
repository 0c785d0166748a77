"""Running a part-trained cascade over samples, with the evaluator that the trackers use."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import cast

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from followspot.cascade.model import Cascade
from followspot.cascade.scan import STEP, lattice, scan
from followspot.jit import Bytes

LEAST_DEVIATION = 10.0  # grey levels: OpenCV passes no flatter window
_LARGEST_ZOOM = 1.5  # of a background; enlarging one that is no larger than the window gives it more than one
_MOST_WINDOWS = 150_000_000  # that are tried for one stage
_VIEW_COST = 2000  # windows that take as long as making a view does
_MOST_ROUNDS = 150  # of views of one background: more would only repeat its windows
_BATCH = 64  # views
_LEAST_VIEWS = 300  # that a stage's negatives are spread over
_REPORT_STEP = 1.25  # between the sizes at which held-back backgrounds are scanned


def stages_passed_by(cascade: Cascade, windows: Bytes) -> Bytes:
    """How many stages each of some window-sized pictures passes."""
    pitch = cascade.height + cascade.height % STEP
    column = np.pad(windows, [(0, 0), (0, pitch - cascade.height), (0, 0)]).reshape(-1, cascade.width)
    wanted = lattice(cascade, *column.shape)
    wanted[:: pitch // STEP, 0] = 1
    passed = scan(cascade, column, wanted, 0, 0, LEAST_DEVIATION, len(cascade.stage_ends))
    return passed[:: pitch // STEP, 0]


def survivors(cascade: Cascade, windows: Bytes) -> Bytes:
    return cast(Bytes, windows[stages_passed_by(cascade, windows) == len(cascade.stage_ends)])


def mine(
    random: np.random.Generator, cascade: Cascade, backgrounds: Sequence[Bytes], count: int, pool: Executor
) -> Bytes:
    """Up to `count` windows that the cascade accepts in turned, flipped and resized backgrounds."""
    order = np.tile(random.permutation(len(backgrounds)).astype(np.int32), _MOST_ROUNDS)
    most_a_view = math.ceil(count / min(_LEAST_VIEWS, len(order) / 4))
    found, effort, missing = [np.empty((0, cascade.height, cascade.width), np.uint8)], 0, count

    def search(index: int, random: np.random.Generator) -> tuple[Bytes, int]:
        view = _random_view(random, backgrounds[index], cascade)
        passed = _scan_all(cascade, view)
        accepted = random.permutation(np.flatnonzero(passed == len(cascade.stage_ends)))[:most_a_view]
        rows, columns = np.divmod(accepted, passed.shape[1])
        return sliding_window_view(view, (cascade.height, cascade.width))[
            STEP * rows, STEP * columns
        ], passed.size

    for first in range(0, len(order), _BATCH):
        if missing <= 0 or effort > _MOST_WINDOWS:
            break
        for windows, tried in pool.map(search, order[first : first + _BATCH], random.spawn(_BATCH)):
            found.append(windows)
            missing, effort = missing - len(windows), effort + tried + _VIEW_COST
    return np.concatenate(found)[:count]


def count_windows(cascade: Cascade, background: Bytes) -> NDArray[np.intp]:
    """How many of a picture's windows, at all sizes, pass exactly 0, 1, 2 ... stages."""
    counts = np.zeros(len(cascade.stage_ends) + 1, np.intp)
    height, width = map(float, background.shape)
    while width >= cascade.width and height >= cascade.height:
        passed = _scan_all(cascade, cast(Bytes, cv2.resize(background, (int(width), int(height)))))
        counts += np.bincount(passed.ravel(), minlength=len(counts))
        width, height = width / _REPORT_STEP, height / _REPORT_STEP
    return counts


def _scan_all(cascade: Cascade, grey: Bytes) -> Bytes:
    passed = scan(
        cascade, grey, lattice(cascade, *grey.shape) + 1, 0, 0, LEAST_DEVIATION, len(cascade.stage_ends)
    )
    return passed[:, : (grey.shape[1] - cascade.width) // STEP + 1]


def _random_view(random: np.random.Generator, background: Bytes, cascade: Cascade) -> Bytes:
    transposed, flipped, upended, size = random.random(4).tolist()
    picture = background.T if transposed < 0.5 else background
    picture = picture[:: -1 if upended < 0.5 else 1, :: -1 if flipped < 0.5 else 1]
    height, width = picture.shape
    least = max(cascade.width / width, cascade.height / height)
    if least > _LARGEST_ZOOM:  # a narrow picture that fits the window only the other way round
        return np.ascontiguousarray(background)
    zoom = least * (_LARGEST_ZOOM / least) ** size
    return cast(Bytes, cv2.resize(picture, (round(width * zoom), round(height * zoom))))
