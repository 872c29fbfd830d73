import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import covary
from covary import IndianBuffet, InputError

SHAPES = ["010111010", "111101111", "100110111", "111010010"]
BLOCKS = np.array(
    [
        np.kron(corner.reshape(2, 2), np.reshape([*map(int, shape)], (3, 3))).ravel()
        for corner, shape in zip(np.eye(4), SHAPES, strict=True)
    ]
)


def fit(X, **settings):
    return IndianBuffet(n_sweeps=60, **settings).fit(X)


def images(rows=100, noise=0.5, seed=0):
    rng = np.random.default_rng(seed)
    Z = rng.random((rows, 4)) < 0.5
    return Z @ BLOCKS + noise * rng.normal(size=(rows, 36)), Z


@parametrize_with_checks(
    [IndianBuffet(n_sweeps=4)],
    expected_failed_checks=lambda _: {"check_fit1d": "A 1-D X is one column"},
)
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("rows", "noise"), [(100, 0.5), (100, 0), (2500, 0.5)])
def test_the_four_blocks_are_recovered(rows, noise):
    X, Z = images(rows, noise)
    model = fit(X)
    order = (BLOCKS @ model.components_.T).argmax(axis=1)
    assert model.n_components_ == 4
    assert_allclose(model.components_[order], BLOCKS, atol=0.01 + 9 * noise / np.sqrt(rows))
    assert (model.transform(X)[:, order] == Z).mean() > 0.97
    assert np.sqrt(model.noise_.mean()) == pytest.approx(noise, abs=0.03)


def test_noise_alone_has_no_features():
    X = np.random.default_rng(0).normal(size=(150, 10))
    model = fit(X)
    assert model.transform(X).shape == (150, 0)
    assert_allclose(model.inverse_transform(model.transform(X))[0], X.mean(axis=0), atol=0.01)


def test_empty_cells_are_filled():
    X, Z = images(200, 0.3)
    empty = np.random.default_rng(1).random(X.shape) < 0.3
    model = fit(gappy := np.where(empty, np.nan, X))
    assert (model.inverse_transform(model.transform(gappy)) - Z @ BLOCKS)[empty].std() < 0.12


def test_units_and_origins_change_nothing():
    X, scale = images()[0], np.geomspace(1e-6, 1e6, 36)
    one, other = fit(X), fit((X + 1000) * scale)
    assert_array_equal(one.transform(X), other.transform((X + 1000) * scale))
    assert_allclose(one.components_, other.components_ / scale, atol=1e-6)


def test_a_raw_table_through_a_file(tmp_path):
    X, Z = images()
    table = pd.DataFrame(X).add_prefix("$p").assign(same=2, kind=np.where(Z[:, 0], "u", "v"))
    model = fit(table.mask(np.eye(100, 38, dtype=bool)))
    model.save(tmp_path / "m")
    loaded = covary.load(tmp_path / "m")
    assert loaded.column_names_[-3:] == ["same", "kind=u", "kind=v"] and loaded.n_components_ == 4
    assert_array_equal(loaded.transform(table[table.columns[::-1]]), model.transform(table))
    assert_allclose(loaded.inverse_transform(model.transform(table))[:, -2], Z[:, 0], atol=0.05)
    assert loaded.summary().to_dict() == model.summary().to_dict()
    for figure, panels in [(loaded.plot(), 3), (loaded.plot(shape=(3, 13)), 5)]:
        figure.canvas.draw()
        assert len(figure.axes) == panels
        pyplot.close(figure)


def test_mistakes():
    model = fit(images()[0])
    with pytest.raises(InputError, match="each of the 4 features"):
        model.inverse_transform([[1, 0]])
    with pytest.raises(InputError, match="product is 36"):
        model.plot(shape=(5, 5))
    with pytest.raises(InputError, match="concentration must"):
        fit([1, 2], concentration=-1)
