"""A Dask cluster on this machine, which no other machine can reach."""

import logging
import os
import signal
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
from distributed import LocalCluster

_HOST = "127.0.0.1"
_NO_PAGES = {f"distributed.{server}.http.routes": () for server in ("scheduler", "worker")}


@contextmanager
def local_cluster(workers: int | None = None, **options: Any) -> Iterator[LocalCluster]:
    """Processes of one thread, by default one a core. Dask gives each a single BLAS thread."""
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="covary-"))
        stack.enter_context(dask.config.set(_NO_PAGES | {"temporary-directory": scratch}))
        stack.callback(_restore_environment, dict(os.environ))

        def start() -> LocalCluster:
            # Ctrl-C goes to every process. The workers inherit this mask, and wait to be closed.
            if hasattr(signal, "pthread_sigmask"):
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host=_HOST,
                # Even with no dashboard there is an HTTP server, by default on every interface.
                dashboard_address=f"{_HOST}:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
                **options,
            )
            return stack.enter_context(cluster)

        with ThreadPoolExecutor(1) as thread:  # which Ctrl-C cannot leave half started
            cluster = thread.submit(start).result()
        yield cluster


def _restore_environment(before: dict[str, str]) -> None:
    """Dask sets the workers' variables, such as OMP_NUM_THREADS, in this process too."""
    for name in [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"]:
        os.environ.pop(name, None)
        os.environ.update({name: before[name]} if name in before else {})
