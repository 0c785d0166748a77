"""Each kernel against a plain version."""

import numpy as np
import pytest

from followspot.fisher import channels
from followspot.fisher.discriminant import Discriminant, moments
from followspot.fisher.features import columns, combine, measure, printed_features
from followspot.fisher.model import likenesses
from followspot.fisher.templates import Templates, component_basis
from followspot.fisher.tuned import _rescore
from followspot.fisher.windows import draw, ring, square
from followspot.imaging.integral import integrate


@pytest.fixture
def random():
    return np.random.default_rng(0)


def floats(random, *shape):
    return random.normal(100, 20, shape).astype(np.float32)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=0)


@pytest.mark.parametrize("scattered", [False, True])
def test_features_are_weighted_sums_of_pixels(random, scattered):
    planes = random.integers(0, 256, (2, 36, 36), np.uint8)
    features = printed_features(random, 12, 20)._replace(channels=np.arange(12, dtype=np.int32) % 2)
    offsets = draw(random, ring(0, 8), 32) if scattered else square(8)
    expected = [
        [
            sum(
                weight * planes[channel, 8 + down + y :, 8 + across + x :][:height, :width].sum()
                for (x, y, width, height), weight in zip(rectangles, weights, strict=True)
            )
            for across, down in offsets.T
        ]
        for channel, rectangles, weights in zip(*features[1:], strict=True)
    ]
    assert np.allclose(measure(integrate(np.vstack(planes), 1), features, offsets), expected, atol=0.01)


def test_printed_features_are_sparse_rows_of_unit_length(random):
    features = printed_features(random, 100, 56)
    assert set(np.count_nonzero(features.weights, axis=1)) == {2, 3}
    assert np.allclose((features.weights**2).sum(axis=1), 1)
    assert (features.rectangles[..., :2] + features.rectangles[..., 2:]).max() <= 56


def test_columns_products_and_moments(random):
    values, rows, chosen = floats(random, 9, 48) + 1e4, floats(random, 3, 9), np.arange(3, 45, 2, np.int32)
    assert np.array_equal(columns(values, chosen)[:, :21], values[:, chosen])
    assert np.allclose(combine(rows, values), rows @ values)
    mean, variance = moments(values, chosen)
    assert np.allclose(mean, values[:, chosen].mean(axis=1))
    assert np.allclose(variance, values[:, chosen].astype(float).var(axis=1), rtol=1e-4)


def test_weights_follow_equation_3_1_and_blend_towards_the_new_ones(random):
    target, variance, negatives = floats(random, 9), floats(random, 9), floats(random, 9, 48)
    printed = (((target[:, None] - negatives) ** 2).mean(axis=1) + negatives.var(axis=1)) / variance
    discriminant = Discriminant(9, floor=0.0)
    discriminant.learn(target, variance, negatives, np.arange(48, dtype=np.int32), 0.85)
    assert np.allclose(discriminant.weights, 0.85 * printed / printed.sum() + 0.15 / 9, rtol=1e-3)


def test_the_ring_drops_its_oldest_template_for_a_blend():
    templates = Templates(3, 1)
    templates.seed(np.float32([[1, 2]]), np.float32([4]))
    templates.add(np.float32([8]), 0.75)
    assert templates.vectors.ravel().tolist() == [2, 4, 7]


def test_the_basis_projects_as_the_principal_components_do(random):
    templates = floats(random, 12, 40)
    templates[3] = (templates[0] + templates[1]) / 2
    components = np.linalg.svd(templates - templates.mean(axis=0))[2][:10]
    basis = component_basis(templates)
    assert np.allclose(basis.T @ basis, components.T @ components, atol=1e-4)
    assert not len(component_basis(np.ones((12, 40), np.float32)))


def test_likeness_is_a_cosine_and_components_add_to_it(random):
    template, background, scales = floats(random, 3, 30)
    values, basis = template[:, None] + floats(random, 30, 16) - 100, component_basis(floats(random, 5, 30))
    vectors, wanted = (
        unit((values - background[:, None]) * scales[:, None]),
        unit((template - background) * scales),
    )
    cosines = wanted @ vectors
    assert np.allclose(likenesses(values, template, background, scales), cosines, atol=1e-5)
    explained = ((basis @ (vectors - np.outer(wanted, cosines))) ** 2).sum(axis=0)
    assert np.allclose(
        _rescore(values, template, background, scales, basis), np.sqrt(cosines**2 + explained / 2), atol=1e-5
    )


def test_channels_are_contrasts_and_oriented_gradients(random):
    blue, green, red = colour = random.uniform(0, 255, (3, 32, 32)).astype(np.float32)
    grey = 0.114 * blue + 0.587 * green + 0.299 * red
    y, x = (2 * slope for slope in np.gradient(grey))
    slope, middle = np.hypot(x, y), np.s_[10:22, 8:24]
    level, scale = grey[middle].mean(), slope + slope[middle].mean() + 2
    signed = [
        (grey - level) / (grey + level + 2),
        (red - green) / (red + green + level / 4 + 2),
        (green - blue) / (green + blue + level / 4 + 2),
        x / scale,
        y / scale,
    ]
    nearness = np.abs(np.cos(np.arctan2(y, x) - np.radians([0, 45, 90, 135])[:, None, None]))
    edges = np.maximum(nearness - 0.5**0.5, 0) / (1 - 0.5**0.5) * slope / scale
    expected = np.concatenate([128 + 127 * np.array(signed), 255 * edges])
    planes = channels.split_channels(colour).reshape(channels.CHANNELS, 32, 32)
    assert np.abs(planes - expected)[:, 1:-1, 1:-1].max() <= 1.01
