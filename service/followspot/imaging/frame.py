"""A decoded frame, in the one form that kernels take."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from followspot.errors import UndecodableFrameError
from followspot.jit import Bytes

# Kernels read whole words, and pairs of neighbouring pixels, so they need a few pixels to exist.
SMALLEST_SIDE = 4


class Frame(NamedTuple):
    """Pixels, and the size of the upright picture that they show."""

    pixels: Bytes
    """Rows by columns by 1 (grey) or 3 (BGR); contiguous and read-only, so that kernels compile once."""
    width: int
    height: int
    zoom: float
    """Stored pixels for each pixel of the picture: under 1 when it was decoded at a reduced size."""


def frame_from_array(image: NDArray[Any]) -> Frame:
    """Wrap a grey, BGR or BGRA uint8 array. A contiguous grey or BGR one is not copied."""
    if image.dtype != np.uint8:
        raise UndecodableFrameError(f"A frame array must be uint8, not {image.dtype}.")
    pixels = image[..., None] if image.ndim == 2 else image
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not pixels.size:
        raise UndecodableFrameError(
            f"A frame array must have the shape (height, width) or (height, width, 3), not {image.shape}."
        )
    height, width = pixels.shape[:2]
    if min(height, width) < SMALLEST_SIDE:
        missing = [(0, max(SMALLEST_SIDE - side, 0)) for side in (height, width)]
        pixels = np.pad(pixels, [*missing, (0, 0)], mode="edge")
    pixels = np.ascontiguousarray(pixels[..., :3]).view()
    pixels.flags.writeable = False
    return Frame(pixels, width, height, 1.0)
