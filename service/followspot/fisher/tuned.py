"""Chen and Park's two stages, with the departures that make them hold on to a target.

Distances are in pixels of the window that the box is resampled to.
"""

import numpy as np

from followspot.fisher.channels import BRIGHTNESS, CHANNELS, SLOPE_X, channel_table
from followspot.fisher.discriminant import moments
from followspot.fisher.features import Features, columns, combine, local_features, measure
from followspot.fisher.model import Match, Model, Parameters, likenesses
from followspot.fisher.templates import component_basis
from followspot.fisher.windows import draw, ring, square
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.jit import Floats, Ints, kernel
from followspot.lanes import LANES, load, spread, square_root, store, where

_WINDOW = 32
_REACH = 16  # of the search, to each side
_CONTEXT = 1.3  # the window over the box, so that the target's outline is in it
_RECTANGLE_SIDES = (3, 9)  # from, and up to
_RECTANGLE_SPREAD = 0.19  # windows: the deviation of a rectangle's centre from the middle
_CHANNEL_CYCLE = np.array([*range(CHANNELS), *range(SLOPE_X, CHANNELS)], np.int32)  # gradients twice as often
_NEGATIVE_COUNT = 48
_FIRST_VIEW_SHARE = 0.1  # of the template that is searched for: it holds back drift
_DISTANCE_PENALTY = 0.25  # the share of its score that a window loses at the reach of the search
_COMPONENT_CREDIT = 0.5  # how far a change that the templates have shown counts as a match
_FRAMES_A_TEMPLATE = 4
_RING_RATE = 0.85

_SEARCHED = square(_REACH)
_SIDE = 2 * _REACH
_MIDDLE = _REACH * _SIDE + _REACH
_PRIOR = (1 - _DISTANCE_PENALTY * (_SEARCHED**2).sum(axis=0) / _REACH**2).astype(np.float32)
_POSITIVES, _NEGATIVES = ring(0, 2.1), ring(3.1, _REACH)


class TunedModel(Model):
    saved = (*Model.saved, "first_view", "mean_view", "frames")
    defaults = Parameters(feature_count=225, template_count=16, template_rate=0.06, weight_rate=0.1)
    variance_floor = 0.1

    def __init__(self, parameters: Parameters, seed: int) -> None:
        super().__init__(parameters, seed)
        self.first_view = np.zeros(parameters.feature_count, np.float32)
        self.mean_view = np.zeros(parameters.feature_count, np.float32)
        self.frames = 0

    def draw_features(self) -> Features:
        """One rectangle's mean in a plane; in brightness, the difference of two."""
        channels = np.resize(_CHANNEL_CYCLE, self.parameters.feature_count)
        shape = (len(channels), 2, 2)
        centres = self.random.normal(0.5, _RECTANGLE_SPREAD, shape) % 1 * _WINDOW
        sizes = self.random.integers(*_RECTANGLE_SIDES, shape, np.int32)
        signs = np.where(channels[:, None] == BRIGHTNESS, [1, -1], [1, 0])
        return local_features(_WINDOW, channels, centres, sizes, signs)

    def start(self, frame: Frame, region: Region) -> None:
        values = self._values(frame, region)
        self.first_view[:] = self.mean_view[:] = values[:, _MIDDLE]
        self.templates.seed(values[:, _windows(_MIDDLE, _POSITIVES)], self.first_view)
        self._weigh(values, _MIDDLE, _NEGATIVES, 1.0)

    def search(self, frame: Frame, around: Region) -> Match:
        values, background, scales = (
            self._values(frame, around),
            self.discriminant.background,
            self.discriminant.scales(),
        )
        template = self.mean_view + _FIRST_VIEW_SHARE * (self.first_view - self.mean_view)
        likeness = likenesses(values, template, background, scales)
        candidates = np.argpartition(likeness * _PRIOR, -LANES)[-LANES:].astype(np.int32)
        basis = component_basis(self.templates.vectors * scales)
        scores = _rescore(columns(values, candidates), template, background, scales, basis)
        window = candidates.item((scores * _PRIOR[candidates]).argmax())

        row, column = divmod(window, _SIDE)
        grid, step = likeness.reshape(_SIDE, _SIDE), _CONTEXT / _WINDOW
        x = around.x + (_summit(grid[row], column) - _REACH) * step * around.width
        y = around.y + (_summit(grid[:, column], row) - _REACH) * step * around.height
        return Match(around._replace(x=x, y=y), likeness.item(window), window, values)

    def learn(self, match: Match) -> None:
        negatives = draw(self.random, _NEGATIVES, _NEGATIVE_COUNT)
        self._weigh(match.evidence, match.window, negatives, self.parameters.weight_rate)
        view = match.evidence[:, match.window]
        self.mean_view += self.parameters.template_rate * (view - self.mean_view)
        self.frames = (self.frames + 1) % _FRAMES_A_TEMPLATE
        if not self.frames:
            self.templates.add(view, _RING_RATE)

    def _values(self, frame: Frame, region: Region) -> Floats:
        side = _WINDOW + _SIDE
        table = channel_table(frame, region.grown(_CONTEXT * side / _WINDOW), 0.0, side, fine=False)
        return measure(table, self.features, _SEARCHED)

    def _weigh(self, values: Floats, target: int, negatives: Ints, rate: float) -> None:
        # A feature that has changed since the template is as unreliable as one that a small shift changes.
        variance = (
            moments(values, _windows(target, _POSITIVES))[1] + (values[:, target] - self.mean_view) ** 2
        )
        self.discriminant.learn(self.mean_view, variance, values, _windows(target, negatives), rate)


def _windows(middle: int, offsets: Ints) -> Ints:
    """The searched windows at offsets from one of them, wrapping round at the edges of the search."""
    windows: Ints = (middle + offsets[1] * _SIDE + offsets[0]) % _SIDE**2
    return windows


@kernel
def _rescore(
    candidates: Floats, template: Floats, background: Floats, scales: Floats, basis: Floats
) -> Floats:
    """The likeness of LANES candidates, raised by what the components explain and the template does not."""
    left_over, length, along, template_length = np.empty_like(candidates), spread(1e-12), spread(0.0), 1e-12
    for i in range(len(candidates)):
        value, wanted = (
            (load(candidates, i * LANES) - background[i]) * scales[i],
            (template[i] - background[i]) * scales[i],
        )
        store(left_over, i * LANES, value)
        length, along, template_length = (
            length + value * value,
            along + value * wanted,
            template_length + wanted**2,
        )
    for i in range(len(candidates)):
        wanted = (template[i] - background[i]) * scales[i]
        store(left_over, i * LANES, load(left_over, i * LANES) - along * (wanted / template_length))
    codes, explained = combine(basis, left_over), along * along / template_length
    for component in range(len(codes)):
        explained += load(codes, component * LANES) * load(codes, component * LANES) * _COMPONENT_CREDIT
    scores = np.empty(LANES, np.float32)
    store(scores, 0, where(along > 0.0, square_root(explained / length), 0.0))
    return scores


def _summit(scores: Floats, index: int) -> float:
    """The top of the parabola through a score and its neighbours, within half a step of it."""
    if not 0 < index < len(scores) - 1:
        return index
    before, here, after = scores[index - 1 : index + 2].tolist()
    bend = 2 * here - before - after
    return index + min(max((after - before) / (2 * bend), -0.5), 0.5) if bend > 0 else index
