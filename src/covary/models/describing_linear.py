"""A fitted linear model's summary and plot, which judge it by the rows that it has sampled."""

from typing import TYPE_CHECKING

import numpy as np

from covary.diagnose.validation import LEVEL, validate
from covary.models.plotting_fit import plot_over_input
from covary.report import plots
from covary.report.rows import table_facts
from covary.report.summary import Fact, Listing, Summary
from covary.report.text import count, figure, label
from covary.report.verdict import verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from covary.models.linear import BayesianLinearRegression

_MOST_SHOWN = 20


def summarise(model: BayesianLinearRegression) -> Summary:
    fitted, schema = model._checked_fit, model.schema_
    X, y = model.imputer_.fill(fitted.sample.points).X, fitted.sample.y
    validation = validate(X, ~schema.numeric, y, np.arange(len(y)), model.loo())
    degree, width = fitted.features.degree, fitted.features.width
    features = count(width, "feature") + f", of degree up to {degree}" * (degree > 1)
    # Not noise_, which can be 0 where the features outnumber the rows.
    noise = float(np.sqrt(np.median(fitted.posterior.variances[0])))
    intercept, evidence = model.intercept_, model.log_marginal_likelihood_value_
    facts = [
        *table_facts(schema, model.n_samples_seen_, model.n_dropped_, with_gaps=fitted.with_gaps),
        Fact("Features", features, {"features": width, "degree": degree}),
        Fact("Intercept", f"{intercept:.6g}" * fitted.settings.intercept, {"intercept": intercept}),
        Fact("Noise", f"standard deviation {figure(noise)}", {"noise_std": noise}),
        Fact("Log evidence", f"{evidence:,.2f}", {"log_evidence": evidence}),
    ]
    title, findings = "Bayesian linear regression", verdict(validation, linear=True)
    return Summary(title, model.target_name_, facts, [_coefficients(model)], validation, findings)


def _coefficients(model: BayesianLinearRegression) -> Listing:
    posterior, header = model.coef_dist(), ["mean", "std", "lower", "upper"]
    numbers = np.column_stack([posterior.mean, posterior.std, *posterior.interval(LEVEL)])
    named = list(zip(model.feature_names_, numbers, strict=True))
    values = [{"name": name, **dict(zip(header, row, strict=True))} for name, row in named]
    rows = [[label(name), *map(figure, row)] for name, row in named[:_MOST_SHOWN]]
    note = f"And {len(named) - len(rows):,} more." * (len(named) > len(rows))
    title = f"Coefficients, with {LEVEL:.0%} intervals"
    return Listing(title, ["", *header], rows, {"coefficients": values}, note)


def plot(model: BayesianLinearRegression) -> Figure:
    sample = model._checked_fit.sample
    if curve := plot_over_input(model, sample.points, sample.y):
        return curve
    return plots.plot_left_out(model.target_name_, sample.y, model.loo())
