import numpy as np
import pandas as pd
import pytest
from oracles import textbook

from covary import GPRegressor

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "day": pd.date_range("2010-01-01", periods=60, freq="61D"),
        "lat": RNG.uniform(40, 50, 60),
        "lon": RNG.uniform(0, 10, 60),
        "site": list("abc") * 20,
    }
)
Y = pd.Series(RNG.normal(size=60), name="level")


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        ("RBF(3652.5, columns='day')", "A smooth trend on a scale of 10 years in 'day'."),
        ("Matern(0.5, lengthscale=0.25, columns='day')", "Rough variation on a scale of 6 hours"),
        (
            "RBF(730.5, columns='day') * Periodic(7, columns='day')",
            "A cycle that repeats every 7 days in 'day', whose shape drifts on a scale of 2 years",
        ),
        ("Linear(columns='lat') * Cosine(2, columns='lon')", "size changes in a straight line"),
        ("Categorical()", "A level for each value of 'site'."),
        ("RBF([2, 1e4], columns=['lat', 'lon'])", "on a scale of 2 in 'lat'."),
        ("Geographic(Matern(lengthscale=120))", "over 'lat' and 'lon', on a scale of 120 km."),
        ("Rotated(RBF([1, 3]), 20, columns=['lat', 'lon'])", "a scale of 3 at 110°"),
        (
            "ChangePoint(Constant(), RBF(30, columns='day'), 365, columns='day')",
            "A change at 'day' = 2011-01-01, from a constant, to smooth variation",
        ),
    ],
)
def test_each_kernel_in_words(kernel, words):
    first, noise = textbook(kernel, noise=0.25).fit(X, Y).describe()
    assert words in first
    assert noise == "Noise, with a standard deviation of 0.5."


def test_a_line_gives_its_rate_in_a_unit_that_suits_the_span():
    years = (X.day - X.day[0]).dt.days / 365.25
    model = GPRegressor("Linear()").fit(X[["day"]], Y / 1000 - 3 * years.rename("level"))
    assert model.describe()[0] == "A straight line: level falls by 3 for each year of 'day'."
