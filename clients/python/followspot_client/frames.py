"""What counts as a frame, and its bytes on the wire."""

import io
import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple, Protocol

import PIL.Image

from followspot_client.errors import InvalidInputError

_JPEG_QUALITY = 85
_RAW_MODES = {(): ("L", "L"), (1,): ("L", "L"), (3,): ("RGB", "BGR"), (4,): ("RGB", "BGRX")}


class Array(Protocol):
    """A NumPy array, named without importing NumPy."""

    @property
    def __array_interface__(self) -> Mapping[str, Any]: ...


Image = bytes | bytearray | memoryview | Array | PIL.Image.Image
"""JPEG, PNG or WebP bytes, a BGR, BGRA or grey uint8 array, or a Pillow image."""


class Frame(NamedTuple):
    """An image and its time in seconds. A bare image is timed by the session's clock."""

    image: Image
    timestamp: float | None = None


def encode(frame: Image | Frame) -> tuple[bytes, float | None]:
    """The frame's bytes and timestamp. The bytes are a copy, so the source may reuse its buffer."""
    image, timestamp = frame if isinstance(frame, Frame) else (frame, None)
    if timestamp is not None and not (isinstance(timestamp, Real) and math.isfinite(timestamp)):
        raise InvalidInputError(
            f"A timestamp must be finite seconds: got {timestamp!r}.", "invalid_timestamp"
        )
    data = bytes(image) if isinstance(image, bytes | bytearray | memoryview) else _compress(image)
    return data, None if timestamp is None else float(timestamp)


def _compress(image: Array | PIL.Image.Image) -> bytes:
    output = io.BytesIO()
    try:
        picture = _from_pillow(image) if isinstance(image, PIL.Image.Image) else _from_array(image)
        # The server turns a photo upright by its EXIF, as it would the file that it came from.
        picture.save(output, "JPEG", quality=_JPEG_QUALITY, exif=picture.info.get("exif", b""))
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"The frame cannot be sent: {error}.", "undecodable_frame") from error
    return output.getvalue()


def _from_pillow(image: PIL.Image.Image) -> PIL.Image.Image:
    if image.mode.startswith(("I", "F")):
        raise ValueError(f"a Pillow image must have 8 bits a channel, not mode {image.mode}")
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _from_array(array: Any) -> PIL.Image.Image:
    if not hasattr(array, "__array_interface__"):
        raise ValueError(f"it must be bytes, an array or a Pillow image, not {type(array).__name__}")
    shape = tuple(array.shape)
    if array.dtype != "uint8" or len(shape) < 2 or shape[2:] not in _RAW_MODES or 0 in shape:
        raise ValueError(f"an array must be grey, BGR or BGRA uint8, not {array.dtype} of shape {shape}")
    mode, raw_mode = _RAW_MODES[shape[2:]]
    return PIL.Image.frombytes(mode, (shape[1], shape[0]), array.ravel().data, "raw", raw_mode)
