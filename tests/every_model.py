"""Every model, solver and likelihood behind one interface, and awkward tables to give them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

import covary
from covary import GPClassifier, GPRegressor
from covary.solvers import Inducing, Vecchia


def moments(model, X):
    dist = model.predict_dist(X)
    return dist.mean, dist.std


@dataclass(frozen=True)
class Case:
    """`ask` gives a centre and its spread, which are in the target's units if `in_units`."""

    make: Callable
    target: Callable = np.asarray  # from real numbers to what this model takes
    ask: Callable = moments
    in_units: bool = False
    columns: int = 2
    stride: int = 6  # it is tried on one in so many degenerate tables

    @property
    def takes_any_kernel(self):
        settings = self.make().get_params()
        return settings.get("kernel", "none") is None and settings.get("solver") != "statespace"

    def fit(self, X, y, **settings):
        return self.make(**settings).fit(X, self.target(y))

    def answer(self, model, X):
        return np.array([np.asarray(part, float).ravel() for part in self.ask(model, X)])


def regressor(columns=2, stride=6, **settings):
    return Case(partial(GPRegressor, **settings), in_units=True, columns=columns, stride=stride)


def ranked(y):
    """From 0 to 1, whatever the units."""
    return rankdata(y) / (len(y) + 1)


def likelihood(name, target, **settings):
    return Case(partial(GPRegressor, likelihood=name, **settings), lambda y: target(ranked(y)))


def classifier(classes, columns=2, **settings):
    def labels(y):
        return rankdata(y, "ordinal").argsort().argsort() * classes // len(y)

    return Case(
        partial(GPClassifier, **settings),
        labels,
        shares(lambda model, X: expit(model.decision_function(X))),
        columns=columns,
    )


def shares(ask):
    return lambda model, X: (answer := ask(model, X), np.ones_like(answer))


def distances(model, X):
    """An embedding may come out mirrored."""
    return np.linalg.norm((Z := model.transform(X)) - Z[0], axis=1)


def unlabelled(make, ask, **settings):
    return Case(partial(make, **settings), ask=shares(ask), columns=3)


CASES = {
    "default": regressor(stride=1),
    "dense": regressor(solver="dense", hyperparameters="map", mean="linear"),
    "statespace": regressor(1, solver="statespace"),
    "vecchia": regressor(solver=Vecchia(neighbours=6), stride=2),
    "inducing": regressor(solver=Inducing(10, optimise=False), stride=2),
    "search": regressor(1, kernel="Search(6)"),
    "outputs": Case(GPRegressor, lambda y: np.c_[y, np.roll(y, 1) / 2 + y / 2], in_units=True),
    "student_t": regressor(likelihood="student_t"),
    "laplace": regressor(likelihood="laplace"),
    "heteroscedastic": regressor(likelihood="heteroscedastic"),
    "count": likelihood("count", lambda u: np.round(20 * u**2)),
    "binomial": likelihood("binomial", np.round, inference="laplace"),
    "gamma": likelihood("gamma", lambda u: u, solver="inducing"),
    "beta": likelihood("beta", lambda u: u, inference="variational"),
    "probit": classifier(2),
    "logit": classifier(2, 1, likelihood="logit", solver="statespace"),
    "hinge": classifier(2, likelihood="hinge"),
    "ordinal": classifier(3, likelihood="ordinal"),
    "softmax": classifier(3),
    "linear": Case(partial(covary.BayesianLinearRegression, 2), in_units=True),
    "forecaster": Case(partial(covary.Forecaster, mode="additive"), in_units=True, columns=1),
    "deep": Case(partial(covary.DeepGPRegressor, n_inducing=8, max_iter=30), in_units=True),
    "gplvm": unlabelled(covary.GPLVM, distances, n_components=1, max_iter=20),
    "bayesian_gplvm": unlabelled(
        covary.GPLVM, distances, n_components=1, max_iter=20, bayesian=True
    ),
    "mixture": unlabelled(
        covary.DirichletProcessMixture, lambda m, X: m.predict_proba(X).max(1), n_sweeps=20
    ),
    "variational_mixture": unlabelled(
        covary.DirichletProcessMixture,
        lambda m, X: m.predict_proba(X).max(1),
        n_sweeps=20,
        inference="variational",
    ),
    "buffet": unlabelled(covary.IndianBuffet, lambda m, X: m.transform(X).sum(1), n_sweeps=10),
}


def table(rng, columns, rows=24):
    """Its values have few binary digits, so that a large origin rounds none of them away."""
    X = rng.uniform(0, 4, (rows, columns))
    if columns > 2:  # for the models with no target, which would find only chance in the rest
        X[:, 1:] = 0.05 * X[:, 1:] + np.cos(X[:, :1] / 2 + np.arange(1, columns))
    y = np.sin(1.5 * X[:, 0]) + 0.4 * X[:, -1] + 0.15 * rng.standard_normal(rows)
    return np.round(X * 2**12) / 2**12, np.round(y * 2**12) / 2**12


def _with(array, place, value):
    array = array.copy()
    array[place] = value
    return array


DEGENERATE = {
    "one row": lambda X, y: (X[:1], y[:1]),
    "two rows": lambda X, y: (X[:2], y[:2]),
    "three rows": lambda X, y: (X[:3], y[:3]),
    "constant target": lambda X, y: (X, np.full_like(y, y[0])),
    "constant column": lambda X, y: (_with(X, np.s_[:, -1], X[0, -1]), y),
    "constant inputs": lambda X, y: (X[[0] * len(y)], y),
    "all alike": lambda X, y: (X[[0] * len(y)], y[[0] * len(y)]),
    "copied rows": lambda X, y: (np.tile(X[:4], (6, 1)), np.tile(y[:4], 6)),
    "two places": lambda X, y: (X[np.arange(len(y)) % 2], y),
    "nearly tied": lambda X, y: (np.r_[X[::2], X[::2] * (1 + 1e-14)], y),
    "collinear": lambda X, y: (X[:, :1] * np.arange(1, X.shape[1] + 1), y),
    "exact line": lambda X, y: (X, 2 * X[:, 0]),
    "one spike": lambda X, y: (X, _with(np.zeros_like(y), 3, y[3])),
    "wild target": lambda X, y: (X, _with(y, 3, y[3] + 1e9 * np.ptp(y))),
    "wild input": lambda X, y: (_with(X, (3, 0), X[3, 0] + 1e9 * np.ptp(X[:, 0])), y),
}

# Each is a unit and an origin. The last two are timestamps, in seconds and in nanoseconds.
UNITS = [(1e-9, 0), (1e12, 0), (1e-30, 0), (1e30, 0), (1, -1e9), (86_400, 1.7e9), (2.0**46, 1.7e18)]
