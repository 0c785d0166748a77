"""Where windows are sampled, as a row of x and a row of y, in pixels from the middle of a patch."""

import numpy as np

from followspot.jit import Ints


def ring(inner: float, outer: float) -> Ints:
    """Every offset at least `inner` and less than `outer` from the middle."""
    reach = int(outer)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    distance = np.hypot(x, y)
    return np.ascontiguousarray(np.stack([x, y])[:, (inner <= distance) & (distance < outer)], np.int32)


def square(reach: int) -> Ints:
    """Every offset from `-reach` to `reach - 1` each way, row by row."""
    y, x = np.mgrid[-reach:reach, -reach:reach].reshape(2, -1)
    return np.array([x, y], np.int32)


def draw(random: np.random.Generator, offsets: Ints, size: int) -> Ints:
    """A random sample, with replacement."""
    drawn: Ints = offsets.take((random.random(size) * offsets.shape[1]).astype(np.intp), axis=1)
    return drawn
