"""One best guess at the hyperparameters forgets that it is a guess.

With few points, averaging over them widens the band. The default averages about the best guess,
which is cheap. A sampler goes further afield, and needs an extra: pip install ".[mcmc]".
"""

import matplotlib.pyplot as plt
import numpy as np

import covary

rng = np.random.default_rng(3)
x, grid = rng.uniform(0, 10, 9), np.linspace(0, 10, 100)
y = np.sin(x) + rng.normal(0, 0.3, 9)
methods = {
    "greatest evidence": "ml",
    "the default average": "average",
    "full Bayes": covary.NUTS(draws=400, chains=2),
}

widths = {}
figure, panels = plt.subplots(1, 3, figsize=(12, 4), sharey=True, layout="constrained")
for axes, (name, method) in zip(panels, methods.items(), strict=True):
    model = covary.GPRegressor("RBF()", mean="zero", hyperparameters=method).fit(x, y)
    predicted = model.predict_dist(grid)
    lower, upper = predicted.interval(0.95)
    widths[name] = (upper - lower).mean()
    print(f"{name:20} 95% intervals are {widths[name]:.2f} wide")
    axes.fill_between(grid, lower, upper, alpha=0.2)
    axes.plot(grid, predicted.mean, x, y, "ko")
    axes.plot(grid, np.sin(grid), "--", color="0.4", label="the truth")
    axes.set(title=name, xlabel="x")
panels[0].legend()

figure.savefig("09_full_bayes.png")
plt.show()
