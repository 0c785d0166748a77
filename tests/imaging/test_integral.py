import numba
import numpy as np
import pytest

from followspot.imaging.integral import integrate, rectangle_sums
from followspot.lanes import LANES, store


@numba.njit
def sums(table, top, left, height, width):
    out, stride = np.empty(LANES, table.dtype), table.shape[1]
    store(out, 0, rectangle_sums(table, top * stride + left, width, height * stride))
    return out


def noise(rows, columns):
    return np.random.default_rng(0).integers(0, 256, (rows, columns), np.uint8)


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (3, 2), (7, 14), (7, 15), (20, 20), (33, 70)])
def test_the_table_holds_cumulative_sums_and_room_for_a_load_at_its_last_corner(rows, columns, power):
    grey = noise(rows, columns)
    table = integrate(grey, power)
    expected = np.pad((grey.astype(int) ** power).cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    np.testing.assert_array_equal(table[: rows + 1], expected)
    assert table.size >= expected.size - 1 + LANES


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
@pytest.mark.parametrize(("top", "left", "height", "width"), [(0, 0, 1, 1), (3, 5, 7, 2), (0, 0, 30, 25)])
def test_sixteen_neighbouring_rectangles_are_summed(top, left, height, width, dtype):
    grey = noise(30, 40)
    expected = [grey[top : top + height, x : x + width].sum() for x in range(left, left + LANES)]
    assert sums(integrate(grey, 1).astype(dtype), top, left, height, width).tolist() == expected


def test_a_table_that_wraps_around_still_gives_each_rectangles_sum():
    grey = noise(600, 600)
    table = integrate(grey, 2)
    assert table.min() < 0
    for top in range(0, 580, 20):
        expected = [(grey[top : top + 24, x : x + 24].astype(int) ** 2).sum() for x in range(560, 576)]
        assert sums(table, top, 560, 24, 24).tolist() == expected
