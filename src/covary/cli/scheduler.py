"""`--scheduler`: the Dask cluster that a command works on."""

import logging
import pkgutil
import re
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from covary import __version__
from covary.cli.messages import say
from covary.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

_SECONDS_TO_CONNECT = 3
_SECONDS_FOR_A_WORKER = 60
_ADDRESS = re.compile(r"((tcp|tls|ws|wss)://)?(\[[\w:.%]+\]|[\w.-]+):(?P<port>\d{1,5})")


def check_jobs(jobs: int | None, address: str | None) -> None:
    if jobs == 0:
        raise InputError("--jobs cannot be 0. Give a number of processes, or -1 for all cores.")
    if jobs is not None and address is not None:
        raise InputError("Pass --jobs, for this machine's cores, or --scheduler, not both.")


def processes(jobs: int | None) -> AbstractContextManager[object]:
    """`--jobs`, for whatever work is independent."""
    if jobs is None:
        return nullcontext()
    from joblib import parallel_config

    return parallel_config(n_jobs=jobs)


@contextmanager
def connected(address: str | None, needed: bool = False) -> Iterator[Client | None]:
    """A client of the scheduler at `address` or, if one is `needed`, of a cluster started here.

    Meanwhile joblib hands its jobs to that cluster.
    """
    if address is None and not needed:
        yield None
        return
    if find_spec("distributed") is None:
        what = "--scheduler" if address else "A folder of Parquet files, or a model fitted to one,"
        raise InputError(f"{what} needs Dask. Install covary with its extra 'dask'.")
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError
    from joblib import parallel_config

    from covary.cli.local_cluster import local_cluster

    with ExitStack() as stack:
        stack.enter_context(_without_logs())
        if address is None:
            client = stack.enter_context(Client(stack.enter_context(local_cluster())))
        else:
            _check_address(address)
            client = stack.enter_context(Client(address))
            _wait_for_a_worker(client, address)
            _check_versions(client)
        stack.enter_context(parallel_config(backend="dask", n_jobs=-1))
        try:
            yield client
        except KilledWorker:
            raise InputError(
                "The same task killed several workers, most likely for lack of memory. Give each "
                "worker more, or see their logs."
            ) from None
        except CancelledError, CommClosedError:
            raise InputError(
                "The connection to the cluster was lost. Check that it is running, and try again."
            ) from None


@contextmanager
def _without_logs() -> Iterator[None]:
    """Dask logs whatever it raises, and much that it recovers from."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"distributed\.")
            yield
    finally:
        logging.disable(before)


def _check_address(address: str) -> None:
    """A client would wait for ever on a server that says nothing."""
    import asyncio

    from distributed import rpc
    from distributed.security import Security

    async def kind() -> str:
        options = Security().get_connection_args("client")
        async with rpc(address, connection_args=options, timeout=_SECONDS_TO_CONNECT) as server:
            return (await asyncio.wait_for(server.identity(), _SECONDS_TO_CONNECT))["type"]

    if not (match := _ADDRESS.fullmatch(address)) or not 0 < int(match["port"]) < 2**16:
        raise InputError(
            f"--scheduler must be a host and a port, such as tcp://10.0.0.5:8786, not {address!r}."
        )
    with suppress(Exception):  # what another kind of server sends can raise anything
        if asyncio.run(kind()).endswith("Scheduler"):
            return
    raise InputError(
        f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` prints "
        'after "Scheduler at", and for tls:// set the certificates in Dask\'s configuration.'
    )


def _wait_for_a_worker(client: Client, address: str) -> None:
    if client.nthreads():
        return
    say(f"The scheduler has no workers. Waiting up to {_SECONDS_FOR_A_WORKER} seconds for one.")
    try:
        client.submit(int).result(_SECONDS_FOR_A_WORKER)  # a task makes an adaptive cluster grow
    except TimeoutError:
        raise InputError(f"No worker came. Start some with: dask worker {address}") from None


def _check_versions(client: Client) -> None:
    """The scheduler needs covary too, since it unpacks the tasks."""
    question = pkgutil.resolve_name, "covary:__version__"
    answers = client.run(*question, on_error="return")
    found = {f"The worker at {worker}": answer for worker, answer in answers.items()}
    try:
        found["The scheduler"] = client.run_on_scheduler(*question)
    except ImportError as error:
        found["The scheduler"] = error
    for place, version in found.items():
        if version != __version__:
            has = f"has covary {version}" if isinstance(version, str) else "cannot import covary"
            raise InputError(
                f"{place} {has}. Install covary {__version__} on the scheduler and on every "
                "worker, and restart them."
            )
