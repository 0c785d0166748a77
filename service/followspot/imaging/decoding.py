"""Encoded frames to pixels. Pillow reads the header, so that limits apply before OpenCV allocates."""

import io
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ImageFile, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from followspot.errors import FrameTooLargeError, UndecodableFrameError
from followspot.imaging.frame import Frame, frame_from_array

_FORMATS: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"\x89P": PngImagePlugin.PngImageFile,
    b"RI": WebPImagePlugin.WebPImageFile,
}
_COLOUR = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}
REDUCTIONS = tuple(_COLOUR)


class Header(NamedTuple):
    format: str
    width: int
    """As stored: EXIF rotation may swap it with the height."""
    height: int


def check_pixels(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise FrameTooLargeError(f"The frame is {width}x{height}; the limit is {max_pixels} pixels a frame.")


def read_header(data: bytes) -> Header:
    if not data:
        raise UndecodableFrameError("The frame is empty.")
    reader = _FORMATS.get(data[:2])
    if reader is None:
        raise UndecodableFrameError("The frame is not a JPEG, PNG or WebP image.")
    try:
        return Header(str(reader.format), *reader(io.BytesIO(data)).size)
    except (SyntaxError, OSError, ValueError) as error:
        raise UndecodableFrameError(f"The {reader.format} header cannot be read: {error}.") from error


def decode(data: bytes, header: Header, reduction: int = 1) -> Frame:
    """Decode upright. A JPEG comes out smaller by `reduction`, one of REDUCTIONS, which saves time."""
    if header.format != "JPEG":
        reduction = 1
    image = cv2.imdecode(np.frombuffer(data, np.uint8), _COLOUR[reduction])
    if image is None:
        raise UndecodableFrameError(f"The {header.format} is damaged, or ends before its last row.")
    _, width, height = header
    if image.shape[1] != -(-width // reduction):
        width, height = height, width
    return Frame(frame_from_array(image).pixels, width, height, 1 / reduction)
