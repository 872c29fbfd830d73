"""A Gaussian process in one dimension, exactly as the textbook has it."""

import numpy as np

from covary.errors import InputError
from covary.explore import scene
from covary.explore.scene import Axis, Mark, Panel, Scene
from covary.explore.view import Choice, Slider, State, View, clear
from covary.explore.views.kernel_controls import KernelControls, variance
from covary.explore.views.steady import steady_draws
from covary.kernels import Kernel
from covary.models.regressor import GPRegressor

X, Y = Axis("x", (-5, 5)), Axis("y", (-3, 3))
GRID = np.linspace(*X.range, 161)
FIRST, SECOND = KernelControls(), KernelControls("_2", "Periodic", signal=0.5)
NOISE = Slider("Noise", 0.15, 0.01, 2, log=True)
_REACH = 1.959964  # standard deviations that hold 95%


def _kernel(state: State, learned: bool = False) -> Kernel:
    first = FIRST.build(state, learned)
    if state["join"] == "none":
        return first
    second = SECOND.build(state, learned)
    return first + second if state["join"] == "added" else first * second


def _fit(state: State, learned: bool = False) -> GPRegressor:
    return GPRegressor(
        _kernel(state, learned),
        mean="zero",
        noise=variance(state, "noise", NOISE, learned),
        hyperparameters="ml" if learned else "fixed",
        solver="dense",
    ).fit(state.x, state.y)


def _draw(state: State) -> Scene:
    kernel, at = _kernel(state), state.cursor[0]
    places = np.append(GRID, at)
    everywhere = kernel(places)
    prior = np.zeros(len(GRID)), everywhere[:-1, :-1]
    (mean, covariance), weights, figures = prior, np.zeros(0), {"Log evidence": "0.00"}
    here = 0.0, float(np.sqrt(everywhere[-1, -1]))
    if len(state.points):
        model = _fit(state)
        f = model.predict_dist(places, latent=True)
        mean, covariance, here = f.mean[:-1], f.cov[:-1, :-1], (f.mean[-1], f.std[-1])
        weights = model.weights([at])[0]
        figures["Log evidence"] = f"{model.log_marginal_likelihood_value_:.2f}"
    figures |= {"Cursor at x": f"{at:.2f}", "f at the cursor": f"{here[0]:.3f} ± {here[1]:.3f}"}

    of_f = _REACH * np.sqrt(covariance.diagonal())
    of_y = np.hypot(of_f, _REACH * state["noise"])
    marks = [
        scene.band("outer", GRID, mean - of_y, mean + of_y, "95% of new points"),
        scene.band("inner", GRID, mean - of_f, mean + of_f, "95% for f"),
    ]
    if state["draws"] != "none":
        source = prior if state["draws"] == "prior" else (mean, covariance)
        functions = steady_draws(*source, prior[1].max(), 3)
        marks += scene.draws(GRID, functions, f"{state['draws']} draws")
    cursor = scene.stems("cursor", at, -100, 100)
    marks += [scene.line("mean", GRID, mean, "mean"), cursor, scene.dots("here", at, here[0])]
    code = (
        f"covary.GPRegressor(\n    {repr(kernel)!r},\n"
        f'    noise={state["noise"] ** 2:.6g}, mean="zero", hyperparameters="fixed",\n).fit(x, y)'
    )
    data = Panel("data", X, Y, marks, holds_points=True)
    return Scene([data, _weights(state, weights, cursor)], figures, code=code)


def _weights(state: State, weights: np.ndarray, cursor: Mark) -> Panel:
    label = "mean at the cursor = sum of weight × y"
    marks = [
        scene.line("zero", X.range, 0),
        cursor,
        scene.stems("weight", state.x, 0, weights),
        scene.dots("weight", state.x, weights, label),
    ]
    top = 1.2 * max(np.abs(weights).max(initial=0), 0.1)
    bottom = min(1.2 * weights.min(initial=0), -0.4 * top)
    return Panel("weights", X, Axis("weight", (bottom, top)), marks, "strip")


def _maximise(state: State) -> State:
    if len(state.points) < 2:
        raise InputError("Add two points or more first.")
    model = _fit(state, learned=True)
    parts = [model.kernel_] if state["join"] == "none" else model.kernel_.parts
    for controls, part in zip((FIRST, SECOND), parts, strict=False):
        state = state.setting(controls.values_of(state, part))
    return state.setting({"noise": model.noise_**0.5})


def _hidden(state: State) -> list[str]:
    alone = state["join"] == "none"
    return FIRST.hidden(state) + ([*SECOND.controls] if alone else SECOND.hidden(state))


_x = [-4.1, -3.4, -2.9, -1.9, -1.4, -0.6, 0.2, 0.5, 2.6, 3.1]
_y = [0.9, 0.2, -0.55, -1.2, -0.8, 0.15, 1.25, 1.2, -0.3, -0.9]

VIEW = View(
    "Regression",
    "Click to add a point, drag one to move it, and click it to remove it. The kernel says which "
    "functions are plausible, and the evidence scores how well that belief predicts the points.",
    {
        **FIRST.controls,
        "join": Choice("2nd kernel", "none", ("none", "added", "multiplied")),
        **SECOND.controls,
        "noise": NOISE,
        "draws": Choice("Draws", "posterior", ("posterior", "prior", "none")),
    },
    _draw,
    np.column_stack([_x, _y, np.zeros(len(_x))]),
    {"Maximise the evidence": _maximise, "Clear": clear},
    hidden=_hidden,
)
