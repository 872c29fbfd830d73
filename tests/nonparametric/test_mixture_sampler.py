"""The mixture's sampler and bound against closed forms, enumeration and its own prior."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from partitions import assert_same_means, partitions
from scipy import stats
from scipy.special import gammaln, multigammaln, softmax

from covary.nonparametric import ChineseRestaurantProcess
from covary.nonparametric.mixture import gibbs, hyperprior, variational
from covary.nonparametric.mixture.clusters import Clusters, Prior, Tally
from covary.nonparametric.mixture.rows import Rows

PRIOR = Prior(0.8, 0.3, 3.5, np.array([0.7, 1.2]), np.array([0.4, 0.9, 0.5]), np.array([0, 3]))
ROWS = Rows(
    np.array([[-1.5, -1], [-1, -1.3], [0.1, 0.3], [1.2, 0.4], [1.6, 1.5]]),
    np.array([[0], [0], [-1], [1], [2]]),
)


def evidence(rows):
    """Of one cluster, in closed form."""
    (n, d), mean, nu = rows.numbers.shape, rows.numbers.mean(axis=0), PRIOR.nu
    psi = np.diag(PRIOR.psi) + (rows.numbers - mean).T @ (rows.numbers - mean)
    psi += PRIOR.kappa * n / (PRIOR.kappa + n) * np.outer(mean, mean)
    value = multigammaln((nu + n) / 2, d) - multigammaln(nu / 2, d) - n * d / 2 * np.log(np.pi)
    value += nu / 2 * np.log(PRIOR.psi).sum() - (nu + n) / 2 * np.linalg.slogdet(psi)[1]
    value += d / 2 * np.log(PRIOR.kappa / (PRIOR.kappa + n))
    before = PRIOR.pseudocounts
    after = before + np.bincount(rows.codes[rows.codes >= 0], minlength=3)
    value += gammaln(before.sum()) - gammaln(after.sum())
    return value + (gammaln(after) - gammaln(before)).sum()


def log_joint(rows, labels):
    prior = ChineseRestaurantProcess(PRIOR.alpha).log_prob(labels)
    return prior + sum(evidence(rows.take(np.equal(labels, k))) for k in set(labels))


@pytest.mark.parametrize("move", [lambda chain: chain.scan(), lambda chain: chain.split_merge(3)])
def test_each_move_alone_gives_the_posterior_of_all_52_partitions(move):
    exact = softmax([log_joint(ROWS, labels) for labels in partitions(5)])
    chain, seen = gibbs.Chain(ROWS, PRIOR, np.zeros(5, int), np.random.default_rng(0)), Counter()
    for _ in range(15_000):
        move(chain)
        seen[tuple(pd.factorize(chain.labels)[0])] += 1
    shares = np.array([seen[labels] for labels in partitions(5)]) / seen.total()
    assert np.abs(shares - exact).sum() / 2 < 0.03


def test_a_scan_goes_on_when_it_runs_out_of_slots():
    rows = Rows(np.random.default_rng(0).normal(size=(60, 2)), np.full((60, 1), -1))
    prior = PRIOR._replace(alpha=1e12)
    chain = gibbs.Chain(rows, prior, np.zeros(60, int), np.random.default_rng(0))
    chain.scan()
    assert len(set(chain.labels)) == 60


def test_the_predictive_is_a_ratio_of_evidences_and_integrates_out_gaps():
    old, new = ROWS.take(slice(4)), ROWS.take([4])
    predictive = Clusters(PRIOR, Tally.of(old, np.zeros(4, int), 3)).predictive(total=4)
    assert_allclose(predictive.log_density(new), evidence(ROWS) - evidence(old))
    gappy = Rows(np.array([[np.nan, 0.3], [np.nan, np.nan]]), np.full((2, 1), -1))
    scale = np.sqrt(np.linalg.inv(predictive.precision[0])[1, 1])
    marginal = stats.t.logpdf(0.3, predictive.dof[0], predictive.mean[0, 1], scale)
    assert_allclose(predictive.log_density(gappy), [marginal, 0], atol=1e-12)


def test_the_bound_of_one_cluster_is_its_evidence():
    clusters = Clusters(PRIOR, Tally.of(ROWS, np.zeros(5, int), 3))
    updated, bound, _ = variational.update(clusters, ROWS)
    assert bound == pytest.approx(evidence(ROWS) + np.log(PRIOR.alpha) + gammaln(5))
    assert_allclose(updated.tally.scatter, clusters.tally.scatter)


def test_variational_updates_raise_the_bound_with_empty_cells():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=200)
    rows = Rows(rng.normal(size=(200, 2)) + 3 * labels[:, None], rng.integers(-1, 3, (200, 1)))
    clusters, bounds = Clusters(PRIOR, Tally.of(rows, rng.integers(2, size=200), 3)), []
    rows.numbers[rng.random((200, 2)) < 0.2] = np.nan
    for _ in range(30):
        clusters, bound, _ = variational.update(clusters, rows)
        bounds.append(bound)
    assert (np.diff(bounds) > -1e-9).all() and bounds[-1] > bounds[0]


def rows_given(prior, labels, rng):
    count = labels.max() + 1
    root = np.linalg.cholesky(
        stats.invwishart.rvs(prior.nu, np.diag(prior.psi), count, rng).reshape(-1, 2, 2)
    )
    means = root @ rng.normal(size=(count, 2, 1)) / np.sqrt(prior.kappa)
    numbers = means[labels] + root[labels] @ rng.normal(size=(len(labels), 2, 1))
    shares = rng.dirichlet(prior.pseudocounts, count)[labels]
    return Rows(numbers[..., 0], rng.multinomial(1, shares).argmax(axis=1)[:, None])


def test_geweke(monkeypatch):
    """Drawing rows given the state, then the state given the rows, must keep the joint prior."""
    monkeypatch.setattr(hyperprior, "SHAPE", 2.0)  # lighter tails, which the chain crosses sooner
    monkeypatch.setattr(hyperprior, "RATE", 2.0)
    rng = np.random.default_rng(0)

    def from_the_prior():
        alpha, nu = rng.gamma(1), rng.choice(hyperprior.nu_grid(2))
        spreads, kappa = rng.gamma(2, 1 / 2, 2), 1
        while kappa >= 1:
            kappa = rng.gamma(2, 1 / 2)
        pseudocounts = rng.choice(hyperprior.STRENGTHS) * np.array([0.2, 0.5, 0.3])
        prior = Prior(alpha, kappa, nu, nu * spreads, pseudocounts, PRIOR.edges)
        labels = ChineseRestaurantProcess(alpha).sample(5, rng)
        return prior, labels, rows_given(prior, labels, rng)

    def measures(prior, labels, rows):
        scales = [prior.alpha, prior.kappa, prior.nu, prior.psi[0], prior.pseudocounts.sum()]
        X, together = rows.numbers, labels[0] == labels[1]
        apart = np.log(np.abs(X[0] - X[1]))
        rest = [labels.max(), together, rows.codes[0, 0] == rows.codes[1, 0], *apart]
        return [*np.log(scales), *rest, apart[0] * together, np.tanh(X[0, 0] * X[0, 1]) ** 2]

    independent = [measures(*from_the_prior()) for _ in range(3000)]
    (prior, labels, rows), chained = from_the_prior(), []
    empty = np.array([[1, 0], [0, 0], [1, 1], [0, 1], [0, 0]], dtype=bool)
    for _ in range(5000):
        rows = rows_given(prior, labels, rng)
        chain = gibbs.Chain(
            Rows(np.where(empty, np.nan, rows.numbers), rows.codes), prior, labels, rng
        )
        chain.filled = rows
        chain.step()
        prior, labels = chain.prior, chain.labels
        chained.append(measures(prior, labels, chain.filled))
    assert_same_means(independent, chained)
