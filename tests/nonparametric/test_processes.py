import itertools
from collections import Counter

import numpy as np
import pytest
from partitions import partitions
from scipy import stats
from scipy.integrate import dblquad, quad

from covary import InputError
from covary.nonparametric import (
    BetaProcess,
    ChineseRestaurantProcess,
    IndianBuffetProcess,
    StickBreaking,
)


def draws(process, *arguments, count=3000):
    rng = np.random.default_rng(0)
    return [process.sample(*arguments, random_state=rng) for _ in range(count)]


def assert_mean(values, expected):
    assert np.all(np.abs(np.mean(values, axis=0) - expected) < 4 * stats.sem(values))


def test_ten_rows_have_the_harmonic_number_of_tables_and_dishes():
    restaurant, buffet = ChineseRestaurantProcess(1), IndianBuffetProcess(1)
    assert restaurant.expected_tables(10) == pytest.approx(2.928968)
    assert restaurant.tables_pmf(10) @ np.arange(11) == pytest.approx(2.928968)
    assert buffet.expected_dishes(10) == pytest.approx(2.928968)
    assert_mean([labels.max() + 1 for labels in draws(restaurant, 10)], 2.928968)
    assert_mean([Z.shape[1] for Z in draws(buffet, 10)], 2.928968)


def test_the_restaurant_draws_partitions_with_the_probability_that_it_states():
    process, every = ChineseRestaurantProcess(1.7), partitions(4)
    exact = np.exp([process.log_prob(labels) for labels in every])
    seen = Counter(map(tuple, draws(process, 4)))
    assert exact.sum() == pytest.approx(1)
    assert stats.chisquare([seen[labels] for labels in every], 3000 * exact).pvalue > 1e-3
    assert process.log_prob(["b", "a", "b"]) == process.log_prob([0, 1, 0])


def test_stick_breaking():
    process = StickBreaking(2.5)
    assert_mean(draws(process, 3), process.expected_weights(3))
    whole = draws(process, None, count=1000)
    assert all(abs(1 - weights.sum()) < 1.1e-12 for weights in whole)
    assert_mean([weights @ weights for weights in whole], 1 / 3.5)  # that two rows share a table
    total = dblquad(
        lambda b, a: np.exp(process.log_prob([a, b])), 0, 1, 0, lambda a: 1 - a, (), 1e-4
    )
    assert total[0] == pytest.approx(1, abs=1e-3)
    assert process.log_prob([0.7, 0.4]) == -np.inf


@pytest.mark.parametrize("concentration", [0.4, 1, 3])
def test_coins_from_a_beta_process_are_a_buffet(concentration):
    beta, buffet = BetaProcess(2, concentration), IndianBuffetProcess(2, concentration)
    coins = draws(beta, 1e-6)
    assert_mean([(1 - (1 - p) ** 7).sum() for p in coins], buffet.expected_dishes(7))
    assert_mean([(p > 0.1).sum() for p in coins], beta.expected_features(0.1))
    assert_mean([Z.sum(axis=1) for Z in draws(buffet, 5, count=10_000)], 2)
    lone = quad(lambda p: np.exp(beta.log_prob([p], 0.1)), 0.1, 1)[0]
    assert lone == pytest.approx(stats.poisson.pmf(1, beta.expected_features(0.1)))


def test_the_buffet_draws_matrices_with_the_probability_that_it_states():
    process, kinds = IndianBuffetProcess(0.6, 2), [(0, 1), (1, 0), (1, 1)]
    seen = Counter(tuple(sorted(map(tuple, Z.T))) for Z in draws(process, 2))
    total = 0
    for dishes in range(9):
        for columns in itertools.combinations_with_replacement(kinds, dishes):
            total += (p := np.exp(process.log_prob(np.reshape(columns, (-1, 2)).T)))
            assert stats.binomtest(seen[columns], 3000, p).pvalue > 1e-4
    assert total == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: StickBreaking(0), "concentration"),
        (lambda: BetaProcess(mass=np.nan), "mass"),
        (lambda: BetaProcess().sample(2), "smallest"),
        (lambda: ChineseRestaurantProcess().sample(2.5), "n_rows"),
        (lambda: ChineseRestaurantProcess().sample(10**13), "memory"),
        (lambda: ChineseRestaurantProcess().log_prob([0, None]), "labels"),
        (lambda: IndianBuffetProcess().log_prob([[2]]), "0 and 1"),
    ],
)
def test_mistakes(call, named):
    with pytest.raises(InputError, match=named):
        call()
