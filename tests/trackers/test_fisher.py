import itertools

import numpy as np
import pytest

from followspot import Box, Session, SessionConfig
from followspot.errors import InvalidSettingsError
from followspot.offline.sequences import find_sequences
from tests.footage import DATA, backdrop, needs_data, overlap, scene

both_presets = pytest.mark.parametrize("preset", ["tuned", "paper"])


def following(frame, box, seed=0, **fisher):
    session = Session(SessionConfig(tracker="fisher", detect_faces=False, seed=seed, fisher=fisher))
    session.add_target(box)
    session.process(frame)
    return session


def walk(frames=30, scale=1.0):
    return [scene(220 + 5 * step, 240 + 40 * np.sin(step / 8), scale=scale) for step in range(frames)]


def targets(session, frames):
    return [session.process(frame).targets[0] for frame in frames]


@both_presets
@pytest.mark.parametrize("scale", [0.4, 2.0])
def test_follows_a_moving_face(preset, scale):
    first, *rest = walk(scale=scale)
    session = following(*first, preset=preset)
    for frame, box in rest:
        (target,) = session.process(frame).targets
        assert target.state == "tracking"
        assert overlap(target.box, box) > 0.6


@both_presets
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("after", ["backdrop", "cut", "black", "white"])
def test_notices_that_its_target_is_gone(preset, seed, after):
    first, *rest = walk(10)
    session = following(*first, seed, preset=preset)
    targets(session, [frame for frame, _ in rest])
    empty = {
        "backdrop": backdrop(),
        "cut": backdrop()[::-1],
        "black": backdrop() * 0,
        "white": backdrop() | 255,
    }
    states = [target.state for target in targets(session, [empty[after]] * 60)]
    assert "tracking" not in states[4:]
    assert states[-1] == "lost"


def test_finds_a_lost_target_somewhere_else():
    session = following(*scene(150, 200))
    assert targets(session, [backdrop()] * 20)[-1].state == "lost"
    frame, box = scene(450, 300)
    target = targets(session, [frame] * 60)[-1]
    assert target.state == "tracking"
    assert overlap(target.box, box) > 0.8


def test_a_still_face_stays_still_through_noise_and_a_change_of_exposure():
    frame, box = scene()
    noise = np.random.default_rng(0).normal(0, 4, (20, *frame.shape))
    gains = np.repeat([1, 0.5], 10)[:, None, None, None]
    for target in targets(following(frame, box), np.clip(frame * gains + noise, 0, 255).astype(np.uint8)):
        assert target.state == "tracking"
        assert np.hypot(target.box.x - box.x, target.box.y - box.y) < 1.5


@both_presets
@pytest.mark.parametrize("box", [(0, 0, 640, 480), (636, 476, 4, 4), (-20, 100, 500, 10)])
@pytest.mark.parametrize("contrast", [0, 1])
@pytest.mark.filterwarnings("error")
def test_odd_boxes_and_blank_pictures_give_finite_results(preset, box, contrast):
    frame = backdrop() * contrast
    session = following(frame, Box(**dict(zip(Box.model_fields, box, strict=True))), preset=preset)
    assert all(0 <= target.confidence <= 1 for target in targets(session, [frame] * 5))
    assert np.isfinite(session.inspect_target(1).fisher.weights).all()


@both_presets
def test_a_snapshot_goes_on_with_the_same_results(preset):
    first, *rest = walk(20)
    frames = [frame for frame, _ in rest]
    session = following(*first, preset=preset)
    targets(session, frames[:6])
    restored, later = Session.restore(session.snapshot()), frames[6:] + [backdrop()] * 10 + frames[-1:] * 10
    assert targets(restored, later) == targets(session, later)


def test_settings_override_the_preset_and_show_in_the_model():
    model = following(*scene(), preset="paper", template_count=5).inspect_target(1).fisher
    assert len(model.features) == len(model.weights) == 100
    assert (len(model.templates), model.components) == (5, 4)
    with pytest.raises(InvalidSettingsError, match="template_rate"):
        SessionConfig(fisher={"template_rate": 2})


@needs_data
def test_holds_david_for_the_first_hundred_frames():
    (david,) = find_sequences(DATA / "faces" / "David")
    first, *frames = (frame.image for frame in itertools.islice(david.source.frames(), 100))
    start, *labels = (Box(x=x, y=y, width=width, height=height) for x, y, width, height in david.boxes[:100])
    for target, label in zip(targets(following(first, start), frames), labels, strict=True):
        assert target.state == "tracking"
        assert overlap(target.box, label) > 0.4
