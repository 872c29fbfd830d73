"""scikit-learn's GP, which is one against the rest for several classes, and logistic regression."""

import warnings

import numpy as np
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

PACKAGES = ["scikit-learn"]
warnings.simplefilter("ignore")


def _gp(X):
    return GaussianProcessClassifier(1.0 * RBF(np.sqrt(X.shape[1])))


def default(X, y, X_test):
    return make_pipeline(StandardScaler(), _gp(X)).fit(X, y).predict_proba(X_test)


def logistic(X, y, X_test):
    model = LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000)
    return make_pipeline(StandardScaler(), model).fit(X, y).predict_proba(X_test)


def logit_laplace(X, y, X_test):
    return _gp(X).fit(X, y).predict_proba(X_test)
