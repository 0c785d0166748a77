import cv2
import numpy as np
import pytest

from followspot import Box, Limits, Session, SessionConfig
from followspot.errors import (
    InvalidFrameNumberError,
    InvalidSettingsError,
    InvalidTimestampError,
    TooManyTargetsError,
    UndecodableFrameError,
    UnknownTargetError,
)
from followspot.geometry import Region
from tests.footage import backdrop, jpeg, other_head, overlap, scene
from tests.session.stories import begin, events, frame_with, ids_on, play, tracking, untimed

FRAME, FACE = scene()


def test_ids_are_never_used_again():
    session = begin("given", FACE)
    session.process(FRAME)
    session.remove_target(1)
    assert session.add_target(FACE) == 2
    assert events([session.process(FRAME)]) == [("removed", 1), ("found", 2)]
    session.reset()
    assert session.add_target(FACE) == 3


@pytest.mark.parametrize("call", ["remove_target", "inspect_target"])
def test_an_unknown_target_is_named(call):
    with pytest.raises(UnknownTargetError, match="7"):
        getattr(Session(), call)(7)


@pytest.mark.parametrize(
    ("settings", "named"),
    [({"trakcer": "fusion"}, "trakcer"), ({"fusion": {"learning_rate": 2}}, "fusion.learning_rate")],
)
def test_a_bad_setting_is_named(settings, named):
    with pytest.raises(InvalidSettingsError, match=named):
        SessionConfig(**settings)


def test_frames_without_a_timestamp_follow_the_clock():
    session = begin("given", fps=10)
    times = [session.process(FRAME, given).timestamp for given in (None, None, 5.0, None)]
    assert times == pytest.approx([0, 0.1, 5, 5.1])
    session.reset()
    result = session.process(FRAME)
    assert (result.frame, result.timestamp) == (4, 0)


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (UndecodableFrameError, (b"not a picture",)),
        (UndecodableFrameError, ("face.jpg",)),
        (UndecodableFrameError, (FRAME.astype(float),)),
        (InvalidTimestampError, (FRAME, 0.5)),
        (InvalidTimestampError, (FRAME, float("nan"))),
    ],
)
def test_a_refused_frame_uses_a_number_and_changes_nothing_else(error, arguments):
    disturbed, plain = begin("given", FACE), begin("given", FACE)
    for session in disturbed, plain:
        session.process(FRAME, 1.0)
    with pytest.raises(error):
        disturbed.process(*arguments)
    plain.skip_frame()
    assert untimed(play(disturbed, [FRAME] * 3)) == untimed(play(plain, [FRAME] * 3))
    assert disturbed.next_frame == 5


def test_frame_numbers_must_rise():
    session = begin("given")
    assert session.process(FRAME, number=9).frame == 9
    with pytest.raises(InvalidFrameNumberError, match="10"):
        session.process(FRAME, number=9)


def test_a_box_beyond_the_first_frame_is_removed():
    session = begin("given", Box(x=900, y=10, width=50, height=50))
    assert events([session.process(FRAME)]) == [("removed", 1)]


def test_the_limit_on_targets_is_named_and_a_lost_face_makes_room():
    session = Session(limits=Limits(max_targets=1))
    session.process(FRAME)
    with pytest.raises(TooManyTargetsError, match="1 target"):
        session.add_target(FACE)
    play(session, [backdrop()] * 30)
    assert session.add_target(FACE) == 2


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY),
        lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA),
        np.asfortranarray,
        jpeg,
        lambda frame: bytearray(cv2.imencode(".png", frame)[1]),
    ],
)
def test_any_form_of_frame_is_tracked(form):
    frames, boxes = zip(*(scene(200 + 6 * i, 240) for i in range(12)), strict=True)
    assert ids_on(play(begin("detected"), map(form, frames))[-1], boxes[-1]) == [1]


def test_a_target_survives_a_stream_that_turns_grey():
    frames, boxes = zip(*(scene(200 + 4 * i, 240) for i in range(40)), strict=True)
    greys = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames[20:]]
    results = play(begin("given", boxes[0]), [*frames[:20], *greys])
    assert (events(results), ids_on(results[-1], boxes[-1])) == ([("found", 1)], [1])


@pytest.mark.parametrize("quiet_frames", [3, 200])
@pytest.mark.parametrize("scale", [0.4, 1.0, 2.0])
def test_a_new_face_is_confirmed_within_half_a_second_with_a_box_that_fits(scale, quiet_frames):
    session = begin("detected")
    play(session, [backdrop()] * quiet_frames)
    frame, box = scene(400, 250, scale=scale)
    (target,) = play(session, [frame] * 15)[-1].targets
    assert overlap(target.box, box) > 0.7


def test_a_face_that_the_client_gave_is_not_tracked_twice():
    session = begin("detected")
    session.process(FRAME)
    given = session.add_target(FACE)
    assert [target.id for target in play(session, [FRAME] * 45)[-1].targets] == [given]


@pytest.mark.parametrize("growth", [1, 1.5, 3])
def test_boxes_that_are_given_one_inside_the_other_are_both_followed(growth):
    frames, faces = zip(*(scene(250 + 4 * i, 240) for i in range(25)), strict=True)
    session = begin("given", faces[0], Region.from_box(faces[0]).grown(growth).to_box())
    results = play(session, frames)
    assert all(len(tracking(result)) == 2 for result in results)
    assert overlap(results[-1].targets[0].box, faces[-1]) > 0.8


@pytest.mark.parametrize("start", ["given", "detected"])
def test_a_face_that_stays_mostly_outside_the_frame_keeps_a_coasting_box(start):
    frames, boxes = zip(*(scene(max(150 - 3 * i, -8), 240) for i in range(100)), strict=True)
    results = play(begin(start, boxes[0]), frames)
    assert (events(results), results[-1].targets[0].state) == ([("found", 1)], "coasting")


def test_many_faces_each_get_one_id():
    places = [(100 + 150 * column, 90 + 150 * row) for row in range(3) for column in range(4)]
    faces = [(x, y, {"scale": 0.6, "picture": other_head() if x % 300 == 100 else None}) for x, y in places]
    frame, boxes = frame_with(*faces)
    result = play(begin("detected"), [frame] * 15)[-1]
    assert sorted(ids_on(result, box) for box in boxes) == [[number] for number in range(1, 13)]
    assert len(tracking(result)) == 12


@pytest.mark.parametrize("scale", [1, 5])
def test_a_frame_that_is_decoded_small_gives_boxes_in_its_own_pixels(scale):
    frames, boxes = zip(*(scene(800 + 9 * i, 540, 1920, 1080, scale=scale) for i in range(8)), strict=True)
    result = play(begin("given", boxes[0]), map(jpeg, frames))[-1]
    assert (result.width, result.height) == (1920, 1080)
    assert overlap(result.targets[0].box, boxes[-1]) > 0.9
