import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import covary
from covary import GPRegressor, InputError, most_informative
from covary.decide.active import CRITERIA
from covary.kernels import RBF


def textbook(X):
    model = GPRegressor(RBF(0.3), mean="zero", noise=0.05, hyperparameters="fixed")
    return model.fit(X, np.sin(X[:, 0]))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_each_pick_is_the_best_by_refitting(criterion):
    rng = np.random.default_rng(0)
    X, pool = rng.random((5, 2)), rng.random((15, 2))
    for row in most_informative(textbook(X), pool, 3, criterion=criterion):
        if criterion == "integrated":
            after = (textbook(np.vstack([X, x])).predict_dist(pool, latent=True) for x in pool)
            assert row == np.argmin([dist.var.sum() for dist in after])
        else:
            assert row == textbook(X).predict_dist(pool).var.argmax()
        X = np.vstack([X, pool[row]])


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_batch_from_a_large_pool_visits_each_gap(criterion):
    X = np.concatenate([np.linspace(k, k + 1, 8) for k in (0, 2, 4, 6)])[:, None]
    pool = pd.DataFrame(np.linspace(0, 7, 3000), index=np.arange(3000)[::-1])
    rows = most_informative(textbook(X), pool, 3, criterion=criterion)
    assert sorted(pool[0].iloc[rows].astype(int)) == [1, 3, 5]


def test_a_pipeline_and_a_linear_model():
    x = np.linspace(-1, 1, 9)[:, None]
    y = 2 * x[:, 0] + np.random.default_rng(0).normal(0, 0.3, 9)
    model = make_pipeline(StandardScaler(), covary.BayesianLinearRegression()).fit(x, y)
    assert most_informative(model, [[0], [1.2], [0.5]], 1, criterion="variance").tolist() == [1]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("borders", [[3], [2, 4]])
def test_a_classifier_first_asks_near_its_borders(criterion, borders):
    x = np.linspace(0, 6, 42)
    model, pool = covary.GPClassifier().fit(x, np.digitize(x, borders)), np.linspace(0, 6, 200)
    asked = pool[most_informative(model, pool, 3, criterion=criterion)]
    gaps = np.abs(asked[:, None] - borders)
    assert gaps.min(axis=1).max() < 0.5 and gaps.min(axis=0).max() < 0.5


def test_bald_for_two_classes_is_the_mutual_information():
    from scipy.special import entr, ndtr

    from covary.decide.doubt import doubt

    x, pool = np.linspace(0, 6, 12), np.array([1.0, 3.0, 9.0])
    model = covary.GPClassifier(likelihood="probit", hyperparameters="map").fit(x, x > 3)
    chances = ndtr(model.predict_dist(pool, latent=True).sample(200_000))
    mean = chances.mean(axis=0)
    exact = entr(mean) + entr(1 - mean) - (entr(chances) + entr(1 - chances)).mean(axis=0)
    np.testing.assert_allclose(doubt(model, pool, False).information, exact, atol=0.01)


def test_slips():
    model = textbook(np.eye(2))
    for arguments, words in [
        ((model, np.eye(2), 3), "from 1 to 2"),
        ((model, np.empty((0, 2))), "no rows"),
        ((StandardScaler(), np.eye(2)), "covary's"),
    ]:
        with pytest.raises(InputError, match=words):
            most_informative(*arguments)
    with pytest.raises(InputError, match="Did you mean 'bald'"):
        most_informative(model, np.eye(2), 1, criterion="bold")
