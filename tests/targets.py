"""A small table for each likelihood, drawn from that likelihood."""

import numpy as np

from covary import GPRegressor, likelihoods
from covary.kernels import Matern

LIKELIHOODS = {
    "gaussian": likelihoods.Gaussian(0.2),
    "censored": likelihoods.Censored(0.2),
    "student_t": likelihoods.StudentT(0.1, 4.0),
    "laplace": likelihoods.Laplace(0.2),
    "heteroscedastic": likelihoods.Heteroscedastic(0.2),
    "probit": likelihoods.Bernoulli(),
    "logit": likelihoods.Bernoulli("logit"),
    "ordinal": likelihoods.Ordinal([0.8, 1.1], levels=[1, 2, 3, 5]).bind(np.zeros(1)),
    "softmax": likelihoods.Softmax(3),
    "poisson": likelihoods.Poisson(),
    "negative_binomial": likelihoods.NegativeBinomial(0.3),
    "binomial": likelihoods.Binomial(),
    "gamma": likelihoods.Gamma(5.0),
    "beta": likelihoods.Beta(20.0),
}
PAIRS = [
    (name, method)
    for name, likelihood in LIKELIHOODS.items()
    for method in likelihood.methods
    if method in ("ep", "laplace", "variational")
]


def table(name, rows=30, seed=0):
    """x, y and the keywords of `fit`."""
    rng, likelihood = np.random.default_rng(seed), LIKELIHOODS[name]
    x = rng.uniform(0, 6, rows)
    f = np.array([1.5 * np.sin(x + 2 * k) for k in range(likelihood.latents)]).squeeze()
    given = {
        "exposure": rng.uniform(1, 9, rows),
        "trials": rng.integers(1, 12, rows).astype(float),
        "censored": rng.choice([-1.0, 0, 0, 0, 1], rows),
    }.get(likelihood.fact)
    y = likelihood.on(given).sample(f, rng)
    if name == "censored":
        y = y - given * rng.uniform(0, 1, rows)
    return x, y, {likelihood.fact: given} if likelihood.fact else {}


def held(name, inference="auto", rows=30, **settings):
    """A model whose hyperparameters are about those that made its table, and that table."""
    x, y, facts = table(name, rows)
    settings = {"hyperparameters": "fixed", "inference": inference} | settings
    kernel = Matern(nu=2.5, lengthscale=1.5, variance=2.0)
    model = GPRegressor(kernel, likelihood=LIKELIHOODS[name], **settings)
    return model.fit(x, y, **facts), x, y, facts
