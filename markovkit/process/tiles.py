"""A tile is WIDTH floats, all float32 or all float64, that a kernel keeps in vector registers.

Numba vectorises a loop only through memory, which makes a long sum of short arrays several times
slower than it need be. Each function here is one or two LLVM instructions on a vector, entry by
entry, which LLVM splits to suit the processor. They work only inside kernels, and only guess.
"""

from collections.abc import Callable, Sequence
from typing import NewType, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature
from numba.extending import intrinsic, models, register_model
from numpy.typing import DTypeLike

WIDTH = 64

Tile = NewType("Tile", object)
Typed = tuple[Signature, Callable[..., object]]
Call = tuple[BaseContext, ir.IRBuilder, Signature, Sequence[ir.Value]]


def aligned(values: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """A copy that starts on a cache line, from where vector instructions read fastest."""
    room = np.empty(values.size + 16, dtype)
    copy = room[-room.ctypes.data % 64 // room.itemsize :][: values.size].reshape(values.shape)
    copy[:] = values
    return copy


class _Tile(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Tile({dtype})")


def _model(manager: models.DataModel, tile: _Tile) -> models.DataModel:
    entry = ir.FloatType() if tile.dtype == types.float32 else ir.DoubleType()
    return models.PrimitiveModel(manager, tile, ir.VectorType(entry, WIDTH))


register_model(_Tile)(_model)


def _address(call: Call) -> ir.Value:
    """Of array[at : at + WIDTH], where these are the first two arguments."""
    context, builder, signature, (array, at, *_) = call
    data = context.make_array(signature.args[0])(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), WIDTH)
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def _load(typing: object, array: types.Array, at: types.Type) -> Typed:
    """array[at : at + WIDTH], unchecked, for a contiguous array."""

    def generate(*call: *Call) -> ir.Value:
        return call[1].load(_address(call), align=4)

    return _Tile(array.dtype)(array, types.intp), generate


def _store(typing: object, array: types.Array, at: types.Type, tile: _Tile) -> Typed:
    def generate(*call: *Call) -> None:
        call[1].store(call[3][2], _address(call), align=4)

    return types.void(array, types.intp, _Tile(array.dtype)), generate


def _masked(typing: object, mask: types.Array, at: types.Type, tile: _Tile) -> Typed:
    """The tile where mask[at : at + WIDTH] is true, and zero elsewhere."""

    def generate(*call: *Call) -> ir.Value:
        _, builder, _, (_, _, entries) = call
        flags = builder.load(_address(call), align=1)
        is_kept = builder.icmp_unsigned("!=", flags, flags.type(None))
        return builder.select(is_kept, entries, entries.type(None))

    return tile(mask, types.intp, tile), generate


def _entrywise(instruction: str) -> Callable[[Tile, Tile], Tile]:
    def operation(typing: object, first: _Tile, second: _Tile) -> Typed:
        def generate(*call: *Call) -> ir.Value:
            # A product and a sum may fuse, which only spares a rounding.
            return getattr(call[1], instruction)(*call[3], flags=["contract"])

        return first(first, first), generate

    return cast(Callable[[Tile, Tile], Tile], intrinsic(operation))


# Calls omit the `typing` argument, which a type checker cannot know.
load = cast(Callable[[np.ndarray, int], Tile], intrinsic(_load))
store = cast(Callable[[np.ndarray, int, Tile], None], intrinsic(_store))
masked = cast(Callable[[np.ndarray, int, Tile], Tile], intrinsic(_masked))
add, subtract, multiply, divide = map(_entrywise, ("fadd", "fsub", "fmul", "fdiv"))
