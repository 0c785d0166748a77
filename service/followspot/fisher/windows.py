"""Where windows are sampled, as offsets in pixels from the middle of a patch."""

import functools
from typing import NamedTuple

import numpy as np

from followspot.jit import Ints
from followspot.lanes import LANES


class Windows(NamedTuple):
    offsets: Ints
    """A row of x and a row of y, padded to a multiple of LANES."""
    size: int
    """How many come before the padding."""


def _padded(offsets: Ints) -> Windows:
    size = offsets.shape[1]
    return Windows(np.ascontiguousarray(np.pad(offsets, [(0, 0), (0, -size % LANES)]), np.int32), size)


@functools.cache
def ring(inner: float, outer: float) -> Windows:
    """Every offset at least `inner` and less than `outer` from the middle."""
    reach = int(outer)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    distance = np.hypot(x, y)
    return _padded(np.stack([x, y])[:, (inner <= distance) & (distance < outer)])


@functools.cache
def square(reach: int) -> Windows:
    """Every offset from `-reach` to `reach - 1` each way, row by row."""
    y, x = np.mgrid[-reach:reach, -reach:reach].reshape(2, -1)
    return _padded(np.stack([x, y]))


def draw(random: np.random.Generator, windows: Windows, size: int) -> Windows:
    """A random sample, with replacement."""
    chosen = (random.random(size + -size % LANES) * windows.size).astype(np.intp)
    return Windows(windows.offsets.take(chosen, axis=1), size)
