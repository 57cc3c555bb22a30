"""How this package compiles its kernels: once, onto disk, and with a word to the user who waits."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they go without Numba's reference counting, which slows a small climb by a quarter.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Numba caches it beside the source or else in the user's cache folder."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither is writable, so each process compiles
        compiled.enable_caching()
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels of the same file call (the cache watches no other file)."""
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function))


class _Announcer(event.Listener):
    announced = False

    def on_start(self, compilation: Any) -> None:
        if not self.announced and compilation.data["dispatcher"].py_func.__module__.startswith("pgmpy_npbn."):
            self.announced = True
            logging.getLogger("pgmpy_npbn").warning("Compiling pgmpy-npbn's kernels. This takes a few seconds, once.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
