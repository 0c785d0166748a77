"""Each kernel of the correlation filter against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import ndimage

from followspot.correlation import colours, features, fourier, gradients, pose
from followspot.correlation.features import CELL, SIDE
from followspot.correlation.filter import SHAPE, learn_filter, respond, to_spectra
from followspot.correlation.fourier import GRID, MAP_SHAPE, SPECTRUM_SHAPE
from followspot.correlation.locator import Locator
from followspot.geometry import Region
from followspot.imaging.frame import frame_from_array
from followspot.imaging.patches import sample_colour
from tests.footage import scene

FRAME, FACE = frame_from_array(scene()[0]), Region.from_box(scene()[1])
PATCH = sample_colour(FRAME, FACE.grown(3), 0.0, SIDE, SIDE, False)
MAPS = np.random.default_rng(0).normal(size=(3, 2, *MAP_SHAPE)).astype(np.float32)


def as_complex(spectrum):
    return spectrum[..., 0, :] + 1j * spectrum[..., 1, :]


def forward(maps):
    return np.fft.rfft2(maps, axes=(-3, -2))


def back(spectra):
    return np.fft.irfft2(spectra, axes=(-3, -2))


def plain_votes(patch, cell, blur):
    grey = 22 * np.sqrt(np.tensordot([0.114, 0.587, 0.299], patch, 1) + 30)
    down, across = (ndimage.correlate1d(grey, [-1, 0, 1], axis, mode="nearest") for axis in (0, 1))
    off = np.arctan2(down, across)[..., None] - np.arange(16) * np.pi / 8
    votes = np.hypot(down, across)[..., None] * np.maximum(np.cos(off) - np.cos(1.3 * np.pi / 8), 0)
    votes = votes.reshape(len(grey) // cell, cell, -1, cell, 16).sum(axis=(1, 3))
    taps = np.array([blur, 1 - 2 * blur, blur])
    return ndimage.correlate(votes, np.outer(taps, taps)[..., None], mode="nearest")


def test_the_fourier_transform_and_its_inverse():
    spectrum, restored = np.empty(SPECTRUM_SHAPE, np.float32), np.empty(MAP_SHAPE, np.float32)
    fourier.transform(MAPS[0, 0], spectrum)
    np.testing.assert_allclose(as_complex(spectrum), forward(MAPS[0, 0]), atol=1e-3)
    fourier.invert(spectrum, restored)
    np.testing.assert_allclose(restored, MAPS[0, 0], atol=1e-4)


def test_smoothing():
    taps = np.array([0.2, 0.6, 0.2])
    plain = ndimage.correlate(MAPS[0, 0], np.outer(taps, taps)[..., None], mode="nearest")
    np.testing.assert_allclose(gradients.smooth(MAPS[0, 0], 0.2), plain, atol=1e-5)


def test_the_features():
    signed = plain_votes(PATCH, CELL, 0.12)
    unsigned = signed[..., :8] + signed[..., 8:]
    energy = ndimage.correlate((unsigned**2).sum(-1), np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="constant")
    gain = 1 / np.sqrt(energy + 3.6**2)[..., None]
    blue, green, red = PATCH.reshape(3, GRID, CELL, GRID, CELL).mean(axis=(2, 4))
    axes = np.dstack([(blue + green + red) / 6, red - green, (red + green) / 2 - blue])
    nearness = (((axes[:, :, None] - features._NAMES) ** 2).sum(-1) + 25**2) ** -2.0
    names = 0.6 * nearness / nearness.sum(-1, keepdims=True)
    fade = np.minimum(4 * np.hanning(GRID + 2)[1:-1], 1)
    plain = np.stack(
        [np.minimum(signed * gain, 0.4), np.dstack([0.7 * np.minimum(unsigned * gain, 0.4), names])]
    )
    np.testing.assert_allclose(features.describe(PATCH), plain * np.outer(fade, fade)[..., None], atol=1e-3)


def test_the_response_is_a_circular_correlation():
    weights, sample, _ = MAPS
    response = respond(to_spectra(weights), to_spectra(sample))
    for down, across in (0, 0), (3, -5), (-16, 15):
        plain = (weights * np.roll(sample, (-down, -across), axis=(1, 2))).sum()
        assert response[GRID // 2 + down, GRID // 2 + across] == pytest.approx(plain, abs=0.01)


def test_a_lesson_is_one_confined_step_of_whitened_descent():
    old, sample = 1e-4 * MAPS[0], forward(MAPS[1])
    shifts, cells = np.fft.fftfreq(GRID, 1 / GRID), np.arange(GRID) - (GRID - 1) / 2
    bell = np.exp(-((shifts - 2.5) ** 2 + (shifts[:, None] + 1) ** 2) / (2 * 1.5**2))
    gain = 1 / ((abs(sample) ** 2).sum(axis=(0, 3)) + 120)
    error = (np.fft.rfft2(bell) - (forward(old).conj() * sample).sum(axis=(0, 3))) * gain
    radii = (cells / (1.12 * 5)) ** 2 + (cells[:, None] / (1.12 * 3)) ** 2
    step = back(sample * error.conj()[..., None]) * (np.maximum(1 - radii**2 / 8, 0) ** 8)[..., None]
    effect = (forward(step).conj() * sample).sum(axis=(0, 3))
    length = (effect * error.conj()).real.sum() / (abs(effect) ** 2 * gain).sum()

    weights = to_spectra(old)
    assert weights.shape == SHAPE
    learn_filter(weights, to_spectra(MAPS[1]), 2.5, -1.0, 10.0, 6.0, 1.5, 0.4)
    np.testing.assert_allclose(back(as_complex(weights)), old + 0.4 * length * step, atol=1e-6)


def test_the_colour_table_and_its_scores():
    bins, table = colours.quantise(PATCH), np.full((2, colours.BINS), 1 / colours.BINS, np.float32)
    np.testing.assert_array_equal(bins, np.tensordot([256, 16, 1], PATCH // 16, 1))

    cells = (np.arange(0, SIDE, 2) + 0.5) / CELL - GRID / 2
    u, v = np.meshgrid((cells - 1) / 4, (cells + 2) / 5)
    reach = np.maximum(abs(u), abs(v))
    weights = np.maximum(1 - u * u - v * v, 0), (reach > 1) & (reach < 2.5)
    counts = np.array([np.bincount(bins[::2, ::2].ravel(), w.ravel(), colours.BINS) for w in weights])
    plain = 0.25 * table + 0.75 * counts / counts.sum(axis=1, keepdims=True)
    colours.learn_colours(table, bins, 1.0, -2.0, 8.0, 10.0, 0.75)
    np.testing.assert_allclose(table, plain, atol=1e-5)

    chances = ((plain[0] + 5e-4) / (plain.sum(axis=0) + 15e-4))[bins]
    corners = chances.reshape(GRID, CELL, GRID, CELL)[:, :: CELL - 1, :, :: CELL - 1].mean(axis=(1, 3))
    scores = colours.colour_scores(table, bins, 8.0, 10.0)
    for row, column in (16, 16), (7, 22), (1, 30):
        box = corners[max(row - 5, 0) : row + 5, max(column - 4, 0) : column + 4]
        assert scores[row, column] == pytest.approx(box.mean(), abs=1e-4)


def test_the_outlines():
    votes = plain_votes(sample_colour(FRAME, FACE.grown(1.7), 0.0, 64, 64, False), 2, 0.15)
    roots = np.sqrt(votes / (votes.sum(-1, keepdims=True) + 3))
    outlines = pose.map_outlines(FRAME, FACE, 0.0)
    np.testing.assert_allclose(outlines, roots - roots.mean(-1, keepdims=True), atol=5e-3)

    templates, points = pose.PoseTemplates(), (np.arange(12) - 5.5) * 32 / 1.7 * 1.1 / 12
    templates.learn(outlines, (0.1, 0.0, 0.0), pose.SIZE, 0.5)
    for template, log_size in zip(
        templates.templates[pose.SIZE], 0.1 + pose.STEPS[pose.SIZE] * np.array([-0.5, 0.5]), strict=True
    ):
        places = np.meshgrid(*[15.5 + points * np.exp(log_size)] * 2, np.arange(16), indexing="ij")
        plain = ndimage.map_coordinates(outlines, places, order=1).ravel()
        np.testing.assert_allclose(template, 0.5 * plain / np.linalg.norm(plain), atol=1e-4)


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("axis", [pose.SIZE, pose.ASPECT, pose.ROLL])
def test_a_change_of_pose_is_measured(axis, sign):
    change, templates, none = sign * 0.06, pose.PoseTemplates(), (0.0, 0.0, 0.0)
    factor = np.exp(change)
    moved = [{"scale": factor}, {"scale": factor**-0.5, "squeeze": factor}, {"roll": change}][axis]
    templates.learn(pose.map_outlines(FRAME, FACE, 0.0), none, axis, 1.0)
    outlines = pose.map_outlines(frame_from_array(scene(**moved)[0]), FACE, 0.0)
    assert templates.measure(outlines, none, axis)[0] == pytest.approx(change, rel=0.5)


@pytest.mark.parametrize("shift", [(0, 0), (3.3, -7.5), (-60, 45)])
def test_the_locator_finds_a_shift_unless_another_target_is_there(shift):
    locator, (frame, box) = Locator(0.5), scene(320 + shift[0], 240 + shift[1])
    locator.start(FRAME, FACE)
    view, face = locator.view(frame_from_array(frame), FACE, 0.0), Region.from_box(box)
    assert locator.find(view, 2.0).region == pytest.approx(face, abs=2)
    assert locator.find(view, 2.0, [face]).region.overlap(face) < 0.6
