"""Sixteen float32 values that a kernel holds in registers and computes on as one.

numba vectorises a loop over an array, but keeps the array in memory, so a sum of many rows is
limited by its loads and stores. `Lanes` is LLVM's vector type, which compiles to the widest
instructions of any processor. It has +, − and *; a number beside it stands for every lane.
The functions here can be called from kernels only.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
Lanes = Any
"""For annotations. Python never sees such a value."""

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_FAST = ["fast"]


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function for kernels from one that emits its LLVM instructions.

    That one gets the builder, and then a vector for each number or `Lanes`, and a pointer to a
    vector for each pair of a C-contiguous float32 array and a tuple of indices.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            given = zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True)
            operands = [
                _pointer(context, builder, first, next(given))
                if isinstance(first[0], types.Array)
                else _vector(context, builder, *first)
                for first in given
            ]
            return emit(builder, *operands)

        def resolve(typing_context: Any, *kinds: Any) -> Any:
            arrays = [kind for kind in kinds if isinstance(kind, types.Array)]
            if any(kind.dtype != types.float32 or kind.layout != "C" for kind in arrays):
                return None
            return result(types.StarArgTuple.from_types(kinds)), generate

        return intrinsic(resolve)

    return define


def _vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _pointer(context: Any, builder: Any, array: Any, index: Any) -> Any:
    """Nothing checks the bounds, and a negative index does not count from the end."""
    indices = [
        context.cast(builder, value, kind, types.intp)
        for kind, value in zip(index[0], cgutils.unpack_tuple(builder, index[1]), strict=True)
    ]
    fields = context.make_array(array[0])(context, builder, array[1])
    element = cgutils.get_item_pointer(context, builder, array[0], fields, indices)
    return builder.bitcast(element, _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, operands, fastmath=_FAST)


@_instruction(_LANES)
def fill(builder: Any, number: Any) -> Any:
    """``fill(number)``"""
    return number


@_instruction(_LANES)
def load(builder: Any, place: Any) -> Any:
    """``load(array, index)``: the values from this index on, along the last axis."""
    return builder.load(place, align=4)


@_instruction(types.void)
def store(builder: Any, place: Any, lanes: Any) -> None:
    """``store(array, index, lanes)``"""
    builder.store(lanes, place, align=4)


@_instruction(_LANES)
def where_positive(builder: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    """``where_positive(test, chosen, otherwise)``"""
    return builder.select(builder.fcmp_ordered(">", test, _VECTOR(None)), chosen, otherwise)


@_instruction(_LANES)
def maximum(builder: Any, first: Any, second: Any) -> Any:
    """``maximum(first, second)``"""
    return _call(builder, "maxnum", _VECTOR, first, second)


@_instruction(_LANES)
def minimum(builder: Any, first: Any, second: Any) -> Any:
    """``minimum(first, second)``"""
    return _call(builder, "minnum", _VECTOR, first, second)


@_instruction(_LANES)
def magnitude(builder: Any, lanes: Any) -> Any:
    """``magnitude(lanes)``"""
    return _call(builder, "fabs", _VECTOR, lanes)


@_instruction(types.float32)
def largest(builder: Any, lanes: Any) -> Any:
    """``largest(lanes)``: a number."""
    return _call(builder, "vector.reduce.fmax", ir.FloatType(), lanes)


@_instruction(types.float32)
def total(builder: Any, lanes: Any) -> Any:
    """``total(lanes)``: a number."""
    return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), lanes)


def _define_arithmetic(function: Callable[..., Any], name: str) -> None:
    compute = _instruction(_LANES)(lambda builder, a, b: getattr(builder, name)(a, b, flags=_FAST))

    @overload(function, jit_options={"forceinline": True})
    def choose(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return compute(a, b)

        return implementation if _LANES in (a, b) else None


for _verb in ("add", "sub", "mul"):
    _define_arithmetic(getattr(operator, _verb), f"f{_verb}")
    _define_arithmetic(getattr(operator, f"i{_verb}"), f"f{_verb}")
