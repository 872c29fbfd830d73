import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import numeric_gradient
from scipy import stats

from covary import InputError, priors


@pytest.mark.parametrize(
    ("prior", "reference"),
    [
        (priors.Uniform(0.1, 5), stats.uniform(0.1, 4.9)),
        (priors.Normal(1, 2), stats.norm(1, 2)),
        (priors.LogNormal(0.5, 2), stats.lognorm(2, scale=np.exp(0.5))),
        (priors.HalfNormal(2), stats.halfnorm(scale=2)),
        (priors.HalfCauchy(2), stats.halfcauchy(scale=2)),
        (priors.Gamma(3, 2), stats.gamma(3, scale=0.5)),
        (priors.InverseGamma(3, 2), stats.invgamma(3, scale=2)),
    ],
    ids=lambda item: type(item).__name__,
)
def test_density_and_slope(prior, reference):
    x = np.array([0.3, 1.0, 4.0])
    density, slope = prior.log_density(x)
    assert_allclose(density, reference.logpdf(x))
    assert_allclose(slope, numeric_gradient(lambda x: reference.logpdf(x).sum(), x), atol=1e-8)


@pytest.mark.parametrize(
    ("prior", "settings"),
    [
        (priors.Uniform, (1, 1)),
        (priors.Normal, (0, 0)),
        (priors.LogNormal, (np.nan, 1)),
        (priors.Gamma, (1, -1)),
        (priors.HalfNormal, ("1",)),
    ],
)
def test_refusals(prior, settings):
    with pytest.raises(InputError, match=prior.__name__):
        prior(*settings)
