"""Bayesian optimisation finds a minimum of Branin's function in few trials."""

import matplotlib.pyplot as plt
import numpy as np

import covary


def branin(a, b):
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


LEAST = 5 / (4 * np.pi)
result = covary.minimize(branin, {"a": (-5, 10), "b": (0, 15)}, n_calls=25)
print(result)
print(f"The true least is {LEAST:.6f}.")

figure, (land, progress) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
a, b = np.meshgrid(np.linspace(-5, 10, 100), np.linspace(0, 15, 100))
land.contourf(a, b, np.log(branin(a, b)), 15, cmap="Greys", alpha=0.6)
trials, number = result.trials, np.arange(1, 26)
figure.colorbar(land.scatter(trials["a"], trials["b"], c=number, cmap="plasma"), label="trial")
land.set(title="Where it looked", xlabel="a", ylabel="b")

guesses = branin(*np.random.default_rng(0).uniform([-5, 0], [10, 15], (200, 25, 2)).T)
at_random = np.median(np.minimum.accumulate(guesses), axis=1)
progress.step(number, trials["value"].cummin() - LEAST, where="post", label="covary")
progress.step(number, at_random - LEAST, where="post", label="random search, median")
progress.set(xlabel="trial", ylabel="best so far, less the true least", yscale="log")
progress.legend()

figure.savefig("11_optimisation.png")
plt.show()
