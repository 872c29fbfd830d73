"""A fitted deep GP's summary and plot. It has no leave-one-out, so they use the training rows."""

from typing import TYPE_CHECKING

import numpy as np

from covary.diagnose.validation import LEVEL, coverage
from covary.distributions import Distribution
from covary.models.plotting_fit import plot_over_input
from covary.numerics import Array
from covary.numerics.threads import own_threads
from covary.report import plots
from covary.report.hyperparameters import kernel_fact
from covary.report.rows import table_facts
from covary.report.summary import Fact, Listing, Summary
from covary.report.text import count, figure, label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from covary.models.deep import DeepGPRegressor

_MOST_ROWS, _MOST_SHOWN = 2000, 20


@own_threads
def _sample(model: DeepGPRegressor) -> tuple[Array, Array, Distribution]:
    """Some training rows, their targets and their predictions."""
    points, y = model._fitted.sample
    rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS]
    query = model._query(model.imputer_.fill(points[:, rows]))
    return query.X, y[rows], query.distribution(np.full(len(rows), model.noise_))


def summarise(model: DeepGPRegressor) -> Summary:
    X, y, predicted = _sample(model)
    layers, size = len(model.kernels_), len(model.inducing_points_[0])
    rmse, held = (
        float(np.sqrt(np.mean((y - predicted.mean) ** 2))),
        coverage(predicted.cdf(y), LEVEL),
    )
    fit = (
        f"RMSE {figure(rmse)}, where the target's standard deviation is {figure(y.std())}; "
        f"{LEVEL:.0%} intervals hold {held:.1%}. That flatters: check() judges by held-out rows"
    )
    noise, empty = float(np.sqrt(model.noise_)), np.isnan(model._fitted.sample.points).any(axis=0)
    structure = f"{layers}, with {count(size, 'inducing point')} each"
    bound = f"{model.lower_bound_:,.1f}, after {count(model.n_iter_, 'step')}"
    facts = [
        *table_facts(model.schema_, empty.size, model.n_dropped_, with_gaps=int(empty.sum())),
        Fact("Layers", structure, {"layers": layers, "inducing_points": size}),
        kernel_fact(model.kernels_[-1]),
        Fact("Noise", f"standard deviation {figure(noise)}", {"noise_std": noise}),
        Fact("Lower bound", bound, {"lower_bound": model.lower_bound_, "steps": model.n_iter_}),
        Fact("Training rows", fit, {"training": {"rmse": rmse, "coverage": held}}),
    ]
    return Summary("Deep Gaussian process", model.target_name_, facts, [_shifts(model, X)])


@own_threads
def _shifts(model: DeepGPRegressor, X: Array) -> Listing:
    network, names, moved = model._fitted.trained.network, model.schema_.columns.names, X
    for layer in network.hidden:
        moved = network.shifted(moved, layer.values(moved))
    shares = (moved - X)[network.moved].std(axis=1) / network.units
    shifts = {names[network.moved[k]]: shares[k] for k in np.argsort(-shares)}
    rows = [[label(name), f"{share:.2f}"] for name, share in shifts.items()][:_MOST_SHOWN]
    note = "In standard deviations of the input. Near 0 for all, a single GP would do."
    return Listing(
        "How far the hidden layers shift each input", ["", "shift"], rows, {"shifts": shifts}, note
    )


def plot(model: DeepGPRegressor) -> Figure:
    if curve := plot_over_input(model, *model._fitted.sample):
        return curve
    picture = plots.plot_left_out(model.target_name_, *_sample(model)[1:])
    picture.axes[0].set_title("The training rows, as fitted")
    return picture
