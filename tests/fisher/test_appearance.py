import cv2
import numpy as np
import pytest
import skimage.data

from followspot.fisher import appearance as module
from followspot.fisher.appearance import Appearance
from followspot.geometry import Region
from followspot.imaging.frame import frame_from_array
from tests.footage import backdrop, head, scene


def view(*place, gain=1.0, **pose):
    image, box = scene(*place, **pose)
    return frame_from_array(cv2.convertScaleAbs(image, alpha=gain)), Region.from_box(box)


@pytest.fixture(scope="module")
def known():
    appearance = Appearance(seed=0)
    for x in range(300, 340, 8):
        appearance.learn(*view(x, 240))
    return appearance


@pytest.mark.parametrize("face", [True, False])
def test_the_target_is_known_elsewhere_smaller_darker_and_badly_boxed(known, face):
    frame, region = view(130, 150, scale=0.7, gain=0.5)
    assert known.similarity(frame, region._replace(x=region.x + 4, y=region.y - 4), face=face) > 0.5


def test_a_face_is_known_in_a_mirror(known):
    frame, region = view(320, 240)
    assert known.similarity(frame_from_array(frame.pixels[:, ::-1]), region) > 0.9


def test_a_rolled_target_is_known_by_its_roll(known):
    frame, region = view(320, 240, roll=0.8)
    assert known.similarity(frame, region, 0.8) > 0.9
    assert known.similarity(frame, region) < 0.5


@pytest.mark.parametrize("face", [True, False])
def test_a_stranger_the_background_and_blank_frames_in_its_place_are_not(known, face):
    stranger = cv2.resize(skimage.data.camera()[55:205, 165:290], head().shape[1::-1])
    frame, region = view(332, 240, picture=cv2.cvtColor(stranger, cv2.COLOR_GRAY2BGR))
    blanks = [np.full((480, 640), level, np.uint8) for level in (0, 255)]
    for other in [frame, *map(frame_from_array, [backdrop(), *blanks])]:
        assert 0 <= known.similarity(other, region, face=face) < 0.5


def test_nothing_is_known_before_the_first_view():
    assert Appearance(seed=0).similarity(*view()) == 0


def test_the_report_places_rectangles_on_the_box_and_on_the_shoulders(known):
    report = known.report()
    middles = np.array([[part.x + part.width / 2, part.y + part.height / 2] for (part,) in report.features])
    assert np.abs(middles[module._ZONES == module._BOX] - 0.5).max() < 0.5
    assert middles[module._ZONES == module._SHOULDERS, 1].min() > 1
    assert sum(report.weights) == pytest.approx(1, abs=1e-4)
    assert report.components == 4


def test_distances_match_a_plain_version():
    random = np.random.default_rng(0)
    values, templates, weights, cues, plain = (
        random.random(shape, np.float32) for shape in [(7, 32), (3, 7), 7, 2, 2]
    )
    expected = 0
    for cue, part in enumerate([np.s_[:3], np.s_[3:]]):
        v, t = values[part], templates[:, part, None]
        expected += cues[cue] * np.sqrt(
            weights[part] @ (v - t) ** 2 / (weights[part] @ (v**2 + t**2 + plain[cue]))
        )
    assert np.allclose(
        module._distances(values, templates, weights, np.int32([0, 3, 7]), cues, plain), expected
    )
