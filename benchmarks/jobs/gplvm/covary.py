import time

from covary import GPLVM

PACKAGES = ["covary"]


def embed(Y, bayesian, **settings):
    GPLVM(bayesian=bayesian, max_iter=1).fit(Y[:20])  # loads the compiled loops
    start = time.perf_counter()
    model = GPLVM(bayesian=bayesian, **settings).fit(Y)
    seconds = time.perf_counter() - start
    fit = {
        "mean": model.embedding_,
        "std": model.embedding_std_ if bayesian else None,
        "Z": model.inducing_points_,
        "lengthscales": model.kernel_.lengthscale,
        "variance": model.kernel_.variance,
        "noise": model.noise_,
    }
    return seconds, fit, []
