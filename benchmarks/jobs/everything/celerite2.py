"""celerite2's Matérn 3/2, climbed by L-BFGS-B on differences. Its variances take n × m memory."""

import numpy as np
from celerite2 import GaussianProcess
from celerite2.terms import Matern32Term
from libraries import Normal
from scipy.optimize import minimize

from . import fitting

PACKAGES = ["celerite2"]


@fitting
def series(X, y, X_test):
    def process(theta):
        sigma, rho, noise = np.exp(theta)
        term = Matern32Term(sigma=sigma, rho=rho, eps=1e-5)
        return GaussianProcess(term, X[:, 0], mean=y.mean(), yerr=noise, check_sorted=False)

    def loss(theta):
        return -process(theta).log_likelihood(y) / len(y)

    start = np.log([y.std(), np.ptp(X) / 100, y.std() / 3])
    theta = minimize(loss, start, method="L-BFGS-B", bounds=np.add.outer(start, [-7, 7])).x
    order, mean = np.argsort(X_test[:, 0]), np.empty(len(X_test))
    mean[order] = process(theta).predict(y, X_test[order, 0])
    return Normal(mean, np.exp(theta[2]))  # the noise alone, which here is nearly all the doubt
