"""What an encoded frame says of itself, and whether all of it is there.

Nothing is decompressed or allocated here, so limits can be applied first. That is why no image library
reads these headers: Pillow allocates a WebP's canvas and inflates a PNG's text as it opens the file.
"""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from followspot.errors import UndecodableFrameError

# Far above what any encoder writes. They bound the time that one frame can take.
_MOST_JPEG_SEGMENTS = 2048
_MOST_JPEG_SCANS = 100
_MOST_PNG_CHUNKS = 65_536

_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_SEQUENTIAL_HUFFMAN = (0xC0, 0xC1)
_PROGRESSIVE_OR_ARITHMETIC = (0xC2, 0xC9, 0xCA)
_LOSSLESS_OR_HIERARCHICAL = (0xC3, 0xC5, 0xC6, 0xC7, 0xCB, 0xCD, 0xCE, 0xCF)
_END_OF_IMAGE, _START_OF_SCAN, _EXIF = 0xD9, 0xDA, 0xE1

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_PICTURE_CHUNKS = (b"IHDR", b"PLTE", b"eXIf", b"IDAT", b"IEND")
_PNG_HAS_COLOUR = 2

_BASE64_STARTS = (b"data:", b"/9j/", b"iVBORw0K", b"UklGR")


class Header(NamedTuple):
    format: str
    width: int
    """As stored: EXIF rotation may swap it with the height."""
    height: int
    grey: bool = False
    exif: bool = False
    """Whether a JPEG has an EXIF segment, and so may be shown turned or mirrored."""
    scan_end: int | None = None
    """Where the pixels of an ordinary JPEG, one with a single Huffman scan, end; 0 if they never do."""


def read_header(data: bytes) -> Header:
    if data.startswith(b"\xff\xd8"):
        name, reader = "JPEG", _jpeg_header
    elif data.startswith(_PNG_SIGNATURE):
        name, reader = "PNG", _png_header
    elif data.startswith(b"RIFF") and data.startswith(b"WEBP", 8):
        name, reader = "WebP", _webp_header
    elif data.startswith(_BASE64_STARTS):
        raise UndecodableFrameError("The frame is base64 or a data URL; send the image's own bytes.")
    else:
        raise UndecodableFrameError(f"The frame is {'not a JPEG, PNG or WebP image' if data else 'empty'}.")
    try:
        header = reader(data)
    except struct.error:
        raise cut_short(name) from None
    if not header.width or not header.height:
        raise UndecodableFrameError(f"The {name} has no pixels: it is {header.width}x{header.height}.")
    return header


def cut_short(name: str) -> UndecodableFrameError:
    return UndecodableFrameError(f"The {name} is cut short: it ends before its last row.")


def png_picture_chunks(data: bytes) -> Iterator[slice]:
    """The signature and the chunks that make the picture: no text, colour profile or animation."""
    start = len(_PNG_SIGNATURE)
    yield slice(start)
    for _ in range(_MOST_PNG_CHUNKS):
        length, kind = int.from_bytes(data[start : start + 4]), data[start + 4 : start + 8]
        end = start + 12 + length
        if end > len(data):
            raise cut_short("PNG")
        if kind in _PNG_PICTURE_CHUNKS:
            yield slice(start, end)
        if kind == b"IEND":
            return
        start = end
    raise UndecodableFrameError(f"The PNG has more than {_MOST_PNG_CHUNKS} chunks, which is the limit.")


def _jpeg_segments(data: bytes) -> Iterator[tuple[int, int]]:
    """Each segment's marker and where its content starts, up to the end marker or the end of the data."""
    position = 2
    for _ in range(_MOST_JPEG_SEGMENTS):
        found = _JPEG_MARKER.search(data, position)
        if found is None or found[0][1] == _END_OF_IMAGE:
            return
        position = found.end()
        yield found[0][1], position + 2
        position += struct.unpack_from(">H", data, position)[0]
    raise UndecodableFrameError(f"The JPEG has more than {_MOST_JPEG_SEGMENTS} segments, which is the limit.")


def _jpeg_header(data: bytes) -> Header:
    coding = width = height = components = scans = 0
    exif, scan_end = False, None
    for marker, start in _jpeg_segments(data):
        if marker in _LOSSLESS_OR_HIERARCHICAL:
            raise UndecodableFrameError("The JPEG is lossless or hierarchical, which cannot be read.")
        if marker in _SEQUENTIAL_HUFFMAN + _PROGRESSIVE_OR_ARITHMETIC and not coding:
            coding, (bits, height, width, components) = marker, struct.unpack_from(">BHHB", data, start)
            if bits != 8:
                raise UndecodableFrameError(f"The JPEG is {bits}-bit; only 8-bit JPEG can be read.")
        elif marker == _EXIF:
            exif = True
        elif marker == _START_OF_SCAN:
            scans += 1
            if coding in _SEQUENTIAL_HUFFMAN and struct.unpack_from("B", data, start)[0] == components:
                scan_end = max(data.rfind(b"\xff\xd9", start), 0)
                break
    if not coding:
        raise UndecodableFrameError("The JPEG is damaged or cut short: it has no frame header.")
    if scans > _MOST_JPEG_SCANS:
        raise UndecodableFrameError(f"The JPEG has {scans} scans; the limit is {_MOST_JPEG_SCANS}.")
    return Header("JPEG", width, height, components == 1, exif, scan_end)


def _png_header(data: bytes) -> Header:
    kind, width, height, _, colour_type = struct.unpack_from(">4sIIBB", data, 12)
    if kind != b"IHDR":
        raise UndecodableFrameError("The PNG is damaged: it does not start with its header.")
    return Header("PNG", width, height, grey=not colour_type & _PNG_HAS_COLOUR)


def _webp_header(data: bytes) -> Header:
    kind, content = struct.unpack_from("4s4x10s", data, 12)
    fields = int.from_bytes(content, "little")
    if kind == b"VP8 ":  # lossy
        return Header("WebP", fields >> 48 & 0x3FFF, fields >> 64 & 0x3FFF)
    if kind == b"VP8L":  # lossless
        return Header("WebP", (fields >> 8 & 0x3FFF) + 1, (fields >> 22 & 0x3FFF) + 1)
    if kind == b"VP8X":  # extended
        return Header("WebP", (fields >> 32 & 0xFFFFFF) + 1, (fields >> 56 & 0xFFFFFF) + 1)
    raise UndecodableFrameError("The WebP is damaged: it does not start with its header.")
