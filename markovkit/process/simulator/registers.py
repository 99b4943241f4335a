"""Keeping a hot loop out of its caller, where it would have to share the registers."""

from collections.abc import Callable
from typing import cast

from llvmlite.ir import IRBuilder
from numba import types
from numba.extending import intrinsic


@intrinsic
def _never_inline(typing_context: object) -> tuple[object, Callable[..., None]]:
    def mark(context: object, builder: IRBuilder, signature: object, arguments: object) -> None:
        builder.function.attributes.discard("alwaysinline")  # inherited from an inlined caller
        builder.function.attributes.add("noinline")

    return types.void(), mark


never_inline = cast(Callable[[], None], _never_inline)
"""Call this first in a `kernel`."""
