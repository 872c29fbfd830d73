"""A negative binomial GLM, whose dispersion is learned."""

import warnings
from types import SimpleNamespace

import numpy as np
from scipy import stats
from statsmodels.discrete.discrete_model import NegativeBinomial

PACKAGES = ["statsmodels"]
warnings.simplefilter("ignore")


def fit_predict(X, y, X_test, likelihood):
    centre, scale = X.mean(axis=0), X.std(axis=0)
    _, sizes, axes = np.linalg.svd((X - centre) / scale, full_matrices=False)
    axes = axes[sizes > 1e-8 * sizes[0]]  # indicators of every level are redundant

    def design(X):
        return np.c_[np.ones(len(X)), (X - centre) / scale @ axes.T]

    fitted = NegativeBinomial(y, design(X)).fit(maxiter=500, disp=False)
    mean, dispersion = fitted.predict(design(X_test)), max(fitted.params[-1], 1e-8)
    dist = stats.nbinom(1 / dispersion, 1 / (1 + dispersion * mean))
    return SimpleNamespace(mean=mean, log_prob=dist.logpmf, interval=dist.interval)
