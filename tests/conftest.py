import pytest


@pytest.fixture(scope="session")
def cluster():
    """A real Dask cluster of two worker processes, on loopback."""
    from covary.cli.local_cluster import local_cluster

    with local_cluster(2) as started:
        yield started


@pytest.fixture
def client(cluster):
    """Dask's default client, for one test. A worker that an earlier test killed is back."""
    from distributed import Client

    with Client(cluster.scheduler_address) as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected
