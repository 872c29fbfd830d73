"""GPRegressor."""

from covary import GPRegressor

PACKAGES = ["covary"]


def fit_predict(X, y, X_test, likelihood):
    return GPRegressor(likelihood=likelihood).fit(X, y).predict_dist(X_test)
