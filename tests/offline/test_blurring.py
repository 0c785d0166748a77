"""The results here are scripted, so that each test shows one way in which a tracker's boxes would leak."""

from contextlib import closing
from itertools import islice
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from followspot import Box, detect_faces
from followspot.offline import blurring
from followspot.offline.blurring import BlurredVideo
from followspot.offline.recipe import Recipe
from followspot.offline.sequences import find_sequences
from followspot.offline.sources import SourceFrame
from followspot.session.results import Result, Target, Timing, Velocity
from tests.footage import DATA, backdrop, needs_data, scene
from tests.videos import detail_left

FPS = 10


class Screen(list):
    """Stands in for a video file."""

    def write(self, pixels, timestamp):
        self.append(pixels)

    def close(self):
        pass


def result(number, frame, state=None, box=None):
    unused = {"aspect_ratio": 1, "warp": None, "scale": 1, "rejected_features": [], "confidence": 0.5}
    targets = [Target(id=1, state=state, box=box, velocity=Velocity(x=0, y=0), **unused)] if state else []
    size = {"height": frame.shape[0], "width": frame.shape[1]}
    timing = Timing(decode=0, track=0)
    return Result(frame=number, timestamp=number / FPS, targets=targets, events=[], timing_ms=timing, **size)


def blurred(scenes, states, detect_faces=False):
    """A coasting box stays where the face was last seen."""
    screen, reported = Screen(), None
    video = BlurredVideo(screen, Recipe.read().detecting(detect_faces))
    for number, ((frame, box), state) in enumerate(zip(scenes, states, strict=True)):
        reported = {"tracking": box, "coasting": reported}.get(state)
        video.write(SourceFrame(frame, None, ""), result(number, frame, state, reported))
    video.close()
    return screen


def leaks(scenes, shown):
    pairs = enumerate(zip(scenes, shown, strict=True))
    return [number for number, ((frame, box), out) in pairs if box and detail_left(frame, out, box) > 0.2]


def face(x, **pose):
    return scene(x, 120, 480, 240, **{"scale": 0.6} | pose)


def test_the_whole_head_is_blurred_and_the_rest_is_left():
    frame, box = face(100)
    (shown,) = blurred([(frame, box)], ["tracking"])
    hair = box.model_copy(update={"y": box.y - 20, "height": 20})
    assert max(detail_left(frame, shown, box), detail_left(frame, shown, hair)) < 0.2
    assert detail_left(frame, shown, face(300)[1]) > 0.8


def test_a_face_is_covered_in_the_seconds_before_it_was_confirmed():
    scenes = [face(60 + 6 * step) for step in range(50)]
    assert leaks(scenes, blurred(scenes, [None] * 45 + ["tracking"] * 5)) == []


def test_a_face_that_moves_on_is_covered_while_it_coasts_and_just_after_it_is_lost():
    scenes = [face(100 + 4 * step) for step in range(15)]
    assert leaks(scenes, blurred(scenes, ["tracking"] + ["coasting"] * 5 + ["lost"] * 9)) == []


def test_the_way_between_a_loss_and_a_recovery_is_covered_though_nothing_can_be_tracked_there():
    scenes = [face(100 + 3 * step) for step in range(70)]
    # Blank frames stop the tracing back from the recovery.
    scenes[-21:-1] = [(np.zeros_like(scenes[0][0]), None)] * 20
    assert leaks(scenes, blurred(scenes, ["tracking"] + ["lost"] * 68 + ["tracking"])) == []


def test_a_face_in_a_single_frame_is_covered_though_no_target_starts():
    empty = (backdrop(480, 240), None)
    scenes = [empty, face(100), empty, empty, face(380)]
    assert leaks(scenes, blurred(scenes, [None] * 5)) == [1, 4]
    assert leaks(scenes, blurred(scenes, [None] * 5, detect_faces=True)) == []


@pytest.mark.parametrize("roll", [-0.5, 0.5])
def test_a_tilted_face_is_covered_though_no_target_starts(roll):
    scenes = [face(100, roll=roll)] * 8
    assert detect_faces(scenes[0][0]) == []
    assert leaks(scenes, blurred(scenes, [None] * 8, detect_faces=True)) == []


@needs_data
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_face_in_profile_is_covered_though_no_target_starts(mirrored):
    [sequence] = find_sequences(DATA / "faces" / "DragonBaby")
    frame, (x, y, width, height) = (
        next(islice(sequence.source.frames(), 10, None)).pixels(),
        sequence.boxes[10],
    )
    if mirrored:
        frame, x = cv2.flip(frame, 1), frame.shape[1] - x - width
    scenes = [(frame, Box(x=x, y=y, width=width, height=height))] * 8
    assert detect_faces(frame) == []
    assert leaks(scenes, blurred(scenes, [None] * 8, detect_faces=True)) == []


def test_a_place_is_shown_again_some_time_after_its_face_has_gone():
    scenes = [face(100)] + [(backdrop(480, 240), None)] * 20
    shown = blurred(scenes, ["tracking"] + ["lost"] * 20)
    assert detail_left(scenes[-1][0], shown[-1], scenes[0][1]) > 0.8


def test_covers_follow_a_change_of_frame_size():
    frame, box = face(300)
    half = box.model_copy(update={name: value / 2 for name, value in box})
    scenes = [(cv2.resize(frame, None, fx=0.5, fy=0.5), half), (frame, box)] * 2
    assert leaks(scenes, blurred(scenes, [None, "tracking", "lost", "lost"])) == []


def test_a_face_that_is_half_out_of_the_frame_is_covered():
    frame, box = face(2)
    scenes = [(frame, box.model_copy(update={"x": 0, "width": box.x + box.width}))]
    assert leaks(scenes, blurred(scenes, ["tracking"])) == []


@pytest.mark.parametrize(("limit", "value"), [("_HELD_SECONDS", 1.0), ("_HELD_BYTES", 20_000)])
def test_only_so_many_frames_are_held_back(monkeypatch, limit, value):
    monkeypatch.setattr(blurring, limit, value)
    screen, frame = Screen(), backdrop(64, 48)
    video = BlurredVideo(screen, Recipe.read().detecting(False))
    for number in range(100):
        video.write(SourceFrame(frame, None, ""), result(number, frame))
    assert 80 < len(screen) < 100


@pytest.mark.parametrize("frames", [2, 20], ids=["at the end", "on the way"])
def test_frames_whose_covering_was_interrupted_are_never_written(monkeypatch, frames):
    (frame, box), screen = face(100), Screen()
    video = BlurredVideo(screen, Recipe.read().detecting(False))
    video.write(SourceFrame(frame, None, ""), result(0, frame))
    monkeypatch.setattr(Recipe, "session", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt), closing(video):
        video.write(SourceFrame(frame, None, ""), result(1, frame, "tracking", box))
        for number in range(2, frames):
            video.write(SourceFrame(frame, None, ""), result(number, frame))
    assert screen == []
