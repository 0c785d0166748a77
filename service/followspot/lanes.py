"""Sixteen numbers in one SIMD value, for use inside kernels.

LLVM's loop vectoriser gives up on short loops and on arrays that might overlap, which is most of what a
tracker does. `Lanes` states the vector outright, and LLVM maps it to AVX-512, AVX2 or NEON registers.

Lanes hold float32 or int32. They have `+ - * /`, `abs`, unary minus, comparisons (which give masks) and
`&` and `|` on masks. A scalar on either side of an operator is spread over all lanes.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

Lanes: TypeAlias = Any  # exists only inside kernels


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(name=f"Lanes({element})")


_INT = ir.IntType(32)
_FLOATS, _INTS, _MASK = (_LanesType(element) for element in (types.float32, types.int32, types.boolean))
_VECTORS = {
    _FLOATS: ir.VectorType(ir.FloatType(), LANES),
    _INTS: ir.VectorType(_INT, LANES),
    _MASK: ir.VectorType(ir.IntType(1), LANES),
}


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, _VECTORS[lanes])


def _indices(values: Any) -> Any:
    return ir.Constant(_VECTORS[_INTS], list(values))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _LanesType) -> Any:
    if isinstance(kind, _LanesType):
        return value
    blank = ir.Constant(_VECTORS[lanes], ir.Undefined)
    scalar = context.cast(builder, value, kind, lanes.element)
    first = builder.insert_element(blank, scalar, _INT(0))
    return builder.shuffle_vector(first, blank, _indices([0] * LANES))


def _common(*kinds: Any) -> _LanesType | None:
    found = {kind for kind in kinds if isinstance(kind, _LanesType)}
    return found.pop() if len(found) == 1 else None


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, count: int = LANES) -> Any:
    """Points at `count` elements from a flat index, checked when numba's bounds checks are on."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    start = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), count)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _lanes_of(array: Any) -> _LanesType:
    if array.layout != "C":
        raise TypeError("Lanes need a C-contiguous array.")
    return {types.float32: _FLOATS, types.int32: _INTS, types.uint8: _INTS}[array.dtype]


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(typer)  # type: ignore[no-any-return]


@_operation
def load(_: Any, array: Any, start: Any) -> Any:
    """Sixteen elements of a float32, int32 or uint8 array of any shape, from a flat index."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_address(context, builder, signature, arguments), align=1)
        return builder.zext(value, _VECTORS[_INTS]) if array.dtype == types.uint8 else value

    return _lanes_of(array)(array, start), emit


@_operation
def load_pairs(_: Any, array: Any, start: Any) -> Any:
    """Thirty-two elements of a uint8 array, two to a lane, with the first of each pair in the lowest byte."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = builder.load(_address(context, builder, signature, arguments, 2 * LANES), align=1)
        return builder.zext(builder.bitcast(pairs, ir.VectorType(ir.IntType(16), LANES)), _VECTORS[_INTS])

    return _lanes_of(array)(array, start), emit


@_operation
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        narrow = array.dtype == types.uint8
        builder.store(
            builder.trunc(arguments[2], address.type.pointee) if narrow else arguments[2], address, 1
        )

    return types.none(array, start, _lanes_of(array)), emit


@_operation
def gather(_: Any, array: Any, indices: Any) -> Any:
    """The elements at sixteen flat indices. From uint8, each lane gets four bytes, lowest first."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, indices = arguments
        one, count = types.none(array, types.int32), 32 // array.dtype.bitwidth
        for lane in range(LANES if context.enable_boundscheck else 0):
            _address(context, builder, one, (source, builder.extract_element(indices, _INT(lane))), count)
        data = context.make_array(array)(context, builder, source).data
        # llvmlite's `gep` takes no vector of indices, so the instruction is given its vector type by hand.
        addresses = builder.gep(data, [_INT(0)])
        addresses.indices, addresses.type = [indices], ir.VectorType(data.type, LANES)
        result = _VECTORS[signature.return_type]
        operands = [addresses, _INT(1), _VECTORS[_MASK]([1] * LANES), result(ir.Undefined)]
        name = f"llvm.masked.gather.v{LANES}{result.element.intrinsic_name}.v{LANES}p0"
        return _call(builder, name, result, *operands)

    return _lanes_of(array)(array, _INTS), emit


@_operation
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line at a flat index. It is only a hint, and is harmless outside the array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        # For reading, into every level of the data cache.
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


@_operation
def spread(_: Any, value: Any) -> Any:
    """A float or an integer in every lane."""
    lanes = _FLOATS if isinstance(value, types.Float) else _INTS
    return lanes(value), lambda context, builder, _, values: _spread(
        context, builder, values[0], value, lanes
    )


@_operation
def lane_numbers(_: Any) -> Any:
    """0 to 15, as integers."""
    return _INTS(), lambda *_: _indices(range(LANES))


@_operation
def to_float(_: Any, value: Any) -> Any:
    return _FLOATS(_INTS), lambda _, builder, __, values: builder.sitofp(values[0], _VECTORS[_FLOATS])


@_operation
def to_int(_: Any, value: Any) -> Any:
    """Rounds towards zero. Clamp first: a value that does not fit has no defined result."""
    return _INTS(_FLOATS), lambda _, builder, __, values: builder.fptosi(values[0], _VECTORS[_INTS])


@_operation
def square_root(_: Any, value: Any) -> Any:
    name = f"llvm.sqrt.v{LANES}f32"
    return _FLOATS(_FLOATS), lambda _, builder, __, values: _call(builder, name, _VECTORS[_FLOATS], values[0])


def _rotation(distance: int) -> Callable[..., Any]:
    order = _indices((lane + distance) % LANES for lane in range(LANES))

    def typer(_: Any, value: Any) -> Any:
        return value(value), lambda _, builder, __, values: builder.shuffle_vector(
            values[0], values[0], order
        )

    return _operation(typer)


# Each lane takes the value of the one that many further on, round the end.
from_next, swap_halves, from_previous = _rotation(1), _rotation(LANES // 2), _rotation(-1)


@_operation
def total(_: Any, value: Any) -> Any:
    """The sum of all lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        add, sums = builder.fadd if value == _FLOATS else builder.add, arguments[0]
        for distance in (8, 4, 2, 1):
            sums = add(sums, builder.shuffle_vector(sums, sums, _indices(i ^ distance for i in range(LANES))))
        return builder.extract_element(sums, _INT(0))

    return value.element(value), emit


@_operation
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer whose bit i is lane i: zero when no lane is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(_MASK), emit


@_operation
def count(_: Any, mask: Any) -> Any:
    """How many of a mask's lanes are set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.ctpop(builder.bitcast(arguments[0], ir.IntType(LANES))), _INT)

    return types.int32(_MASK), emit


@_operation
def where(_: Any, mask: Any, if_set: Any, if_clear: Any) -> Any:
    """Picks lane by lane. Two scalars give floats."""
    lanes = _common(if_set, if_clear) or _FLOATS

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sides = (_spread(context, builder, arguments[i], signature.args[i], lanes) for i in (1, 2))
        return builder.select(arguments[0], *sides)

    return lanes(_MASK, if_set, if_clear), emit


_Emitter = Callable[[Any, Any, Any], Any]


def _binary(on_floats: _Emitter | None, on_ints: _Emitter | None, result: Any = None) -> Callable[..., Any]:
    def typer(_: Any, left: Any, right: Any) -> Any:
        lanes = _common(left, right)
        emitter = on_floats if lanes == _FLOATS else on_ints
        if lanes is None or emitter is None or (lanes != _FLOATS and types.float64 in (left, right)):
            return None

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            sides = (_spread(context, builder, arguments[i], signature.args[i], lanes) for i in (0, 1))
            return emitter(builder, *sides)

        return (result or lanes)(left, right), emit

    return _operation(typer)


def _comparison(symbol: str) -> tuple[_Emitter, _Emitter]:
    return (
        lambda builder, left, right: builder.fcmp_ordered(symbol, left, right),
        lambda builder, left, right: builder.icmp_signed(symbol, left, right),
    )


def _extreme(symbol: str) -> Callable[..., Any]:
    def picking(compare: _Emitter) -> _Emitter:
        return lambda builder, left, right: builder.select(compare(builder, left, right), left, right)

    on_floats, on_ints = _comparison(symbol)
    return _binary(picking(on_floats), picking(on_ints))


# Where the first argument is NaN, these give the second: clamping makes any value safe to index with.
maximum = _extreme(">")
minimum = _extreme("<")


def _define(implementation: Callable[..., Any], *operators: Callable[..., Any]) -> None:
    def apply(left: Any, right: Any) -> Any:
        return implementation(left, right)

    def typer(left: Any, right: Any) -> Any:
        return apply if _common(left, right) else None

    for each in operators:
        overload(each)(typer)


def _floating(name: str) -> _Emitter:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"])


_Builder = ir.IRBuilder
_define(_binary(_floating("fadd"), _Builder.add), operator.add, operator.iadd)
_define(_binary(_floating("fsub"), _Builder.sub), operator.sub, operator.isub)
_define(_binary(_floating("fmul"), _Builder.mul), operator.mul, operator.imul)
_define(_binary(_floating("fdiv"), None), operator.truediv, operator.itruediv)
_define(_binary(None, _Builder.and_), operator.and_, operator.iand)
_define(_binary(None, _Builder.or_), operator.or_, operator.ior)
_define(_binary(None, _Builder.lshr), operator.rshift)
for _symbol, _operator in {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}.items():
    _define(_binary(*_comparison(_symbol), result=_MASK), _operator)
_define(_binary(*_comparison("=="), result=_MASK), operator.eq)


def _negative(value: Any) -> Any:
    return 0 - value


def _absolute(value: Any) -> Any:
    return maximum(value, 0 - value)


overload(operator.neg, strict=False)(lambda value: _negative if _common(value) else None)
overload(abs, strict=False)(lambda value: _absolute if _common(value) else None)
