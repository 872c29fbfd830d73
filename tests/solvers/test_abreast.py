import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from covary import GPRegressor
from covary.kernels import RBF, Linear, Matern, RationalQuadratic

SETTINGS = [
    {},
    {"mean": "linear", "kernel": Matern(nu=0.7) + RBF(columns=["b", "level"])},
    {"mean": "zero", "kernel": RBF(lengthscale=1.0), "warp": "log"},
    {"kernel": RationalQuadratic()},
    {"kernel": Linear(columns=["a"]) + RBF()},
]


@pytest.mark.filterwarnings("ignore:.*far outside")
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_a_row_alone_is_predicted_as_among_many(settings):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.lognormal(size=220), "b": rng.random(220)})
    X["level"] = rng.choice(list("pqr"), 220)
    y = np.exp(np.sin(np.log(X.a)) + X.b + (X.level == "q") + 0.1 * rng.normal(size=220))
    model = GPRegressor(**settings).fit(X[:60], y[:60])
    X.loc[61, "b"] = np.nan
    for latent in (False, True):
        many = model.predict_dist(X, latent=latent)
        for rows in (slice(60, 61), slice(60, 63)):
            few = model.predict_dist(X[rows], latent=latent)
            assert_allclose([few.mean, few.std], [many.mean[rows], many.std[rows]], rtol=1e-7)
            assert_allclose(few.quantile(0.1), many.quantile(0.1)[rows], rtol=1e-7)
            assert_allclose(few.cov, many.cov[rows, rows], rtol=1e-6, atol=1e-10)
    assert_allclose(model.predict(X[60:62]), model.predict(X)[60:62], rtol=1e-7)
