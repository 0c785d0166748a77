from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from followspot import Box, Session, SessionConfig
from followspot.errors import InvalidSettingsError
from followspot.trackers.cascade import CascadeSettings
from tests.footage import backdrop, overlap, paste, scene

both_presets = pytest.mark.parametrize("preset", ["tuned", "paper"])


def following(frame, box, **cascade):
    session = Session(SessionConfig(tracker="cascade", detect_faces=False, cascade=cascade))
    session.add_target(box)
    session.process(frame)
    return session


def walk(frames=30, **pose):
    return [scene(220 + 5 * step, 240 + 40 * np.sin(step / 8), **pose) for step in range(frames)]


def targets(session, frames):
    return [session.process(frame).targets[0] for frame in frames]


def last_of(shots, **cascade):
    """The target in the last frame, and its IoU."""
    target = targets(following(*shots[0], **cascade), [frame for frame, _ in shots[1:]])[-1]
    return target, overlap(target.box, shots[-1][1])


@both_presets
@pytest.mark.parametrize("scale", [0.4, 2.0])
def test_follows_a_moving_face(preset, scale):
    first, *rest = walk(scale=scale)
    session = following(*first, preset=preset)
    for frame, box in rest:
        (target,) = session.process(frame).targets
        assert target.state == "tracking" and target.confidence >= 0.5
        assert overlap(target.box, box) > 0.6
    assert target.velocity.x == pytest.approx(150, abs=60)


@both_presets
def test_follows_a_face_that_comes_closer(preset):
    target, held = last_of(
        [scene(scale=scale) for scale in [*np.geomspace(0.8, 1.6, 60), *[1.6] * 30]], preset=preset
    )
    assert held > 0.6
    assert target.scale == pytest.approx(2, rel=0.2)


def test_the_warp_follows_a_face_that_narrows():
    shots = [scene(squeeze=squeeze) for squeeze in np.geomspace(1, 0.3, 90)]
    (warped, held), (square, square_held) = (
        last_of(shots, preset="paper", warping=warping, selection={"rule": "off"})
        for warping in (True, False)
    )
    assert warped.state == "tracking" and warped.warp < 0.75
    assert square.warp == pytest.approx(1) and held > square_held


def test_follows_a_roll_unless_that_is_switched_off():
    shots = [scene(roll=roll) for roll in np.linspace(0, 1.1, 50)]
    assert last_of(shots)[0].state == "tracking"
    assert last_of(shots, roll_degrees=0, selection={"rule": "off"})[0].state != "tracking"


def test_a_loose_box_keeps_its_framing():
    frame, box = scene()
    loose = Box(x=box.x - 10, y=box.y - 30, width=box.width + 20, height=box.height + 30)
    tight, wide = (targets(following(frame, first), [frame] * 20)[-1].box for first in (box, loose))
    assert wide.height / tight.height == pytest.approx(loose.height / box.height, rel=0.1)
    assert tight.y - wide.y == pytest.approx(30, abs=8)


@both_presets
def test_coasts_then_is_lost_and_comes_back_with_its_id(preset):
    first, *rest = walk(10)
    session = following(*first, preset=preset)
    seen = targets(session, [frame for frame, _ in rest])[-1]
    gone = targets(session, [backdrop()] * 30)
    assert [target.state for target in gone[:14] + gone[17:]] == ["coasting"] * 14 + ["lost"] * 13
    assert gone[3].box.x > seen.box.x and gone[3].confidence < 0.5
    frame, box = scene(380, 220)
    back = targets(session, [frame] * 60)[-1]
    assert (back.id, back.state) == (seen.id, "tracking") and overlap(back.box, box) > 0.6


def test_a_box_on_no_face_has_no_warp_and_is_lost():
    target = targets(following(backdrop(), scene()[1]), [backdrop()] * 30)[-1]
    assert (target.state, target.warp) == ("lost", None)


def test_finds_and_follows_a_large_and_a_19_px_face_at_once():
    session = Session(SessionConfig(tracker="cascade", min_size=16))
    for step in range(45):
        frame = backdrop(320, 240)
        boxes = paste(frame, 90 + step, 130), paste(frame, 280 - step / 2, 50, scale=0.2)
        found = session.process(frame).targets
    assert sorted(target.id for target in found) == [1, 2]
    assert all(any(overlap(target.box, box) > 0.5 for target in found) for box in boxes)


def test_reports_its_counts_and_rejected_features():
    first, *rest = walk(50)
    session = following(*first)
    target = targets(session, [frame for frame, _ in rest])[-1]
    report = session.inspect_target(target.id).selection
    assert report.rejected_features == target.rejected_features != []
    assert np.shape(report.counts) == (2135, 4) and min(report.information) > 0 < report.accepted_windows


def test_a_snapshot_goes_on_the_same():
    first, *rest = walk(40)
    frames = [frame for frame, _ in rest] + [backdrop()] * 10
    session = following(*first)
    targets(session, frames[:20])
    assert targets(Session.restore(session.snapshot()), frames[20:]) == targets(session, frames[20:])


def test_sessions_on_threads_do_not_disturb_each_other():
    walks = [walk(20, scale=scale) for scale in (0.5, 0.8, 1.1, 1.4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(last_of, walks)) == list(map(last_of, walks))


def test_the_paper_preset_changes_defaults_and_not_what_is_given():
    settings = CascadeSettings(preset="paper", roll_degrees=5, selection={"share": 0.1})
    assert (settings.roll_degrees, settings.least_support) == (5, None)
    assert (settings.selection.rule, settings.selection.share) == ("variance", 0.1)


@pytest.mark.parametrize("settings", [{"radius": 13}, {"preset": "paper", "selection": 3}, {"warp": True}])
def test_bad_settings_are_named(settings):
    with pytest.raises(InvalidSettingsError, match=list(settings)[-1]):
        SessionConfig(cascade=settings)
