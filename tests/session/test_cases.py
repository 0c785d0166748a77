"""What goes wrong in other trackers, as stories that the default one must get right."""

import math
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import skimage.data

from followspot import Box
from followspot.errors import InvalidBoxError
from followspot.geometry import Region
from tests.footage import backdrop, jpeg, other_head, overlap, scene
from tests.session.stories import STARTS, begin, events, frame_with, ids_on, noisy, play, tracking, untimed

either_start = pytest.mark.parametrize("start", STARTS)
OTHER = {"picture": other_head()}


def walk(count, first=0):
    """A face that strolls about the middle of the frame: frames and boxes."""
    steps = range(first, first + count)
    return zip(*(scene(320 + 90 * math.sin(i / 20), 240 + 40 * math.sin(i / 13)) for i in steps), strict=True)


def followed(start, count=20, **settings):
    frames, boxes = walk(count)
    session = begin(start, boxes[0], **settings)
    assert ids_on(play(session, frames)[-1], boxes[-1]) == [1]
    return session, boxes[-1]


@either_start
@pytest.mark.parametrize("photo", [None, "cat", "rocket", "brick", "immunohistochemistry"])
def test_a_target_that_is_removed_or_cut_away_from_is_lost(start, photo):
    session, _ = followed(start, 50)
    after = cv2.resize(getattr(skimage.data, photo)(), (640, 480)) if photo else backdrop()
    after = after[..., ::-1] if photo and after.ndim == 3 else after
    results = play(session, [after] * 100)
    assert not any(tracking(result) for result in results[4:])
    assert events(results) == [("lost", 1)]
    assert results[-1].targets[0].box is None


@either_start
def test_a_face_is_found_again_after_long_black_and_white(start):
    session, _ = followed(start)
    black, white = (np.full((480, 640, 3), level, np.uint8) for level in (0, 255))
    results = play(session, [black] * 300)
    tracemalloc.start()
    for _ in range(300):
        session.process(white)
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < 100_000
    for target in (result.targets[0] for result in [*results, session.last_result]):
        assert all(map(math.isfinite, (target.confidence, target.scale, target.aspect_ratio)))
        assert target.box is None or target.box.width < 200
    frame, box = scene(150, 330)
    results = play(session, [frame] * 30)
    assert events(results) == [("recovered", 1)]
    assert ids_on(results[-1], box) == [1]


@pytest.mark.parametrize("tracker", ["fusion", "cascade", "fisher"])
@pytest.mark.parametrize(
    ("box", "refusal"),
    [
        ((10, 10, 0, 0), "at least"),
        ((10, 10, 2, 2), "at least"),
        ((10, 10, -50, 50), "at least"),
        ((700, 10, 50, 50), "outside"),
        ((-90, -90, 50, 50), "outside"),
        ((math.nan, 10, 50, 50), "finite"),
        ((10, 10, math.inf, 50), "finite"),
        ((70, 200, 500, 10), None),
        ((-20, -20, 60, 60), None),
        ((0, 0, 640, 480), None),
        ((-9000, -9000, 90_000, 90_000), None),
        ((300, 200, 4, 4), None),
    ],
)
def test_an_odd_first_box_gets_a_result_or_a_named_error(tracker, box, refusal):
    session, (frame, face) = begin("given", tracker=tracker), scene()
    session.process(frame)
    box = Box(**dict(zip(Box.model_fields, box, strict=True)))
    if refusal:
        with pytest.raises(InvalidBoxError, match=refusal):
            session.add_target(box)
    else:
        session.add_target(box)
        for result in play(session, [frame] * 5):
            assert is_inside(result.targets[0].box)
    target = session.add_target(face)
    assert ids_on(play(session, [frame] * 3)[-1], face) == [target]


def is_inside(box):
    right, bottom = box.x + box.width, box.y + box.height
    return 0 <= box.x < right < 640.001 and 0 <= box.y < bottom < 480.001


@either_start
@pytest.mark.parametrize("way", [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])
def test_a_target_that_leaves_keeps_a_box_inside_the_frame_until_it_is_lost(start, way):
    frames, boxes = zip(*(scene(320 + 8 * way[0] * i, 240 + 6 * way[1] * i) for i in range(90)), strict=True)
    results = play(begin(start, boxes[0]), frames)
    assert events(results) == [("found", 1), ("lost", 1)]
    assert ids_on(results[30], boxes[30]) == [1]
    assert all(target.state == "lost" or is_inside(target.box) for r in results for target in r.targets)
    assert not any(tracking(result) for result in results[58:])


@either_start
def test_a_larger_frame_keeps_the_target_and_a_turned_one_ends_it(start):
    session, _ = followed(start)
    frames, boxes = walk(10, first=20)
    results = play(session, [jpeg(cv2.resize(frame, (1280, 960))) for frame in frames])
    for result, box in zip(results, boxes, strict=True):
        assert ids_on(result, Region.from_box(box).scaled(2).to_box()) == [1]
        assert result.targets[0].scale == pytest.approx(1, abs=0.15)
    turned = session.process(backdrop(480, 640))
    assert (events([turned]), turned.targets) == ([("lost", 1), ("removed", 1)], [])


@either_start
@pytest.mark.parametrize("speed", [2, 4, 9])
@pytest.mark.parametrize("drop", [0, 50])
def test_two_faces_cross_without_a_swap(start, speed, drop):
    steps = range(0, 400, speed)
    frames, boxes = zip(
        *(frame_with((120 + x, 220), (520 - x, 220 + drop, OTHER)) for x in steps), strict=True
    )
    results = play(begin(start, *boxes[0]), frames)
    before, after = ([ids_on(results[i], box) for box in boxes[i]] for i in (5, -1))
    assert sorted(before) == [[1], [2]]
    assert after == before
    assert len(results[-1].targets) == 2


@either_start
@pytest.mark.parametrize("shift", [0, 250])
def test_a_face_that_is_hidden_for_a_second_keeps_its_id(start, shift):
    session, box = followed(start)
    results = play(session, [backdrop()] * 30)
    frame, box = scene(box.x + box.width / 2 - shift, 260)
    results += play(session, [frame] * 20)
    assert events(results) == [("lost", 1), ("recovered", 1)]
    assert ids_on(results[-1], box) == [1]


@either_start
@pytest.mark.parametrize("gap", [0, 10, 30, 90])
def test_a_stranger_in_the_same_place_does_not_get_the_id(start, gap):
    session, box = followed(start)
    x, y, _, _ = Region.from_box(box)
    results = play(session, [backdrop()] * gap + [scene(x, y, **OTHER)[0]] * 60)
    assert not any(target.id == 1 for result in results[4:] for target in tracking(result))
    assert ids_on(results[-1], box) == ([2] if start == "detected" else [])
    frame, (first, second) = frame_with((130, 240), (x, y, OTHER))
    last = play(session, [frame] * 40)[-1]
    assert (ids_on(last, first), ids_on(last, second)) == ([1], ids_on(results[-1], box))


@either_start
@pytest.mark.parametrize("speed", [2, 5])
def test_a_slow_occluder_does_not_carry_the_box_away(start, speed):
    frame, box = scene()
    session, card = begin(start, box), cv2.resize(skimage.data.rocket(), (200, 260))
    play(session, [frame] * 15)
    for left in range(0, 440, speed):
        covered = frame.copy()
        covered[110:370, left : left + 200] = card
        result = session.process(covered)
        if 215 < left < 235:
            assert not tracking(result)
    assert ids_on(result, box) == [1]


def test_sessions_do_not_disturb_each_other():
    def run(size):
        frames = [jpeg(cv2.resize(frame, size)) for frame in walk_frames]
        return untimed(play(begin("detected"), frames))

    walk_frames, _ = walk(25)
    sizes = [(640, 480), *((160 * n, 90 * n) for n in range(1, 9))]
    with ThreadPoolExecutor(len(sizes)) as pool:
        beside, *_ = pool.map(run, sizes)
    assert beside == run((640, 480))
    assert beside[-1]["targets"]


@either_start
@pytest.mark.parametrize("kept", ["all", "every third", "70%"])
def test_time_outs_are_in_seconds_at_any_frame_rate(start, kept):
    frames, boxes = walk(150)
    chosen = {"all": [True] * 150, "every third": np.arange(150) % 3 == 0}
    chosen["70%"] = [True, *(np.random.default_rng(0).random(149) < 0.7)]
    session, happened = begin(start, boxes[0], forget_seconds=1), []
    for index in np.flatnonzero(chosen[kept]).tolist():
        result = session.process(frames[index] if index < 90 else backdrop(), index / 30)
        happened += [(event.type, event.target, result.timestamp) for event in result.events]
        assert index >= 90 or ids_on(result, boxes[index]) == [1]
    times = [pytest.approx(seconds, abs=0.2) for seconds in (0, 3.5, 4.5)]
    assert happened == [("found", 1, times[0]), ("lost", 1, times[1]), ("removed", 1, times[2])]


@either_start
@pytest.mark.parametrize("speed", [0, 3, 7])
def test_the_coasting_box_covers_a_face_that_is_missed_for_five_frames(start, speed):
    frames, boxes = zip(*(scene(150 + speed * i, 240) for i in range(35)), strict=True)
    results = play(begin(start, boxes[0]), [*frames[:25], *[backdrop()] * 5, *frames[30:]])
    assert results[29].targets[0].state == "coasting"
    for result, box in zip(results[25:], boxes[25:], strict=True):
        face = Region.from_box(box)
        assert Region.from_box(result.targets[0].box).shared_area(face) > 0.75 * face.area
    assert events(results) == [("found", 1)]


@either_start
def test_a_still_face_has_a_still_box_and_survives_a_jump_of_the_camera(start):
    (frame, box), random = scene(), np.random.default_rng(0)
    session = begin(start, box)
    results = play(session, (noisy(frame, random) for _ in range(90)))
    centres = np.array([Region.from_box(result.targets[0].box)[:2] for result in results[15:]])
    assert np.linalg.norm(centres - centres.mean(axis=0), axis=1).max() < 1
    for result in play(session, (noisy(np.roll(frame, 40, axis=1), random) for _ in range(5))):
        assert ids_on(result, box.model_copy(update={"x": box.x + 40})) == [1]


@either_start
def test_a_correction_keeps_the_id_and_restarts_the_models(start):
    session, _ = followed(start, 100)
    frame, (box,) = frame_with((130, 340, OTHER | {"scale": 0.7}))
    session.correct_target(1, box)
    results = play(session, [frame] * 10)
    assert overlap(results[0].targets[0].box, box) > 0.99
    assert (events(results), ids_on(results[-1], box)) == ([], [1])
    fresh = begin("given", box)
    (expected,), (target,) = play(fresh, [frame] * 10)[-1].targets, results[-1].targets
    assert overlap(target.box, expected.box) > 0.999
    assert session.inspect_target(1).selection == fresh.inspect_target(1).selection
