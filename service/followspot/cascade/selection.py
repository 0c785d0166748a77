"""Leung and Gong's online feature selection: switch off the stumps that are unreliable on this target.

For each stump, a two-by-two table counts windows by the stump's vote and the whole cascade's verdict.
Hutter's mean and variance of the mutual information between the two rank the stumps of each stage.
"""

import math
from typing import Literal, get_args

import numpy as np
from pydantic import Field

from followspot.cascade.evaluation import fires, stages_passed
from followspot.cascade.model import Cascade
from followspot.cascade.search import (
    Poses,
    blank_tables,
    fill_tables,
    make_poses,
    surroundings,
    window_contrast,
)
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.jit import Doubles, Flags, Floats, brief_kernel, inlined, kernel
from followspot.lanes import LANES, spread, total, where
from followspot.reports import SelectionReport
from followspot.settings import Settings
from followspot.stateful import Stateful

Rule = Literal["off", "variance", "relative_variance", "signed_information"]
_OFF, _VARIANCE, _RELATIVE_VARIANCE, _SIGNED_INFORMATION = range(4)

_PRIOR = 0.5  # windows added to each cell
_SMALLEST_STAGE = 20  # stumps: a smaller stage has none to spare
_NEAR = 10  # of a frame's sixteen windows lie on the target; the rest lie beside it
_DRAWS = 31  # sets of sixteen windows, taken in turn
_STAGES_A_FRAME = 2  # ranked again


class SelectionSettings(Settings):
    """Which of the cascade's weak classifiers are switched off for a target."""

    rule: Rule = "signed_information"
    """`variance` rejects those whose mutual information varies most, as printed, and `relative_variance`
    divides that by the information squared. `signed_information` rejects those that vote against this target
    more often than against its surroundings, and then the least informative."""
    threshold: Literal["background", "scaled"] = "background"
    """How far a stage's threshold falls with a rejected weight. `background`: by its mean vote on the
    surroundings, which then pass as often as before. `scaled`: in proportion to the stage's weight."""
    share: float = Field(default=0.15, ge=0, le=0.5)
    """Of each stage's weak classifiers, how many are rejected."""
    memory_frames: int = Field(default=200, ge=2, le=100_000)
    """Older counts fade to 1/e in this many learning frames."""
    warm_up_frames: int = Field(default=30, ge=1, le=100_000)
    """The rejected share grows to its full size over this many learning frames."""


def _sample_poses() -> Poses:
    random = np.random.default_rng(0)
    scale, aspect, distance, direction = random.uniform(-1, 1, (4, _DRAWS, LANES))
    near = np.arange(LANES) < _NEAR
    pixels = np.where(near, 0.5 + 0.5 * distance, 4.5 + 1.5 * distance)
    return make_poses(1.08**scale, 1.08**aspect, 0.0, pixels * np.exp(1j * math.pi * direction))


_SAMPLES = _sample_poses()


class Selection(Stateful):
    """One target's counts, and the cascade that they leave."""

    saved = ("counts", "rejected", "gains", "stage_thresholds", "frames")

    def __init__(self, settings: SelectionSettings, cascade: Cascade) -> None:
        self.settings = settings
        self.whole = cascade
        self.counts = np.zeros((len(cascade.gains), 4), np.float32)
        """For each stump, windows by (vote, verdict), in the order 00, 01, 10, 11."""
        self.rejected = np.zeros(len(cascade.gains), np.bool_)
        self.gains = cascade.gains.copy()
        self.stage_thresholds = cascade.stage_thresholds.copy()
        self.frames = 0
        self._rule = get_args(Rule).index(settings.rule)

    @property
    def cascade(self) -> Cascade:
        """The cascade to search with: rejected stumps weigh nothing."""
        gains, thresholds = self.gains.view(), self.stage_thresholds.view()
        gains.flags.writeable = thresholds.flags.writeable = False  # else kernels would compile again
        return self.whole._replace(gains=gains, stage_thresholds=thresholds)

    @property
    def rejected_features(self) -> list[int]:
        indices: list[int] = self.rejected.nonzero()[0].tolist()
        return indices

    def learn(self, frame: Frame, window: Region, roll: float = 0.0) -> None:
        """Count windows on and beside a sighting of the target, and rank some stages' stumps again."""
        settings = self.settings
        if self._rule == _OFF:
            return
        self.frames += 1
        fade = 1 - 1 / settings.memory_frames
        _count(self.whole, frame, window, roll, _SAMPLES, self.frames % _DRAWS, fade, self.counts)
        share = settings.share * min(max(self.frames / settings.warm_up_frames, 0.0), 1.0)
        scaled = settings.threshold == "scaled"
        for turn in range(_STAGES_A_FRAME):
            stage = (self.frames * _STAGES_A_FRAME + turn) % len(self.stage_thresholds)
            self.stage_thresholds[stage] = _prune(
                self.whole, stage, self.counts, self._rule, share, scaled, self.rejected, self.gains
            )

    def report(self, accepted_windows: int) -> SelectionReport:
        mean, variance = information(self.counts)
        return SelectionReport(
            counts=self.counts.tolist(),
            information=mean.tolist(),
            variance=variance.tolist(),
            rejected_features=self.rejected_features,
            accepted_windows=accepted_windows,
        )


@kernel
def information(counts: Floats) -> tuple[Doubles, Doubles]:
    """Hutter's mean and variance of the mutual information in each row's two-by-two table, in nats.

    The paper prints factors of log(n) / n where the derivation has 1 / n.
    """
    means, variances = np.empty(len(counts)), np.empty(len(counts))
    cells = np.empty(4)
    for index in range(len(counts)):
        windows = first = second = 0.0
        for cell in range(4):
            cells[cell] = max(counts[index, cell], 0.0) + _PRIOR
            windows += cells[cell]
        for cell in range(4):
            # L = ln(n_xy n / (n_x n_y)); J = sum p L; K = sum p L^2
            margins = (cells[cell] + cells[cell ^ 1]) * (cells[cell] + cells[cell ^ 2])
            ratio = math.log(cells[cell] * windows / margins)
            first += cells[cell] / windows * ratio
            second += cells[cell] / windows * ratio * ratio
        # E = J + (r - 1)(s - 1) / 2n; Var = (K - J^2) / n
        means[index], variances[index] = first + 0.5 / windows, max(second - first * first, 0.0) / windows
    return means, variances


@kernel
def _count(
    cascade: Cascade,
    frame: Frame,
    window: Region,
    roll: float,
    poses: Poses,
    draw: int,
    fade: float,
    counts: Floats,
) -> None:
    patch = surroundings(cascade, frame, window, roll, poses, 0)
    table, squares = blank_tables(cascade, 0)
    fill_tables(cascade, patch, poses.groups[draw], 0, table, squares)
    _count_votes(cascade, table, squares, np.float32(fade), counts)


@inlined
def _count_votes(cascade: Cascade, table: Floats, squares: Floats, fade: np.float32, counts: Floats) -> None:
    stages, norm = len(cascade.stage_ends), window_contrast(cascade, table, squares, 0)
    # The verdict is the whole cascade's, so that a rejection cannot confirm itself.
    accepted = stages_passed(cascade, table, 0, norm, stages) == stages
    # One sum gives two counts: accepted windows in its high byte, and the others in its low one.
    tokens = where(accepted, spread(256), 1)
    everyone = total(tokens)
    for stump in range(len(counts)):
        fired = total(where(fires(cascade, table, 0, norm, stump), tokens, 0))
        ayes = fired if cascade.gains[stump] > 0 else everyone - fired
        noes = everyone - ayes
        for cell, windows in enumerate((noes & 255, noes >> 8, ayes & 255, ayes >> 8)):
            counts[stump, cell] = counts[stump, cell] * fade + np.float32(windows)


@inlined
def _ayes(counts: Floats, stump: int, verdict: int) -> float:
    """How often a stump votes for the windows that have that verdict."""
    noes, ayes = max(counts[stump, verdict], 0.0) + _PRIOR, max(counts[stump, 2 + verdict], 0.0) + _PRIOR
    return float(ayes / (ayes + noes))


@kernel
def _unreliability(counts: Floats, rule: int) -> Doubles:
    means, scores = information(counts)
    for stump in range(len(counts)):
        if rule == _RELATIVE_VARIANCE:
            scores[stump] /= means[stump] * means[stump]
        elif rule == _SIGNED_INFORMATION:
            # Information has no sign: a stump that is always wrong about this target has much of it.
            helpful = _ayes(counts, stump, 1) > _ayes(counts, stump, 0)
            scores[stump] = -means[stump] if helpful else means[stump]
    return scores


@brief_kernel
def _prune(
    cascade: Cascade,
    stage: int,
    counts: Floats,
    rule: int,
    share: float,
    scaled: bool,
    rejected: Flags,
    gains: Floats,
) -> float:
    """Reject the worst `share` of a stage's stumps, and restore the rest. Returns the stage's threshold."""
    first, end = cascade.stage_ends[stage - 1] if stage else 0, cascade.stage_ends[stage]
    scores = _unreliability(counts[first:end], rule)
    quota = int(share * len(scores)) if len(scores) >= _SMALLEST_STAGE else 0
    # As AdaBoost has it, a stump adds min(gain, 0), and its weight |gain| too if its vote is for the window.
    threshold, floor, weight = float(cascade.stage_thresholds[stage]), 0.0, 0.0
    for stump in range(first, end):
        floor += min(cascade.gains[stump], 0.0)
        weight += abs(cascade.gains[stump])
    majority = (threshold - floor) / weight
    for stump in range(first, end):
        gain, score, no_better = cascade.gains[stump], scores[stump - first], 0
        for other in range(len(scores)):
            no_better += scores[other] >= score
        rejected[stump] = no_better <= quota and gain != 0
        gains[stump] = 0.0 if rejected[stump] else gain
        if rejected[stump]:
            threshold -= min(gain, 0.0) + abs(gain) * (majority if scaled else _ayes(counts, stump, 0))
    return threshold
