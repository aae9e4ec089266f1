"""What is asked of numba. Where that is private and a release changes it, kernels still run."""

import atexit
import contextlib
import functools
import threading
from collections.abc import Callable
from typing import Any

import numba
from numba.extending import lower_builtin, register_jitable, type_callable

from adamphase.jit import waiting
from adamphase.jit.cache import KernelCache
from adamphase.resources import PACKAGE

# numpy's error model drops the zero check that keeps divisions from vectorising. fastmath stays
# off: it changes results between CPUs.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def dispatcher(
    function: Callable[..., Any], name: str, what: str, declare_all: Callable[[], None]
) -> Any:
    _note_origin(function)
    made = numba.njit(nogil=True, **_OPTIONS)(function)
    cache, compile_signature = KernelCache(name, what), made.compile
    with contextlib.suppress(AttributeError):
        cache.stand_in_for(made)

    def compile_once(signature: Any) -> Any:
        with waiting.clock().running(), cache.turn(signature):
            declare_all()
            return compile_signature(signature)

    made.compile = compile_once
    return made


def stop_compiling_in(thread: threading.Thread) -> None:
    """End the thread at the compiler's next step, since an exit while LLVM is at work crashes."""
    from numba.core import event
    from numba.core.compiler_lock import global_compiler_lock

    class Stop(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            if threading.current_thread() is thread:
                raise SystemExit

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compiler_lock", Stop())
    atexit.register(global_compiler_lock.acquire)


def declare(
    function: Callable[..., Any], *, is_inlined: bool = True, counts_references: bool = True
) -> None:
    # Once inlined, that promise is worth less, and loops run up to 1.5 times slower.
    is_optimised_alone = "promise_no_overlap" in function.__code__.co_names
    options = _OPTIONS | _only_for_linking(is_optimised_alone) | {"forceinline": is_inlined}
    _note_origin(function)
    if not counts_references:
        options |= _without_reference_counts()
    register_jitable(**options)(function)


def declare_intrinsic(function: Callable[..., Any], definition: Callable[..., Any]) -> None:
    @functools.wraps(function)
    def signature_for(*kinds: Any) -> Any:
        return definition(numba.types, *kinds)[0]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return definition(numba.types, *signature.args)[1](context, builder, signature, arguments)

    type_callable(function)(lambda _: signature_for)
    lower_builtin(function, numba.types.VarArg(numba.types.Any))(generate)


def _note_origin(function: Callable[..., Any]) -> None:
    if not str(function.__module__).startswith(f"{PACKAGE.name}."):
        KernelCache.has_met_user_code = True


def _without_reference_counts() -> dict[str, Any]:
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    return {"_nrt": False} if hasattr(CPUTargetOptions, "_nrt") else {}


@functools.cache
def _only_for_linking(is_optimised: bool) -> dict[str, Any]:
    """numba would optimise and assemble each function with all that it calls, and then again in
    each caller. Here only the kernel is, once."""
    try:
        from llvmlite.binding import Linkage, parse_assembly
        from numba.core.codegen import JITCodeLibrary
        from numba.core.compiler import Compiler
    except ImportError:
        return {}

    class Library(JITCodeLibrary):  # type: ignore[misc]
        def _optimize_final_module(self) -> None:
            is_as_known = {"_final_module", "_shared_module"} <= vars(self).keys()
            if is_optimised or not is_as_known:
                super()._optimize_final_module()
            if not is_as_known:
                return
            whole = vars(self)["_final_module"]
            for function in whole.functions:
                if not function.is_declaration and function.linkage == Linkage.external:
                    function.linkage = Linkage.linkonce_odr
            # All that is assembled is the variables through which numba finds Python's objects.
            variables = (each for each in whole.global_variables if each.linkage == Linkage.common)
            self._shared_module = whole
            self._final_module = parse_assembly("\n".join(map(str, variables)))

    class Pipeline(Compiler):  # type: ignore[misc]
        def compile_extra(self, func: Any) -> Any:
            with contextlib.suppress(AttributeError, TypeError):
                self.state.library = Library(self.state.targetctx.codegen(), func.__qualname__)
            return super().compile_extra(func)

    return {"pipeline_class": Pipeline}
