import numpy as np

import covary
from covary.kernels import RBF
from covary.latent.deep_training import Design, Training
from covary.latent.gplvm_fit import coordinates
from covary.numerics.threads import own_threads

PACKAGES = ["covary"]


def stepper(X, y, points, batch):
    width = X.shape[1]
    design = Design(RBF().bind(coordinates(width)), None, 2, width, points, batch, 0)
    rng = np.random.default_rng(0)
    training = Training(design, X.T.copy(), None, y, np.ones(width, dtype=bool), rng)
    training.deepen()
    return own_threads(lambda: training.step(1.0))


def fit_predict(X, y, X_test, layers):
    model = covary.DeepGPRegressor(layers) if layers else covary.GPRegressor()
    return model.fit(X, y).predict_dist(X_test)
