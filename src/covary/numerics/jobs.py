"""Independent jobs, in this process or wherever `joblib.parallel_config` sends them."""

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from contextvars import ContextVar
from typing import Any

from covary import progress
from covary.errors import collected_warnings, warn

_in_a_job = ContextVar("in_a_job", default=False)


def workers(n_jobs: int | None = None) -> int:
    """How many jobs would run at once elsewhere. 0 if they would stay here, as a job's own do."""
    if n_jobs == 1 or _in_a_job.get() or (n_jobs is None and "joblib" not in sys.modules):
        return 0
    from joblib.parallel import effective_n_jobs, get_active_backend

    backend, configured = get_active_backend()
    if n_jobs is None and (configured == 1 or backend.nesting_level):
        return 0
    if not hasattr(backend, "client"):
        count = effective_n_jobs(n_jobs or configured or backend.default_n_jobs)
        return count if count > 1 else 0
    from distributed import get_worker

    with suppress(ValueError):
        get_worker()  # another library's job, such as a fit of a grid search
        return 0
    return n_jobs if n_jobs and n_jobs > 0 else effective_n_jobs(-1)


def run_jobs[Result](
    jobs: Sequence[Callable[[], Result]], n_jobs: int | None = None, activity: str = ""
) -> list[Result]:
    """The results, in order."""
    results: list[Any] = [None] * len(jobs)
    with closing(as_they_end(jobs, n_jobs if len(jobs) > 1 else 1)) as ending:
        for done in range(len(jobs)):
            if activity:
                progress.report(f"{activity}: {done + 1:,} of {len(jobs):,}")
            number, result = next(ending)
            results[number] = result
        next(ending, None)  # so that joblib sees the end, and keeps its workers
    return results


def as_they_end[Result](
    jobs: Sequence[Callable[[], Result]], n_jobs: int | None = None
) -> Generator[tuple[int, Result]]:
    """Each job's position and result. What it warned of elsewhere is said again here."""
    if not workers(n_jobs):
        yield from enumerate(job() for job in jobs)
        return
    from joblib.parallel import Parallel, delayed, get_active_backend

    if hasattr(backend := get_active_backend()[0], "client"):
        ending = _on_dask(backend, jobs)
    else:  # with no memory maps, which are read-only
        pool = Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        ending = pool(delayed(as_a_job)(job, k) for k, job in enumerate(jobs))
    with closing(ending):
        for number, result, messages in ending:
            for message in messages:
                warn(message)
            yield number, result


def as_a_job[Result](job: Callable[[], Result], number: int = 0) -> tuple[int, Result, list[str]]:
    token = _in_a_job.set(True)
    try:
        with collected_warnings() as messages:
            return number, job(), messages
    finally:
        _in_a_job.reset(token)


def _on_dask(backend: Any, jobs: Sequence[Callable[[], Any]]) -> Generator[Any]:
    """Straight to the client: joblib 1.6 waits for ever on a task that Dask has given up."""
    from distributed import as_completed

    options = {"pure": False} | backend.submit_kwargs
    futures = [backend.client.submit(as_a_job, job, k, **options) for k, job in enumerate(jobs)]
    try:
        for future in as_completed(futures, loop=backend.client.loop):
            yield future.result()
    finally:
        for future in futures:
            future.release()
