"""GPyTorch's ExactGP, on its Cholesky path so that the value is exact."""

import gpytorch
import torch
from gpytorch.kernels import InducingPointKernel, MaternKernel, RBFKernel, ScaleKernel

from . import compose

PACKAGES = ["gpytorch", "torch"]

torch.set_default_dtype(torch.float64)


class Model(gpytorch.models.ExactGP):
    def __init__(self, X, y, kernel):
        super().__init__(X, y, gpytorch.likelihoods.GaussianLikelihood())
        self.kernel = kernel

    def forward(self, X):
        return gpytorch.distributions.MultivariateNormal(torch.zeros(len(X)), self.kernel(X))


def ard(kernel_class, lengthscales):
    kernel = ScaleKernel(kernel_class(ard_num_dims=len(lengthscales)))
    kernel.base_kernel.lengthscale = torch.tensor(lengthscales)
    kernel.outputscale = 1.0
    return kernel


def evidence(X, y, kernel, lengthscales, noise):
    X, y = torch.tensor(X), torch.tensor(y)
    matern, rbf = ard(MaternKernel, lengthscales[0]), ard(RBFKernel, lengthscales[1])
    return objective(Model(X, y, compose(kernel, matern, rbf)), X, y, noise)


def inducing(X, y, lengthscales, noise, points):
    X, y = torch.tensor(X), torch.tensor(y)
    model = Model(X, y, ard(MaternKernel, lengthscales))
    model.kernel = InducingPointKernel(model.kernel, torch.tensor(points), model.likelihood)
    model.kernel.inducing_points.requires_grad_(False)
    return objective(model, X, y, noise, woodbury=True)


def objective(model, X, y, noise, woodbury=False):
    model.likelihood.noise = noise
    per_row = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)

    def evaluate():
        model.zero_grad()
        with gpytorch.settings.fast_computations(False, woodbury, woodbury):
            value = per_row(model(X), y)
            value.backward()
        return value.item() * len(y)

    return evaluate
