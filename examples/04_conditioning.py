"""A GP is a Gaussian with many variables. Observing one tells of those correlated with it."""

import warnings

import matplotlib.pyplot as plt
import numpy as np

import covary
from covary.kernels import RBF

warnings.filterwarnings("ignore", ".*extrapolations")  # which are the point here
kernel, observed = RBF(lengthscale=1.5), 1.2  # the first variable, which sits at x = 1
gp = covary.GPRegressor(kernel, mean="zero", noise=0, hyperparameters="fixed").fit([1], [observed])
figure, (two, six, many) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")

# With two variables, the rule is short enough to do by hand.
rho, second = kernel([1], [2])[0, 0], gp.predict_dist([2])
by_hand = rho * observed, np.sqrt(1 - rho**2)
print("f(2) by hand: {:.4f} ± {:.4f}".format(*by_hand))
print(f"f(2) by the GP: {second.mean[0]:.4f} ± {second.std[0]:.4f}")
two.plot(*gp.sample_prior([1, 2], 2000).T, ".", color="0.7", markersize=2, label="before")
two.errorbar(observed, second.mean, 1.96 * second.std, fmt="o", label=f"given f(1) = {observed}")
two.set(title="Two variables", xlabel="f(1)", ylabel="f(2)")
two.legend()

for axes, count, style in [(six, 6, "o-"), (many, 200, "-")]:
    x = np.linspace(1, 6, count)
    f = gp.predict_dist(x)
    lower, upper = f.interval(0.95)
    axes.bar(x, upper - lower, min(0.3, x[1] - x[0]), lower, alpha=0.2)
    axes.plot(x, f.sample(4).T, style, linewidth=1, markersize=4)
    axes.plot(1, observed, "ko")
    axes.set(title=f"{count} variables, given the first", xlabel="x", ylabel="f(x)", ylim=(-3, 3))

figure.savefig("04_conditioning.png")
plt.show()
