"""Bayesian linear regression: each line among the data is one point among the coefficients."""

import numpy as np

from covary.errors import InputError
from covary.explore import scene
from covary.explore.scene import Axis, Mark, Panel, Scene
from covary.explore.view import Slider, State, View, clear
from covary.explore.views.steady import steady_draws
from covary.models.linear import BayesianLinearRegression
from covary.numerics import Array

X, Y = Axis("x", (-3, 3)), Axis("y", (-3, 3))
GRID = np.linspace(*X.range, 61)
_ANGLES = np.linspace(0, 2 * np.pi, 73)
_CIRCLE = np.sqrt(-2 * np.log(0.05)) * np.array([np.cos(_ANGLES), np.sin(_ANGLES)])  # holds 95%


def _features(x: Array) -> Array:
    return np.vander(x, 2, increasing=True)


def _fit(state: State, **variances: float) -> BayesianLinearRegression:
    # A row whose features are all 0 says nothing of the coefficients, so it gives the prior.
    rows = (_features(state.x), state.y) if len(state.points) else ([[0, 0]], [0])
    return BayesianLinearRegression(fit_intercept=False, standardize=False, **variances).fit(*rows)  # type: ignore[arg-type]


def _ellipse(role: str, mean: Array, covariance: Array, label: str) -> Mark:
    x, y = mean[:, None] + np.linalg.cholesky(covariance) @ _CIRCLE
    return scene.line(role, x, y, label)


def _draw(state: State) -> Scene:
    noise, prior = state["noise"] ** 2, state["prior"] ** 2
    model = _fit(state, noise=noise, prior_variance=prior)
    w, features = model.coef_dist(), _features(GRID)
    f, y = (model.predict_dist(features, latent=latent) for latent in (True, False))
    drawn = steady_draws(w.mean, w.cov, prior, 6)
    data = [
        scene.band("outer", GRID, *y.interval(), label="95% of new points"),
        scene.band("inner", GRID, *f.interval(), label="95% for the line"),
        *scene.draws(GRID, drawn @ features.T, ""),
        scene.line("mean", GRID, f.mean, "mean"),
    ]
    coefficients = [
        _ellipse("truth", np.zeros(2), prior * np.eye(2), "95% of the prior"),
        _ellipse("region", w.mean, w.cov, "95% of the posterior"),
        *(scene.dots(f"draw-{k}", a, b) for k, (a, b) in enumerate(drawn)),
    ]
    sides = Axis("intercept", (-3, 3)), Axis("slope", (-3, 3))
    panels = [
        Panel("data", X, Y, data, "half", holds_points=True),
        Panel("coefficients", *sides, coefficients, "half"),
    ]
    evidence = model.log_marginal_likelihood_value_ if len(state.points) else 0
    figures = {"Log evidence": f"{evidence:.2f}"} | {
        name: f"{w.mean[k]:.3f} ± {w.std[k]:.3f}" for k, name in enumerate(["Intercept", "Slope"])
    }
    code = (
        f"covary.BayesianLinearRegression(\n    noise={noise:.6g}, prior_variance={prior:.6g}, "
        "fit_intercept=False, standardize=False,\n).fit(np.vander(x, 2, increasing=True), y)"
    )
    return Scene(panels, figures, code=code)


def _maximise(state: State) -> State:
    if len(state.points) < 3:
        raise InputError("Add three points or more first.")
    model = _fit(state)
    return state.setting({"noise": model.noise_**0.5, "prior": float(model.prior_variance_) ** 0.5})


VIEW = View(
    "A line",
    "Each line among the data is the dot of the same colour among the coefficients. Clear the "
    "points to see the prior, then add them one at a time and watch the ellipse contract.",
    {
        "prior": Slider("Prior spread", 1.0, 0.05, 10, log=True),
        "noise": Slider("Noise", 0.5, 0.02, 3, log=True),
    },
    _draw,
    np.array([[-0.6, -0.9, 0], [0.5, 0.1, 0], [1.6, 0.4, 0]]),
    {"Maximise the evidence": _maximise, "Clear": clear},
)
