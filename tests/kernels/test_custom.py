import numpy as np
from numpy.testing import assert_allclose
from oracles import assert_same, numeric_gradient, smooth

import covary
from covary.kernels import Linear, Stationary, parse_kernel
from covary.parameters import parameter


class Cauchy(Stationary):
    """(1 + r²)^−tail."""

    tail: float = parameter()

    def profile(self, r2):
        value = (1 + r2) ** -self.tail
        return value, -self.tail * value / (1 + r2), -np.log1p(r2) * value


def test_its_values_and_text_form():
    assert_allclose(Cauchy(2, lengthscale=3)([0], [0, 3]), [[1, 0.25]])
    assert parse_kernel("cauchy(2) + Linear") == Cauchy(tail=2) + Linear()


def test_it_is_learned_and_saved(tmp_path):
    X, y = smooth()
    model = covary.GPRegressor(Cauchy() + Linear()).fit(X, y)
    assert model.score(*smooth(seed=1)) > 0.95
    gradient = model.log_marginal_likelihood(model.theta_, eval_gradient=True)[1]
    expected = numeric_gradient(model.log_marginal_likelihood, model.theta_)
    assert_allclose(gradient, expected, atol=1e-6)
    model.save(tmp_path / "model")
    assert_same(covary.load(tmp_path / "model").predict_dist(X), model.predict_dist(X))
