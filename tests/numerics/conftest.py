import pytest
from threadpoolctl import threadpool_limits

from covary.numerics.threads import thread_count


@pytest.fixture(params=[1, 2, 3])
def threads(request):
    with threadpool_limits(request.param, "blas"):
        yield thread_count()
