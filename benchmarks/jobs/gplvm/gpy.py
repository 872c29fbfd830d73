"""GPy's GPLVM and BayesianGPLVM, from its PCA start, with covary's kernel and starting noise."""

import time

import GPy
import numpy as np
from scipy.optimize import minimize

PACKAGES = ["GPy"]


def embed(Y, bayesian, points, seconds):
    np.random.seed(0)  # noqa: NPY002  (GPy draws from the global generator)
    start, trace, kernel = time.perf_counter(), [], GPy.kern.RBF(2, ARD=True)
    if bayesian:
        model = GPy.models.BayesianGPLVM(Y, 2, kernel=kernel, num_inducing=points)
    else:
        model = GPy.models.GPLVM(Y, 2, kernel=kernel)
    model.likelihood.variance = 0.2

    def record(intermediate_result):
        trace.append((time.perf_counter() - start, -float(intermediate_result.fun)))
        if trace[-1][0] > seconds:
            raise StopIteration

    # What `model.optimize()` does, but with a clock.
    loss, first = model._objective_grads, model.optimizer_array.copy()
    model.optimizer_array = minimize(loss, first, jac=True, method="L-BFGS-B", callback=record).x
    fit = {
        "mean": np.array(model.X.mean if bayesian else model.X),
        "std": np.sqrt(np.array(model.X.variance)) if bayesian else None,
        "Z": np.array(model.Z) if bayesian else None,
        "lengthscales": np.array(kernel.lengthscale),
        "variance": kernel.variance.values[0],
        "noise": model.likelihood.variance.values[0],
    }
    return trace[-1][0], fit, trace
