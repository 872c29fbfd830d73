import numba
import numpy as np
from numpy.testing import assert_allclose

from covary.numerics import vector_maths

decay = numba.njit(lambda x: vector_maths.decay(x))


def test_decay_is_the_exponential():
    x = np.r_[0, np.geomspace(1e-20, 699, 3000)]
    assert_allclose([decay(value) for value in x], np.exp(-x), rtol=2e-15)
    assert (decay(0.0), decay(1e4), decay(np.inf)) == (1, 0, 0)
