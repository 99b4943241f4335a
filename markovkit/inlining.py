"""Helpers that exist only inside kernels, and so are quick to compile."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import TypeVar, cast

from llvmlite.ir import IRBuilder
from numba import njit, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic

Function = TypeVar("Function")


class _UnbuiltLibrary(JITCodeLibrary):
    """A helper's code, which is optimised and made machine code only as a part of its kernel.

    Numba would do both for each helper, and again for each helper that calls it.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> object:
        if self._finalized:  # there is no machine code in which to note an environment
            return SimpleNamespace(set_env=lambda name, environment: None)
        return self._codegen


class _HelperCompiler(Compiler):
    def compile_extra(self, function: Callable[..., object]) -> object:
        self.state.library = _UnbuiltLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


def helper(function: Function) -> Function:
    """As `kernels.inlined`, but only kernels may call it: it has no machine code of its own."""
    options = {
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
        "_nrt": False,
        "pipeline_class": _HelperCompiler,
    }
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
