import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import GroupKFold

from covary import InputError
from covary.diagnose.calibration import Average, Promise
from covary.diagnose.dependence import hidden_groups
from covary.diagnose.examples import Examples
from covary.diagnose.folds import make_folds


def folds_of(X, y, cv=5, groups=None, time=None, classes=False):
    return make_folds(Examples.read(X, y, classes, {}), cv, groups, time, np.random.default_rng(0))


@pytest.mark.parametrize("cv", [4, 50, GroupKFold(3)])
def test_each_row_is_held_out_once_and_with_its_group(cv):
    rng = np.random.default_rng(0)
    groups = rng.choice(list("abcdefghij"), 60)
    splits = folds_of(*rng.normal(size=(2, 60)), cv, groups).splits
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(60))
    assert all(not set(groups[train]) & set(groups[test]) for train, test in splits)


def test_a_rolling_origin_learns_only_from_earlier_times():
    days = np.random.default_rng(0).integers(30, size=90)
    X = pd.DataFrame({"when": pd.Timestamp("2020") + pd.to_timedelta(days, "D")})
    splits = folds_of(X, days, "rolling").splits
    assert len(splits) == 5
    for train, test in splits:
        assert set(train) == set(np.flatnonzero(days < days[test].min()))


def test_exact_copies_stay_together_and_classes_are_dealt_evenly():
    x = np.tile(np.arange(20.0), 2)
    assert all(not set(x[a]) & set(x[b]) for a, b in folds_of(x, x**2).splits)
    labels = np.array(["rare"] * 5 + ["common"] * 35)
    assert all(
        (labels[b] == "rare").sum() == 1 for _, b in folds_of(x, labels, classes=True).splits
    )


def test_groups_may_include_the_rows_without_a_target():
    y = np.r_[np.nan, np.arange(12.0)]
    assert folds_of(np.arange(13), y, 2, [9] + [0, 1] * 6).units.tolist() == [0, 1] * 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cv": 1}, "cv must be 2 or more"),
        ({"cv": "loo"}, "cv must be 2 or more"),
        ({"groups": [1] * 10}, "same value in every row"),
        ({"groups": [1, 2]}, "each of the 10 rows"),
        ({"groups": "site"}, "no column 'site'"),
        ({"groups": [1, None] * 5}, "empty in row 1"),
        ({"groups": [1, 2] * 5, "time": "x0"}, "not both"),
        ({"time": ["a", "b"] * 5}, "numbers or dates"),
        ({"cv": [([0, 1], [1])]}, "other rows to test on"),
    ],
)
def test_slips_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        folds_of(np.arange(10), np.arange(10), **arguments)


def test_repeating_rows_within_units_leaves_the_standard_error():
    values = np.random.default_rng(0).normal(size=30)
    repeated = Average.of(np.repeat(values, 7), np.repeat(np.arange(30), 7))
    assert repeated.standard_error == pytest.approx(stats.sem(values))


@pytest.mark.parametrize("held", range(84, 93))
def test_a_shortfall_is_judged_by_the_binomial(held):
    promise = Promise.of(0.95, np.arange(100) < held, np.arange(100))
    assert promise.short_by(0.0) == (stats.binom.cdf(held, 100, 0.95) < 0.005)


@pytest.mark.parametrize("kind", ["equal", "nearly equal", "one varies", "three vary"])
def test_planted_groups_are_found(kind):
    rng, group = np.random.default_rng(0), np.repeat(np.arange(25), 4)
    X = rng.normal(size=(3, 25))[:, group]
    X += 0.01 * rng.normal(size=X.shape) * (kind == "nearly equal")
    X = np.vstack([X, rng.normal(size=({"one varies": 1, "three vary": 3}.get(kind, 0), 100))])
    found = hidden_groups(X, np.ones(len(X), dtype=bool))
    assert np.array_equal(pd.factorize(found)[0], group)


def test_grids_and_scattered_points_have_no_groups():
    rng = np.random.default_rng(0)
    grid = np.reshape(np.meshgrid(*[np.arange(6.0)] * 3), (3, -1))
    along = rng.uniform(size=200)
    scattered = [rng.normal(size=(d, n)) for d in (1, 2, 5) for n in (12, 40, 300)]
    for X in [grid, np.tile(grid, 3), np.array([along, along**2]), *scattered]:
        assert hidden_groups(X, np.ones(len(X), dtype=bool)) is None
