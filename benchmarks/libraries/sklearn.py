"""scikit-learn's GaussianProcessRegressor."""

import warnings

from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

from . import START_NOISE, compose, standardised, start_lengthscales

PACKAGES = ["scikit-learn"]

# It warns for each irrelevant column, whose length scale ends at its bound.
warnings.simplefilter("ignore", ConvergenceWarning)


def evidence(X, y, kernel, lengthscales, noise):
    matern, rbf = Matern(lengthscales[0], nu=2.5), RBF(lengthscales[1])
    covariance = compose(kernel, ConstantKernel() * matern, ConstantKernel() * rbf)
    model = GaussianProcessRegressor(covariance + WhiteKernel(noise), optimizer=None).fit(X, y)
    theta = model.kernel_.theta
    return lambda: model.log_marginal_likelihood(theta, eval_gradient=True, clone_kernel=False)[0]


def starting_kernel(X):
    return ConstantKernel() * Matern(start_lengthscales(X), nu=2.5) + WhiteKernel(START_NOISE)


@standardised
def fit_predict(X, y, X_test):
    model = GaussianProcessRegressor(starting_kernel(X)).fit(X, y)
    mean, std = model.predict(X_test, return_std=True)
    return mean, std**2
