import numpy as np
from numpy.testing import assert_allclose

from covary.distributions import Normal
from covary.forecasting.blend import Blend


def test_the_weights_count_in_the_mean_and_variance():
    normals = [
        Normal.independent_rows(np.full(3, m), np.full(3, v)) for m, v in [(0.0, 1.0), (4.0, 5.0)]
    ]
    blend = Blend(normals, np.array([3.0, 1.0]))
    assert_allclose(blend.mean, 1)
    assert_allclose(blend.var, 0.75 * (1 + 1) + 0.25 * (5 + 9))
