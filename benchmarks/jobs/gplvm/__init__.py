"""Embed a table, and score the result by one objective, off the clock.

`library.embed(Y, bayesian, **limits)` gives the seconds taken, the fit as a dict of `mean`, `std`,
`Z`, `lengthscales`, `variance` and `noise`, and any trace of (seconds, objective) on the way.
"""

import numpy as np
from scipy.spatial import KDTree


def smoothed(mean, variance, centres, squares):
    """The expectation of a squared exponential about each centre, under each row's normal."""
    total = (squares + variance)[:, None]
    terms = np.sqrt(squares / total) * np.exp(-0.5 * (mean[:, None] - centres) ** 2 / total)
    return terms.prod(axis=2)


def objective(Y, mean, std, Z, lengthscales, variance, noise):
    """GPy's: the exact log likelihood of points, or Titsias and Lawrence's bound in closed form."""
    (n, width), squares = Y.shape, lengthscales**2
    constant = -0.5 * Y.size * np.log(2 * np.pi)
    if std is None:
        C = variance * smoothed(mean, 0 * mean, mean, squares) + noise * np.eye(n)
        return constant - 0.5 * (
            width * np.linalg.slogdet(C)[1] + np.vdot(Y, np.linalg.solve(C, Y))
        )
    correlation, identity = smoothed(Z, 0 * Z, Z, squares), np.eye(len(Z))
    W = np.linalg.inv(np.linalg.cholesky(variance * correlation + 1e-8 * identity))
    middles = ((Z[:, None] + Z) / 2).reshape(-1, Z.shape[1])
    psi2 = smoothed(mean, std**2, middles, squares / 2).sum(axis=0).reshape(identity.shape)
    A = W @ (variance**2 * np.sqrt(correlation) * psi2) @ W.T / noise
    c = W @ (variance * smoothed(mean, std**2, Z, squares)).T @ Y / noise
    misfit = np.vdot(Y, Y) / noise - np.vdot(c, np.linalg.solve(identity + A, c))
    unexplained = n * variance / noise - A.trace()
    complexity = n * np.log(noise) + np.linalg.slogdet(identity + A)[1] + unexplained
    divergence = 0.5 * (mean**2 + std**2 - 1 - 2 * np.log(std)).sum()
    return constant - 0.5 * (misfit + width * complexity) - divergence


def run(library, Y, labels, bayesian, **limits):
    seconds, fit, trace = library.embed(Y, bayesian, **limits)
    nearest = KDTree(fit["mean"]).query(fit["mean"], 2)[1][:, 1]
    errors = int((labels[nearest] != labels).sum())
    return {"seconds": seconds, "objective": objective(Y, **fit), "errors": errors, "trace": trace}
