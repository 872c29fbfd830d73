"""covary from Python, with nothing set but what the task names."""

import warnings
from copy import copy
from functools import partial

import numpy as np
import pandas as pd
from jobs.classify import covary as classes
from jobs.kriging import covary as kriging
from jobs.nuts import covary as sampling
from jobs.search import covary as searching
from libraries import covary as exact
from numba.core import event

import covary
from covary import BayesianLinearRegression, GPRegressor, nonparametric
from covary.inference.nuts import libraries

from . import classifying, evaluating, fitting, kriged, suggesting

PACKAGES = ["covary", "numba"]

warnings.simplefilter("ignore", covary.CovaryWarning)

_compiler = event.TimingListener()
event.register("numba:compile", _compiler)


def seconds_compiling():
    """Loops compile once for an installation, so that is kept off the clock."""
    return _compiler.duration if _compiler.done else 0.0


def _fitting(kind=GPRegressor, **settings):
    return fitting(lambda X, y, X_test: kind(**settings).fit(X, y).predict_dist(X_test))


def _using(use, kind=GPRegressor):
    """The task of `use(model, data)` on a model that is already fitted."""

    def prepare(d):
        model = kind().fit(d.X, d.y)
        return lambda: use(model, d)

    return prepare


regress = survey = series = outputs = _fitting()
search = _fitting(kernel="search")
counts = _fitting(likelihood="count")
outliers = _fitting(likelihood="student_t")
changing_noise = _fitting(likelihood="heteroscedastic")
linear = _fitting(BayesianLinearRegression)
forecast = _fitting(covary.Forecaster)
deep = _fitting(covary.DeepGPRegressor)
classify = classifying(classes.default)
evidence = evaluating(exact.evidence)
krige = kriged(kriging.krige)
suggest = suggesting(searching.searcher)

predict_one = _using(lambda m, d: m.predict(d.X_test[:1], return_std=True))
predict_many = _using(lambda m, d: m.predict(np.tile(d.X_test, (10, 1)), return_std=True))
linear_one = _using(lambda m, d: m.predict(d.X_test[:1], return_std=True), BayesianLinearRegression)
sample = _using(lambda m, d: m.predict_dist(d.X_test).sample(10))
slope = _using(lambda m, d: m.slope(d.X_test, 0).std)
save = _using(lambda m, d: m.save(d.folder / "model.covary"))
summary = _using(lambda m, d: str(m.summary()))
check = _using(lambda m, d: str(m.check()))
explain = _using(lambda m, d: str(m.explain()))
report = _using(lambda m, d: m.report(d.folder / "report.html"))
active = _using(lambda m, d: covary.most_informative(m, d.X_test, n=10))


def _with_level(X):
    return pd.DataFrame(X[:, :-1]).add_prefix("x").assign(level=[f"L{k:.0f}" for k in X[:, -1]])


def levels(d):
    X, X_test = _with_level(d.X), _with_level(d.X_test)
    return lambda: GPRegressor().fit(X, d.y).predict_dist(X_test).log_prob(d.y_test)


def groups(d):
    X, X_test, model = (
        _with_level(d.X),
        _with_level(d.X_test),
        covary.ByGroup(GPRegressor(), "level"),
    )
    return lambda: model.fit(X, d.y).predict_dist(X_test).log_prob(d.y_test)


def nuts(d):
    libraries()  # the sampler's imports, which are not in a peer's time either
    return lambda: sampling.sampler(d.X, d.y)(1, brief=False)


def update(d):
    model = GPRegressor().fit(d.X, d.y)
    return lambda: copy(model).update(d.X_test[:10], d.y_test[:10]).predict(d.X_test[-1:])


def load(d):
    save(d)()
    return lambda: covary.load(d.folder / "model.covary").predict(d.X_test[:1], return_std=True)


def compare(d):
    models = {"gp": GPRegressor(), "line": BayesianLinearRegression()}
    return lambda: str(covary.compare(models, d.X, d.y))


def sampler(d):
    from jobs.search import optuna

    from covary.decide.optuna import CovarySampler

    return suggesting(partial(optuna.searcher, sampler=CovarySampler))(d)


def cluster(d):
    return lambda: covary.DirichletProcessMixture().fit(d.X)


def buffet(d):
    return lambda: covary.IndianBuffet().fit(d.X)


def embed(d):
    return lambda: covary.GPLVM().fit_transform(d.X)


def processes(d):
    kinds = [nonparametric.ChineseRestaurantProcess(5.0), nonparametric.IndianBuffetProcess(5.0)]
    return lambda: [process.log_prob(process.sample(d.count)) for process in kinds]


def read(d):
    return lambda: len(covary.read_table(d.path))
