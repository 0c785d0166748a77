import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from scipy.stats import entropy

from followspot.cascade import selection
from followspot.cascade.model import default_cascade, make_cascade
from followspot.cascade.search import _DETAIL, search, spread_poses, surroundings
from followspot.cascade.selection import Selection, SelectionSettings, information
from followspot.geometry import Region
from followspot.imaging.frame import frame_from_array
from tests.cascade.plain import leaves, photo, random_stages, stages_passed
from tests.footage import backdrop, scene

CASCADE = default_cascade()
RULES = ["variance", "relative_variance", "signed_information"]
FRAME, BOX = scene()
WINDOW = CASCADE.window_round(Region.from_box(BOX))


def mutual_information(cells):
    """H(x) + H(y) - H(x, y), along the last axis."""
    table = cells.reshape(*cells.shape[:-1], 2, 2)
    return entropy(table.sum(-1), axis=-1) + entropy(table.sum(-2), axis=-1) - entropy(cells, axis=-1)


def learnt(frames=60, picture=FRAME, **settings):
    chosen = Selection(SelectionSettings(**settings), CASCADE)
    for _ in range(frames):
        chosen.learn(frame_from_array(picture), WINDOW)
    return chosen


@pytest.mark.parametrize("counts", [(400, 100, 100, 400), (900, 30, 250, 600), (50, 300, 700, 200)])
def test_hutters_moments_are_those_of_the_posterior(counts):
    draws = mutual_information(np.random.default_rng(0).dirichlet(np.add(counts, 0.5), 100_000))
    (mean,), (variance,) = information(np.float32([counts]))
    assert mean == pytest.approx(draws.mean(), abs=2e-4)
    assert variance == pytest.approx(draws.var(), rel=0.02)


@given(st.tuples(*[st.integers(0, 10**6)] * 4))
def test_the_mean_is_the_counted_information_and_a_correction(counts):
    cells = np.add(counts, 0.5)
    (mean,), (variance,) = information(np.float32([counts]))
    assert mean == pytest.approx(mutual_information(cells) + 1 / (2 * cells.sum()), abs=1e-6)
    assert 0 <= variance < 1


def test_counts_agree_with_a_plain_cascade():
    stages, frame = random_stages(np.random.default_rng(3), 20, 20, (5, 9)), frame_from_array(photo())
    cascade, window = make_cascade(20, 20, stages), Region(225.0, 115.0, 90.0, 90.0)
    stumps = [stump for stage in stages for stump in stage.stumps]
    counted, expected = Selection(SelectionSettings(memory_frames=10), cascade), np.zeros((len(stumps), 4))
    patch = surroundings(cascade, frame, window, 0.0, selection._SAMPLES, 0)[..., 0].astype(float)
    for group in selection._SAMPLES.groups[1:12]:
        counted.learn(frame, window)
        (xx, _, _, yy, x, y), (v, u) = group[:6, :, None, None], np.mgrid[-9.5:10, -9.5:10]
        points = np.array([yy * v + y, xx * u + x]).T * _DETAIL + (np.array(patch.shape) - 1) / 2
        windows = map_coordinates(patch, points.T, order=1)
        verdicts = stages_passed(stages, windows, 2.0) == len(stages)
        expected *= 0.9
        for row, stump, added in zip(expected, stumps, leaves(stumps, windows), strict=True):
            row += np.bincount(2 * (added == max(stump.below, stump.above)) + verdicts, minlength=4)
    assert expected.sum(axis=0).min() > 10
    assert np.abs(counted.counts - expected).sum() < 0.01 * expected.sum()


@pytest.mark.parametrize("threshold", ["background", "scaled"])
@pytest.mark.parametrize("rule", RULES)
def test_a_stage_loses_its_worst_stumps_and_their_part_of_its_threshold(rule, threshold):
    stages = random_stages(np.random.default_rng(0), 20, 20, [40])
    settings = SelectionSettings(rule=rule, threshold=threshold, share=0.25, warm_up_frames=1)
    chosen = Selection(settings, make_cascade(20, 20, stages))
    chosen.counts[:] = np.random.default_rng(1).uniform(0, 500, (40, 4))
    chosen.learn(frame_from_array(FRAME), WINDOW)

    (mean, variance), cells = information(chosen.counts), chosen.counts + 0.5
    on_background, on_target = (cells[:, 2:] / (cells[:, :2] + cells[:, 2:])).T
    scores = {
        "variance": variance,
        "relative_variance": variance / mean**2,
        "signed_information": mean * np.sign(on_background - on_target),
    }
    worst = np.sort(np.argsort(scores[rule])[-10:])
    assert chosen.rejected_features == worst.tolist() == np.flatnonzero(chosen.cascade.gains == 0).tolist()

    # In AdaBoost's terms: votes of 0 or 1, each with a weight, against a threshold.
    below, above = np.array([stump[2:] for stump in stages[0].stumps]).T
    weights, needed = np.abs(above - below), stages[0].threshold - np.minimum(above, below).sum()
    votes = on_background[worst] if threshold == "background" else needed / weights.sum()
    left = chosen.stage_thresholds[0] - np.minimum(chosen.gains, 0).sum()
    assert left == pytest.approx(needed - (weights[worst] * votes).sum(), abs=1e-3)


@pytest.mark.parametrize("rule", RULES)
def test_the_rejected_set_fills_to_its_share_and_spares_small_stages(rule):
    early, full = learnt(5, rule=rule), learnt(rule=rule)
    sizes, rejected = np.bincount(CASCADE.stump_stages), np.bincount(CASCADE.stump_stages, full.rejected)
    assert len(early.rejected_features) < len(full.rejected_features) / 3
    assert (rejected <= full.settings.share * sizes).all() and not rejected[:2].any()
    assert rejected.sum() > 0.8 * full.settings.share * sizes.sum()


def test_off_rejects_nothing():
    chosen = learnt(rule="off")
    assert chosen.rejected_features == []
    np.testing.assert_array_equal(chosen.cascade.stage_thresholds, CASCADE.stage_thresholds)


def test_selection_favours_the_target_and_not_the_background():
    poses, pruned = spread_poses(1.15, 1.25, math.radians(12), 3), learnt().cascade
    before, after = (
        search(each, frame_from_array(FRAME), WINDOW, 0.0, poses, 4) for each in (CASCADE, pruned)
    )
    assert after.accepted > before.accepted
    assert search(pruned, frame_from_array(backdrop()), WINDOW, 0.0, poses, 12).accepted == 0


def test_rejected_features_return_when_the_target_changes():
    chosen = learnt(memory_frames=20)
    first = set(chosen.rejected_features)
    for _ in range(100):
        chosen.learn(frame_from_array(FRAME[:, ::-1]), WINDOW)
    returned = sorted(first - set(chosen.rejected_features))
    assert len(returned) > len(first) / 4
    np.testing.assert_array_equal(chosen.cascade.gains[returned], CASCADE.gains[returned])
