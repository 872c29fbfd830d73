"""GPy's GPRegression and SparseGPRegression."""

import GPy
import numpy as np

from . import START_NOISE, compose, standardised, start_lengthscales

PACKAGES = ["GPy"]


def ard(kernel_class, lengthscales):
    return kernel_class(len(lengthscales), lengthscale=lengthscales, ARD=True)


def evidence(X, y, kernel, lengthscales, noise):
    matern, rbf = ard(GPy.kern.Matern52, lengthscales[0]), ard(GPy.kern.RBF, lengthscales[1])
    model = GPy.models.GPRegression(X, y[:, None], compose(kernel, matern, rbf), noise_var=noise)
    theta = model.optimizer_array.copy()
    # This is the function that GPy hands to its optimiser.
    return lambda: -float(model._objective_grads(theta)[0])


@standardised
def fit_predict(X, y, X_test):
    kernel = ard(GPy.kern.Matern52, start_lengthscales(X))
    model = GPy.models.GPRegression(X, y[:, None], kernel, noise_var=START_NOISE)
    model.optimize()
    return model.predict(X_test)


def inducing(X, y, lengthscales, noise, points):
    kernel = ard(GPy.kern.Matern52, lengthscales)
    model = GPy.models.SparseGPRegression(X, y[:, None], kernel, Z=points)
    model.likelihood.variance = noise
    model.Z.fix()
    model.kern.gradients_X = lambda _, Z, X=None: 0 * Z  # it would work these out even so
    theta = model.optimizer_array.copy()
    return lambda: -float(np.squeeze(model._objective_grads(theta)[0]))
