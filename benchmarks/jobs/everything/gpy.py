"""GPy."""

import GPy
import numpy as np
from libraries import START_NOISE, Normal, start_lengthscales
from libraries import gpy as exact

from . import evaluating, fitting

PACKAGES = ["GPy"]

regress = fitting(exact.fit_predict)
evidence = evaluating(exact.evidence)


def _predicting(rows):
    def prepare(d):
        kernel = exact.ard(GPy.kern.Matern52, start_lengthscales(d.X))
        model = GPy.models.GPRegression(d.X, d.y[:, None], kernel, noise_var=START_NOISE)
        return lambda: model.predict(np.resize(d.X_test, (rows, d.X.shape[1])))

    return prepare


predict_one, predict_many = _predicting(1), _predicting(10_000)


@fitting
def outputs(X, Y, X_test):
    count = Y.shape[1]
    shared = exact.ard(GPy.kern.Matern52, start_lengthscales(X))
    kernel = GPy.util.multioutput.ICM(X.shape[1], count, shared, W_rank=2)
    model = GPy.models.GPCoregionalizedRegression([X] * count, np.hsplit(Y, count), kernel)
    model.optimize()
    index = np.tile(np.arange(count), len(X_test))[:, None]
    rows = np.c_[X_test.repeat(count, axis=0), index]
    mean, variance = model.predict(rows, Y_metadata={"output_index": index})
    return Normal(mean.reshape(-1, count), np.sqrt(variance).reshape(-1, count))


def embed(d):
    def places():
        model = GPy.models.GPLVM(d.X, 2)
        model.optimize()
        return np.array(model.X)

    return places
