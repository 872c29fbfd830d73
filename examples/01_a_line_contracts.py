"""The posterior of a line contracts as points arrive: none, 1, 3 and 30."""

import matplotlib.pyplot as plt
import numpy as np

import covary

rng = np.random.default_rng(4)
x = rng.uniform(-1, 1, 30)
y = -0.3 + 0.8 * x + rng.normal(0, 0.2, 30)
features = np.vander(x, 2, increasing=True)  # 1 and x
line = covary.BayesianLinearRegression(
    noise=0.2**2, prior_variance=1.0, fit_intercept=False, standardize=False
)

spreads = []
figure, panels = plt.subplots(2, 4, figsize=(12, 6), sharey="row", layout="constrained")
for n, (above, below) in zip([0, 1, 3, 30], panels.T, strict=True):
    w = line.fit(features[: max(n, 1)], y[: max(n, 1)]).sample_coef(1000, prior=n == 0)
    spreads.append(w[:, 1].std())
    print(f"n = {n:2}: the slope is {w[:, 1].mean():5.2f} ± {spreads[-1]:.2f}")
    above.plot(*w.T, ".", markersize=2, alpha=0.4)
    above.plot(-0.3, 0.8, "+", color="C3", markersize=12)
    above.set(title=f"n = {n}", xlabel="intercept", xlim=(-2.5, 2.5), ylim=(-2.5, 2.5))
    below.plot([-1, 1], [[1, -1], [1, 1]] @ w[:20].T, color="C0", alpha=0.3)
    below.plot(x[:n], y[:n], "k.")
    below.set(xlabel="x", ylim=(-2, 2))
panels[0, 0].set_ylabel("slope")
panels[1, 0].set_ylabel("y")
figure.suptitle("Each dot above is a line below. The cross is the truth")

figure.savefig("01_a_line_contracts.png")
plt.show()
