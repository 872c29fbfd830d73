"""Bayesian optimisation, one trial at a time, with a kernel that the user sets."""

from typing import NamedTuple

import numpy as np

from covary.decide import acquisitions
from covary.errors import InputError
from covary.explore import scene
from covary.explore.scene import Axis, Panel, Scene
from covary.explore.view import Choice, State, View, clear
from covary.explore.views.kernel_controls import KernelControls
from covary.models.regressor import GPRegressor
from covary.numerics import Array

X, Y = Axis("x", (-5, 5)), Axis("f(x)", (-3, 3))
GRID = np.linspace(*X.range, 251)
KERNEL = KernelControls(kernel="Matérn 5/2", lengthscale=1.0, signal=1.2)
ACQUISITIONS = {
    "expected improvement": acquisitions.log_expected_improvement,
    "chance of improving": acquisitions.log_chance_below,
    "confidence bound": acquisitions.confidence_bound,
}
_NOISE = 1e-6


def hidden_function(x: Array | float) -> Array:
    return np.sin(1.7 * x) + 0.06 * x**2 - 1.5 * np.exp(-((x - 2.9) ** 2) / 0.8) + 0.2


def _fit(state: State, learned: bool = False) -> GPRegressor:
    kernel, method = KERNEL.build(state, learned), "ml" if learned else "fixed"
    model = GPRegressor(kernel, mean="zero", noise=_NOISE, hyperparameters=method, solver="dense")
    return model.fit(state.x, state.y)


class _Outlook(NamedTuple):
    marks: list[scene.Mark]
    worth: Array  # as a share of the greatest
    chosen: float


def _outlook(state: State) -> _Outlook:
    if not len(state.points):
        return _Outlook([], np.ones(len(GRID)), 0.0)
    f = _fit(state).predict_dist(GRID, latent=True)
    best = np.full(len(GRID), state.y.min())
    worth = ACQUISITIONS[state["acquisition"]](f.mean, np.maximum(f.std, 1e-9), best)[0]
    marks = [
        scene.band("inner", GRID, *f.interval(), label="95% interval"),
        scene.line("mean", GRID, f.mean, "prediction"),
    ]
    chosen = GRID[np.where(np.isin(GRID, state.x), -np.inf, worth).argmax()]
    return _Outlook(marks, np.exp(worth - worth.max()), float(chosen))


def _draw(state: State) -> Scene:
    marks, worth, chosen = _outlook(state)
    if state["truth"] == "shown":
        marks.append(scene.line("truth", GRID, hidden_function(GRID), "the true function"))
    marks.append(scene.stems("next", chosen, *Y.range, label="next trial"))
    below = [
        scene.band("worth", GRID, 0, worth, "what a trial there is worth"),
        scene.stems("next", chosen, 0, 2),
    ]
    panels = [
        Panel("data", X, Y, marks, holds_points=True),
        Panel("acquisition", X, Axis("acquisition", (0, 1.1)), below, "strip"),
    ]
    best = f"{state.y.min():.3f} at {state.x[state.y.argmin()]:.2f}" if len(state.y) else "none"
    figures = {"Trials": str(len(state.x)), "Least so far": best, "Next trial": f"{chosen:.2f}"}
    code = '# It learns the kernel too.\ncovary.minimize(f, {"x": (-5, 5)}, n_calls=15)'
    return Scene(panels, figures, code=code)


def _measure(state: State, x: float) -> State:
    return state.adding(x, float(hidden_function(x)))


def _maximise(state: State) -> State:
    if len(state.points) < 3:
        raise InputError("Run three trials or more first.")
    return state.setting(KERNEL.values_of(state, _fit(state, learned=True).kernel_))


_x = np.array([-3.8, -2.2, 0.4, 4.6])

VIEW = View(
    "Optimisation",
    "Find the lowest point of a function that is costly to measure. A trial is worth most where "
    "the prediction is low or the doubt is great. Take a step, or click to choose for yourself.",
    {
        "acquisition": Choice("Acquisition", "expected improvement", tuple(ACQUISITIONS)),
        **KERNEL.controls,
        "truth": Choice("The function", "shown", ("shown", "hidden")),
    },
    _draw,
    np.column_stack([_x, hidden_function(_x), 0 * _x]),
    {
        "Take a step": lambda state: _measure(state, _outlook(state).chosen),
        "Clear": clear,
        "Maximise the evidence": _maximise,
    },
    lambda state: _measure(state, state.cursor[0]),
    KERNEL.hidden,
    draggable=False,
)
