"""A cascade of boosted stumps over Haar-like features, and OpenCV's XML format for it."""

import functools
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.typing import NDArray

from followspot.errors import InvalidCascadeError
from followspot.geometry import Region
from followspot.jit import Floats, Ints
from followspot.lanes import LANES

RECTANGLES = 3  # the most that a feature has
LARGEST_RADIUS = 12  # window pixels: how far to each side of a window a table has room for
WINDOW_SIDES = range(3, 129)  # pixels
MOST_STAGES = 255  # a count of passed stages is stored in a byte
_LARGEST_NUMBER = 1e12  # sums and products of such numbers stay finite in float32
_FACE_FIT = (0.84, 1.06)  # labelled faces beside the default cascade's windows, over several data sets
_STAGE_TOLERANCE = 1e-5  # OpenCV lowers each stage's threshold by this


class Stump(NamedTuple):
    """A weak classifier, as a file states it."""

    rectangles: Sequence[tuple[int, int, int, int, float]]
    """x, y, width, height and weight."""
    threshold: float
    below: float
    """What it adds to its stage's sum when the normalised feature is under the threshold."""
    above: float


class Stage(NamedTuple):
    threshold: float
    stumps: Sequence[Stump]


class Cascade(NamedTuple):
    """Read-only arrays for the kernels. Make one with `load_cascade` or `make_cascade`, which check it.

    A stump *fires* when its feature reaches its threshold, and then adds its gain to its stage's sum.
    """

    width: int
    """Of the window, in pixels."""
    height: int
    stage_ends: Ints
    """For each stage, one more than the index of its last stump."""
    stage_thresholds: Floats
    """The least sum of gains that passes."""
    rectangles: Ints
    """Stumps by 3 by (x, y, width, height). An unused rectangle is all zeros."""
    weights: Floats
    """Stumps by 3."""
    thresholds: Floats
    gains: Floats
    """`above` less `below`. Its size is AdaBoost's weight; where it is negative, firing votes against."""
    stride: int
    """Entries in a row of a table (see `evaluation`)."""
    corners: NDArray[np.uint32]
    """Stumps by 12: flat offsets in a table of each rectangle's corners, row by row."""
    fit: tuple[float, float] = (1.0, 1.0)
    """The object's width and height as people label it, in shares of the window's."""

    def object_in(self, window: Region) -> Region:
        return Region(window.x, window.y, window.width * self.fit[0], window.height * self.fit[1])

    def window_round(self, region: Region) -> Region:
        """The unwarped window for an object with that box."""
        scale = region.size / math.sqrt(self.width * self.fit[0] * self.height * self.fit[1])
        return Region(region.x, region.y, self.width * scale, self.height * scale)

    @property
    def stump_stages(self) -> NDArray[np.intp]:
        """The stage that each stump belongs to."""
        return np.repeat(np.arange(len(self.stage_ends)), np.diff(self.stage_ends, prepend=0))


def make_cascade(width: int, height: int, stages: Sequence[Stage]) -> Cascade:
    """Pack stages for the kernels, refusing any that would make them read outside a window."""
    if width not in WINDOW_SIDES or height not in WINDOW_SIDES:
        raise InvalidCascadeError(
            f"The window is {width}x{height}; a side must be {WINDOW_SIDES[0]} to {WINDOW_SIDES[-1]} pixels."
        )
    if not 0 < len(stages) <= MOST_STAGES or not all(stage.stumps for stage in stages):
        raise InvalidCascadeError(f"A cascade needs 1 to {MOST_STAGES} stages, each with a weak classifier.")
    stumps = [stump for stage in stages for stump in stage.stumps]
    parts = np.zeros((len(stumps), RECTANGLES, 5))
    for index, stump in enumerate(stumps):
        if not 0 < len(stump.rectangles) <= RECTANGLES:
            raise InvalidCascadeError(f"Weak classifier {index} must have 1 to {RECTANGLES} rectangles.")
        for x, y, across, down, _ in stump.rectangles:
            if not (0 <= x <= x + across <= width and 0 <= y <= y + down <= height):
                raise InvalidCascadeError(f"Weak classifier {index} has a rectangle outside the window.")
        parts[index, : len(stump.rectangles)] = stump.rectangles

    stride = (width + 1 + 2 * LARGEST_RADIUS) | 1  # odd, so that a window's rows spread over the cache's sets
    lefts, tops, widths, heights, weights = parts.transpose(2, 0, 1)
    corners = [row * stride + column for row in (tops, tops + heights) for column in (lefts, lefts + widths)]
    floors = [sum(stump.below for stump in stage.stumps) + _STAGE_TOLERANCE for stage in stages]
    cascade = Cascade(
        width=width,
        height=height,
        stage_ends=np.cumsum([len(stage.stumps) for stage in stages], dtype=np.int32),
        stage_thresholds=_floats(
            [stage.threshold - floor for stage, floor in zip(stages, floors, strict=True)]
        ),
        rectangles=parts[..., :4].astype(np.int32),
        weights=_floats(weights),
        thresholds=_floats([stump.threshold for stump in stumps]),
        gains=_floats([stump.above - stump.below for stump in stumps]),
        stride=stride,
        corners=(np.stack(corners, axis=2).reshape(len(stumps), -1) * LANES).astype(np.uint32),
    )
    for field in cascade:
        if isinstance(field, np.ndarray):
            field.flags.writeable = False
    return cascade


def _floats(values: Sequence[float] | NDArray[np.float64]) -> Floats:
    if not (np.abs(values) <= _LARGEST_NUMBER).all():
        raise InvalidCascadeError("A weight or threshold is not a finite number of a usable size.")
    return np.ascontiguousarray(values, np.float32)


def load_cascade(path: str | os.PathLike[str]) -> Cascade:
    """Read a cascade of upright Haar-like stumps in OpenCV's XML format."""
    try:
        return _parse(ElementTree.parse(path).getroot())
    except OSError as error:
        raise InvalidCascadeError(f"{path} cannot be read: {error.strerror}.") from error
    except InvalidCascadeError as error:
        raise InvalidCascadeError(f"{path}: {error}") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InvalidCascadeError(f"{path} is damaged, or is not a cascade: {error}.") from error


@functools.cache
def default_cascade() -> Cascade:
    """Lienhart's frontal faces."""
    return installed_cascade("frontalface_alt")._replace(fit=_FACE_FIT)


@functools.cache
def installed_cascade(name: str) -> Cascade:
    """One that comes with OpenCV."""
    return load_cascade(Path(cv2.__file__).parent / "data" / f"haarcascade_{name}.xml")


def _parse(root: ElementTree.Element) -> Cascade:
    if root.find("*/stages/_/trees") is not None:
        raise InvalidCascadeError("It is in OpenCV 1's old format; only the later one is read.")
    cascade = _child(root, "*")
    kind = _text(cascade, "featureType").upper()
    if kind != "HAAR":
        raise InvalidCascadeError(f"It has {kind} features; only Haar-like ones are evaluated.")
    features = dict(enumerate(_child(cascade, "features")))
    stages = [
        Stage(
            float(_text(stage, "stageThreshold")),
            [_stump(weak, features) for weak in _child(stage, "weakClassifiers")],
        )
        for stage in _child(cascade, "stages")
    ]
    return make_cascade(int(_text(cascade, "width")), int(_text(cascade, "height")), stages)


def _stump(weak: ElementTree.Element, features: dict[int, ElementTree.Element]) -> Stump:
    leaves = _text(weak, "leafValues").split()
    if len(leaves) > 2:
        raise InvalidCascadeError("Its weak classifiers are trees; only stumps are evaluated.")
    _, _, index, threshold = _text(weak, "internalNodes").split()
    feature = features.get(int(index))
    if feature is None:
        raise ValueError(f"feature {index} is missing")
    if int(feature.findtext("tilted", "0")):
        raise InvalidCascadeError("It has tilted features; only upright ones are evaluated.")
    rows = (_text(rectangle, ".").split() for rectangle in _child(feature, "rects"))
    rectangles = [(int(x), int(y), int(across), int(down), float(w)) for x, y, across, down, w in rows]
    below, above = map(float, leaves)
    return Stump(rectangles, float(threshold), below, above)


def _child(parent: ElementTree.Element, name: str) -> ElementTree.Element:
    child = parent.find(name)
    if child is None:
        raise ValueError(f"<{parent.tag}> has no <{name}>")
    return child


def _text(parent: ElementTree.Element, name: str) -> str:
    return (_child(parent, name).text or "").strip()
