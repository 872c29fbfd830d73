"""BoTorch's defaults: ten Sobol points, then SingleTaskGP and log expected improvement."""

import warnings

import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from gpytorch.mlls import ExactMarginalLogLikelihood

PACKAGES = ["botorch", "gpytorch", "torch"]


def searcher(size, seed, X, y):
    warnings.simplefilter("ignore")
    torch.manual_seed(seed)
    sobol = torch.quasirandom.SobolEngine(size, scramble=True, seed=seed)
    bounds = torch.tensor([[0.0] * size, [1.0] * size], dtype=torch.double)
    points, gains = [torch.tensor(u) for u in X], [-value for value in y]

    def suggest():
        if len(points) < 10:
            return sobol.draw(1, dtype=torch.double)[0]
        model = SingleTaskGP(torch.stack(points), torch.tensor(gains, dtype=torch.double)[:, None])
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        acquisition = LogExpectedImprovement(model, torch.tensor(max(gains), dtype=torch.double))
        return optimize_acqf(acquisition, bounds, q=1, num_restarts=10, raw_samples=512)[0][0]

    def step(function):
        points.append(suggest())
        gains.append(-function(points[-1].numpy()))

    return step
