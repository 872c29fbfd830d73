"""Two classes in a plane."""

import numpy as np
from contourpy import contour_generator

from covary.errors import InputError
from covary.explore import scene
from covary.explore.scene import Axis, Panel, Scene
from covary.explore.view import Choice, State, View, clear
from covary.explore.views.kernel_controls import KernelControls
from covary.models.classifier import GPClassifier

X, Y = Axis("x₁", (-5, 5)), Axis("x₂", (-3, 3))
NAMES = ("blue circles", "orange squares")
KERNEL = KernelControls(lengthscale=1.5, signal=3.0)
_BOTH = "Add a point of each class."
_CELL = 0.25
_SIDES = [np.arange(axis.range[0] + _CELL / 2, axis.range[1], _CELL) for axis in (X, Y)]
_GRID = np.reshape(np.meshgrid(*_SIDES), (2, -1)).T


def _fit(state: State, learned: bool = False) -> GPClassifier:
    if np.unique(state.points[:, 2]).tolist() != [0, 1]:
        raise InputError(_BOTH)
    return GPClassifier(
        KERNEL.build(state, learned),
        mean="zero",
        inference=state["inference"].lower(),
        hyperparameters="ml" if learned else "fixed",
        solver="dense",
    ).fit(state.points[:, :2], state.points[:, 2])


def _draw(state: State) -> Scene:
    if len(np.unique(state.points[:, 2])) < 2:
        return Scene([Panel("data", X, Y, [], "tall", holds_points=True)], {}, _BOTH)
    model = _fit(state)
    chances = model.predict_proba(np.vstack([_GRID, state.cursor]))[:, 1]
    surface = chances[:-1].reshape(len(_SIDES[1]), -1)
    contours, marks = contour_generator(_SIDES[0], _SIDES[1], surface), [scene.shading(surface)]
    levels = {0.5: ("boundary", "even odds"), 0.1: ("truth", "nine to one"), 0.9: ("truth", "")}
    for level, (role, label) in levels.items():
        paths = map(np.asarray, contours.lines(level))
        marks += [scene.line(role, path[:, 0], path[:, 1], label) for path in paths]
    figures = {
        "Log evidence": f"{model.log_marginal_likelihood_value_:.2f}",
        "Cursor at": "{:.2f}, {:.2f}".format(*state.cursor),
        "Chance of orange": f"{chances[-1]:.1%}",
    }
    code = (
        f"covary.GPClassifier(\n    {repr(KERNEL.build(state))!r},\n"
        f'    inference="{model.inference}", mean="zero", hyperparameters="fixed",\n).fit(X, y)'
    )
    return Scene([Panel("data", X, Y, marks, "tall", holds_points=True)], figures, code=code)


def _maximise(state: State) -> State:
    return state.setting(KERNEL.values_of(state, _fit(state, learned=True).kernel_))


def _moons(count: int) -> np.ndarray:
    labels, angles = np.arange(count) % 2, np.linspace(0, np.pi, count)
    arc = np.array([2.2 * np.cos(angles) - 1.1, 2.2 * np.sin(angles) - 0.5])
    scatter = np.random.default_rng(0).normal(0, 0.35, arc.shape)
    return np.column_stack([*(arc * (1 - 2 * labels) + scatter), labels])


VIEW = View(
    "Classes",
    "Click to add a point of the chosen class. Far from the points the colour fades to even odds: "
    "the model knows that it does not know. Laplace's approximation is more timid than EP.",
    {
        "class": Choice("A click adds", NAMES[0], NAMES),
        **KERNEL.controls,
        "inference": Choice("Inference", "EP", ("EP", "Laplace")),
    },
    _draw,
    _moons(30),
    {"Maximise the evidence": _maximise, "Clear": clear},
    lambda state: state.adding(*state.cursor, NAMES.index(state["class"])),
    KERNEL.hidden,
)
