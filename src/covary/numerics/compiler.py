"""The one place that says how loops are compiled."""

import hashlib
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from covary import progress
from covary.numerics import Array

# Not fastmath=True, which also promises "no NaN" and so breaks every check for one.
_FLAGS = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}

inlined = numba.njit(forceinline=True, no_cpython_wrapper=True, **_FLAGS)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a serial loop that releases the GIL, and keep the result on disk."""
    try:
        return numba.njit(cache=True, nogil=True, **_FLAGS)(function)
    except RuntimeError:  # nowhere to write the cache
        return numba.njit(nogil=True, **_FLAGS)(function)


def elementwise(
    formula: Callable[[float], tuple[float, float]],
) -> Callable[[Array], tuple[Array, Array]]:
    """Turn a scalar formula with two results into a vector loop that overwrites its argument."""
    register_jitable(forceinline=True, **_FLAGS)(formula)
    code = formula.__code__
    # Numba's cache watches only this file, but it keys on what the loop closes over.
    version = hashlib.sha1(code.co_code + repr(code.co_consts).encode()).hexdigest()

    def loop(x: Array, second: Array) -> None:
        _ = version
        for i in range(len(x)):
            x[i], second[i] = formula(x[i])

    loop.__qualname__ = f"elementwise.{formula.__name__}"
    fast = compiled(loop)

    def apply(x: Array) -> tuple[Array, Array]:
        second = np.empty_like(x)
        fast(x, second)
        return x, second

    return apply


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("covary."):
            progress.report(progress.COMPILING)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
