from operator import attrgetter

import numpy as np
import pytest

from covary import Fixed
from covary.inference.evidence import Evidence
from covary.inference.process import Process, Rows
from covary.inference.responses import kernel_responses
from covary.inference.space import Space
from covary.kernels import RBF, Categorical, Linear, Matern, RationalQuadratic
from covary.kernels.columns import Columns
from covary.likelihoods import Gaussian
from covary.solvers import Dense
from covary.warps import ShiftedLog, Warp, Warps

KERNELS = [
    Matern(),
    Matern(nu=0.5, lengthscale=2.0, variance=Fixed(3.0)) + RBF(columns=[2, 0]),
    RationalQuadratic(lengthscale=Fixed(1.5)) + Linear(columns=[0]) * RBF(),
    Categorical(columns=[3]) + Matern(columns=[1]),
]


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize(("rows", "latents"), [(30, 3), (400, 1)])
def test_responses_are_the_slopes_of_whole_matrices(kernel, rows, latents):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.gamma(2, size=(3, rows)), rng.integers(4, size=rows)])
    X[1] += 1e9
    bound = kernel.bind(Columns(tuple("abcd"), (False, False, False, True)))
    warps = Warps(Warp(), (0, 2), (ShiftedLog.over(X[0]), ShiftedLog.over(X[2])))
    space = Space(Process(bound, Gaussian(), warps))
    theta, alphas = rng.normal(0, 0.5, len(space)), rng.normal(size=(latents, rows))

    def product(theta):
        process = space.process(theta)
        return alphas @ process.kernel.matrix(*[process.warps.points(X)] * 2)

    steps = 1e-5 * np.eye(len(theta))
    expected = np.array([(product(theta + h) - product(theta - h)) / 2e-5 for h in steps])
    evidence = Evidence(space, Rows(X, X[0], np.ones((rows, 1)), np.zeros(rows)), Dense())
    found = kernel_responses(evidence, theta, attrgetter("kernel"), alphas)
    for ours, exact in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, exact, atol=5e-3 * np.abs(exact).max())
