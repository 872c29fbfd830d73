"""The one place that says how loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from covary import progress
from covary.numerics import Array
from covary.numerics.loop_cache import LoopCache

# Not fastmath=True, which also promises "no NaN" and so breaks every check for one.
_FLAGS = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}

inlined = numba.njit(forceinline=True, no_cpython_wrapper=True, **_FLAGS)


def compiled(function: Callable[..., Any], *helpers: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a serial loop that releases the GIL, and keep the result on disk.

    `helpers` are the functions that it calls, but that its module does not import.
    """
    loop = numba.njit(nogil=True, **_FLAGS)(function)
    with suppress(RuntimeError):  # nowhere to write
        loop._cache = LoopCache(function, *helpers)
    return loop


def elementwise(
    formula: Callable[[float], tuple[float, float]],
) -> Callable[[Array], tuple[Array, Array]]:
    """Turn a scalar formula with two results into a vector loop that overwrites its argument."""
    register_jitable(forceinline=True, **_FLAGS)(formula)

    def loop(x: Array, second: Array) -> None:
        for i in range(len(x)):
            x[i], second[i] = formula(x[i])

    loop.__qualname__ = f"elementwise.{formula.__name__}"
    fast = compiled(loop, formula)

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
