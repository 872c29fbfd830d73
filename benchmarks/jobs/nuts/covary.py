import numpy as np

from covary import NUTS, GPRegressor, Param, priors
from covary.kernels import Matern

from . import PRIORS

PACKAGES = ["covary", "nutpie"]


def sampler(X, y):
    starts = {"lengthscale": np.ones(X.shape[1]), "variance": 1.0, "noise": 0.1}
    params = {name: Param(starts[name], prior=priors.LogNormal(*PRIORS[name])) for name in PRIORS}
    noise = params.pop("noise")

    def sample(seed, brief):
        settings = NUTS(draws=100 if brief else 1000, tune=150, chains=2)
        model = GPRegressor(
            Matern(**params), mean="zero", noise=noise, hyperparameters=settings, random_state=seed
        )
        draws = (model.fit(X[:20], y[:20]) if brief else model.fit(X, y)).draws_
        names = [name for kind in PRIORS for name in draws if kind in name]
        return np.log(draws[names].to_numpy()).reshape(settings.chains, -1, len(names))

    return sample
