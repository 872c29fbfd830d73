import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import mixed, numeric_gradient, random_kernel, skewed, smooth, textbook
from pytest import approx

from covary import Fixed, GPRegressor
from covary.kernels import RBF, Linear, Periodic


def assert_gradient(model):
    theta = model.theta_ + np.random.default_rng(0).uniform(-0.2, 0.2, len(model.theta_))
    value, gradient = model.log_marginal_likelihood(theta, eval_gradient=True)
    assert value == approx(model.log_marginal_likelihood(theta))
    expected = numeric_gradient(model.log_marginal_likelihood, theta)
    assert_allclose(gradient, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("mean", ["zero", "constant", "linear", lambda frame: 1 + frame.dose])
@pytest.mark.parametrize("seed", range(6))
def test_gradient_of_random_models(seed, mean):
    frame, y = mixed(25, seed)
    kernel = random_kernel(np.random.default_rng(seed), ["dose", "wet"], others=["site"])
    model = textbook(kernel, mean=mean, warp="log" if seed % 2 else None)
    assert_gradient(model.fit(frame, y + 5, noise=None if seed % 3 else 0.1 + frame.dose))


def test_gradient_over_several_bands():
    assert_gradient(textbook(RBF() * Periodic(3, columns=[0]), mean="linear").fit(*smooth(400)))


@pytest.mark.parametrize("rows", [80, 400])
def test_gradient_through_warps(rows):
    model = GPRegressor().fit(*skewed())
    assert model.warp_.target and model.warp_.inputs
    assert_gradient(model.update(*skewed(rows - 79, seed=1)))


def test_gradient_through_warps_beyond_their_range():
    assert_gradient(GPRegressor().fit(*skewed()).update([[-9, 0], [200, 0]], [-1, 150]))


def test_gradient_with_noise_known_for_some_rows():
    assert_gradient(textbook().fit(*smooth()).update(*smooth(5, seed=1), noise=0.3))
    assert_gradient(GPRegressor().fit(*skewed()).update(*skewed(5, seed=1), noise=0.3))


def test_gradient_with_empty_cells():
    X, y = skewed()
    X[:6, 1] = np.nan
    assert_gradient(GPRegressor().fit(X, y))


def test_theta_lists_the_logarithms_of_what_is_not_held():
    kernel = RBF([2, 3], variance=Fixed(9)) + RBF(4, variance=5) + Linear(Fixed(1))
    model = textbook(kernel).fit(*smooth())
    assert dict(zip(model.theta_names_, np.exp(model.theta_), strict=True)) == approx(
        {
            "RBF.lengthscale[0]": 2,
            "RBF.lengthscale[1]": 3,
            "RBF#2.lengthscale": 4,
            "RBF#2.variance": 5,
            "Gaussian.noise": 1,
        }
    )
