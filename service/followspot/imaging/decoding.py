"""Encoded frames to pixels, by OpenCV, which releases the GIL while it decodes."""

import math

import cv2
import numpy as np

from followspot.errors import FrameTooLargeError, UndecodableFrameError
from followspot.imaging.frame import Frame, frame_from_array
from followspot.imaging.headers import Header, cut_short, png_picture_chunks, read_header

__all__ = [
    "REDUCTIONS",
    "Header",
    "check_pixels",
    "decode",
    "possible_reduction",
    "read_encoded",
    "read_header",
    "reduction_for",
]

_GREY_FLAGS = {
    1: cv2.IMREAD_GRAYSCALE,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}
REDUCTIONS = tuple(_GREY_FLAGS)

# libjpeg's bit reader looks up to this far past the last block.
_LOOK_AHEAD = bytes(8)

# OpenCV allocates two pictures for each frame. glibc would hand both back to the system afterwards, and the
# page faults of the next frame would double the time to decode it. But it keeps up to twice the largest block
# that it has freed, if that is under 32 MiB (mallopt(3), M_MMAP_THRESHOLD). This block is never touched.
np.empty(31 * 2**20, np.uint8)


def check_pixels(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise FrameTooLargeError(f"The frame is {width}x{height}; the limit is {max_pixels} pixels a frame.")


def read_encoded(image: object, max_pixels: int) -> tuple[bytes, Header]:
    """Check a caller's image that is no array, as far as can be done without decoding it."""
    if not isinstance(image, bytes | bytearray | memoryview):
        raise UndecodableFrameError(f"A frame must be bytes or an array, not {type(image).__name__}.")
    data = bytes(image)
    header = read_header(data)
    check_pixels(header.width, header.height, max_pixels)
    return data, header


def reduction_for(zoom: float) -> int:
    """The most that a frame may be reduced by, and still have that `Frame.zoom`."""
    return next((reduction for reduction in reversed(REDUCTIONS) if reduction * zoom <= 1), 1)


def possible_reduction(header: Header, wanted: int) -> int:
    if header.format != "JPEG":
        return 1
    # A part-filled last row or column would shift the picture when EXIF makes it the first.
    return math.gcd(wanted, header.width, header.height) if header.exif else wanted


def decode(data: bytes, header: Header, reduction: int = 1) -> Frame:
    """Decode upright. A JPEG comes out smaller by up to `reduction`, one of REDUCTIONS, which saves time."""
    width, height, reduction = header.width, header.height, possible_reduction(header, reduction)
    flags = _GREY_FLAGS[reduction] | (0 if header.grey else cv2.IMREAD_COLOR)
    try:
        image = cv2.imdecode(np.frombuffer(_picture_bytes(data, header), np.uint8), flags)
    except cv2.error as error:
        raise UndecodableFrameError(f"The {header.format} cannot be decoded: {error.err}.") from error
    if image is None:
        raise UndecodableFrameError(f"The {header.format} is damaged, or ends before its last row.")
    if image.shape[1] != math.ceil(width / reduction):
        width, height = height, width
    return Frame(frame_from_array(image).pixels, width, height, 1 / reduction)


def _picture_bytes(data: bytes, header: Header) -> bytes:
    """What the decoder is given: a form in which it cannot pass off a part of a picture as the whole."""
    view = memoryview(data)
    if header.format == "PNG":
        return b"".join(view[chunk] for chunk in png_picture_chunks(data))
    if header.scan_end == 0 or (
        header.format == "WebP" and int.from_bytes(data[4:8], "little") > len(data) - 8
    ):
        raise cut_short(header.format)
    if header.scan_end:
        # At an end marker that comes too soon, as when a camera loses a packet, libjpeg paints the
        # remaining rows grey. With the marker taken away, it runs out of data and fails.
        return b"".join((view[: header.scan_end], _LOOK_AHEAD))
    return data
