"""Small made-up files, under the names that the manual's code blocks give them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

import covary

ROWS = 40


def uniform(**ranges):
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.uniform(*ends, ROWS).round(2) for name, ends in ranges.items()})


def noise(size):
    return np.random.default_rng(1).normal(0, size, ROWS).round(3)


def data():
    table = uniform(age=(0, 60), dose=(0, 2))
    table["y"] = 10 * np.sin(table.age / 20) + 3 * table.dose + noise(1)
    return table.assign(site=list("abcdefgh") * 5, date=pd.date_range("2024-01-01", periods=ROWS))


def mixes():
    return uniform(cement=(100, 500), water=(120, 240))


def concrete():
    return mixes().assign(strength_mpa=lambda mix: 20 * mix.cement / mix.water + noise(2))


def series(time, target):
    k, months = np.arange(ROWS), pd.date_range("2020-01-01", periods=ROWS, freq="MS")
    return pd.DataFrame(
        {time: months, target: 400 + 0.2 * k + 3 * np.sin(k * np.pi / 6) + noise(0.3)}
    )


def runs():
    table = uniform(temp=(20, 120), a=(0, 50), b=(0, 50))[:10]
    results = {"yield": 90 - (table.temp - 80) ** 2 / 99 + table.a / 9}
    return table.assign(**results, cost=table.a + table.b, purity=100 - table.temp / 15)


def survey():
    table = uniform(x=(0, 900), y=(0, 900), elevation=(5, 9)).assign(plot=np.arange(ROWS) % 4)
    return table.assign(zinc=200 + table.x / 9 - 20 * table.elevation + noise(3))


def fitted(model):
    table = data()
    return model.fit(table[["age", "dose"]], table.y)


def forecaster():
    table = series("month", "sales")
    return covary.Forecaster(seasons=None, trend="steady").fit(table.month, table.sales)


MAKERS = {
    "a.covary": lambda: fitted(covary.GPRegressor("RBF()")),
    "b.covary": lambda: fitted(covary.BayesianLinearRegression()),
    "co2.csv": lambda: series("date", "ppm"),
    "concrete.csv": concrete,
    "data.csv": data,
    "forecaster.covary": forecaster,
    "model.covary": lambda: fitted(covary.GPRegressor("RBF()")),
    "new_mixes.csv": mixes,
    "runs.csv": runs,
    "runs.xlsx": runs,
    "sales.csv": lambda: series("month", "sales"),
    "survey.csv": survey,
}


def make_those_in(code):
    """Write each file that the code names, unless it is there already or is the code's `--out`."""
    if "readings/" in code and not Path("readings").exists():
        Path("readings").mkdir()
        survey().rename(columns={"zinc": "height"}).to_parquet("readings/all.parquet")
    for name in MAKERS.keys() & re.findall(r"(?<!--out )\b\w+\.\w+", code):
        if Path(name).exists():
            continue
        made = MAKERS[name]()
        if name.endswith(".covary"):
            made.save(name)
        else:
            (made.to_csv if name.endswith(".csv") else made.to_excel)(name, index=False)
