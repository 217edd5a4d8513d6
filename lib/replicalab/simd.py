"""A numba type for 16 single-precision numbers that travel together.

Arithmetic on `lanes` is written as on floats and always compiles to vector instructions: one on AVX-512,
two on AVX2, four on NEON. A plain number beside a vector is broadcast. Nothing here checks bounds.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


lanes = _Lanes("lanes")


def _vectors(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    for value, kind in zip(args, signature.args, strict=True):
        if kind != lanes:
            scalar = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_VECTOR(ir.Undefined), scalar, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, _INDICES([0] * WIDTH))
        yield value


def _elementwise(emit: Any) -> Any:
    """An intrinsic of one to four vectors or numbers, from `emit(builder, *vectors)`."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_vectors(context, builder, signature, args))

    typers = {
        1: lambda _, a: (lanes(a), codegen),
        2: lambda _, a, b: (lanes(a, b), codegen),
        4: lambda _, a, b, c, d: (lanes(a, b, c, d), codegen),
    }
    return intrinsic(typers[emit.__code__.co_argcount - 1])


def _arithmetic(name: str, instruction: str) -> None:
    apply = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    for operation in getattr(operator, name), getattr(operator, "i" + name):
        overload(operation, jit_options={"forceinline": True})(
            lambda a, b: (lambda a, b: apply(a, b)) if lanes in (a, b) else None
        )


for _names in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _arithmetic(*_names)

broadcast = _elementwise(lambda builder, a: a)
if_less = _elementwise(
    lambda builder, a, b, yes, no: builder.select(builder.fcmp_ordered("<", a, b), yes, no)
)
minimum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """`array.flat[offset : offset + WIDTH]` of a contiguous float32 array."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return (lanes(array, offset), codegen) if array.dtype == types.float32 else None


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return (types.void(array, offset, lanes), codegen) if array.dtype == types.float32 else None


@intrinsic
def lane_sum(_: Any, value: Any) -> Any:
    """The sum of a vector's lanes."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = args[0]
        for bit in 8, 4, 2, 1:
            partner = builder.shuffle_vector(total, total, _INDICES([i ^ bit for i in range(WIDTH)]))
            total = builder.fadd(total, partner)
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float32(lanes), codegen


@intrinsic(prefer_literal=True)
def registers(_: Any, size: Any, like: Any) -> Any:
    """Uninitialised room on the stack for `size` (a compile-time constant) values of the type of `like`.

    It is indexed like an array. Once the loops over it are unrolled it lives in registers.
    """

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(like), size=size.literal_value)

    return (types.CPointer(like)(size, like), codegen) if isinstance(size, types.IntegerLiteral) else None
