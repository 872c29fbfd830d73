"""Few points can have two explanations: a wiggly function, or a smooth one with much noise.

Each is a peak of the evidence, so a single climb can end on either. A fit tries several starts.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize

import covary
from covary import Fixed
from covary.kernels import RBF

x = np.array([-4.5, -3.5, -3.4, -1.8, -0.9, 0.4, 0.5, 1.9, 3.0, 4.2])
y = np.array([-1.5, -0.25, -0.45, -1.2, -0.1, 0.7, 0.95, 0.1, 1.5, 0.9])


def fitted(lengthscale, noise):
    kernel = RBF(lengthscale, variance=Fixed(1.0))
    model = covary.GPRegressor(kernel, mean="zero", noise=covary.Param(noise))
    return model.set_params(hyperparameters="fixed").fit(x, y)


evidence = fitted(1.0, 0.1).log_marginal_likelihood  # of log length scale and log noise variance
starts = {"wiggly": (0.8, 0.01), "smooth": (6.0, 0.5)}
modes = {name: np.exp(minimize(lambda t: -evidence(t), np.log(s)).x) for name, s in starts.items()}

figure, (surface, *panels) = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
lengths, noises = np.geomspace(0.3, 30, 30), np.geomspace(1e-3, 3, 30)
heights = np.array([[evidence(np.log([a, b])) for a in lengths] for b in noises])
surface.contourf(lengths, noises, heights, heights.max() + np.linspace(-4, 0, 17))
surface.set(xscale="log", yscale="log", xlabel="length scale", ylabel="noise variance")
surface.set_title("The log evidence, within 4 of its top")

grid = np.linspace(-5, 5, 200)
for axes, (name, mode) in zip(panels, modes.items(), strict=True):
    model = fitted(*mode)
    print(f"{name}: length scale {mode[0]:.2f}, noise variance {mode[1]:.3f}")
    surface.plot(*mode, "+", color="C3", markersize=12)
    f = model.predict_dist(grid, latent=True)
    axes.fill_between(grid, *f.interval(0.95), alpha=0.2)
    axes.plot(grid, f.mean, x, y, "ko")
    axes.set(title=f"{name}: log evidence {model.log_marginal_likelihood_value_:.1f}", xlabel="x")
    axes.set_ylim(-2.5, 2.5)

figure.savefig("06_two_modes.png")
plt.show()
