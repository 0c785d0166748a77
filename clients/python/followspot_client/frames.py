"""What counts as a frame, and its bytes on the wire."""

import asyncio
import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from followspot_client.errors import InvalidInputError

_JPEG_QUALITY = 85
_COLOUR_SPACES = {(): "GRAY", (1,): "GRAY", (3,): "BGR", (4,): "BGRX"}  # by the shape after rows and columns
_LONGEST_SIDE = 65_500  # pixels that a JPEG can have

Image = bytes | bytearray | memoryview | NDArray[Any]
"""JPEG, PNG or WebP bytes, or a BGR, BGRA or grey uint8 array."""


class Frame(NamedTuple):
    """An image and its time in seconds. A bare image is timed by the session's clock."""

    image: Image
    timestamp: float | None = None


def encode(frame: Image | Frame) -> tuple[bytes, float | None]:
    """The frame's bytes and timestamp. The bytes are a copy, so the source may reuse its buffer."""
    image, timestamp = frame if isinstance(frame, Frame) else (frame, None)
    if timestamp is not None and not (isinstance(timestamp, Real) and math.isfinite(timestamp)):
        reason = f"A timestamp must be finite seconds: got {timestamp!r}."
        raise InvalidInputError(reason, "invalid_timestamp")
    data = bytes(image) if isinstance(image, bytes | bytearray | memoryview) else _compress(image)
    return data, None if timestamp is None else float(timestamp)


async def encode_aside(frame: Image | Frame) -> tuple[bytes, float | None]:
    """As `encode`, with compression kept off the event loop."""
    is_array = isinstance(frame.image if isinstance(frame, Frame) else frame, np.ndarray)
    return await asyncio.to_thread(encode, frame) if is_array else encode(frame)


def _compress(array: object) -> bytes:
    if not isinstance(array, np.ndarray):
        reason = f"A frame must be bytes or an array, not {type(array).__name__}."
        raise InvalidInputError(reason, "undecodable_frame")
    colours = _COLOUR_SPACES.get(array.shape[2:]) if array.ndim >= 2 and array.size else None
    if colours is None or array.dtype != np.uint8 or max(array.shape) > _LONGEST_SIDE:
        reason = (
            f"An array must be a grey, BGR or BGRA uint8 picture, not {array.dtype} of shape {array.shape}."
        )
        raise InvalidInputError(reason, "undecodable_frame")
    pixels = np.ascontiguousarray(array).reshape(*array.shape[:2], -1)
    data: bytes = simplejpeg.encode_jpeg(pixels, _JPEG_QUALITY, colours, "420")
    return data
