import numpy as np
import pytest
from numpy.testing import assert_allclose

from covary.kernels.layouts import Band, Diagonal, Metric, triangle_bands
from covary.kernels.pair_loops import MISMATCH, PRODUCT, SQUARED_GAP

N = 37  # not a multiple of any vector width
METRIC = Metric(
    np.array([3, 0, 2]), np.array([SQUARED_GAP, MISMATCH, PRODUCT]), np.array([0.5, 2.0, -3.0])
)


@pytest.mark.parametrize(
    ("layout", "pairs"),
    [
        (Band(2, 30, N), [(i, j) for i in range(2, 30) for j in range(N)]),
        (Band(2, 30, N, triangle=True), [(i, j) for i in range(2, 30) for j in range(i, N)]),
        (Diagonal(N), [(i, i) for i in range(N)]),
    ],
    ids=["cross", "triangle", "diagonal"],
)
def test_loops_against_numpy(layout, pairs):
    rng = np.random.default_rng(0)
    X, adjoint = rng.standard_normal((4, N)).round(1), rng.standard_normal(layout.size)
    i, j = np.transpose(pairs)
    a, b = X[:, i], X[:, j]
    terms = np.array([(a[3] - b[3]) ** 2, a[0] != b[0], a[2] * b[2]])
    assert_allclose(layout.sums(X, X, METRIC), METRIC.weights @ terms, atol=1e-12)

    found, expected = np.ones((2, 4, N))
    assert_allclose(layout.pull_back(X, X, METRIC, adjoint, (found, found)), terms @ adjoint)
    for at, here, there in [(i, a, b), (j, b, a)]:
        np.add.at(expected[3], at, adjoint * (here[3] - there[3]))
        np.add.at(expected[2], at, adjoint * -3 * there[2])
    assert_allclose(found, expected)


@pytest.mark.parametrize("n", [1, 2, 361, 362, 2000, 50_000])
def test_bands_cover_the_triangle(n):
    bands = triangle_bands(n)
    assert [i for band in bands for i in range(band.start, band.stop)] == list(range(n))
    assert sum(band.size for band in bands) == n * (n + 1) // 2
