"""A fitted classifier's summary and plot."""

from typing import TYPE_CHECKING

import numpy as np

from covary.diagnose.classes import validate_classes
from covary.models import describing, plotting_fit
from covary.numerics import Array, Indices
from covary.numerics.threads import own_threads
from covary.report import classes
from covary.report.summary import Fact, Summary
from covary.report.text import label
from covary.report.verdict import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from covary.models.classifier import GPClassifier

_MOST_LISTED = 12
_TITLE = "Gaussian process classification"


def _left_out(model: GPClassifier) -> tuple[Indices, Array]:
    positions, left_out = model._fitted.validation()
    return positions, left_out.probabilities  # type: ignore[attr-defined]


def summarise(model: GPClassifier) -> Summary:
    rows, names = model._fitted.rows, model._coding.names
    y = rows.y.astype(np.int64)
    counts = model._fitted.class_counts(len(names))
    each = [f"{label(name)} ({count:,})" for name, count in zip(names, counts, strict=True)]
    each[_MOST_LISTED:] = [f"{len(each) - _MOST_LISTED} more"] * (len(each) > _MOST_LISTED)
    fact = Fact("Classes", ", ".join(each), {"classes": dict(zip(names, counts, strict=True))})
    outline = describing.outline(model)
    facts = [outline.facts[0], fact, *outline.facts[1:]]
    if model.inference_ == "mode":
        text = "THE FIT IS NOT JUDGED: the hinge loss gives no probabilities. Cross-validate it."
        findings = [Finding("unjudged", True, text)]
        return Summary(_TITLE, model.target_name_, facts, [outline.scales], None, findings)
    positions, probabilities = _left_out(model)
    X, categorical = rows.X[:, positions].copy(), ~model.schema_.numeric
    with own_threads:
        validation = validate_classes(
            X, categorical, y[positions], probabilities, outline.optimism / len(y)
        )
    listings = [outline.scales, *([classes.scores(validation)] if validation else [])]
    return Summary(_TITLE, model.target_name_, facts, listings, None, classes.verdict(validation))


def plot(model: GPClassifier) -> Figure:
    rows, names, target = model._fitted.rows, model._coding.names, model.target_name_
    y = rows.y.astype(np.int64)
    if model.inference_ == "mode":
        with own_threads:
            mode = model._ensemble.mode.latent_mean(rows.X, rows.H) + rows.offset
        return classes.plot_outcomes(target, names, y, (mode > 0).astype(np.int64), None)
    if only := plotting_fit.only_input(model.schema_, rows.X):

        def predict(grid: Array) -> Array:
            return model.predict_dist(only.table(grid)).probabilities  # type: ignore[attr-defined]

        return classes.plot_probabilities(only.column, target, names, only.x, y[only.seen], predict)
    positions, probabilities = _left_out(model)
    predicted = probabilities.argmax(axis=1)
    return classes.plot_outcomes(target, names, y[positions], predicted, probabilities)
