import numpy as np
import pytest
from numpy.testing import assert_allclose

from covary.numerics.nearest import NONE, Tree


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (50, 2), (3000, 1), (3000, 3), (2000, 12)])
def test_it_finds_the_nearest_earlier_points(rows, columns):
    rng = np.random.default_rng(rows)
    points, ranks = 1e6 + rng.random((columns, rows)), rng.permutation(rows)
    found, reach = Tree(points, ranks).query(points[:, :200], 10, ranks[:200])
    for i, near in enumerate(found):
        squares = ((points - points[:, [i]]) ** 2).sum(axis=0)
        expected = [j for j in np.argsort(squares) if ranks[j] < ranks[i]][:10]
        assert near.tolist() == expected + [NONE] * (10 - len(expected))
        assert_allclose(reach[i], squares[expected[-1]] if len(expected) == 10 else np.inf, 1e-5)


def test_it_can_skip_what_is_too_near():
    tree = Tree(np.arange(500.0)[None], np.arange(500))
    assert tree.query(np.array([[100.2]]), 3, 500, beyond=4.0)[0].tolist() == [[98, 103, 97]]


def test_identical_points_are_found_once_each():
    found = Tree(np.zeros((2, 1000)), np.arange(1000)).query(np.zeros((2, 1)), 300, 1000)[0]
    assert len(set(found[0])) == 300
