"""GPy's EP. By default it keeps the first sites while it optimises, so they are renewed here."""

import GPy
import numpy as np

PACKAGES = ["GPy"]
_ROUNDS = 3


def probit_ep(X, y, X_test):
    kernel = GPy.kern.RBF(X.shape[1], lengthscale=np.sqrt(X.shape[1]))
    method = GPy.inference.latent_function_inference.EP(parallel_updates=True)
    model = GPy.core.GP(
        X, y[:, None] * 1.0, kernel, GPy.likelihoods.Bernoulli(), inference_method=method
    )
    for _ in range(_ROUNDS):
        model.optimize()
    second = model.predict(X_test)[0]
    return np.hstack([1 - second, second])
