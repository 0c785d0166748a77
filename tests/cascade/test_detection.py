from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from followspot import detect_faces
from followspot.cascade.detection import accepted_windows
from followspot.cascade.model import default_cascade
from followspot.errors import FrameTooLargeError, InvalidSettingsError, UndecodableFrameError
from tests.benchmarks.detection import OpenCv, every, matched
from tests.footage import backdrop, jpeg, needs_data, overlap, paste, scene
from tests.head_pose import stills


def group_photo():
    frame = backdrop()
    places = (130, 230, 1.6), (380, 120, 0.9), (540, 100, 0.5), (400, 380, 0.3), (540, 340, 0.7)
    return frame, [paste(frame, x, y, scale) for x, y, scale in places]


def test_finds_each_face_once_as_opencv_does():
    frame, boxes = group_photo()
    faces = detect_faces(frame)
    assert len(faces) == matched(boxes, faces) == matched(OpenCv()(frame), faces) == len(boxes)


def test_accepts_the_windows_that_opencv_does():
    grey = cv2.cvtColor(group_photo()[0], cv2.COLOR_BGR2GRAY)
    theirs = OpenCv().classifier.detectMultiScale(grey, 1.1, 0, minSize=(24, 24)).astype(float)
    theirs[:, :2] += theirs[:, 2:] / 2
    ours = accepted_windows(default_cascade(), grey, 1.1, 24)
    same = np.abs(ours[:, None] - theirs).max(axis=2) < 1.1  # OpenCV rounds to whole pixels
    assert len(theirs) > 100
    assert same.any(axis=0).mean() > 0.9
    assert same.any(axis=1).mean() > 0.9


@needs_data
def test_finds_what_opencv_finds_in_real_pictures():
    opencv = OpenCv()
    images = [*every("faces/David", 12), *(still.pixels() for still in stills()[::12])]
    theirs = list(map(opencv, images))
    assert sum(map(len, theirs)) > 40
    assert sum(map(matched, theirs, map(detect_faces, images))) >= 0.95 * sum(map(len, theirs))


def test_takes_bytes_grey_and_strided_arrays():
    frame, box = scene()
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    for image in (jpeg(frame), memoryview(jpeg(frame)), grey, np.asfortranarray(grey), frame[..., ::-1]):
        (face,) = detect_faces(image)
        assert overlap(face, box) > 0.7


def test_min_size_leaves_out_small_faces_and_goes_below_the_window():
    assert len(detect_faces(group_photo()[0], min_size=120)) == 1
    small, box = scene(100, 80, 200, 160, scale=0.18)
    assert detect_faces(small) == []
    assert matched([box], detect_faces(small, min_size=12)) == 1


@pytest.mark.parametrize("scale_step", [1.02, 1.2, 1.3])
def test_other_scale_steps(scale_step):
    frame, box = scene(160, 120, 320, 240)
    assert matched([box], detect_faces(frame, scale_step)) == 1


@pytest.mark.parametrize("shape", [(1, 1), (19, 500), (500, 20), (24, 24), (480, 640)])
def test_no_face_in_an_empty_picture_of_any_size(shape):
    assert detect_faces(backdrop(*shape[::-1])) == []


@pytest.mark.parametrize(
    "setting", [{"scale_step": 1.0}, {"scale_step": np.nan}, {"min_size": 0}, {"min_size": np.inf}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InvalidSettingsError, match=next(iter(setting))):
        detect_faces(backdrop(), **setting)


@pytest.mark.parametrize("image", [b"", b"text", np.zeros((30, 30)), None, "photo.jpg", 10**12])
def test_what_is_not_a_picture_is_refused(image):
    with pytest.raises(UndecodableFrameError):
        detect_faces(image)


def test_threads_share_a_cascade():
    frames = [scene(100 + 8 * step, 120, 320, 240, scale=0.5 + step / 20)[0] for step in range(12)] * 3
    alone = list(map(detect_faces, frames))
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(detect_faces, frames)) == alone
    assert all(alone)


def test_min_windows_sets_how_sure_a_face_must_be():
    frame, _ = scene()
    assert [len(detect_faces(frame, min_windows=least)) for least in (6, 1000)] == [1, 0]
    with pytest.raises(InvalidSettingsError, match="min_windows"):
        detect_faces(frame, min_windows=0)


def test_a_picture_that_min_size_would_enlarge_past_the_limit_is_refused():
    with pytest.raises(FrameTooLargeError, match="with min_size 8, the limit is 40000000 pixels"):
        detect_faces(np.zeros((7000, 7000), np.uint8), min_size=8)
