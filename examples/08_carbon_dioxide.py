"""A sum of kernels splits Mauna Loa's CO₂ into a trend, a season and irregularities.

The record is Keeling and Whorf's, which statsmodels ships: pip install ".[examples]".
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from statsmodels.datasets import co2

import covary
from covary import Fixed
from covary.kernels import RBF, Matern, Periodic

warnings.filterwarnings("ignore", ".*extrapolations")  # which are the point here
ppm = co2.load_pandas().data["co2"]["1975":].resample("MS").mean().dropna()
year = pd.Series(ppm.index.year + (ppm.index.month - 0.5) / 12, ppm.index, name="year")
past = year < 1992

terms = {
    "trend": RBF(50.0, variance=50.0**2),
    "season": RBF(90.0, variance=6.0) * Periodic(Fixed(1.0), lengthscale=1.3, variance=Fixed(1.0)),
    "irregularities": Matern(nu=1.5, lengthscale=1.0, variance=0.4),
}
kernel = terms["trend"] + terms["season"] + terms["irregularities"]
model = covary.GPRegressor(kernel, hyperparameters="map").fit(year[past], ppm[past])
predicted = model.predict_dist(year)
error = np.sqrt(np.mean((predicted.mean - ppm)[~past] ** 2))
print("\n".join(model.describe()))
print(f"Over the ten years that it never saw, the RMSE is {error:.2f} ppm.")

figure, panels = plt.subplot_mosaic([["all"] * 3, [*terms]], figsize=(12, 7), layout="constrained")
panels["all"].fill_between(year, *predicted.interval(0.95), alpha=0.3, label="95% interval")
panels["all"].plot(year[past], ppm[past], "k.", markersize=3, label="fitted to")
panels["all"].plot(year[~past], ppm[~past], ".", color="C3", markersize=3, label="never seen")
panels["all"].set_ylabel("CO₂, ppm")
panels["all"].legend()
for name, term in zip(terms, model.kernel_.parts, strict=True):
    panels[name].plot(year, term(year, year[past]) @ model.dual_coef_)  # its share of the mean
    panels[name].set_title(name)

figure.savefig("08_carbon_dioxide.png")
plt.show()
