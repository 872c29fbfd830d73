"""Plots of a fitted model: gather the numbers here, and leave their form to `report`."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from covary.diagnose.influence import Response
from covary.errors import InputError, choices, listing
from covary.models.plotting_fit import plot_over_input
from covary.models.subject import examples_of, is_additive, responses_of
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


def plot_draws(model: Any, count: int, random_state: Any) -> Figure:
    require_count("n_samples", count, 1000)
    response, *others = responses_of(model)
    used = [k for k, column in enumerate(response.schema.inputs) if column.kind != "unused"]
    if others or response.classes or used != _continuous(response) or len(used) != 1:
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


def plot_map(model: Any, x: str | int | None, y: str | int | None, output: Any) -> Figure:
    response, k = _chosen_output(responses_of(model), output)
    usable = _continuous(response)
    pair = (
        usable
        if x is None and y is None
        else [response.position(c) for c in (x, y) if c is not None]
    )
    if len(set(pair)) != 2 or not set(pair) <= set(usable):
        names = listing(response.schema.names[k] for k in usable) or "none"
        raise InputError(f"A map needs x and y: two of the model's numbers or dates ({names}).")

    def moments(points: Array) -> tuple[Array, Array]:
        if is_additive(model):
            latent = model.predict_dist(response.schema.write(points), latent=True)
            std = latent.std if latent.std.ndim == 1 else latent[response.target].std
            return response(points)[0], std
        means, stds = [], []
        for block in blocks(points.shape[1], _MAP_BLOCK):  # draws need not be joint across blocks
            mean, draws = response(points[:, block])
            means.append(mean[:, k])
            stds.append(draws(None, _MAP_DRAWS, generator(0))[..., k].std(axis=0))
        return np.concatenate(means), np.concatenate(stds)

    name = label(response.classes[k] if response.classes else response.target)
    quantity = f"{'probability' if response.classes else 'mean'} of {name}"
    return model_plots.plot_map(response, pair, moments, quantity)


def _chosen_output(responses: list[Response], output: Any) -> tuple[Response, int]:
    """The output or class of that name, by default the first."""
    each = {name: (r, k) for r in responses for k, name in enumerate(r.classes or [r.target])}
    if output is not None and str(output) not in each:
        raise InputError(f"output cannot be {output!r}. {choices(output, each)}")
    return next(iter(each.values())) if output is None else each[str(output)]


def plot_evidence(model: Any, x: str | None, y: str | None) -> Figure:
    check_is_fitted(model)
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
