"""Sixteen float32 values, or eight float64 ones, that a kernel holds in registers as one.

numba vectorises a loop over an array, but keeps the array in memory, so a sum of many rows is
limited by its loads and stores. `Lanes` is LLVM's vector type, which compiles to the widest
instructions of any processor. It has +, − and *; a number beside it stands for every lane.
The functions here can be called from kernels only.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
WIDTH_64 = 8
Lanes = Any
"""For annotations. Python never sees such a value."""

_VECTORS = {
    types.float32: ir.VectorType(ir.FloatType(), WIDTH),
    types.float64: ir.VectorType(ir.DoubleType(), WIDTH_64),
}
_FAST = ["fast"]


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype = dtype


@register_model(_LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTORS[kind.dtype])


def _instruction(
    result: Callable[[Any], Any] = _LanesType, default: Any = types.float32
) -> Callable[[Callable[..., Any]], Any]:
    """Make a function for kernels from one that emits its LLVM instructions.

    That one gets the builder, and then a vector for each number or `Lanes`, and a pointer to a
    vector for each pair of a C-contiguous array and a tuple of indices. Arrays and `Lanes` must
    agree in their dtype, from which `result` makes the type of the result.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def generate(dtype: Any, context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            given = zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True)
            operands = [
                _pointer(context, builder, first, next(given))
                if isinstance(first[0], types.Array)
                else _vector(context, builder, dtype, *first)
                for first in given
            ]
            return emit(builder, *operands)

        def resolve(typing_context: Any, *kinds: Any) -> Any:
            dtypes = [kind.dtype for kind in kinds if isinstance(kind, types.Array | _LanesType)]
            dtype = dtypes[0] if dtypes else default
            layouts = {kind.layout for kind in kinds if isinstance(kind, types.Array)}
            if dtype not in _VECTORS or set(dtypes) - {dtype} or layouts - {"C"}:
                return None
            return result(dtype)(types.StarArgTuple.from_types(kinds)), partial(generate, dtype)

        return intrinsic(resolve)

    return define


def _vector(context: Any, builder: Any, dtype: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, _LanesType):
        return value
    number, vector = context.cast(builder, value, kind, dtype), _VECTORS[dtype]
    first = builder.insert_element(vector(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def _pointer(context: Any, builder: Any, array: Any, index: Any) -> Any:
    """Nothing checks the bounds, and a negative index does not count from the end."""
    indices = [
        context.cast(builder, value, kind, types.intp)
        for kind, value in zip(index[0], cgutils.unpack_tuple(builder, index[1]), strict=True)
    ]
    fields = context.make_array(array[0])(context, builder, array[1])
    element = cgutils.get_item_pointer(context, builder, array[0], fields, indices)
    return builder.bitcast(element, _VECTORS[array[0].dtype].as_pointer())


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    vector = operands[-1].type
    suffix = f"v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, operands, fastmath=_FAST)


@_instruction()
def fill(builder: Any, number: Any) -> Any:
    """``fill(number)``"""
    return number


@_instruction(default=types.float64)
def fill_64(builder: Any, number: Any) -> Any:
    """``fill_64(number)``"""
    return number


@_instruction()
def load(builder: Any, place: Any) -> Any:
    """``load(array, index)``: the values from this index on, along the last axis."""
    return builder.load(place, align=4)


@_instruction(lambda dtype: types.void)
def store(builder: Any, place: Any, lanes: Any) -> None:
    """``store(array, index, lanes)``"""
    builder.store(lanes, place, align=4)


@_instruction()
def where_positive(builder: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    """``where_positive(test, chosen, otherwise)``"""
    return builder.select(builder.fcmp_ordered(">", test, test.type(None)), chosen, otherwise)


@_instruction()
def maximum(builder: Any, first: Any, second: Any) -> Any:
    """``maximum(first, second)``"""
    return _call(builder, "maxnum", first.type, first, second)


@_instruction()
def minimum(builder: Any, first: Any, second: Any) -> Any:
    """``minimum(first, second)``"""
    return _call(builder, "minnum", first.type, first, second)


@_instruction()
def magnitude(builder: Any, lanes: Any) -> Any:
    """``magnitude(lanes)``"""
    return _call(builder, "fabs", lanes.type, lanes)


@_instruction(lambda dtype: dtype)
def largest(builder: Any, lanes: Any) -> Any:
    """``largest(lanes)``: a number."""
    return _call(builder, "vector.reduce.fmax", lanes.type.element, lanes)


@_instruction(lambda dtype: dtype)
def total(builder: Any, lanes: Any) -> Any:
    """``total(lanes)``: a number."""
    return _call(builder, "vector.reduce.fadd", lanes.type.element, lanes.type.element(0), lanes)


@_instruction(lambda dtype: types.intp)
def at_most(builder: Any, lanes: Any, bound: Any) -> Any:
    """``at_most(lanes, bound)``: an integer with a bit for each lane, set where that holds."""
    marks = builder.fcmp_ordered("<=", lanes, bound)
    return builder.zext(builder.bitcast(marks, ir.IntType(lanes.type.count)), cgutils.intp_t)


def _trailing_zeros(typing_context: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, _, values: builder.cttz(*values, cgutils.true_bit)


trailing_zeros: Any = intrinsic(_trailing_zeros)
"""``trailing_zeros(bits)``: the place of an integer's lowest set bit."""


def _define_arithmetic(function: Callable[..., Any], instruction: str) -> None:
    """Emit it in place: an overload would be compiled as a function for each pair of types."""

    def result(a: Any, b: Any) -> Any:
        vectors = {kind for kind in (a, b) if not isinstance(kind, types.Number)}
        kind = vectors.pop() if len(vectors) == 1 else None
        return kind if isinstance(kind, _LanesType) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype, given = signature.return_type.dtype, zip(signature.args, values, strict=True)
        operands = [_vector(context, builder, dtype, *operand) for operand in given]
        return getattr(builder, instruction)(*operands, flags=_FAST)

    type_callable(function)(lambda context: result)
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(function, *kinds)(generate)


for _verb in ("add", "sub", "mul"):
    _define_arithmetic(getattr(operator, _verb), f"f{_verb}")
    _define_arithmetic(getattr(operator, f"i{_verb}"), f"f{_verb}")
