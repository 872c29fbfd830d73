"""scikit-learn, with joblib for files."""

import joblib
import numpy as np
from jobs.classify import sklearn as classes
from jobs.mixture import sklearn as mixtures
from libraries import Normal
from libraries import sklearn as exact
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import cross_val_predict

from . import classifying, fitting

PACKAGES = ["scikit-learn"]

regress = fitting(exact.fit_predict)
classify = classifying(classes.default)


def _unfitted(X):
    """With its starting kernel, which predicts as fast as a learned one."""
    return GaussianProcessRegressor(exact.starting_kernel(X), optimizer=None)


def _using(use, make=_unfitted):
    def prepare(d):
        model = make(d.X).fit(d.X, d.y)
        return lambda: use(model, d)

    return prepare


def _one_row(model, d):
    return model.predict(d.X_test[:1], return_std=True)


predict_one = _using(_one_row)
linear_one = _using(_one_row, lambda X: BayesianRidge())
predict_many = _using(lambda m, d: m.predict(np.tile(d.X_test, (10, 1)), return_std=True))
sample = _using(lambda m, d: m.sample_y(d.X_test, 10))
update = _using(
    lambda m, d: m.fit(np.r_[d.X, d.X_test[:10]], np.r_[d.y, d.y_test[:10]]).predict(d.X_test[-1:])
)
save = _using(lambda m, d: joblib.dump(m, d.folder / "model.joblib"))


@_using
def explain(model, d):
    permutation_importance(model, d.X, d.y)
    return [partial_dependence(model, d.X, [k], grid_resolution=20) for k in range(d.X.shape[1])]


@fitting
def linear(X, y, X_test):
    return Normal(*BayesianRidge().fit(X, y).predict(X_test, return_std=True))


def load(d):
    save(d)()
    return lambda: _one_row(joblib.load(d.folder / "model.joblib"), d)


def check(d):
    return lambda: cross_val_predict(GaussianProcessRegressor(exact.starting_kernel(d.X)), d.X, d.y)


def cluster(d):
    return lambda: mixtures.make(n_components=10).fit(d.X)
