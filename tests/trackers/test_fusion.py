import math

import numpy as np
import pytest
import skimage.data

from followspot import Box
from followspot.trackers.fusion.settings import FusionSettings
from tests.footage import backdrop, overlap, scene
from tests.session.stories import STARTS, begin, ids_on, noisy, play

SWITCHES = [name for name, field in FusionSettings.model_fields.items() if field.annotation is bool]


def follow(poses, start="given", **settings):
    """The target in each frame, and the true boxes."""
    frames, boxes = zip(*(scene(**pose) for pose in poses), strict=True)
    results = play(begin(start, boxes[0], fusion=settings), frames)
    return [result.targets[0] for result in results], boxes


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("growth", [0.5, 2.2])
def test_the_box_follows_a_zoom(start, growth):
    targets, boxes = follow(({"scale": growth ** (i / 80)} for i in range(81)), start)
    assert min(map(overlap, (target.box for target in targets), boxes)) > 0.65
    assert targets[-1].scale == pytest.approx(growth, rel=0.15)


def test_a_face_is_held_through_a_roll_that_loses_it_otherwise():
    poses = [{"roll": math.radians(1.5 * i)} for i in range(60)]
    (*_, rolled), (*_, upright) = (follow(poses, roll=roll)[0] for roll in (True, False))
    assert rolled.state == "tracking"
    assert overlap(rolled.box, Box(x=267, y=198, width=106, height=84)) > 0.7
    assert rolled.aspect_ratio > 1 > upright.aspect_ratio


@pytest.mark.parametrize("start", STARTS)
def test_a_turning_face_narrows_the_box_and_the_warp_and_rejects_features(start):
    targets, _ = follow(({"squeeze": 1 - 0.35 * min(i / 60, 1)} for i in range(90)), start)
    first, last = targets[0], targets[-1]
    assert first.warp == pytest.approx(1, abs=0.12)
    assert last.warp < first.warp - 0.15
    assert last.aspect_ratio / last.warp == pytest.approx(first.aspect_ratio / first.warp, rel=0.1)
    assert len(last.rejected_features) > len(first.rejected_features)


@pytest.mark.parametrize("grey", [False, True])
def test_any_object_is_followed_and_has_no_warp(grey):
    cat, session = skimage.data.cat()[60:240:2, 100:380:2], begin("given")
    session.add_target(Box(x=50, y=100, width=140, height=90))
    for step in range(40):
        frame, x, y = backdrop(), 50 + 9 * step, 100 + 5 * step
        frame[y : y + 90, x : x + 140] = cat
        (target,) = session.process(frame[..., 1] if grey else frame).targets
    assert overlap(target.box, Box(x=x, y=y, width=140, height=90)) > 0.85
    assert (target.warp, target.rejected_features) == (None, [])
    assert (target.velocity.x, target.velocity.y) == pytest.approx((270, 150), rel=0.2)


def test_confidence_falls_as_the_face_is_covered():
    (frame, box), confidences = scene(), []
    for covered in 0, 50, 130:
        session, hidden = begin("given", box), frame.copy()
        play(session, (noisy(frame, np.random.default_rng(seed)) for seed in range(10)))
        hidden[160:320, 260 : 260 + covered] = 40
        confidences.append(session.process(hidden).targets[0].confidence)
    assert confidences[0] > 0.9
    assert confidences[0] > confidences[1] > 0.5 > confidences[2]


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("switch", SWITCHES)
def test_it_still_tracks_with_any_part_off(start, switch):
    frames, boxes = zip(*(scene(200 + 5 * i, 240) for i in range(40)), strict=True)
    assert ids_on(play(begin(start, boxes[0], fusion={switch: False}), frames)[-1], boxes[-1]) == [1]


def test_the_model_shows_both_papers_parts():
    frame, box = scene()
    session = begin("given", box)
    play(session, [frame] * 20)
    model = session.inspect_target(1)
    assert model.kalman.x.value == pytest.approx(320, abs=2)
    assert model.selection.accepted_windows > 0
    assert np.ptp(model.fisher.weights) > 0
