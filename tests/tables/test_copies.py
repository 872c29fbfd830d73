import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_same, smooth

from covary import GPRegressor
from covary.tables.copies import Copies, contradictions, fingerprints, has_copies

(X, Y), X_NEW = smooth(30), smooth(5, seed=1)[0]
TWICE = np.tile(X, (2, 1))


def test_fingerprints_tell_points_apart_but_not_the_signs_of_zero():
    keys = fingerprints(np.array([[0.0, -0.0, 1, 2, 1], [1, 1, 2, 1, 1]]))
    assert keys[0] == keys[1] and len(set(keys)) == 4


def test_only_repeats_that_agree_beyond_chance_are_copies():
    assert has_copies(TWICE.T, np.tile(Y, 2))
    assert not has_copies(X.T, Y)
    assert not has_copies(TWICE.T, np.r_[Y, Y + 0.1])
    assert not has_copies(TWICE.T, np.tile(Y.min() < Y, 2).astype(float))


def test_replicates_that_differ_all_count():
    points, y = np.array([[5.0, 6, 5, 6, 7]]), np.array([1.0, 2, 1, 3, 4])
    copies = Copies.find(points, y)
    assert_array_equal(copies.distinct, [0, 1, 3, 4])
    assert_array_equal(copies.share_out(np.ones(4)), [0.5, 1, 0.5, 1, 1])
    assert_array_equal(copies.targets(np.array([[5.0, 6, 8]])), [1, np.nan, np.nan])
    assert_array_equal(contradictions(points, y), [3])


def test_a_table_pasted_twice_gives_the_same_model():
    once, twice = GPRegressor().fit(X, Y), GPRegressor().fit(TWICE, np.tile(Y, 2))
    assert_same(twice.predict_dist(X_NEW), once.predict_dist(X_NEW), 1e-6)
    assert_allclose(twice.loo().mean, np.tile(once.loo().mean, 2), rtol=1e-6)
    assert_allclose(twice.weights(X_NEW), np.tile(once.weights(X_NEW), 2) / 2, atol=1e-6)


def test_a_row_seen_before_is_probably_another_copy():
    model = GPRegressor().fit(TWICE, np.tile(Y, 2))
    assert_allclose(model.predict_dist(X).quantile(0.5), Y, atol=1e-4)
    assert (model.predict_dist(X).log_prob(Y + 0.1) > -10).all()


def test_a_contradicting_row_makes_its_copies_count_again():
    model = GPRegressor().fit(TWICE, np.tile(Y, 2)).update(X[:2], Y[:2] + np.array([0, 0.1]))
    assert len(model.loo()) == len(model.dual_coef_) == 62
    assert model.predict_dist(X[1:2]).std > 0.05
