"""One pool of threads for everything.

NumPy and SciPy each bring a threaded BLAS whose idle workers spin, and slow any other pool.
So inside `own_threads` every BLAS is serial, and covary shares out the work itself. It uses as
many threads as the BLAS was allowed, which honours OMP_NUM_THREADS, threadpoolctl and joblib.
"""

import contextvars
import ctypes
import itertools
import operator
import os
import platform
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cache, reduce
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that threadpoolctl must find)
from threadpoolctl import ThreadpoolController

_MOST_PARTIAL_SUMS = 64

_in_parallel = contextvars.ContextVar("in_parallel", default=False)


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads(library: Any, count: int) -> None:
    """threadpoolctl 3.8 ignores every thread but the first that asked, so that they do not fight.
    Ours take turns, and a fit in another thread would crawl with the BLAS's workers spinning."""
    getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="covary")


class _OwnThreads(ContextDecorator):
    """Counts its users, so that the last one out restores the limits that the first one found."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limits: list[int] = []

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limits = [library.get_num_threads() for library in _blas_libraries()]
                try:
                    self._allow([1] * len(self.limits))
                except KeyboardInterrupt:  # or the process would keep one thread for good
                    self._allow(self.limits)
                    raise
            self.users += 1

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                try:
                    self._allow(self.limits)
                except KeyboardInterrupt:
                    self._allow(self.limits)
                    raise

    def _allow(self, counts: list[int]) -> None:
        for library, count in zip(_blas_libraries(), counts, strict=True):
            _set_threads(library, count)


own_threads = _OwnThreads()

# glibc hands big blocks back to the system, and each reuse then pays a fault for every page.
# Freeing one block of this size raises that threshold (see M_MMAP_THRESHOLD in mallopt(3)).
np.empty(2**22 - 2**12)
if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
    # Dask sets this for its workers. It pins both thresholds so low that the time doubles.
    for _M_THRESHOLD, _size in [(-3, 2**22 + 2**16), (-1, 2**25)]:  # to map, and to trim
        ctypes.CDLL(None).mallopt(_M_THRESHOLD, _size)


def _after_fork() -> None:
    _pool.cache_clear()
    own_threads.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def thread_count() -> int:
    """How many threads `parallel_map` would use here."""
    if _in_parallel.get():
        return 1
    with own_threads:
        return min(own_threads.limits, default=os.cpu_count() or 1)


def _started(work: Callable[[], None]) -> Future[None] | None:
    """The pool closes when the main thread ends, though other threads and `atexit` run on."""
    try:
        return _pool().submit(contextvars.copy_context().run, work)
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
        return None


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """The results in order. The caller works too, and nested calls run serially."""
    helpers = min(thread_count(), len(items)) - 1 if len(items) > 1 else 0
    if not helpers:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    tickets, failed = itertools.count(), threading.Event()

    def work() -> None:
        _in_parallel.set(True)
        try:
            while not failed.is_set() and (i := next(tickets)) < len(items):
                results[i] = function(items[i])
        except BaseException:
            failed.set()
            raise

    with own_threads:
        futures = [future for _ in range(helpers) if (future := _started(work))]
        try:
            contextvars.copy_context().run(work)
        finally:
            errors = [future.exception() for future in futures if not future.cancel()]
    for error in errors:
        if error:
            raise error
    return results


def blocks(count: int, size: int) -> list[slice]:
    """range(count) in nearly equal pieces of at most `size`."""
    pieces = max(-(-count // max(size, 1)), 1)
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]


def add_up(results: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Entry by entry."""
    return reduce(lambda a, b: tuple(map(operator.add, a, b, strict=True)), results)


def parallel_sum[Item](
    function: Callable[[Item], tuple[Any, ...]], items: Sequence[Item]
) -> tuple[Any, ...]:
    """The results, which are tuples, added up in an order that never varies."""
    if len(items) == 1:
        return function(items[0])
    runs = blocks(len(items), -(-len(items) // _MOST_PARTIAL_SUMS))
    return add_up(parallel_map(lambda run: add_up(map(function, items[run])), runs))
