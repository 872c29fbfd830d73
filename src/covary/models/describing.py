"""A fitted GP's summary and plot: gather the facts here, and leave their form to `report`."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from covary.diagnose import relevance
from covary.diagnose.validation import validate
from covary.distributions import Distribution
from covary.models.base import Regressor
from covary.numerics import Array
from covary.numerics.threads import own_threads
from covary.report import hyperparameters, plots
from covary.report.rows import table_facts
from covary.report.summary import Fact, Summary
from covary.report.text import figure
from covary.report.verdict import verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from covary.models.regressor import GPRegressor

_MOST_ROWS = 5000  # for medians and spreads


def summarise(model: "GPRegressor") -> Summary:
    ensemble, fitted, schema = model._ensemble, model._fitted, model.schema_
    rows, process = ensemble.evidence.rows, ensemble.mode.process
    kernel, warps, method = process.kernel, process.warps, fitted.specification.method
    some = rows.take(np.random.default_rng(0).choice(len(rows), min(len(rows), _MOST_ROWS), False))

    def latent(X: Array) -> Array:
        H = fitted.mean.basis(X)
        return ensemble.mode.latent_mean(X, H) + H @ fitted.mean.coefficients

    with own_threads:
        signal, noise = np.sqrt([kernel.diagonal(warps.points(some.X)).mean(), model.noise_])
        stretch = hyperparameters.slope(warps.target, float(np.median(some.y)))
        if rows.known_noise is not None:  # those are in the user's units already
            noise *= stretch
        reach = relevance.reach(latent, some.X)
        matters = relevance.matters(reach, warps.target.forward(some.y).std(), noise)
        tuned = 0 if method == "fixed" else len(model.theta_)
        optimism = relevance.optimism(reach, tuned, len(rows), priors=method != "ml")
        validation = validate(rows.X, ~schema.numeric, rows.y, *fitted.validation(), optimism)
        evidence = model.log_marginal_likelihood_value_

    used, jitter, solver = len(fitted.rows), model.jitter_, fitted.solver_report
    gaps = 0 if fitted.rows.gap_noise is None else int(np.count_nonzero(fitted.rows.gap_noise))
    added = f"{jitter:.2g} was added to the noise variance, to factor a singular matrix"
    facts = [
        *table_facts(schema, used, model.n_dropped_, used - len(rows), gaps),
        hyperparameters.kernel_fact(model.kernel_),
        hyperparameters.warp_fact(warps, schema.columns.names, model.target_name_),
        *_spreads(model, signal / stretch, noise / stretch),
        Fact("Jitter", added if jitter else "", {"jitter": jitter}),
        Fact("Solver", str(solver), {"solver": solver.to_dict()}),
        Fact("Log evidence", f"{evidence:,.2f}", {"log_evidence": evidence}),
    ]
    medians = np.median(some.X, axis=1)
    scales = hyperparameters.length_scales(kernel, warps, schema, medians, reach, matters)
    title = "Gaussian process regression"
    return Summary(title, model.target_name_, facts, [scales], validation, verdict(validation))


def _spreads(model: "GPRegressor", signal: float, noise: float) -> list[Fact]:
    where = ", at the target's median" if model.warp_ and model.warp_.target else ""
    source = where if model._fitted.rows.known_noise is None else ", the median of those given"
    return [
        Fact("Signal", f"standard deviation {figure(signal)}{where}", {"signal_std": signal}),
        Fact("Noise", f"standard deviation {figure(noise)}{source}", {"noise_std": noise}),
    ]


def plot(model: "GPRegressor") -> "Figure":
    rows = model._ensemble.evidence.rows
    if curve := plot_over_input(model, rows.X, rows.y):
        return curve
    with own_threads:
        positions, left_out = model._fitted.validation()
    return plots.plot_left_out(model.target_name_, rows.y[positions], left_out)


def plot_over_input(model: Regressor, X: Array, y: Array) -> "Figure | None":
    """The fit as a curve, if the only input in use is a number or a date that varies."""
    inputs = model.schema_.inputs
    used = [k for k, column in enumerate(inputs) if column.kind != "unused"]
    if len(used) != 1 or (column := inputs[used[0]]).kind == "category":
        return None
    if column.low == column.high:
        return None

    def predict(grid: Array) -> Distribution:
        values = column.dates(grid) if column.kind == "date" else grid
        table = pd.DataFrame({other.name: np.nan for other in inputs} | {column.name: values})
        return model.predict_dist(table)

    # An estimate of an empty cell is no place to draw a point.
    seen = X[len(inputs)] == 0 if model.schema_.marked else slice(None)
    return plots.plot_curve(column, model.target_name_, X[used[0], seen], y[seen], predict)
