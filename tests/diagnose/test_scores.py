import numpy as np
import pytest
from scipy import stats

from covary.diagnose.scores import crps
from covary.diagnose.validation import ranks
from covary.distributions import Distribution, Mixture, Normal
from covary.distributions.warped import Warped
from covary.warps import Log


class Frozen(Distribution):
    """One of SciPy's distributions, with independent rows."""

    cov = _sample = _linear = None

    def __init__(self, law):
        self.law, self.mean, self.var = law, law.mean(), law.var()
        self.whole = hasattr(law, "pmf")

    def _quantile(self, q):
        return self.law.ppf(q)

    def _cdf(self, y):
        return self.law.cdf(y)

    def _log_prob(self, y):
        return getattr(self.law, "logpmf", getattr(self.law, "logpdf", None))(y)


def test_quadrature_agrees_with_the_normals_closed_form():
    y = np.array([-30, -2, 0, 0.4, 3, 1e4]) + 1e6
    normal = Normal.independent_rows(np.full(6, 1e6), np.full(6, 2.0))
    np.testing.assert_allclose(crps(Mixture([normal, normal]), y), crps(normal, y), rtol=1e-5)


def test_log_normal_has_its_closed_form():
    """Baran & Lerch (2015)."""
    y, mu, s = np.array([0.01, 0.5, 3.0, 80.0]), np.full(4, 0.3), 1.2
    z, cdf = (np.log(y) - mu) / s, stats.norm.cdf
    exact = y * (2 * cdf(z) - 1) - 2 * np.exp(mu + s * s / 2) * (cdf(z - s) + cdf(s / 2**0.5) - 1)
    predicted = Warped.of(Normal.independent_rows(mu, np.full(4, s * s)), Log())
    np.testing.assert_allclose(crps(predicted, y), exact, rtol=1e-3)


@pytest.mark.parametrize("rates", [[0.01, 0.7, 4.0, 30.0], [0.5, 3.0, 2e3, 5e3]])
def test_counts_match_the_sum_over_all_counts(rates):
    y, counts = np.round(np.array(rates) * 1.02 + 1), np.arange(7000)[:, None]
    exact = ((stats.poisson.cdf(counts, rates) - (counts >= y)) ** 2).sum(axis=0)
    np.testing.assert_allclose(crps(Frozen(stats.poisson(rates)), y), exact, rtol=5e-3)


def test_ranks_of_calibrated_counts_are_uniform():
    law = stats.poisson(np.full(3000, 0.8))
    assert stats.kstest(ranks(Frozen(law), law.rvs(random_state=1)), "uniform").pvalue > 0.01
