"""GPyTorch's DeepGP as in its manual, with the hidden outputs sharing a kernel as covary's do."""

import gpytorch
import torch
from gpytorch.kernels import RBFKernel, ScaleKernel
from gpytorch.models.deep_gps import DeepGP, DeepGPLayer
from gpytorch.variational import CholeskyVariationalDistribution, VariationalStrategy

PACKAGES = ["gpytorch", "torch"]


class Layer(DeepGPLayer):
    def __init__(self, points, outputs):
        count, inputs = points.shape
        shape = torch.Size([outputs] if outputs else [])
        weights = CholeskyVariationalDistribution(count, batch_shape=shape)
        super().__init__(VariationalStrategy(self, points, weights), inputs, outputs)
        self.mean = gpytorch.means.LinearMean(inputs) if outputs else gpytorch.means.ConstantMean()
        self.kernel = ScaleKernel(RBFKernel(ard_num_dims=inputs))

    def forward(self, X):
        return gpytorch.distributions.MultivariateNormal(self.mean(X), self.kernel(X))


class Model(DeepGP):
    def __init__(self, points):
        super().__init__()
        self.hidden, self.top = Layer(points, points.shape[1]), Layer(points, None)
        self.likelihood = gpytorch.likelihoods.GaussianLikelihood()

    def forward(self, X):
        return self.top(self.hidden(X))


def stepper(X, y, points, batch, bits, draws):
    torch.set_default_dtype(getattr(torch, f"float{bits}"))
    X, y = (torch.Tensor((a - a.mean(axis=0)) / a.std(axis=0)) for a in (X, y))
    model = Model(X[:points].clone())
    bound = gpytorch.mlls.DeepApproximateMLL(
        gpytorch.mlls.VariationalELBO(model.likelihood, model, len(y))
    )
    adam = torch.optim.Adam(model.parameters(), lr=0.01)

    def step():
        rows = torch.randint(len(y), (batch,))
        adam.zero_grad()
        with gpytorch.settings.num_likelihood_samples(draws):
            (-bound(model(X[rows]), y[rows])).backward()
        adam.step()

    return step
