"""How the simulator's kernels, which take large tuples of arrays, are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

from llvmlite.ir import IRBuilder
from numba import njit, types
from numba.extending import intrinsic

Function = TypeVar("Function")


def helper(function: Function) -> Function:
    """As `inlined`, but only kernels may call it. An entry from Python takes long to compile."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    compiler = njit(error_model="numpy", fastmath=False, forceinline=True, **options)  # type: ignore[call-overload]
    return cast(Function, compiler(function))


@intrinsic
def _never_inline(typing_context: object) -> tuple[object, Callable[..., None]]:
    def mark(context: object, builder: IRBuilder, signature: object, arguments: object) -> None:
        builder.function.attributes.discard("alwaysinline")
        builder.function.attributes.add("noinline")

    return types.void(), mark


never_inline = cast(Callable[[], None], _never_inline)
"""Called first in a `helper`, it keeps a hot loop from sharing its caller's registers."""
