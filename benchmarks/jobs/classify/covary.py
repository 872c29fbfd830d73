"""GPClassifier."""

import numpy as np

from covary import GPClassifier
from covary.kernels import RBF

PACKAGES = ["covary"]


def default(X, y, X_test):
    return GPClassifier().fit(X, y).predict_proba(X_test)


def _with(**settings):
    return lambda X, y, X_test: GPClassifier(**settings).fit(X, y).predict_proba(X_test)


ep, laplace = _with(inference="ep"), _with(inference="laplace")
mode_only = _with(hyperparameters="map")


def _textbook(likelihood, inference):
    def predict_proba(X, y, X_test):
        kernel = RBF(np.sqrt(X.shape[1]), variance=1.0)
        settings = {"likelihood": likelihood, "inference": inference, "hyperparameters": "ml"}
        return GPClassifier(kernel, mean="zero", **settings).fit(X, y).predict_proba(X_test)

    return predict_proba


logit_laplace = _textbook("logit", "laplace")
probit_laplace = _textbook("probit", "laplace")
probit_ep = _textbook("probit", "ep")
