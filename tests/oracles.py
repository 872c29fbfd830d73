"""Slow, plain versions of what covary computes, and small tables to try them on."""

import numpy as np
import pandas as pd

from covary import GPRegressor, kernels


def numeric_gradient(function, x, step=1e-4):
    """Central differences of the fourth order, for an array of any shape."""
    x = np.array(x, dtype=float)

    def slope(h):
        near, far = (function(x + k * h) - function(x - k * h) for k in (1, 2))
        return (8 * near - far) / (12 * step)

    return np.reshape([slope(h.reshape(x.shape)) for h in step * np.eye(x.size)], x.shape)


def textbook(kernel=None, **settings):
    """Nothing learned and nothing rescaled."""
    settings = {"mean": "zero", "hyperparameters": "fixed"} | settings
    return GPRegressor(kernel or kernels.RBF(), **settings)


def kriging(kernel, X, y, noise, X_new, basis=lambda X: X[:, :0]):
    """The mean and covariance of f, and the log evidence (Rasmussen & Williams, §2.2 and §2.7)."""
    C = kernel(X) + np.eye(len(X)) * noise
    P, H, cross = np.linalg.inv(C), basis(X), kernel(X_new, X)
    A = H.T @ P @ H
    beta = np.linalg.solve(A, H.T @ P @ y)
    residual, R = y - H @ beta, basis(X_new) - cross @ P @ H
    mean = basis(X_new) @ beta + cross @ P @ residual
    covariance = kernel(X_new) - cross @ P @ cross.T + R @ np.linalg.solve(A, R.T)
    volume = np.linalg.slogdet(C)[1] + np.linalg.slogdet(A)[1]
    constant = (len(y) - len(A)) * np.log(2 * np.pi)
    return mean, covariance, -0.5 * (residual @ P @ residual + volume + constant)


def smooth(rows=40, columns=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 4, (rows, columns))
    return X, 3 + np.sin(1.5 * X[:, 0]) + 0.4 * X[:, -1] + 0.1 * rng.standard_normal(rows)


def skewed(rows=80, seed=0):
    """The log of the target is smooth in the log of the first column."""
    rng = np.random.default_rng(seed)
    Z = rng.uniform(-2, 2, (rows, 2))
    y = np.exp(1.5 * np.sin(2 * Z[:, 0]) + 0.5 * Z[:, 1] + 0.15 * rng.standard_normal(rows))
    return np.c_[np.exp(1.5 * Z[:, 0]), Z[:, 1]], y


def mixed(rows=60, seed=0):
    """A number, a category, a date and a boolean, all of which matter."""
    rng = np.random.default_rng(seed)
    dose, days = rng.uniform(0, 4, rows), rng.integers(0, 100, rows)
    site, wet = rng.integers(3, size=rows), rng.random(rows) < 0.5
    frame = pd.DataFrame(
        {
            "dose": dose,
            "site": np.array(["north", "south", "west"])[site],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "wet": wet,
        }
    )
    y = np.sin(dose) + np.array([0, 2, -1])[site] + days / 50 + wet + rng.normal(0, 0.1, rows)
    return frame, pd.Series(y, name="yield")


def random_kernel(rng, numbers, depth=2, others=()):
    """Sums and products of random leaves, each on some of these columns."""
    if depth and rng.random() < 0.8:
        left, right = (random_kernel(rng, numbers, depth - 1, others) for _ in range(2))
        return left + right if rng.random() < 0.5 else left * right
    leaf = LEAVES[rng.integers(len(LEAVES))]
    pool = numbers if leaf is kernels.Periodic or leaf in ON_A_LINE else [*numbers, *others]
    if leaf is kernels.Categorical:
        leaf, pool = (leaf, others) if others else (kernels.RBF, pool)
    columns = rng.permutation(pool)[: rng.integers(1, len(pool) + 1)].tolist()
    columns = columns[:1] if leaf in ON_A_LINE else columns
    values = {
        name: rng.uniform(0.8, 1.9, len(columns) if d.per_column and rng.random() < 0.5 else None)
        for name, d in leaf.domains.items()
    }
    if leaf is kernels.Matern:
        values["nu"] = float(rng.choice([0.5, 1.5, 2.5]))
    return leaf(columns=columns, **values)


LEAVES = [  # those that take any positive values; tests/kernels/test_catalogue.py has the others
    kernels.Constant,
    kernels.Linear,
    kernels.DampedOscillator,
    kernels.RBF,
    kernels.Matern,
    kernels.RationalQuadratic,
    kernels.GammaExponential,
    kernels.Categorical,
    kernels.Periodic,
]
ON_A_LINE = [leaf for leaf in LEAVES if leaf.__name__ == "DampedOscillator"]
PLAIN = [leaf(columns=[0]) if leaf in ON_A_LINE else leaf() for leaf in LEAVES]


def assert_same(first, second, tolerance=1e-8):
    """That two distributions have the same moments and tails."""
    for read in (lambda d: d.mean, lambda d: d.std, lambda d: d.quantile(0.05)):
        np.testing.assert_allclose(read(first), read(second), rtol=tolerance, atol=tolerance)
