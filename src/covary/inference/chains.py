"""Running nutpie's chains. Each has its own seed, so they draw the same wherever they run."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial

import numpy as np

from covary import progress
from covary.inference.apart import apart, can_be_sent, sent
from covary.inference.objective import Objective
from covary.numerics import Array, Mask
from covary.numerics.threads import parallel_map

Density = Callable[[Array], tuple[float, Array]]

_ACTIVITY = "Sampling the hyperparameters"


def run_chains(
    objective: Objective,
    charted: Callable[[Density, Array], tuple[float, Array]],
    size: int,
    seeds: list[int],
    **options: float,
) -> tuple[Array, Mask]:
    """Draws from `charted(objective.with_gradient, z)`, and which diverged, by chain."""
    densities = [partial(charted, apart(objective).with_gradient) for _ in seeds]
    jobs = [partial(chain, *each, size, options) for each in zip(densities, seeds, strict=True)]
    if can_be_sent(objective):
        chains = sent(jobs, f"{_ACTIVITY}, chain")
    elif objective.evidence.chains_at_once == 1:
        chains = [job() for job in jobs]
    else:
        stop = threading.Event()
        try:
            chains = parallel_map(lambda job: job(stop), jobs)
        finally:
            stop.set()
    z, diverging = map(np.concatenate, zip(*chains, strict=True))
    return z, diverging


def chain(
    density: Density,
    seed: int,
    size: int,
    options: dict[str, float],
    stop: threading.Event | None = None,
) -> tuple[Array, Mask]:
    """Chains in threads share `stop`, so that Ctrl-C ends them all."""
    import nutpie.compiled_pyfunc

    stop = stop or threading.Event()
    failures: list[BaseException] = []
    count = 0

    def guarded(z: Array) -> tuple[float, Array]:
        """nutpie panics on an exception, so one is kept for later. −inf marks a divergence."""
        nonlocal count
        count += 1
        try:
            with np.errstate(all="ignore"):
                value, gradient = density(z)
            if np.isfinite(value) and np.isfinite(gradient).all():
                return value, gradient
        except ArithmeticError, np.linalg.LinAlgError:
            pass
        except Exception as error:
            failures.append(error)
        return -np.inf, np.zeros(size)

    model = nutpie.compiled_pyfunc.from_pyfunc(
        size,
        lambda: guarded,
        lambda *seeds: lambda z: {"z": z.copy()},
        [np.dtype(float)],
        [(size,)],
        ["z"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).normal(0, 1.5, size),
    )
    one = {"chains": 1, "cores": 1, "seed": seed, "save_warmup": False}
    # A blocking call would take Ctrl-C for the end of the chain.
    sampler = nutpie.sample(model, **options, **one, progress_bar=False, blocking=False)
    try:
        while not failures:
            if stop.is_set():
                raise CancelledError
            progress.report(f"{_ACTIVITY}: {count:,} gradients in this chain so far")
            with suppress(TimeoutError):
                trace = sampler.wait(timeout=0.2)
                if not failures:
                    return trace.posterior["z"].values, trace.sample_stats["diverging"].values
    except RuntimeError:
        if not failures:
            raise
    except BaseException:
        stop.set()
        sampler.cancel()
        raise
    with suppress(Exception):
        sampler.cancel()
    raise failures[0]
