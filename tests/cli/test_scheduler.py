import os
import socket
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from covary import BayesianLinearRegression, InputError
from covary.cli import local_cluster, main, scheduler
from covary.cli.scheduler import connected


def refusal(address):
    with pytest.raises(InputError) as error, connected(address):
        pass
    return str(error.value)


@contextmanager
def server(reply):
    """The address of something that is not a scheduler."""

    def serve():
        with listener.accept()[0] as connection:
            connection.sendall(reply)
            done.wait()

    done = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        done.set()


def test_nothing_is_started_unless_needed():
    with connected(None) as client:
        assert client is None


def test_joblib_runs_on_the_cluster(cluster):
    with connected(cluster.scheduler_address) as client:
        used = joblib.Parallel()(joblib.delayed(os.getpid)() for _ in range(4))
        assert set(used) <= set(client.run(os.getpid).values())


def test_a_local_cluster_listens_only_on_loopback_and_leaves_nothing(tmp_path, monkeypatch):
    def listening():
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        found = [each for process in processes for each in process.net_connections()]
        return {each.laddr for each in found if each.status == psutil.CONN_LISTEN}

    def blas_threads():
        import numpy  # noqa: F401

        return {library["num_threads"] for library in threadpool_info()}

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("distributed.deploy.local.CPU_COUNT", 1)
    before, environment = listening(), dict(os.environ)
    with pytest.raises(KeyboardInterrupt), connected(None, needed=True) as client:
        opened = listening() - before
        assert len(opened) == 5  # two of the scheduler, two of the worker, and its nanny's
        assert {address.ip for address in opened} == {"127.0.0.1"}
        assert [*client.nthreads().values(), *client.run(blas_threads).values()] == [1, {1}]
        (worker,) = client.run(os.getpid).values()
        assert list(Path(tmp_path).glob("covary-*/*"))
        raise KeyboardInterrupt
    assert not psutil.pid_exists(worker) and not list(tmp_path.iterdir())
    assert listening() == before and dict(os.environ) == environment


@pytest.mark.parametrize("address", ["", "127.0.0.1", "127.0.0.1:99999", "http://127.0.0.1:1", ":"])
def test_a_malformed_address(address):
    assert "must be a host and a port" in refusal(address)


@pytest.mark.parametrize("reply", [None, b"", b"HTTP/1.1 400 Bad Request\r\n\r\n"])
def test_no_scheduler_there(reply, monkeypatch, capfd):
    monkeypatch.setattr(scheduler, "_SECONDS_TO_CONNECT", 0.3)
    if reply is None:
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            message = refusal(f"127.0.0.1:{closed.getsockname()[1]}")
    else:
        with server(reply) as address:
            message = refusal(address)
    assert "No Dask scheduler answers at 127.0.0.1" in message
    assert capfd.readouterr() == ("", "")


def test_a_worker_is_no_scheduler(client):
    assert "No Dask scheduler answers" in refusal(next(iter(client.nthreads())))


def test_a_scheduler_with_no_workers(monkeypatch, capsys):
    monkeypatch.setattr(scheduler, "_SECONDS_FOR_A_WORKER", 0.2)
    with local_cluster.local_cluster(0) as empty:
        assert "dask worker tcp://127.0.0.1" in refusal(empty.scheduler_address)
    assert "has no workers" in capsys.readouterr().err


def test_workers_with_another_covary_or_none(client, monkeypatch):
    monkeypatch.setattr(scheduler, "__version__", "99")
    assert "Install covary 99 on the scheduler" in refusal(client.scheduler.address)
    client.run(exec, "import sys, covary; sys.modules.update(kept=covary, covary=None)", {})
    try:
        assert "cannot import covary" in refusal(client.scheduler.address)
    finally:
        client.run(exec, "import sys; sys.modules['covary'] = sys.modules.pop('kept')", {})


def test_without_dask(monkeypatch):
    monkeypatch.setattr(scheduler, "find_spec", lambda name: None)
    assert "its extra 'dask'" in refusal("127.0.0.1:8786")


def test_check_says_the_same_on_a_cluster(cluster, tmp_path, capsys):
    x = np.arange(30) * 0.618 % 1
    BayesianLinearRegression().fit(x, x + np.sin(99 * x)).save(path := str(tmp_path / "model"))
    said, tasks = [], cluster.scheduler.n_tasks
    for options in ([], ["--scheduler", cluster.scheduler_address]):
        with pytest.raises(SystemExit, match=r"^0$"):
            main(["check", path, *options])
        said.append(capsys.readouterr().out)
    assert said[0] == said[1] and cluster.scheduler.n_tasks >= tasks + 5
