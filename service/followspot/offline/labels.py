"""Label files. They count pixels and frames from 1; what is returned counts from 0."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from followspot.errors import InvalidFileError

Boxes = NDArray[np.float64]
"""One row of x, y, width and height for each frame; NaN where there is no box."""

Rectangle = tuple[float, float, float, float]
Tracks = dict[int, dict[int, Rectangle]]
"""For each frame that has any, the x, y, width and height of each id."""

_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")
_DECIMAL_COMMA = re.compile(r";.*\d,\d|\d,\d.*;|\d,\d+\s+[-\d]|\d\s+-?\d+,\d")
_BOX_HEADER = re.compile(r"(x|left)\W+(y|top)\W+w(idth)?\W+h(eight)?", re.IGNORECASE)
_TRACK_HEADER = re.compile(r"frame\W+id\W+(x|(bb_)?left)\W+(y|(bb_)?top)\W+(bb_)?w(idth)?\W.*", re.IGNORECASE)


def read_boxes(path: Path) -> Boxes:
    """One target's labels, as in the Object Tracking Benchmark. A row of 0, -1 or NaN is unlabelled."""
    boxes = []
    for line, values in _rows(path, _BOX_HEADER):
        if len(values) != 4:
            raise _refusal(path, line, f"expected x, y, width and height, but found {len(values)} numbers")
        x, y, width, height = values
        if not math.isfinite(sum(values)) and not all(map(math.isnan, values)):
            raise _refusal(path, line, "a box is four finite numbers, or all NaN")
        if min(width, height) < 0 < max(x, y):
            raise _refusal(path, line, "a width or a height is negative")
        labelled = width > 0 and height > 0
        boxes.append((x - 1, y - 1, width, height) if labelled else (math.nan,) * 4)
    if np.isnan(boxes).all():
        raise InvalidFileError(f"{path} has no labelled frame.")
    return np.array(boxes)


def read_tracks(path: Path) -> Tracks:
    """Many targets' labels, in MOTChallenge format. A row whose seventh value is 0 is left out."""
    tracks: Tracks = {}
    for line, values in _rows(path, _TRACK_HEADER):
        if not 6 <= len(values) <= 10:
            raise _refusal(path, line, "expected frame, id, x, y, width, height and up to four more numbers")
        if not math.isfinite(sum(values[:6])):
            raise _refusal(path, line, "a number is infinite or NaN")
        frame, identity, x, y, width, height = values[:6]
        if frame < 1 or not frame.is_integer() or not identity.is_integer():
            raise _refusal(path, line, "frames and ids are whole numbers, and frames count from 1")
        if values[6:7] == [0]:
            continue
        boxes = tracks.setdefault(int(frame) - 1, {})
        if identity in boxes:
            raise _refusal(path, line, f"id {identity:.0f} is labelled twice in frame {frame:.0f}")
        boxes[int(identity)] = (x - 1, y - 1, width, height)
    if not tracks:
        raise InvalidFileError(f"{path} has no labelled frame.")
    return tracks


def _rows(path: Path, header: re.Pattern[str]) -> Iterator[tuple[int, list[float]]]:
    """Each line's numbers. Blank lines, comments and a header of the expected columns are passed over."""
    for line, text in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        text = text.replace('"', "").strip().rstrip(",; \t")
        if not text or text.startswith("# ") or header.fullmatch(text):
            continue
        if "\0" in text:
            raise _refusal(path, line, "this is not UTF-8 text; save the file as UTF-8")
        if _DECIMAL_COMMA.search(text):
            raise _refusal(path, line, f"{text[:60]!r} seems to have decimal commas; use points")
        try:
            yield line, [float(cell) for cell in _SEPARATOR.split(text)]
        except ValueError:
            raise _refusal(path, line, f"expected only numbers, but found {text[:60]!r}") from None


def _refusal(path: Path, line: int, reason: str) -> InvalidFileError:
    return InvalidFileError(f"{path}, line {line}: {reason}.")
