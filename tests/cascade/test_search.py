import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import map_coordinates

from followspot.cascade.model import default_cascade, make_cascade
from followspot.cascade.search import _DETAIL, make_poses, search, spread_poses, surroundings
from followspot.geometry import Region
from followspot.imaging.frame import frame_from_array
from tests.cascade.plain import photo, random_stages, stages_passed
from tests.footage import backdrop, scene

CASCADE = default_cascade()
WARPED, SQUARE = spread_poses(1.15, 1.25, 0.2, 3), spread_poses(1.15, 1.0, 0.2, 3)


def face(**pose):
    frame, box = scene(**pose)
    return frame_from_array(frame), CASCADE.window_round(Region.from_box(box))


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_a_plain_cascade_on_warped_windows(seed):
    random, (width, height), radius = np.random.default_rng(seed), (14, 18), 2
    stages = random_stages(random, width, height)
    cascade, frame = make_cascade(width, height, stages), frame_from_array(photo())
    scales, aspects = np.exp(random.uniform(-0.3, 0.3, (2, 32)))
    rolls, shifts = random.uniform(-0.4, 0.4, 32), random.uniform(-1, 1, (32, 2)) @ [1, 1j]
    poses, window = make_poses(scales, aspects, rolls, shifts), Region(225.0, 115.0, 70.0, 90.0)

    # Points are complex numbers, in pixels of the plain window from its centre.
    patch = surroundings(cascade, frame, window, 0.0, poses, radius)[..., 0].astype(float)
    across, down = (np.arange(side + 2 * radius) - (side + 2 * radius - 1) / 2 for side in (width, height))
    passed, centres = [], []
    for scale, aspect, roll, shift in zip(scales, aspects, rolls, shifts, strict=True):
        grid = (across * aspect**0.5 + 1j * down[:, None] / aspect**0.5) * scale * np.exp(1j * roll) + shift
        rows, columns = (
            _DETAIL * part + (side - 1) / 2
            for part, side in zip((grid.imag, grid.real), patch.shape, strict=True)
        )
        windows = sliding_window_view(map_coordinates(patch, [rows, columns], order=1), (height, width))
        passed.append(stages_passed(stages, windows[::2, ::2], 2.0))
        centres.append(sliding_window_view(grid, (height, width))[::2, ::2].mean(axis=(2, 3)))
    weights = 2.0 ** (np.array(passed) - len(stages))
    centre, by_pose = np.average(centres, weights=weights) * 5, weights.sum(axis=(1, 2))

    found = search(cascade, frame, window, 0.0, poses, radius)
    assert found.accepted == pytest.approx((weights == 1).sum(), abs=1)
    assert (found.support, found.depth) == (pytest.approx(weights.sum(), abs=1), np.max(passed))
    assert found.window[:2] == pytest.approx((225 + centre.real, 115 + centre.imag), abs=0.2)
    assert found.window.size / window.size == pytest.approx(
        np.exp(np.average(np.log(scales), weights=by_pose)), 0.01
    )
    assert found.roll == pytest.approx(np.average(rolls, weights=by_pose), abs=0.01)


@pytest.mark.parametrize("scale", [0.25, 1.0, 2.0])
@pytest.mark.parametrize("roll", [0.0, -0.7])
def test_finds_a_face_from_beside_it(scale, roll):
    frame, window = face(scale=scale, roll=roll)
    found = search(CASCADE, frame, window.moved(18 * scale, -15 * scale, 0).grown(1.1), roll, WARPED, 6)
    assert found.accepted >= 8
    assert found.window.overlap(window) > 0.75
    assert found.roll == pytest.approx(roll, abs=0.15)


def test_a_warped_window_accepts_a_face_that_no_square_one_does():
    frame, window = face(squeeze=0.3)
    squeezed = window.reshaped(0, math.log(0.4))
    assert search(CASCADE, frame, window, 0.0, SQUARE, 4).accepted == 0
    assert search(CASCADE, frame, squeezed, 0.0, WARPED, 4).accepted >= 8


def test_stops_at_enough():
    frame, window = face()
    assert (
        1
        <= search(CASCADE, frame, window, 0.0, WARPED, 4, 1).accepted
        < search(CASCADE, frame, window, 0.0, WARPED, 4).accepted
    )


@pytest.mark.parametrize(
    "window",
    [(320, 240, 90, 90), (-500, 9000, 50, 50), (0, 0, 1e6, 1e6), (639, 479, 0.01, 0.01), (9, 9, 1, 4000)],
)
@pytest.mark.parametrize("radius", [-1, 1, 99])
def test_finds_nothing_anywhere_in_or_off_an_empty_scene(window, radius):
    found = search(CASCADE, frame_from_array(backdrop()), Region(*map(float, window)), 0.3, WARPED, radius)
    assert found.accepted == 0
    assert np.isfinite([*found.window, found.roll, found.support]).all()


def test_each_group_of_poses_spans_the_range_and_centres_on_the_plain_window():
    log_widths, log_heights, rolls = WARPED.groups[:, -3:].transpose(1, 0, 2)
    limits = math.log(1.15), math.log(1.25), 0.2
    for values, limit in zip(
        ((log_widths + log_heights) / 2, log_widths - log_heights, rolls), limits, strict=True
    ):
        np.testing.assert_allclose(np.sort(values), [np.linspace(-limit, limit, 16)] * 3, atol=1e-6)
