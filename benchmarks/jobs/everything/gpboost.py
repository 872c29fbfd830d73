"""GPBoost: a Matérn 5/2 with a length scale for each column, by Vecchia past 500 rows."""

import gpboost
import numpy as np
from libraries import Normal
from libraries import gpboost as maps
from scipy import stats
from scipy.special import logsumexp

from . import classifying, fitting

PACKAGES = ["gpboost"]

survey = fitting(maps.fit_predict)


def _model(X, y, likelihood="gaussian", **settings):
    settings = {"gp_approx": "vecchia" if len(y) > 500 else "none"} | settings
    kernel = {"cov_function": "matern_ard", "cov_fct_shape": 2.5}
    model = gpboost.GPModel(likelihood, gp_coords=X, **kernel, **settings)
    model.fit(y=y, X=np.ones((len(y), 1)))
    return model


def _predict(model, X, **settings):
    ones = np.ones((len(X), 1))
    prediction = model.predict(gp_coords_pred=X, X_pred=ones, predict_var=True, **settings)
    return Normal(prediction["mu"], np.sqrt(prediction["var"]))


@fitting
def regress(X, y, X_test):
    return _predict(_model(X, y), X_test)


@fitting
def levels(X, y, X_test):
    """A random effect for each level, which it cannot combine with Vecchia."""
    model = _model(X[:, :-1], y, group_data=X[:, -1].astype(int), gp_approx="none")
    return _predict(model, X_test[:, :-1], group_data_pred=X_test[:, -1].astype(int))


@classifying
def classify(X, y, X_test):
    second = _predict(_model(X, y, "bernoulli_probit"), X_test).mean
    return np.c_[1 - second, second]


def _observing(likelihood, log_density):
    """The task of a fit, and `log_density(y, f, *parameters)` averaged over the doubt about f."""
    nodes = stats.norm.ppf((np.arange(200) + 0.5) / 200)[:, None]

    def densities(d):
        model = _model(d.X, d.y, likelihood)
        f, parameters = _predict(model, d.X_test, predict_response=False), model.get_aux_pars()
        parameters = [] if parameters is None else np.ravel(parameters)
        each = log_density(d.y_test, f.mean + f.std * nodes, *parameters)
        return logsumexp(each, axis=0, b=1 / len(nodes))

    return lambda d: lambda: densities(d)


counts = _observing("poisson", lambda y, f: stats.poisson.logpmf(y, np.exp(f)))
outliers = _observing("t", lambda y, f, scale, df: stats.t.logpdf(y, df, f, scale))
