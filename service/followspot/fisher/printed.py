"""Chen and Park's model as printed. Distances are in pixels of the window that the box is resampled to."""

import math

import numpy as np

from followspot.fisher.discriminant import moments
from followspot.fisher.features import Features, columns, combine, measure, printed_features
from followspot.fisher.model import Match, Model, Parameters, likenesses
from followspot.fisher.templates import component_basis
from followspot.fisher.windows import draw, ring, square
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.imaging.integral import integrate
from followspot.imaging.patches import sample_grey
from followspot.jit import Floats, Ints
from followspot.lanes import LANES

_WINDOW = 56
_SEARCH_RADIUS = 16
_MARGIN = 20  # of the patch, around the window
_GATE_WIDTH = 2.0  # deviations of the Fisher score to each side of the target's
_NEGATIVE_COUNT = 50

_POSITIVES, _BACKGROUND = ring(0, 4), ring(8, _MARGIN)
POSITIVE_COLUMNS, NEGATIVE_COLUMNS = np.split(
    np.arange(_POSITIVES.shape[1] + _NEGATIVE_COUNT, dtype=np.int32), [_POSITIVES.shape[1]]
)
_EXACT_COLUMN = len(POSITIVE_COLUMNS) // 2
_DRAWN = _NEGATIVE_COUNT + -(len(POSITIVE_COLUMNS) + _NEGATIVE_COUNT) % LANES
SEARCHED = square(_SEARCH_RADIUS)
IN_REACH = np.hypot(*SEARCHED) < _SEARCH_RADIUS
MIDDLE = int(np.hypot(*SEARCHED).argmin())


class PrintedModel(Model):
    saved = (*Model.saved, "gate")
    defaults = Parameters(feature_count=100, template_count=20, template_rate=0.85, weight_rate=0.85)
    variance_floor = 0.0

    def __init__(self, parameters: Parameters, seed: int) -> None:
        super().__init__(parameters, seed)
        self.gate = np.zeros(2)  # the mean and the deviation of the target's Fisher score

    def draw_features(self) -> Features:
        return printed_features(self.random, self.parameters.feature_count, _WINDOW)

    def start(self, frame: Frame, region: Region) -> None:
        samples = self.samples(patch_table(frame, region), MIDDLE)
        self.templates.seed(samples[:, POSITIVE_COLUMNS], samples[:, _EXACT_COLUMN])
        self._weigh(samples, 1.0)

    def search(self, frame: Frame, around: Region) -> Match | None:
        table, discriminant = patch_table(frame, around), self.discriminant
        values = measure(table, self.features, SEARCHED)
        # F(v) = 1 where |W . v - theta| <= 2 h
        distances = np.abs(combine(discriminant.weights[None], values)[0] - self.gate[0])
        candidates = np.flatnonzero(IN_REACH & (distances <= _GATE_WIDTH * self.gate[1])).astype(np.int32)
        if not len(candidates):
            return None
        # The basis is fitted on centred templates, but projects raw vectors.
        basis, template = component_basis(self.templates.vectors), self.templates.newest
        vectors, code = columns(values, candidates), (basis * template).sum(axis=1)
        similarities = likenesses(combine(basis, vectors), code, 0 * code, 0 * code + 1)
        best = int(similarities[: len(candidates)].argmax())
        likeness = likenesses(vectors, template, discriminant.background, discriminant.scales()).item(best)
        window = candidates.item(best)
        return Match(shifted(around, window), likeness, window, table)

    def learn(self, match: Match) -> None:
        samples = self.samples(match.evidence, match.window)
        self._weigh(samples, self.parameters.weight_rate)
        self.templates.add(samples[:, _EXACT_COLUMN], self.parameters.template_rate)

    def samples(self, table: Ints, window: int) -> Floats:
        """Values around one of the SEARCHED windows, in POSITIVE_COLUMNS and NEGATIVE_COLUMNS."""
        centre = SEARCHED[:, window, None]
        offsets = np.concatenate([_POSITIVES, draw(self.random, _BACKGROUND, _DRAWN)], axis=1)
        # A negative that would leave the patch is taken from the other side of the target.
        offsets[np.abs(centre + offsets) > _MARGIN] *= -1
        return measure(table, self.features, centre + offsets)

    def _weigh(self, samples: Floats, rate: float) -> None:
        mean, variance = moments(samples, POSITIVE_COLUMNS)
        self.discriminant.learn(mean, variance, samples, NEGATIVE_COLUMNS, rate)
        weights = self.discriminant.weights
        # theta = W . mean, and h^2 = W^T diag(variance) W: the printed inverse of that matrix is a slip.
        self.gate[:] = (weights * mean).sum(), math.sqrt((weights * weights * variance).sum())


def patch_table(frame: Frame, region: Region) -> Ints:
    side = _WINDOW + 2 * _MARGIN
    return integrate(sample_grey(frame, region.grown(side / _WINDOW), 0.0, side, side, True), 1)


def shifted(region: Region, window: int) -> Region:
    """Where one of the SEARCHED windows lies in the frame."""
    x, y = SEARCHED[:, window].tolist()
    return region._replace(x=region.x + x * region.width / _WINDOW, y=region.y + y * region.height / _WINDOW)
