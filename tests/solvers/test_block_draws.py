import numpy as np
import pytest
from numpy.testing import assert_allclose

import covary
from covary.kernels import parse_kernel
from covary.kernels.columns import Columns
from covary.solvers import Inducing, block_draws
from covary.solvers.block_draws import joint_draws


@pytest.fixture
def few_exact(monkeypatch):
    monkeypatch.setattr(block_draws, "EXACT", 200)


class UnitNormals:
    """Gives each normal a draw of its own, so that Σ draw drawᵀ is the sampler's covariance."""

    def __init__(self):
        self.used, self.rng = block_draws._PROBES, np.random.default_rng(0)

    def standard_normal(self, shape):
        normals = np.eye(*shape, k=-self.used)
        normals[: block_draws._PROBES] = self.rng.standard_normal((block_draws._PROBES, shape[1]))
        self.used += shape[1]
        return normals


def grid(side, columns=2):
    return np.indices((side,) * columns, dtype=float).reshape(columns, -1)


def prior_draws(text, X, count, rng, sizes=None):
    kernel = parse_kernel(text).bind(Columns(tuple("abcd"[: len(X)]), (False,) * len(X)))

    def covariance(points):
        if sizes is not None:
            sizes.append(len(points))
        return kernel(X.T[points])

    return kernel, joint_draws(covariance, kernel.coordinates(X), count, rng)


@pytest.mark.parametrize(
    ("text", "X"),
    [
        ("Matern(0.5, lengthscale=10.0)", grid(38)),
        ("Matern(2.5, lengthscale=[3.0, 20.0]) + Linear(0.001)", grid(38)),
        ("RBF(8.0)", grid(38)),
        ("Matern(1.5, lengthscale=50.0) + Periodic(24.5)", grid(1500, 1)),
        (
            "Matern(2.5, lengthscale=2.0)",
            np.random.default_rng(0).normal(size=(4, 800)).repeat(2, 1),
        ),
    ],
    ids=["rough", "stretched", "smooth", "series", "scattered-ties"],
)
def test_covariance_is_the_kernels(few_exact, text, X):
    kernel, draws = prior_draws(text, X, X.shape[1], UnitNormals())
    K = kernel.matrix(X, X)
    assert np.abs(draws.T @ draws - K).max() < (0.01 if len(X) <= 2 else 0.03) * K.max()


@pytest.mark.parametrize("text", ["RBF(3.6)", "Matern(2.5, lengthscale=20.0)"])
def test_no_seams_and_no_large_matrix(few_exact, text):
    sizes = []
    kernel, draws = prior_draws(text, grid(80), 100, np.random.default_rng(0), sizes)
    bend = np.array([1, -2, 1])
    expected = bend @ kernel([[0, 0], [0, 1], [0, 2]]) @ bend
    for axis in (1, 2):
        ratios = (np.diff(draws.reshape(-1, 80, 80), 2, axis) ** 2).mean(axis=0) / expected
        assert ratios.mean() == pytest.approx(1, abs=0.05)
        assert ratios.max() < 1.9  # χ² on 100 draws reaches about 1.65
    assert max(sizes) < 1000


def test_no_variance_gives_zeros(few_exact):
    rng = np.random.default_rng(0)
    draws = joint_draws(lambda points: np.zeros((len(points),) * 2), grid(20), 2, rng)
    assert_allclose(draws, np.zeros((2, 400)), atol=1e-100)


@pytest.mark.parametrize("solver", ["dense", Inducing(60)])
def test_posterior_draws(few_exact, solver):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 30, (60, 2))
    model = covary.GPRegressor("RBF(6.0)", noise=0.01, hyperparameters="fixed", solver=solver)
    f = model.fit(X, np.sin(X[:, 0] / 5)).predict_dist(grid(30).T, latent=True)
    scores = (f.sample(2000, 0) - f.mean) / f.std
    assert_allclose(scores.T @ scores / 2000, f.cov / np.outer(f.std, f.std), atol=0.12)
