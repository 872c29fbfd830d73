import numpy as np
import pandas as pd
import pytest

import covary

X = pd.DataFrame({"x": np.linspace(0, 6, 30)}, index=np.arange(30)[::-1] * 2)
y = np.sin(X.x) + np.random.default_rng(0).normal(0, 0.1, 30)


@pytest.mark.parametrize("kind", [covary.GPRegressor, covary.BayesianLinearRegression])
def test_numbers(kind):
    model = kind().fit(X, y)
    table, predicted = model.predict_table(X, 0.8, latent=True), model.predict_dist(X, latent=True)
    assert list(table) == ["mean", "std", "lower", "upper"] and table.index.equals(X.index)
    np.testing.assert_allclose(table.T, [predicted.mean, predicted.std, *predicted.interval(0.8)])
    assert model.predict_table([1.0, 2.0]).index.tolist() == [0, 1]
    with pytest.raises(covary.InputError, match="level"):
        model.predict_table(X, 95)


def test_classes_keep_their_type():
    model = covary.GPClassifier().fit(X, np.where(y > 0, 7, 3))
    table = model.predict_table(X)
    assert list(table) == ["label", "p_3", "p_7"]
    np.testing.assert_array_equal(table["label"], model.predict(X))
    np.testing.assert_allclose(table[["p_3", "p_7"]], model.predict_proba(X))
    with pytest.raises(covary.InputError, match="takes no latent"):
        model.predict_table(X, latent=True)
