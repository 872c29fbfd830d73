"""Running a whole search on a function."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from covary import progress
from covary.decide.optimizer import Optimizer
from covary.decide.region import Exhausted
from covary.decide.result import Result
from covary.decide.space import Params
from covary.errors import InputError, warn
from covary.numerics.jobs import as_they_end, workers
from covary.solvers.base import require_count

Caught = type[BaseException] | tuple[type[BaseException], ...]

_MOST_CALLS = 10_000


def minimize(
    function: Callable[..., Any],
    space: Mapping[str, Any] | None = None,
    n_calls: int = 40,
    *,
    n_jobs: int | None = None,
    catch: Caught = (),
    callback: Callable[[Result], Any] | None = None,
    **options: Any,
) -> Result:
    """Search for the settings at which `function(**settings)` is least.

    Parameters
    ----------
    function
        Returns a number, or NaN if the trial failed. See `Optimizer.tell` for several outcomes.
    space
        For each setting's name a pair (low, high), a list of choices, a `Real` or an `Integer`.
    n_calls
        In all, with those of a resumed study. A finite space may be exhausted sooner.
    n_jobs
        Trials to run side by side, through joblib. −1 uses every core. By default one at a time,
        unless `joblib.parallel_config` says otherwise.
    catch
        Exceptions that only mean a failed trial. Any other ends the search.
    callback
        Is given the result so far after each trial, and stops the search by returning True.
    **options
        Those of `Optimizer`, such as `constraints`, `path` and `random_state`.

    Examples
    --------
    >>> result = minimize(lambda x, n: (x - 1) ** 2 + n, {"x": (-5, 10), "n": range(3)}, 20)
    >>> round(result.x["x"], 1), result.x["n"]
    (1.0, 0)
    """
    if not callable(function):
        raise InputError(f"The first argument must be the function to search, not {function!r}.")
    require_count("n_calls", n_calls, _MOST_CALLS)
    if n_jobs not in (None, -1):
        require_count("n_jobs", n_jobs, 1000)
    optimizer = Optimizer(space, **options)
    for batch in _batches(optimizer, n_calls, max(workers(n_jobs), 1)):
        stop, errors = False, []
        trials = [partial(_trial, function, params, catch) for params in batch]
        for _, (params, value, error) in as_they_end(trials, n_jobs):
            if error:  # the others in the batch are paid for, so they are kept
                errors.append(error)
                continue
            optimizer.tell(params, value)
            progress.report(f"Searching: {optimizer.result().n_calls} of {n_calls} trials")
            stop |= bool(callback and callback(optimizer.result()))
        if errors:
            raise errors[0]
        if stop:
            break
    if not len(optimizer._study.best):
        warn("No trial succeeded within the limits, so the result is empty. See result.trials.")
    return optimizer.result()


def maximize(
    function: Callable[..., Any],
    space: Mapping[str, Any] | None = None,
    n_calls: int = 40,
    **options: Any,
) -> Result:
    """Search for the settings at which `function(**settings)` is greatest. See `minimize`."""
    options.setdefault("direction", "maximize")
    return minimize(function, space, n_calls, **options)


def _batches(optimizer: Optimizer, n_calls: int, width: int) -> Iterator[list[Params]]:
    """What an interrupted run left pending comes first."""
    while (left := n_calls - optimizer.result().n_calls) > 0:
        try:
            batch = optimizer.pending[: min(width, left)] or optimizer.ask(min(width, left))
        except Exhausted:
            warn(f"The space is exhausted after {n_calls - left} of {n_calls} calls.")
            return
        yield batch


def _trial(
    function: Callable[..., Any], params: Params, catch: Caught
) -> tuple[Params, Any, Exception | None]:
    try:
        return params, function(**params), None
    except catch:
        return params, math.nan, None
    except Exception as error:
        error.add_note(f"In the trial at {params}. To count that as a failed trial, use catch=.")
        return params, None, error
