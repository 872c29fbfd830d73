import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from covary import Fixed, InputError, Param, priors
from covary.kernels import RBF, GammaExponential, Linear, Periodic
from covary.likelihoods import Gaussian


def test_parameters_read_as_plain_numbers():
    kernel = Periodic(Fixed(7), lengthscale=Param([1, 2], bounds=(0.1, 10)))
    assert (kernel.period, kernel.variance) == (7.0, 1.0)
    assert_array_equal(kernel.lengthscale, [1, 2])


def test_a_value_left_out_starts_inside_its_limits():
    assert RBF(Param(bounds=(3, None))).lengthscale == 3
    assert RBF(Param(prior=priors.Uniform(0.1, 0.5), bounds=(0, 0.4))).lengthscale == 0.4


def test_values_are_replaced_in_a_copy():
    kernel = RBF([1, 2], variance=3) + Linear(4)
    other = kernel.with_values(10 * kernel.values)
    assert_array_equal(other.values, 10 * kernel.values)
    assert other.settled() == RBF([10, 20], variance=30) + Linear(40)
    with pytest.raises(AttributeError):
        kernel.kernels[1].variance = 2


def test_the_callers_array_is_not_kept():
    given = np.array([1.0, 2.0])
    kernel = RBF(given)
    given[0] = 9
    assert kernel.lengthscale[0] == 1


def test_equality_survives_pickle():
    kernel = RBF(Param(2, priors.Gamma(2, 1), (1, 3)), variance=Fixed(2))
    assert {pickle.loads(pickle.dumps(kernel))} == {kernel}
    assert RBF(2) != RBF(Fixed(2))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Param("2"), "must be a number"),
        (lambda: Param([[1, 2]]), "must be a number"),
        (lambda: Param([1, [2]]), "must be a number"),
        (lambda: Fixed(None), "must be a number"),
        (lambda: Param(1, prior="normal"), "covary.priors"),
        (lambda: Param(1, bounds=3), "a pair"),
        (lambda: Param(1, bounds=(0, [1, 2])), "bounds must be"),
        (lambda: Param(bounds=(2, 1)), "low must be below high"),
        (lambda: Param(bounds=(np.nan, 1)), "low must be below high"),
        (lambda: Param(bounds=(0, 1), prior=priors.Uniform(2, 3)), "allows no value"),
        (lambda: Param(5, bounds=(0, 1)), "outside its bounds"),
        (lambda: RBF(0), "RBF's lengthscale must be finite and above 0"),
        (lambda: RBF([1, np.nan]), "must be finite"),
        (lambda: RBF(variance=[1, 2]), "must be one number"),
        (lambda: RBF(Param(bounds=(-2, -1))), "upper bound must be above 0"),
        (lambda: GammaExponential(2.5), "at most 2"),
        (lambda: GammaExponential(Param(bounds=(3, 4))), "at most 2"),
        (lambda: Gaussian(Param(0)), "above 0"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(InputError, match=message):
        make()
