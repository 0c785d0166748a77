"""Whether a region shows the same target as before a loss."""

import math

import numpy as np

from followspot.fisher.channels import CHANNELS, FIRST_EDGE, GREEN_BLUE, RED_GREEN, ZERO, channel_table
from followspot.fisher.discriminant import Discriminant, moments
from followspot.fisher.features import Features, local_features, measure
from followspot.fisher.templates import Templates
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.jit import Floats, Ints, brief_kernel
from followspot.lanes import LANES, load, spread, square_root, store
from followspot.reports import FisherReport
from followspot.stateful import Stateful

# Places are in widths and heights of the target's box, from its centre.
_VIEW = np.array([1.4, 2.0])
_VIEW_DROP = 0.25
_ZONE_CORNERS = np.array(
    [[[-0.38, -0.38], [0.38, 0.42]], [[-0.45, -0.68], [0.45, -0.35]], [[-0.6, 0.6], [0.6, 1.15]]]
)
_BOX, _HAIR, _SHOULDERS = range(3)

_WINDOW, _PATCH = 32, 48  # pixels
_RECTANGLE_SIDES = (2, 7)  # window pixels: from, and up to; twice that on the shoulders
_FEATURES_A_CHANNEL = (16, 8, 8)  # by zone
_TEMPLATE_COUNT = 12
_TEMPLATE_RATE = 0.85
_WEIGHT_RATE = 0.2
_VARIANCE_FLOOR = 1.0

# A cue is one kind of channel (brightness, colour, slope or edge) in one zone.
_KINDS = np.array([0, 1, 1, 2, 2, 3, 3, 3, 3])
_PLAIN_ENERGY = np.tile(
    np.array([200, 30, 200, 200], np.float32), 3
)  # a cue with less is too plain to differ much
_USUAL_EDGE = 40
_FACE_CUES = np.array([[0.3, 0, 1, 1], [2, 0, 2, 2], [2, 2, 0.7, 0.7]], np.float32).ravel()
_OBJECT_CUES = np.array([[1, 0.5, 2, 2], [0, 0, 0, 0], [0, 0, 0, 0]], np.float32).ravel()
_SAME_FACE, _SAME_OBJECT = 0.5, 0.48  # the distances at which the similarity is a half
_SOFTNESS = 0.05

_ZONES = np.repeat(np.arange(3), np.multiply(_FEATURES_A_CHANNEL, CHANNELS))
_CHANNELS = np.concatenate([np.repeat(np.arange(CHANNELS), count) for count in _FEATURES_A_CHANNEL])
_CUES = _ZONES * 4 + _KINDS[_CHANNELS]
_CUE_STARTS = np.searchsorted(_CUES, np.arange(len(_PLAIN_ENERGY) + 1)).astype(np.int32)


def _offsets(*rings: tuple[float, int]) -> Ints:
    """The middle window, then so many at each radius."""
    points = [radius * np.exp(2j * np.pi * np.arange(count) / count) for radius, count in ((0, 1), *rings)]
    joined = np.concatenate(points)
    return np.round([joined.real, joined.imag]).astype(np.int32)


_ALIGNMENTS = _offsets((1.3, 8), (2.3, 11), (3.6, 12))
_SAMPLES = _offsets((1.3, 6), (7, 9))
_POSITIVES, _NEGATIVES = np.split(np.arange(LANES, dtype=np.int32), [7])


class Appearance(Stateful):
    """Recent views of a target, as Fisher-weighted features of its box and of what is above and below it.

    Without a face recogniser, hair and clothes say more about who someone is than the face does.
    """

    saved = ("discriminant", "templates", "started")

    def __init__(self, seed: int) -> None:
        self.features = _draw_features(np.random.default_rng(seed))
        self.discriminant = Discriminant(len(_CUES), _VARIANCE_FLOOR)
        self.templates = Templates(_TEMPLATE_COUNT, len(_CUES))
        self.started = False

    def learn(self, frame: Frame, region: Region, roll: float = 0.0) -> None:
        """Remember a view. The latest dozen are kept, so call it a few times a second."""
        values = self._values(frame, region, roll, _SAMPLES)
        view = values[:, 0]
        if not self.started:
            self.templates.vectors[:] = view
        mean, variance = moments(values, _POSITIVES)
        change = (view - self.templates.newest) ** 2
        self.discriminant.learn(
            mean, variance + change, values, _NEGATIVES, _WEIGHT_RATE if self.started else 1.0
        )
        self.templates.add(view, _TEMPLATE_RATE)
        self.started = True

    def similarity(self, frame: Frame, region: Region, roll: float = 0.0, *, face: bool = True) -> float:
        """From 0 to 1, and from 0.5 more likely the same target than another.

        With `face`, hair and shoulders count too, and so does the mirror image, since a head looks much the
        same turned or lit from the other side. Without it, only what is inside the box counts.
        """
        cues, same = (_FACE_CUES, _SAME_FACE) if face else (_OBJECT_CUES, _SAME_OBJECT)
        views = (region, region._replace(width=-region.width)) if face else (region,)
        values = np.hstack([self._values(frame, view, roll, _ALIGNMENTS) for view in views])
        model = self.templates.vectors, self.discriminant.weights
        distance = float(_distances(values, *model, _CUE_STARTS, cues / cues.sum(), _PLAIN_ENERGY).min())
        if not self.started or math.isnan(distance):
            return 0.0
        return 0.5 + math.tanh((same - distance) / (2 * _SOFTNESS)) / 2

    def report(self) -> FisherReport:
        """Rectangles are in shares of the target's box, so those on hair and shoulders lie outside 0 to 1."""
        (width, height), side = _VIEW, self.features.side
        stretched = self.features.rectangles * np.tile(_VIEW, 2)
        stretched[..., :2] += side * np.array([1 - width, 1 - height + 2 * _VIEW_DROP]) / 2
        return self.templates.report(self.features._replace(rectangles=stretched), self.discriminant.weights)

    def _values(self, frame: Frame, region: Region, roll: float, offsets: Ints) -> Floats:
        drop, (width, height) = _VIEW_DROP * region.height, (_VIEW * (_PATCH / _WINDOW)).tolist()
        x, y = region.x - drop * math.sin(roll), region.y + drop * math.cos(roll)
        table = channel_table(frame, Region(x, y, region.width * width, region.height * height), roll, _PATCH)
        values = measure(table, self.features, offsets)
        _centre(values, self.features.channels, _FEATURES_A_CHANNEL[_BOX])
        return values


def _draw_features(random: np.random.Generator) -> Features:
    places = random.uniform(_ZONE_CORNERS[_ZONES, 0], _ZONE_CORNERS[_ZONES, 1])
    centres = ((places - [0, _VIEW_DROP]) / _VIEW + 0.5) * _WINDOW
    sizes = random.integers(*_RECTANGLE_SIDES, centres.shape, np.int32)
    sizes[_ZONES == _SHOULDERS] *= 2
    return local_features(_WINDOW, _CHANNELS, centres[:, None], sizes[:, None], np.ones(1, np.int32))


@brief_kernel
def _centre(values: Floats, channels: Ints, in_box: int) -> None:
    """Take each plane's neutral level off. For colour that is the box's own, which cancels a tint."""
    windows = values.shape[1]
    neutral = np.empty(CHANNELS * LANES, np.float32)
    for first in range(0, windows, LANES):
        for channel in range(CHANNELS):
            level = spread(float(_USUAL_EDGE if channel >= FIRST_EDGE else ZERO))
            if RED_GREEN <= channel <= GREEN_BLUE:
                level = spread(0.0)
                for feature in range(channel * in_box, (channel + 1) * in_box):
                    level += load(values, feature * windows + first) / in_box
            store(neutral, channel * LANES, level)
        for feature, channel in enumerate(channels):
            start = feature * windows + first
            store(values, start, load(values, start) - load(neutral, channel * LANES))


@brief_kernel
def _distances(
    values: Floats, templates: Floats, weights: Floats, cue_starts: Ints, cues: Floats, plain: Floats
) -> Floats:
    """Templates by windows: the weighted mean over cues of |v - t| / sqrt(|v|^2 + |t|^2)."""
    windows = values.shape[1]
    distances = np.zeros((len(templates), windows), np.float32)
    for template in range(len(templates)):
        for first in range(0, windows, LANES):
            distance = spread(0.0)
            for cue in range(len(cues)):
                difference = energy = spread(0.0)
                for feature in range(cue_starts[cue], cue_starts[cue + 1]):
                    value, wanted = load(values, feature * windows + first), templates[template, feature]
                    difference += (value - wanted) * (value - wanted) * weights[feature]
                    energy += (value * value + (wanted * wanted + plain[cue])) * weights[feature]
                distance += square_root(difference / energy) * cues[cue]
            store(distances, template * windows + first, distance)
    return distances
