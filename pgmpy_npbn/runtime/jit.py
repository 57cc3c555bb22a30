"""How this package compiles its kernels: once, onto disk, and with progress shown."""

import hashlib
import inspect
import logging
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import is_jitted

from pgmpy_npbn.runtime.progress import progress_bar

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they go without Numba's reference counting, which slows a small climb by a quarter.
# That option is private, which is why pyproject.toml gives Numba an upper bound.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Numba caches it beside the source or else in the user's cache folder."""
    if numba.config.DISABLE_JIT:
        return function
    # Numba watches the kernel's own file only, but it names the cache after the function.
    function.__qualname__ += "_" + _fingerprint(function)
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither is writable, so each process compiles
        compiled.enable_caching()
    compile_silently = compiled.compile

    def compile_aloud(signature: Any) -> Any:
        with closing(_Progress(compiled)) as progress, event.install_listener("numba:compile", progress):
            return compile_silently(signature)

    compiled.compile = compile_aloud
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. Those of other files import it by name, so that the cache sees it."""
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function))


def _fingerprint(function: Callable[..., Any]) -> str:
    """A digest of the function's module, and of each module whose compiled functions that one imports, and so on."""
    digest, waiting, seen = hashlib.sha256(), [function], set()
    while waiting:
        function = waiting.pop()
        if function.__module__ not in seen:
            seen.add(function.__module__)
            digest.update(inspect.getsource(inspect.getmodule(function) or function).encode())
            waiting += [value.py_func for value in function.__globals__.values() if is_jitted(value)]
    return digest.hexdigest()[:12]


class _Progress(event.Listener):
    """Counts the functions that are compiled for one kernel. A kernel that loads from the cache shows nothing."""

    def __init__(self, compiled: object) -> None:
        self._compiled = compiled
        self._bar: Any = None

    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"] is self._compiled:
            _announce_once()
            self._bar = progress_bar("Compiling")

    def on_end(self, compilation: Any) -> None:
        if self._bar is not None:
            self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@cache
def _announce_once() -> None:
    logging.getLogger("pgmpy_npbn").warning("Compiling pgmpy-npbn's kernels. This takes up to 20 seconds, once.")
