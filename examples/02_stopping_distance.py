"""The evidence compares a line, a parabola and a GP, with no rows held out.

A gap of under 3 is weak. Name a file of speeds and distances, in that order, to use it in place of
the simulated cars.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import covary

if sys.argv[1:]:
    speed, distance = covary.read_table(sys.argv[1]).iloc[:, :2].dropna().to_numpy(float).T
else:  # a reaction time, and then braking
    rng = np.random.default_rng(0)
    speed = rng.uniform(4, 40, 60)
    distance = 0.4 * speed + 0.07 * speed**2 + rng.normal(0, 6, 60)

# All three have a flat prior on the level, so their evidences can be compared.
models = {
    "line": covary.BayesianLinearRegression(1, hyperparameters="ml"),
    "parabola": covary.BayesianLinearRegression(2, hyperparameters="ml"),
    "GP": covary.GPRegressor("RBF()", hyperparameters="ml"),
}

evidence, grid = {}, np.linspace(0, 1.3 * speed.max(), 100)
figure, panels = plt.subplots(1, 3, figsize=(12, 4), sharey=True, layout="constrained")
for axes, (name, model) in zip(panels, models.items(), strict=True):
    evidence[name] = model.fit(speed, distance).log_marginal_likelihood_value_
    print(f"{name:9} log evidence {evidence[name]:.1f}")
    predicted = model.predict_dist(grid)
    axes.fill_between(grid, *predicted.interval(0.95), alpha=0.2)
    axes.plot(grid, predicted.mean, speed, distance, "k.")
    axes.set(title=f"{name}: log evidence {evidence[name]:.1f}", xlabel="speed")
panels[0].set_ylabel("stopping distance")

figure.savefig("02_stopping_distance.png")
plt.show()
