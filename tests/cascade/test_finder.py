import math

import cv2
import numpy as np
import pytest

from followspot import Session
from followspot.cascade.change import CELLS, FRESH
from followspot.cascade.finder import MOST_WINDOWS, FaceFinder, FinderSettings
from followspot.cascade.model import default_cascade
from followspot.cascade.sweep import TILE_WORK, Schedule, sweep
from followspot.cascade.tiles import make_pyramid
from followspot.geometry import Region
from followspot.imaging.decoding import decode, read_header, reduction_for
from followspot.imaging.frame import frame_from_array
from tests.footage import backdrop, jpeg, other_head, overlap, paste, scene
from tests.session.stories import ids_on, play

FULL_HD = (1920, 1080)


def reductions_asked(**settings):
    """Over two seconds of large frames in which everything counts as changed, and a large face is taken."""
    picture, box = scene(960, 540, *FULL_HD, scale=3)
    data, finder = (
        jpeg(picture),
        FaceFinder(FinderSettings(change_threshold=-1, **settings), default_cascade(), 24),
    )
    frames = {reduction: decode(data, read_header(data), reduction) for reduction in (1, 2, 4)}
    for _ in range(60):
        reduction = min(reduction_for(finder.zoom_needed(*FULL_HD)), 4)
        finder.find(frames[reduction], 1 / 30, [Region.from_box(box)], free_zoom=1 / 4)
        yield reduction


def test_a_relaxed_finder_asks_for_detail_only_now_and_then():
    asked = list(reductions_asked())[1:]
    assert asked.count(4) > 0.7 * len(asked)
    assert min(asked) < 4


def test_a_finder_with_work_to_spare_asks_for_detail():
    asked = list(reductions_asked(relaxed_windows_per_second=MOST_WINDOWS, windows_per_second=6_000_000))
    assert asked.count(1) > len(asked) / 2


@pytest.mark.parametrize(("height", "place"), [(36, (1500, 300)), (64, (1200, 800)), (128, (1600, 600))])
def test_a_newcomer_before_a_still_camera_is_soon_found_in_large_frames(height, place):
    session, arrival = Session(), 20
    for frame in range(arrival + 30):
        picture = backdrop(*FULL_HD)
        paste(picture, 400 + 20 * np.sin(frame / 9), 540, 3.0)
        box = frame >= arrival and paste(picture, *place, height / 106, picture=other_head())
        if ids_on(session.process(jpeg(picture)), box):
            return
    pytest.fail("It was not found within a second.")


@pytest.mark.parametrize(
    "encode",
    [lambda picture: cv2.imencode(".png", picture)[1].tobytes(), lambda picture: with_exif(jpeg(picture))],
    ids=["PNG", "JPEG with EXIF"],
)
def test_frames_that_cannot_be_decoded_small_do_not_use_up_the_finders_work(encode):
    session, (picture, _) = Session(), scene(400, 540, 1921, 1081, scale=3.0)
    alone, box = encode(picture), paste(picture, 1500, 400, picture=other_head())
    assert ids_on(play(session, [alone] * 20 + [encode(picture)] * 10)[-1], box) == [2]


def with_exif(data):
    empty = b"Exif\0\0II*\0\x08" + bytes(9)
    return data[:2] + b"\xff\xe1" + (len(empty) + 2).to_bytes(2) + empty + data[2:]


class Sweeping:
    """A 640x480 picture of a face, whose tiles were all scanned a second ago."""

    def __init__(self):
        self.picture, self.box = scene(480, 360)
        self.pyramid = make_pyramid(640, 480, (20, 20), 1.7)
        tiles, self.changed_at = len(self.pyramid.tiles), np.zeros((3, CELLS, CELLS))
        self.scanned_at = np.full(tiles, 99.0)
        self.schedule = Schedule(
            100.0, self.scanned_at, np.zeros(tiles, np.float32), self.changed_at, 0.1, 0.5, 1.0
        )

    def run(self, work=math.inf, finest=0.0):
        frame, nobody = frame_from_array(self.picture), np.zeros((0, 4))
        return sweep(default_cascade(), frame, self.pyramid, self.schedule, nobody, finest, work)

    @property
    def scanned_scales(self):
        return self.pyramid.scales[self.scanned_at == 100]


def test_a_sweep_leaves_a_still_picture_alone():
    leads, spent, next_scale = Sweeping().run()
    assert (len(leads), spent, next_scale) == (0, 0, math.inf)


def test_a_sweep_gives_a_lead_where_a_face_has_come():
    sweeping = Sweeping()
    sweeping.changed_at[:, CELLS // 2 :, CELLS // 2 :] = 100
    leads, spent, _ = sweeping.run()
    _, _, x, y, scale = leads[leads[:, 1].argmax()]
    assert overlap(Region(x, y, 20 * scale, 20 * scale).to_box(), sweeping.box) > 0.5
    assert TILE_WORK < spent < sweeping.pyramid.windows


def test_a_sweep_that_is_short_of_work_takes_the_largest_windows():
    sweeping = Sweeping()
    sweeping.changed_at[:] = 100
    _, spent, next_scale = sweeping.run(work=5000.0)
    assert spent < sweeping.pyramid.windows / 4
    assert sweeping.scanned_scales.min() >= next_scale > sweeping.pyramid.scales.min()


def test_a_fresh_change_goes_before_a_lasting_one():
    sweeping = Sweeping()
    finest = sweeping.pyramid.scales == sweeping.pyramid.scales.min()
    sweeping.scanned_at[~finest] = 100
    sweeping.changed_at[:FRESH] = sweeping.changed_at[FRESH, -1, -1] = 100
    sweeping.run(work=1.0)
    assert np.flatnonzero(sweeping.scanned_at[finest] == 100).tolist() == [finest.sum() - 1]


def test_work_is_saved_up_for_an_urgent_tile_that_needs_more_detail():
    sweeping = Sweeping()
    sweeping.changed_at[:] = 100
    sweeping.scanned_at[-1] = 0
    _, spent, next_scale = sweeping.run(finest=2.0)
    assert (spent, next_scale) == (0, pytest.approx(1.7))
