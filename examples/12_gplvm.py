"""The GPLVM learns the inputs too. It is PCA with curved axes.

Each row is a bump, seen by twelve sensors. Only its place and its height vary.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA

import covary

rng = np.random.default_rng(0)
place, height = rng.uniform(0, 1, (80, 1)), rng.uniform(1, 2, (80, 1))
Y = height * np.exp(-((np.linspace(0, 1, 12) - place) ** 2) / 0.05) + rng.normal(0, 0.02, (80, 12))

errors = {}
models = {"PCA": PCA(2), "GPLVM": covary.GPLVM(2, standardize=False)}
figure, (rows, *maps) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
rows.plot(Y[:6].T, "o-", markersize=3)
rows.set(title="Six of the rows", xlabel="sensor")
for axes, (name, model) in zip(maps, models.items(), strict=True):
    dots = axes.scatter(*model.fit_transform(Y[:60]).T, c=place[:60], s=15 * height[:60] ** 2)
    rebuilt = np.asarray(model.inverse_transform(model.transform(Y[60:])))
    errors[name] = np.sqrt(np.mean((rebuilt - Y[60:]) ** 2))
    print(f"{name:6} rebuilds new rows from two numbers with an RMSE of {errors[name]:.3f}")
    axes.set_title(f"{name}: RMSE {errors[name]:.3f}")
figure.colorbar(dots, label="the bump's place; size shows its height")

figure.savefig("12_gplvm.png")
plt.show()
