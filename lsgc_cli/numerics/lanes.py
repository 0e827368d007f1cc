"""`Lanes`, a SIMD vector type for numba, which holds sixteen float32 or eight float64 values.

numba vectorises a loop over an array, but keeps the array in memory, so the speed of a sum of many
rows is limited by loads and stores. A `Lanes` stays in registers. It is LLVM's vector type, which
compiles to the widest instructions that the processor has.

`Lanes` supports +, − and *. A plain number may stand wherever a `Lanes` can, and is then repeated
in every lane. For example, this kernel code adds up the first `WIDTH` columns of X::

    sums = fill(0)
    for i in range(len(X)):
        sums += load(X, (i, 0))
    store(out, (0,), sums)

The functions here can be called only from kernels, and nothing checks the bounds of their arrays.
Each is defined by the code that emits its LLVM instructions, so its docstring shows how to call it.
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
"""The number of float32 lanes. They take 64 bytes: one cache line, or one AVX-512 register."""
WIDTH_64 = 8
"""The number of float64 lanes in the same 64 bytes."""
Lanes = Any
"""The name of the type in annotations. Such a value exists only in compiled code."""

_VECTOR_TYPES = {
    types.float32: ir.VectorType(ir.FloatType(), WIDTH),
    types.float64: ir.VectorType(ir.DoubleType(), WIDTH_64),
}
"""The LLVM type of a `Lanes` of each numba dtype."""
_FAST_MATH = ["fast"]
"""LLVM's flags for fast floating-point arithmetic, which kernels use throughout."""


class _LanesType(types.Type):
    """The type by which numba's type inference knows a `Lanes`."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype = dtype


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    """Tells numba to represent a `Lanes` as an LLVM vector."""

    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR_TYPES[kind.dtype])


def _instruction(
    result: Callable[[Any], Any] = _LanesType, default: Any = types.float32
) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that turns an emitter of LLVM instructions into a function for kernels.

    The emitter receives llvmlite's builder, and then the kernel's arguments in this form:

    - a number or a `Lanes` arrives as a vector;
    - a C-contiguous array and the tuple of indices after it arrive as one pointer to a vector.

    All arrays and `Lanes` in a call must have the same dtype. If there are none, the dtype is
    `default`. `result` maps that dtype to the numba type that the call returns.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def generate(dtype: Any, context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            """Emit the instructions of one call, whose arguments numba has packed in a tuple."""
            values = cgutils.unpack_tuple(builder, packed[0])
            arguments = zip(signature.args[0], values, strict=True)
            operands = []
            for kind, value in arguments:
                if isinstance(kind, types.Array):
                    index_kind, index = next(arguments)
                    operands.append(_pointer(context, builder, kind, value, index_kind, index))
                else:
                    operands.append(_vector(context, builder, dtype, kind, value))
            return emit(builder, *operands)

        def resolve(typing_context: Any, *kinds: Any) -> Any:
            """Return the signature and code generator for these types, or None to refuse them."""
            dtypes = [kind.dtype for kind in kinds if isinstance(kind, types.Array | _LanesType)]
            dtype = dtypes[0] if dtypes else default
            arrays = [kind for kind in kinds if isinstance(kind, types.Array)]
            are_contiguous = all(array.layout == "C" for array in arrays)
            if dtype not in _VECTOR_TYPES or len(set(dtypes)) > 1 or not are_contiguous:
                return None
            return_type = result(dtype)
            signature = return_type(types.StarArgTuple.from_types(kinds))
            return signature, partial(generate, dtype)

        return intrinsic(resolve)

    return define


def _vector(context: Any, builder: Any, dtype: Any, kind: Any, value: Any) -> Any:
    """Return a value of the numba type `kind` as a vector. A number is copied to every lane."""
    if isinstance(kind, _LanesType):
        return value
    number = context.cast(builder, value, kind, dtype)
    vector = _VECTOR_TYPES[dtype]
    # In llvmlite, `vector(None)` is all zeros. Shuffling by zeros copies lane 0 to every lane.
    first = builder.insert_element(vector(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def _pointer(
    context: Any, builder: Any, array_kind: Any, array: Any, index_kind: Any, index: Any
) -> Any:
    """Return a pointer to the vector that starts at ``array[index]``.

    Nothing checks the bounds, and a negative index does not count from the end.
    """
    indices = [
        context.cast(builder, value, kind, types.intp)
        for kind, value in zip(index_kind, cgutils.unpack_tuple(builder, index), strict=True)
    ]
    fields = context.make_array(array_kind)(context, builder, array)
    element = cgutils.get_item_pointer(context, builder, array_kind, fields, indices)
    return builder.bitcast(element, _VECTOR_TYPES[array_kind.dtype].as_pointer())


def _call_llvm(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    """Emit a call of the LLVM intrinsic `name`, in its version for the last operand's type."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    vector = operands[-1].type
    suffix = f"v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, operands, fastmath=_FAST_MATH)


@_instruction()
def fill(builder: Any, number: Any) -> Any:
    """``fill(number)`` returns float32 lanes that all hold the number."""
    return number


@_instruction(default=types.float64)
def fill_64(builder: Any, number: Any) -> Any:
    """``fill_64(number)`` returns float64 lanes that all hold the number."""
    return number


@_instruction()
def load(builder: Any, pointer: Any) -> Any:
    """``load(array, index)`` returns the values from a tuple of indices on, along the last axis."""
    return builder.load(pointer, align=4)


@_instruction(lambda dtype: types.void)
def store(builder: Any, pointer: Any, lanes: Any) -> None:
    """``store(array, index, lanes)`` writes the lanes where `load` would read them."""
    builder.store(lanes, pointer, align=4)


@_instruction()
def where_positive(builder: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    """``where_positive(test, chosen, otherwise)`` is like ``np.where(test > 0, …)``."""
    return builder.select(builder.fcmp_ordered(">", test, test.type(None)), chosen, otherwise)


@_instruction()
def maximum(builder: Any, first: Any, second: Any) -> Any:
    """``maximum(first, second)`` returns the larger value in each lane."""
    return _call_llvm(builder, "maxnum", first.type, first, second)


@_instruction()
def minimum(builder: Any, first: Any, second: Any) -> Any:
    """``minimum(first, second)`` returns the smaller value in each lane."""
    return _call_llvm(builder, "minnum", first.type, first, second)


@_instruction()
def magnitude(builder: Any, lanes: Any) -> Any:
    """``magnitude(lanes)`` returns the absolute value of each lane."""
    return _call_llvm(builder, "fabs", lanes.type, lanes)


@_instruction(lambda dtype: dtype)
def largest(builder: Any, lanes: Any) -> Any:
    """``largest(lanes)`` returns the maximum of all lanes, as a number."""
    return _call_llvm(builder, "vector.reduce.fmax", lanes.type.element, lanes)


@_instruction(lambda dtype: dtype)
def total(builder: Any, lanes: Any) -> Any:
    """``total(lanes)`` returns the sum of all lanes, as a number."""
    return _call_llvm(
        builder, "vector.reduce.fadd", lanes.type.element, lanes.type.element(0), lanes
    )


@_instruction(lambda dtype: types.intp)
def at_most(builder: Any, lanes: Any, bound: Any) -> Any:
    """``at_most(lanes, bound)`` returns an integer whose bit i is set if lane i ≤ its bound."""
    mask = builder.fcmp_ordered("<=", lanes, bound)
    return builder.zext(builder.bitcast(mask, ir.IntType(lanes.type.count)), cgutils.intp_t)


def _trailing_zeros(typing_context: Any, bits: Any) -> Any:
    """Return the signature and code generator of `trailing_zeros` for the integer type `bits`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(*values, cgutils.true_bit)

    return bits(bits), generate


trailing_zeros: Any = intrinsic(_trailing_zeros)
"""``trailing_zeros(bits)`` returns the position of the lowest set bit of a non-zero integer."""


def _define_arithmetic(function: Callable[..., Any], instruction: str) -> None:
    """Make an operator, such as `operator.add`, work on `Lanes` as one LLVM instruction.

    The instruction is emitted in place. With numba's `overload`, a function would have to be
    compiled for each pair of types.
    """

    def result(a: Any, b: Any) -> Any:
        """Return the type of the result, or None unless exactly one type of `Lanes` takes part."""
        vectors = {kind for kind in (a, b) if not isinstance(kind, types.Number)}
        kind = vectors.pop() if len(vectors) == 1 else None
        return kind if isinstance(kind, _LanesType) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [
            _vector(context, builder, signature.return_type.dtype, kind, value)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return getattr(builder, instruction)(*operands, flags=_FAST_MATH)

    type_callable(function)(lambda context: result)
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(function, *kinds)(generate)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.iadd, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.isub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.imul, "fmul")
