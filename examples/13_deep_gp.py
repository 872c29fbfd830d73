"""One length scale cannot serve both a cliff and a plain. A deep GP stretches the input first."""

import matplotlib.pyplot as plt
import numpy as np

import covary

rng = np.random.default_rng(0)
x, grid = rng.uniform(-1, 1, 300), np.linspace(-1, 1, 300)
y = (x > 0) + rng.normal(0, 0.05, 300)
models = {
    "GP": covary.GPRegressor("RBF()", hyperparameters="map"),
    "deep GP": covary.DeepGPRegressor(n_layers=2, n_inducing=25),
}

density = {}
figure, panels = plt.subplots(1, 2, figsize=(11, 4), sharey=True, layout="constrained")
for axes, (name, model) in zip(panels, models.items(), strict=True):
    predicted = model.fit(x[:120], y[:120]).predict_dist(grid)
    density[name] = np.median(model.predict_dist(x[120:]).log_prob(y[120:]))
    print(f"{name:8} median log density of new rows {density[name]:.2f}")
    axes.fill_between(grid, *predicted.interval(0.95), alpha=0.2)
    axes.plot(x[:120], y[:120], "k.", markersize=3)
    axes.plot(grid, predicted.mean)
    axes.set(title=name, xlabel="x")

figure.savefig("13_deep_gp.png")
plt.show()
