import numpy as np
import pytest
from numpy.testing import assert_allclose

from covary.distributions import Mixture, Normal
from covary.distributions.totals import draw_totals
from covary.distributions.warped import Warped
from covary.warps import Log, ShiftedLog, Warp


@pytest.mark.parametrize("warp", [Warp(), Log(), ShiftedLog(0.0, 3.0, 2.0)], ids=repr)
@pytest.mark.parametrize("spread", [0.02, 0.4])
def test_totals_are_those_of_whole_draws(warp, spread):
    rng = np.random.default_rng(0)
    roots = spread * (0.6 + rng.normal(size=(2, 12, 3))) / 2
    means = np.linspace(0, 3, 12) + spread * rng.normal(size=(2, 12))
    source = Mixture(
        [Warped.of(Normal.from_root(m, R), warp) for m, R in zip(means, roots, strict=True)]
    )
    A = np.array([np.ones(12), rng.normal(size=12)])
    whole, levels = source.sample(100_000) @ A.T, [0.025, 0.5, 0.975]
    errors = np.quantile(draw_totals(source, A, 100_000, rng), levels, axis=0)
    errors -= np.quantile(whole, levels, axis=0)
    assert_allclose(errors / whole.std(axis=0), 0, atol=0.08)
