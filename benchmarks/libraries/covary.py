"""covary, through its public interface, with nothing set for the tables."""

from covary import GPRegressor, Param
from covary.kernels import RBF, Matern
from covary.solvers import Inducing

from . import compose

PACKAGES = ["covary", "numba"]


def evidence(X, y, kernel, lengthscales, noise):
    matern = Matern(nu=2.5, lengthscale=lengthscales[0], variance=1.0)
    rbf = RBF(lengthscale=lengthscales[1], variance=1.0)
    model = GPRegressor(
        kernel=compose(kernel, matern, rbf),
        mean="zero",
        noise=Param(noise),
        hyperparameters="fixed",
        solver="dense",
    ).fit(X, y)
    return lambda: float(model.log_marginal_likelihood(model.theta_, eval_gradient=True)[0])


def fit_predict(X, y, X_test):
    return GPRegressor().fit(X, y).predict_dist(X_test)


def warm_up(X, y, X_test):
    """Use every row, since which loops get compiled depends on the data."""
    dist = fit_predict(X, y, X_test)
    dist.log_prob(dist.mean)
    dist.interval(0.95)


def inducing(X, y, lengthscales, noise, points):
    model = GPRegressor(
        kernel=Matern(nu=2.5, lengthscale=lengthscales, variance=1.0),
        mean="zero",
        noise=Param(noise),
        hyperparameters="fixed",
        solver=Inducing(points=points),
    ).fit(X, y)
    return lambda: float(model.log_marginal_likelihood(model.theta_, eval_gradient=True)[0])


def series(t, y, terms, noise, gradient):
    kernel = sum(Matern(nu=nu, lengthscale=lengthscale, variance=1.0) for nu, lengthscale in terms)
    model = GPRegressor(
        kernel, mean="zero", noise=Param(noise), hyperparameters="fixed", solver="statespace"
    ).fit(t, y)
    if gradient:
        return lambda: float(model.log_marginal_likelihood(model.theta_, eval_gradient=True)[0])
    return lambda: float(model.log_marginal_likelihood(model.theta_))
