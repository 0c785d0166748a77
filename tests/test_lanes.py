"""Each operation on lanes, beside NumPy's."""

import operator
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from followspot import lanes
from followspot.jit import inlined
from followspot.lanes import LANES, gather, load, load_pairs, store

RANDOM = np.random.default_rng(0)
FLOATS = RANDOM.normal(0, 100, (2, LANES)).astype(np.float32)
INTS = RANDOM.integers(-(2**31), 2**31, (2, LANES), np.int32)
BYTES = RANDOM.integers(0, 256, 100, np.uint8)
FLOATS[1, 3], INTS[1, 3] = FLOATS[0, 3], INTS[0, 3]  # so that a tie is among the comparisons

either_kind = pytest.mark.parametrize("values", [FLOATS, INTS], ids=["floats", "ints"])


def evaluate(expression, values, dtype=None):
    """An expression of two rows of `values`, computed on lanes."""
    compute = inlined(expression)

    @numba.njit
    def run(values, out):
        store(out, 0, compute(load(values, 0), load(values, LANES)))

    out = np.zeros(LANES, dtype or values.dtype)
    run(values, out)
    return out


def same(found, expected):
    np.testing.assert_array_equal(found, expected)


@either_kind
@pytest.mark.parametrize(
    "expression",
    [
        lambda a, b: a + b,
        lambda a, b: a - b,
        lambda a, b: a * b,
        lambda a, b: 3 - a,
        lambda a, b: a * 7,
        lambda a, b: -a,
        lambda a, b: abs(a),
    ],
)
def test_arithmetic_is_numpys_and_integers_wrap_around(expression, values):
    same(evaluate(expression, values), expression(*values))


def test_floats_divide_and_have_roots():
    same(evaluate(lambda a, b: a / b, FLOATS), FLOATS[0] / FLOATS[1])
    same(evaluate(lambda a, _: lanes.square_root(abs(a)), FLOATS), np.sqrt(abs(FLOATS[0])))


def test_integers_mask_and_shift_in_zeros():
    same(evaluate(lambda a, b: (a & 255) | b, INTS), (INTS[0] & 255) | INTS[1])
    same(evaluate(lambda a, _: a >> 8, INTS), INTS[0].view(np.uint32) >> 8)


def test_an_operator_in_place_changes_only_its_own_name():
    def expression(a, b):
        before = a
        a += b
        a *= 2
        a -= before
        return a

    same(evaluate(expression, INTS), (INTS[0] + INTS[1]) * 2 - INTS[0])


@either_kind
@pytest.mark.parametrize("compare", [operator.lt, operator.le, operator.gt, operator.ge, operator.eq])
def test_a_comparison_gives_a_bit_for_each_lane(compare, values):
    found = evaluate(lambda a, b: lanes.spread(lanes.bits(compare(a, b))), values, np.int32)
    same(found, sum(int(flag) << lane for lane, flag in enumerate(compare(*values))))


@either_kind
def test_a_masks_lanes_are_counted(values):
    found = evaluate(lambda a, b: lanes.spread(lanes.count(a < b)), values, np.int32)
    same(found, np.count_nonzero(values[0] < values[1]))


@either_kind
def test_masks_combine_and_pick(values):
    a, b = values
    found = evaluate(lambda a, b: lanes.where((a > 0) & (b > 0) | (a < b), a, 5), values)
    same(found, np.where((a > 0) & (b > 0) | (a < b), a, 5))


@either_kind
def test_extremes(values):
    same(evaluate(lambda a, b: lanes.maximum(a, b), values), values.max(axis=0))
    same(evaluate(lambda a, b: lanes.minimum(a, b), values), values.min(axis=0))


def test_clamping_makes_any_float_an_index():
    wild = np.resize(np.float32([np.nan, np.inf, -np.inf, 1e30, -0.5, 3.9]), (2, LANES))
    found = evaluate(lambda a, _: lanes.to_int(lanes.minimum(lanes.maximum(a, 0.0), 9.0)), wild, np.int32)
    same(found, np.resize([0, 9, 0, 9, 0, 3], LANES))


def test_conversions_round_towards_zero():
    same(evaluate(lambda a, _: lanes.to_int(a), FLOATS, np.int32), np.trunc(FLOATS[0]))
    same(evaluate(lambda a, _: lanes.to_float(a), INTS, np.float32), INTS[0].astype(np.float32))


def test_lanes_are_numbered_and_rotate():
    same(evaluate(lambda a, _: lanes.lane_numbers(), INTS), np.arange(LANES))
    same(evaluate(lambda a, _: lanes.from_next(a), FLOATS), np.roll(FLOATS[0], -1))
    same(evaluate(lambda a, _: lanes.from_previous(a), FLOATS), np.roll(FLOATS[0], 1))
    same(evaluate(lambda a, _: lanes.swap_halves(a), INTS), np.roll(INTS[0], LANES // 2))


@either_kind
def test_the_total_is_the_sum(values):
    found = evaluate(lambda a, _: lanes.spread(lanes.total(a)), values)
    np.testing.assert_allclose(found, values[0].sum(dtype=values.dtype), rtol=1e-5)


@pytest.mark.parametrize(
    "expression", [lambda a, b: a * 0.5, lambda a, b: a / b, lambda a, b: a + lanes.to_float(b)]
)
def test_integers_are_never_mixed_with_floats_silently(expression):
    with pytest.raises(numba.TypingError):
        evaluate(expression, INTS)


@numba.njit
def copy(source, start, out, to):
    store(out, to, load(source, start))


@numba.njit
def copy_pairs(source, start, out):
    store(out, 0, load_pairs(source, start))


@numba.njit
def pick(source, indices, out):
    store(out, 0, gather(source, load(indices, 0)))


@pytest.mark.parametrize("source", [FLOATS, INTS, BYTES], ids=["floats", "ints", "bytes"])
def test_loads_and_stores_touch_sixteen_elements_at_any_flat_index(source):
    out, expected = np.ones((2, 5, 5), source.dtype)
    copy(source, 5, out, 3)
    expected.flat[3:19] = source.flat[5:21]
    same(out, expected)


def test_bytes_widen_without_a_sign_alone_or_in_pairs():
    out = np.zeros(LANES, np.int32)
    copy(BYTES, 1, out, 0)
    same(out, BYTES[1:17])
    copy_pairs(BYTES, 1, out)
    same(out, BYTES[1:33].view("<u2"))


def test_a_gather_takes_elements_or_runs_of_four_bytes():
    indices = RANDOM.integers(0, 2 * LANES, LANES, np.int32)
    for source in (FLOATS, INTS):
        out = np.zeros(LANES, source.dtype)
        pick(source, indices, out)
        same(out, source.flat[indices])
    pick(BYTES, indices, out)
    same(out, [BYTES[index : index + 4].view("<i4")[0] for index in indices])


def test_a_strided_array_is_refused():
    with pytest.raises(TypeError, match="contiguous"):
        copy(BYTES[::2], 0, np.zeros(LANES, np.int32), 0)


@inlined
def _load_inlined(source, start):
    return load(source, start)


@numba.njit(nogil=True, error_model="numpy")
def copy_inlined(source, start, out):
    store(out, 0, _load_inlined(source, start))


def step_over_each_end():
    """Every access is allowed at the first and last index that fit, and raises one further on."""
    out = np.zeros(LANES, np.int32)

    def gather_one(source, index):
        pick(source, np.int32([0] * 11 + [index] + [0] * 4), out)

    for access, last in [
        (lambda start: copy(INTS, start, out, 0), INTS.size - LANES),
        (lambda start: copy(BYTES, start, out, 0), BYTES.size - LANES),
        (lambda start: copy(INTS, 0, np.zeros(20, np.int32), start), 20 - LANES),
        (lambda start: copy_inlined(INTS, start, out), INTS.size - LANES),
        (lambda start: copy_pairs(BYTES, start, out), BYTES.size - 2 * LANES),
        (lambda index: gather_one(INTS, index), INTS.size - 1),
        (lambda index: gather_one(BYTES, index), BYTES.size - 4),
    ]:
        for inside, outside in [(0, -1), (last, last + 1)]:
            access(inside)
            with pytest.raises(IndexError):
                access(outside)


def test_numbas_bounds_checks_cover_loads_stores_and_gathers():
    code = "from tests.test_lanes import step_over_each_end; step_over_each_end()"
    variables = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    subprocess.run([sys.executable, "-c", code], env=variables, cwd=Path(__file__).parents[1], check=True)
