"""Reproduce published figures with covary's public interface. Exits with an error on a mismatch.

The CO₂ and car stopping figures were recomputed from the public files with plain NumPy. The books
print −108.5 for the first (the optimum, where the hyperparameters here are its rounded values),
and σ, σ₀ = 12.0, 14.1 and 10.1, 0.3 for the others.
"""

import argparse
from pathlib import Path

import numpy as np
from datasets import read
from harness import print_table

from covary import BayesianLinearRegression, Fixed, GPRegressor
from covary.kernels import RBF, Matern, Periodic, RationalQuadratic
from covary.solvers import Inducing


def columns(data, name):
    return read(data, name).to_numpy(float).T


def fixed(kernel, noise, mean="zero"):
    return GPRegressor(kernel=kernel, mean=mean, noise=noise, hyperparameters="fixed")


def maximised(solver="auto"):
    return GPRegressor(kernel=RBF(), mean="zero", hyperparameters="ml", solver=solver)


def co2(data):
    year, ppm = columns(data, "co2_rw_1958_2003")
    kernel = (
        RBF(lengthscale=67, variance=66**2)
        + RBF(lengthscale=90, variance=2.4**2) * Periodic(period=Fixed(1.0), lengthscale=1.3)
        + RationalQuadratic(lengthscale=1.2, alpha=0.78, variance=0.66**2)
        + RBF(lengthscale=1.6 / 12, variance=0.18**2)
    )
    model = fixed(kernel, 0.19**2).fit(year, ppm - ppm.mean())
    yield "log evidence", "-108.6327", model.log_marginal_likelihood_value_


def snelson(data):
    x, y = columns(data, "snelson")
    model = maximised().fit(x, y - y.mean())
    yield "log evidence", "-55.5647", model.log_marginal_likelihood_value_
    model = maximised(Inducing(15)).fit(x, y - y.mean())
    yield "bound with 15 points", "-55.5708", model.log_marginal_likelihood_value_


def gpml_sine(data):
    model = maximised().fit(*columns(data, "gpml_demo_sine"))
    yield "log ℓ", "-0.6352", np.log(model.kernel_.lengthscale)
    yield "log σf", "-0.1045", np.log(model.kernel_.variance) / 2
    yield "log σ", "-2.3824", np.log(model.noise_) / 2


def gpml_matern(data):
    model = fixed(Matern(nu=1.5, lengthscale=0.25), 0.1**2, mean=lambda X: 0.5 * X[:, 0] + 1)
    model.fit(*columns(data, "gpml_demo_matern"))
    yield "log evidence", "-11.9706", model.log_marginal_likelihood_value_


def stopping(degree, published):
    def figures(data):
        speed, distance = columns(data, "stopping")
        model = BayesianLinearRegression(fit_intercept=False, standardize=False)
        model.fit(np.vander(speed, degree + 1, increasing=True), distance)
        deviations = np.sqrt(model.noise_), np.sqrt(model.prior_variance_)
        measured = *deviations, model.log_marginal_likelihood_value_
        return zip(["σ", "σ₀", "log evidence"], published, measured, strict=True)

    return figures


SOURCES = {
    "Rasmussen & Williams §5.4.3, CO₂": co2,
    "Titsias 2009, Snelson's set": snelson,
    "GPML manual, sine": gpml_sine,
    "GPML manual, Matérn": gpml_matern,
    "Lindholm et al. 9.2, linear": stopping(1, ["11.774", "13.852", "-247.628"]),
    "Lindholm et al. 9.2, quadratic": stopping(2, ["9.882", "0.318", "-235.690"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the data sets")
    data = parser.parse_args().data
    rows = []
    for source, figures in SOURCES.items():
        for quantity, published, measured in figures(data):
            # A match is within one unit of the last digit given.
            digits, value = len(published.partition(".")[2]), np.asarray(measured).item()
            verdict = "yes" if abs(value - float(published)) <= 10**-digits else "NO"
            rows.append([source, quantity, published, f"{value:.{digits + 1}f}", verdict])
    print_table(["Source", "Quantity", "Published", "Measured", "Match"], rows)
    if any(row[-1] == "NO" for row in rows):
        raise SystemExit("Some figures do not match.")


if __name__ == "__main__":
    main()
