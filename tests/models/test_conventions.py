"""GPRegressor among scikit-learn's tools, threads and processes."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_same, mixed, skewed, smooth, textbook
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from covary import Fixed, GPRegressor, IndianBuffet, Param, priors
from covary.kernels import RBF, Linear
from covary.numerics.threads import own_threads

ONE_COLUMN = {"check_fit1d": "A 1-D X is one column"}


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@parametrize_with_checks([GPRegressor()], expected_failed_checks=lambda _: ONE_COLUMN)
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("table", [skewed, mixed])
@pytest.mark.parametrize("kernel", [None, RBF(Param(prior=priors.Gamma(2, 1))) * Linear(Fixed(1))])
def test_pickle_and_clone(table, kernel):
    X, y = table()
    model = GPRegressor(kernel).fit(X, y)
    for copy in (pickle.loads(pickle.dumps(model)), clone(model).fit(X, y)):
        assert copy.get_params() == model.get_params()
        assert_same(copy.predict_dist(X), model.predict_dist(X), 1e-12)


def test_a_search_over_a_pipeline():
    grid = {"gpregressor__kernel": [Linear(), "RBF()"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), GPRegressor()), grid, cv=2).fit(*smooth())
    assert search.best_params_ == {"gpregressor__kernel": "RBF()"}
    assert len(search.best_estimator_.predict(smooth()[0], return_std=True)) == 2


def test_known_noise_is_routed_through_a_pipeline():
    (X, y), noise = smooth(), np.geomspace(0.01, 1, 40)
    with config_context(enable_metadata_routing=True):
        model = textbook().set_fit_request(noise=True).set_predict_request(return_std=True)
        found = (
            make_pipeline("passthrough", model).fit(X, y, noise=noise).predict(X, return_std=True)
        )
    assert_array_equal(found, textbook().fit(X, y, noise=noise).predict(X, return_std=True))


def test_the_data_are_not_taken_for_metadata():
    assert not IndianBuffet().get_metadata_routing().inverse_transform.requests


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.predict([0]),
        lambda m: m.update([0], [0]),
        lambda m: m.weights([0]),
        lambda m: m.loo(),
        lambda m: m.kernel_,
        lambda m: m.save("unused"),
    ],
)
def test_before_fitting(call):
    with pytest.raises(NotFittedError):
        call(GPRegressor())


def large_job(_=None):
    """Big enough to be shared among threads."""
    X, y = smooth(600)
    model = textbook(noise=0.1).fit(X, y)
    return np.r_[model.predict_dist(X).std, model.log_marginal_likelihood(eval_gradient=True)[1]]


def test_the_number_of_threads_changes_only_rounding():
    with threadpool_limits(1):
        serial = large_job()
    assert_allclose(large_job(), serial, rtol=1e-9)


def test_calls_from_several_threads():
    expected, limits = large_job(), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        assert_allclose(list(pool.map(large_job, range(6))), [expected] * 6, rtol=1e-13)
    assert threadpool_info() == limits


def test_the_blas_is_serial_whichever_thread_calls():
    @own_threads
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        assert counts() == pool.submit(counts).result() == {1}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_its_parents_threads():
    expected = large_job()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(large_job).get(timeout=120), expected)
