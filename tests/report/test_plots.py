import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from covary import GPRegressor

BAD_MATHS = r"$\frac$"


@pytest.fixture(autouse=True)
def no_display():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def drawn(model):
    figure = model.plot()
    figure.savefig(io.BytesIO(), format="svg")
    assert pyplot.fignum_exists(figure.number)
    return figure.axes


@pytest.mark.parametrize("x", [np.arange(20.0), pd.date_range("2020", periods=20)])
def test_one_input_gives_a_curve(x):
    model = GPRegressor().fit(pd.DataFrame({BAD_MATHS: x}), np.sin(np.arange(20) / 3))
    (axes,) = drawn(model)
    data, mean = axes.lines
    assert sorted(data.get_xdata()) == list(x) and axes.get_xlabel() == BAD_MATHS
    assert mean.get_ydata() == pytest.approx(model.predict(mean.get_xdata()))


def test_several_inputs_give_left_out_predictions():
    X = np.random.default_rng(0).normal(size=(20, 3))
    y = pd.Series(X.prod(axis=1), name=BAD_MATHS)
    model = GPRegressor().fit(X, y)
    scatter, _ = drawn(model)
    expected = np.array(sorted(zip(y, model.loo().mean, strict=True)))
    assert np.array(sorted(scatter.lines[0].get_xydata().tolist())) == pytest.approx(expected)


def test_two_numbers_give_a_map():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["east", "north"])
    mean, *_ = GPRegressor(hyperparameters="map").fit(X, X.east * X.north).plot().axes
    assert (mean.get_xlabel(), mean.get_ylabel()) == ("east", "north")


def test_one_row():
    assert len(drawn(GPRegressor().fit([1.0], [2.0]))) == 2
