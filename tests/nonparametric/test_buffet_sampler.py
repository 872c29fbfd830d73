"""The buffet's sampler against closed forms, enumeration and its own prior."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from partitions import assert_same_means
from scipy import stats
from scipy.special import gammaln, softmax

from covary.nonparametric import IndianBuffetProcess
from covary.nonparametric.buffet import sampler
from covary.nonparametric.buffet.evidence import CONSTANT, SHAPE, Moments, design
from covary.nonparametric.buffet.features import Dishes


def test_the_evidence_is_a_student_t_in_each_column():
    rng = np.random.default_rng(0)
    Z, X, column = rng.random((7, 3)) < 0.5, rng.normal(size=(7, 2)), rng.random(7) < 0.5
    moments = Moments.of(Z, X).replaced(1, column, Z, X).without(0)
    F = design(np.column_stack([column, Z[:, 2]]))
    law = stats.multivariate_t(shape=0.7 / SHAPE * (np.eye(7) + 2 * F @ F.T), df=2 * SHAPE)
    assert moments.log_evidence(2.0, 0.7) == pytest.approx(law.logpdf(X.T).sum())


def test_a_scan_gives_the_posterior_of_all_matrices_of_five_rows():
    """Up to four features, in 52,360 matrices. One cell is empty."""
    X = np.array([[1.9, 0.2], [2.1, np.nan], [0.1, -0.3], [-0.2, 1.4], [1.5, 1.8]])
    seen, noise, alpha, ratio = ~np.isnan(X), np.array([0.3, 0.5]), 0.4, 2.0
    kinds = np.array(list(itertools.product([0, 1], repeat=5)))  # the first is no feature
    chosen = np.array(list(itertools.combinations_with_replacement(range(32), 4)))
    Z, repeats = kinds[chosen].mT, (chosen[:, :, None] == np.arange(1, 32)).sum(axis=1)
    takers = kinds[1:].sum(axis=1)
    rates = np.log(alpha) + gammaln(takers) + gammaln(6 - takers) - gammaln(6)
    log_joint = repeats @ rates - gammaln(repeats + 1).sum(axis=1)
    C = np.eye(5) + ratio * (Z @ Z.mT + CONSTANT**2)
    for x, at, variance in zip(X.T, seen.T, noise, strict=True):
        block = variance * C[:, at][:, :, at]
        log_joint -= (np.linalg.slogdet(block)[1] + np.linalg.inv(block) @ x[at] @ x[at]) / 2
    exact = softmax(log_joint)

    rng, none = np.random.default_rng(0), np.zeros((5, 0), bool)
    chain, kept = sampler.Chain(np.nan_to_num(X), seen, none, rng, noise, alpha, ratio=ratio), []
    for _ in range(25_000):
        chain.scan()
        if chain.Z.shape[1] <= 4:
            kept.append(np.bincount(2 ** np.arange(4, -1, -1) @ chain.Z, minlength=32)[1:])
    counts = np.bincount(np.sum(kept, axis=1)) / len(kept)
    assert_allclose(counts, np.bincount(repeats.sum(axis=1), exact), atol=0.012)
    assert_allclose(np.mean(kept, axis=0), exact @ repeats, atol=0.012)


def test_geweke(monkeypatch):
    """Drawing rows given the state, then the state given the rows, must keep the joint prior."""
    monkeypatch.setattr(sampler, "RATIOS", np.array([0.25, 1, 4]))  # soon crossed
    rng, seen = np.random.default_rng(0), np.arange(10).reshape(5, 2) % 7 > 0

    def with_rows(chain):
        weights = np.sqrt(chain.ratio) * rng.normal(size=(1 + chain.Z.shape[1], 2))
        chain.X = (design(chain.Z) @ weights + rng.normal(size=(5, 2))) * np.sqrt(chain.noise)
        return chain

    def from_the_prior():
        alpha, rate = rng.gamma(1, size=2)
        Z, noise = IndianBuffetProcess(alpha).sample(5, rng) > 0, rate / rng.gamma(SHAPE, size=2)
        ratio = rng.choice(sampler.RATIOS)
        return with_rows(sampler.Chain(None, seen, Z, rng, noise, alpha, True, ratio, rate))

    def measures(chain):
        Z, apart = chain.Z, abs(chain.X[0, 0] - chain.X[1, 0]) / np.sqrt(chain.noise[0])
        scales = np.log([chain.alpha, chain.ratio, chain.rate, chain.noise[0], apart])
        return [*scales, Z.shape[1], Z.sum(), (Z[0] & Z[1]).sum(), apart * (Z[0] == Z[1]).all()]

    independent = [measures(from_the_prior()) for _ in range(4000)]
    chain, chained = from_the_prior(), []
    for _ in range(8000):
        with_rows(chain).step()
        chained.append(measures(chain))
    assert_same_means(independent, chained)


@pytest.mark.parametrize("count", [5, 11])
def test_the_likeliest_features_are_those_of_brute_force(count):
    rng = np.random.default_rng(0)
    dishes = Dishes(rng.normal(size=(count, 30)), np.ones(30), np.ones(30), np.full(count, 0.3))
    X = 1 + (rng.random((40, count)) < 0.3) @ dishes.weights + rng.normal(size=(40, 30))
    X[rng.random(X.shape) < 0.2] = np.nan
    every = np.array(list(itertools.product([0, 1], repeat=count)))
    misfit = np.nansum((X[:, None] - 1 - every @ dishes.weights) ** 2, axis=2) / 2
    best = np.argmax(every.sum(axis=1) * np.log(3 / 7) - misfit, axis=1)
    assert_array_equal(dishes.likeliest(X), every[best])
