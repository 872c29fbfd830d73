"""Three familiar methods are each one summary of a posterior, without its doubt.

Ridge regression is the mode of a Bayesian linear model, kernel ridge is a GP's mean, and the
support vector machine is a GP's mode under the hinge loss.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

import covary
from covary.kernels import RBF, Constant

rng = np.random.default_rng(0)
x, grid = rng.uniform(-3, 3, (25, 1)), np.linspace(-4, 4, 41)[:, None]
y, noise = np.sin(x[:, 0]) + rng.normal(0, 0.3, 25), 0.1
textbook = {"mean": "zero", "hyperparameters": "fixed"}

line = covary.BayesianLinearRegression(noise=noise, prior_variance=0.05).fit(x, y)
ridge = Ridge(alpha=noise / 0.05).fit(x, y)

gp = covary.GPRegressor(RBF(1.0), noise=noise, **textbook).fit(x, y)
kernel_ridge = KernelRidge(alpha=noise, kernel="rbf", gamma=0.5).fit(x, y)

# The kernel's variance is C. A wide constant stands for the bias, which an SVM leaves free.
kernel = RBF(1.0, variance=2.0) + Constant(1e4)
hinge = covary.GPClassifier(kernel, likelihood="hinge", **textbook).fit(x, y > 0)
svm = SVC(C=2.0, gamma=0.5, tol=1e-6).fit(x, y > 0)

pairs = {
    "ridge": (line.predict(grid), ridge.predict(grid)),
    "kernel ridge": (gp.predict(grid), kernel_ridge.predict(grid)),
    "SVM": (hinge.decision_function(grid), svm.decision_function(grid)),
}
figure, panels = plt.subplots(1, 3, figsize=(12, 4), sharey=True, layout="constrained")
for axes, (name, (ours, theirs)) in zip(panels, pairs.items(), strict=True):
    print(f"{name:13} differs by at most {np.abs(ours - theirs).max():.1e}")
    axes.plot(grid, ours, label="covary")
    axes.plot(grid, theirs, "o", fillstyle="none", label="scikit-learn")
    axes.plot(x, np.sign(y) if name == "SVM" else y, "k.")
    axes.set(title=name, xlabel="x")
for axes, model in zip(panels, (line, gp), strict=False):
    band = model.predict_dist(grid, latent=True).interval(0.95)
    axes.fill_between(grid[:, 0], *band, alpha=0.2, label="what the posterior adds")
panels[0].legend()

figure.savefig("03_ridge_and_svm.png")
plt.show()
