"""The kernel says what kind of function to expect, before the data and after."""

import matplotlib.pyplot as plt
import numpy as np

import covary
from covary.kernels import RBF, Linear, Matern, Periodic

kernels = {
    "RBF: smooth": RBF(1.0),
    "Matérn 3/2: rougher": Matern(nu=1.5),
    "Matérn 1/2: jagged": Matern(nu=0.5),
    "Periodic": Periodic(period=3.0),
    "Linear × Periodic": Linear(variance=0.1) * Periodic(period=3.0),
}
x, y, grid = [-3, -1.2, 1, 2.5], [-0.9, 0.5, 0.3, -0.6], np.linspace(-5, 5, 250)

doubt = {}
figure, panels = plt.subplots(2, 5, figsize=(14, 5.5), sharey=True, layout="constrained")
for (name, kernel), (above, below) in zip(kernels.items(), panels.T, strict=True):
    gp = covary.GPRegressor(kernel, mean="zero", noise=1e-3, hyperparameters="fixed")
    above.plot(grid, gp.sample_prior(grid, 3).T, linewidth=1)
    f = gp.fit(x, y).predict_dist(grid, latent=True)
    below.fill_between(grid, *f.interval(0.95), color="0.88")
    below.plot(grid, f.sample(3).T, linewidth=1)
    below.plot(x, y, "ko")
    above.set(title=name, ylim=(-3.5, 3.5))
    doubt[name] = gp.predict_dist([4], latent=True).std[0]
    print(f"{name:20} doubt at x = 4, a period past a point: {doubt[name]:.2f}")
panels[0, 0].set_ylabel("prior draws")
panels[1, 0].set_ylabel("posterior draws")

figure.savefig("05_kernels.png")
plt.show()
