import pytest
from threadpoolctl import threadpool_info

from covary.numerics.threads import blocks, own_threads, parallel_map, parallel_sum, thread_count


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_results_keep_their_order_and_nested_work_is_serial(threads):
    assert parallel_map(lambda i: (i, thread_count()), range(50)) == [(i, 1) for i in range(50)]
    assert parallel_map(abs, []) == []


def test_an_error_reaches_the_caller_and_the_limits_are_restored(threads):
    with pytest.raises(ZeroDivisionError), own_threads:
        assert blas_threads() == {1} and thread_count() == threads
        parallel_map(lambda i: 1 / (i - 30), range(50))
    assert blas_threads() == {threads}


def test_sums_keep_their_order(threads):
    assert parallel_sum(lambda i: (i, [i]), range(200)) == (19900, list(range(200)))


@pytest.mark.parametrize(("count", "size"), [(0, 4), (1, 0), (8, 4), (9, 4), (100, 7)])
def test_blocks_cover_the_range(count, size):
    pieces = [range(count)[block] for block in blocks(count, size)]
    assert [i for piece in pieces for i in piece] == list(range(count))
    assert max(map(len, pieces)) <= max(size, 1)
