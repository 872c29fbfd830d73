"""Plots of a fitted model: gather the numbers here, and leave their form to `report`."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from covary.diagnose.influence import Response
from covary.errors import InputError, choices, listing
from covary.models.describing import plot_over_input
from covary.models.subject import examples_of, response_of
from covary.numerics import Array
from covary.numerics.random import generator
from covary.numerics.threads import blocks, own_threads
from covary.report import model_plots
from covary.report.text import label
from covary.solvers.base import NotCovariance, require_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAP_DRAWS, _MAP_BLOCK = 400, 350
_REACH = np.log(10)  # of the evidence surface, to each side


def plot_draws(model: Any, count: int, random_state: Any) -> "Figure":
    require_count("n_samples", count, 1000)
    response = response_of(model)
    used = [k for k, column in enumerate(response.schema.inputs) if column.kind != "unused"]
    if response.outputs or used != _continuous(response) or len(used) != 1:
        raise InputError(
            "plot_draws is for one target over one number or date. For this model use "
            "effect(column).plot() or plot_map()."
        )
    examples = examples_of(model, None, None, {})
    figure = plot_over_input(model, model.schema_.read(examples.X)[0], examples.y)
    assert figure is not None
    return model_plots.add_draws(figure, response, used[0], count, generator(random_state))


def _continuous(response: Response) -> list[int]:
    return [k for k in response.varying if response.schema.inputs[k].kind != "category"]


def plot_map(model: Any, x: str | int | None, y: str | int | None, output: Any) -> "Figure":
    response = response_of(model)
    usable = _continuous(response)
    pair = (
        usable
        if x is None and y is None
        else [response.position(c) for c in (x, y) if c is not None]
    )
    if len(set(pair)) != 2 or not set(pair) <= set(usable):
        names = listing(response.schema.names[k] for k in usable) or "none"
        raise InputError(f"A map needs x and y: two of the model's numbers or dates ({names}).")
    outputs = response.outputs or (response.target,)
    name = outputs[-1] if output is None else str(output)
    if name not in outputs:
        raise InputError(f"output cannot be {output!r}. {choices(output, outputs)}")

    def moments(points: Array) -> tuple[Array, Array]:
        means, stds, k = [], [], outputs.index(name)
        if not response.outputs and getattr(model, "likelihood", "gaussian") == "gaussian":
            latent = model.predict_dist(response.schema.write(points), latent=True)
            return response(points, 0)[0], latent.std
        for block in blocks(points.shape[1], _MAP_BLOCK):  # draws need not be joint across blocks
            mean, draws = response(points[:, block], _MAP_DRAWS)
            means.append(mean[:, k])
            stds.append(draws[..., k].std(axis=0))
        return np.concatenate(means), np.concatenate(stds)

    quantity = f"{'probability' if response.classes else 'mean'} of {label(name)}"
    return model_plots.plot_map(response, pair, moments, quantity)


def plot_evidence(model: Any, x: str | None, y: str | None) -> "Figure":
    response_of(model)  # it must be fitted
    if len(names := getattr(model, "theta_names_", [])) < 2:
        raise InputError(
            "An evidence surface needs a GP with two hyperparameters that are not held."
        )
    for name in (x, y):
        if name is not None and name not in names:
            raise InputError(f"There is no hyperparameter {name!r}. {choices(name, names)}")
    x = x or _preferred(names, "lengthscale", y)
    y = y or _preferred(names, "noise", x)
    if x == y:
        raise InputError(f"x and y must differ. Choose from {listing(names, 20)}.")
    pair, evidence = [names.index(x), names.index(y)], model._ensemble.evidence
    # Steps shrink towards the fit, about which many rows make the peak narrow.
    steps = np.sinh(np.linspace(-3, 3, 31 if len(evidence.rows) <= 300 else 15)) / np.sinh(3)
    sides = [model.theta_[k] + _REACH * steps for k in pair]

    def at(values: tuple[float, float]) -> float:
        theta = model.theta_
        theta[pair[::-1]] = values
        try:
            return model.log_marginal_likelihood(theta)
        except NotCovariance:
            return -np.inf

    with own_threads:
        surface = np.reshape(evidence.each(at, list(product(*sides[::-1]))), (len(steps), -1))
    logged = evidence.space.positive[pair]
    natural = [np.exp(side) if log else side for side, log in zip(sides, logged, strict=True)]
    return model_plots.plot_evidence([x, y], natural, logged, surface)


def _preferred(names: list[str], word: str, taken: str | None) -> str:
    return min((name for name in names if name != taken), key=lambda name: word not in name)
