"""tinygp, compiled by JAX and optimised by SciPy's L-BFGS-B."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize
from tinygp import GaussianProcess, kernels, transforms

from . import START_NOISE, compose, standardised, start_lengthscales

PACKAGES = ["tinygp", "jax"]

jax.config.update("jax_enable_x64", True)


def pack(noise, lengthscales):
    """The logarithms of the noise, then of each kernel's variance and length scales."""
    return np.log(np.concatenate([[noise], *(np.r_[1.0, each] for each in lengthscales)]))


def build(theta, X, kernel):
    def ard(profile, part):
        return jnp.exp(part[0]) * transforms.Linear(jnp.exp(-part[1:]), profile)

    parts = theta[1:].reshape(-1, X.shape[1] + 1)
    # tinygp's Matérn takes the L1 distance unless told otherwise.
    matern = ard(kernels.Matern52(distance=kernels.L2Distance()), parts[0])
    rbf = ard(kernels.ExpSquared(), parts[-1])
    return GaussianProcess(compose(kernel, matern, rbf), X, diag=jnp.exp(theta[0]))


@functools.partial(jax.jit, static_argnames="kernel")
@jax.value_and_grad
def loss(theta, X, y, kernel):
    return -build(theta, X, kernel).log_probability(y)


@jax.jit
def predict(theta, X, y, X_test):
    posterior = build(theta, X, "matern").condition(y, X_test, diag=jnp.exp(theta[0])).gp
    return posterior.mean, posterior.variance


def evidence(X, y, kernel, lengthscales, noise):
    theta = pack(noise, lengthscales[:1] if kernel == "matern" else lengthscales)
    arguments = jax.device_put((theta, X, y))
    return lambda: -float(jax.block_until_ready(loss(*arguments, kernel))[0])


@standardised
def fit_predict(X, y, X_test, optimise=True):
    def objective(theta):
        return jax.device_get(loss(theta, X, y, "matern"))

    theta = pack(START_NOISE, [start_lengthscales(X)])
    if optimise:
        # scikit-learn's bounds: without any, a long step can end the search at a NaN.
        bounds = [np.log([1e-5, 1e5])] * len(theta)
        theta = minimize(objective, theta, jac=True, method="L-BFGS-B", bounds=bounds).x
    else:
        objective(theta)
    return jax.device_get(predict(theta, X, y, X_test))


warm_up = functools.partial(fit_predict, optimise=False)


def series(t, y, terms, noise, gradient):
    profiles = {1.5: kernels.quasisep.Matern32, 2.5: kernels.quasisep.Matern52}

    def log_evidence(theta, t, y):
        pairs = zip(terms, jnp.exp(theta[1:]).reshape(-1, 2), strict=True)
        first, *others = (profiles[nu](scale, jnp.sqrt(var)) for (nu, _), (var, scale) in pairs)
        process = GaussianProcess(sum(others, first), t, diag=jnp.exp(theta[0]), assume_sorted=True)
        return process.log_probability(y)

    function = jax.jit(jax.value_and_grad(log_evidence) if gradient else log_evidence)
    arguments = jax.device_put((pack(noise, [scale for _, scale in terms]), t, y))
    return lambda: float(jax.tree.leaves(jax.block_until_ready(function(*arguments)))[0])
