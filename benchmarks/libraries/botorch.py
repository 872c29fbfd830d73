"""BoTorch's SingleTaskGP, which is GPyTorch with BoTorch's own kernel, priors and optimiser."""

import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.transforms import Normalize, Standardize
from gpytorch.mlls import ExactMarginalLogLikelihood

from . import Normal

PACKAGES = ["botorch", "gpytorch", "torch"]


def fit_predict(X, y, X_test):
    torch.manual_seed(0)  # A failed fit is retried from a draw of the priors.
    model = SingleTaskGP(
        torch.tensor(X),
        torch.tensor(y)[:, None],
        input_transform=Normalize(X.shape[1]),
        outcome_transform=Standardize(1),
    )
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    with torch.no_grad():
        posterior = model.posterior(torch.tensor(X_test), observation_noise=True)
        return Normal(posterior.mean.ravel().numpy(), posterior.variance.sqrt().ravel().numpy())
