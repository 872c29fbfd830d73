"""The HTML report of any model: gather the results here, and leave their form to `report`."""

from typing import Any
from xml.etree.ElementTree import Element

from sklearn.utils.validation import check_is_fitted

from covary import progress
from covary.diagnose.examples import quietly
from covary.errors import InputError
from covary.models.base import Supervised
from covary.models.estimator import Estimator
from covary.report import html, page
from covary.report.result import ByOutput
from covary.report.text import label


def report(model: Any, **holding_out: Any) -> str:
    """`holding_out` holds arguments of `check`."""
    if not isinstance(model, Estimator):
        raise InputError(f"A report is of a fitted model, and this is a {type(model).__name__}.")
    check_is_fitted(model)
    summary = model.summary()
    if isinstance(model, Supervised):
        parts = _supervised(model, summary, holding_out)
    elif any(holding_out.get(name) is not None for name in ("groups", "time")):
        raise InputError(f"A {type(model).__name__} holds no rows out by group or time.")
    else:
        parts = [page.verdict_of(summary)] if summary.verdict else []
        parts += _pictures(model)
    return page.document(html.title_of(summary), [*parts, page.details(summary)])


def _supervised(model: Supervised, summary: Any, holding_out: dict[str, Any]) -> list[Element]:
    try:
        checks = _each(model.check(**holding_out))
    except InputError as error:
        if any(holding_out.get(name) is not None for name in ("groups", "time")):
            raise
        # Too few rows, say, or a model that gives no probabilities.
        reason = f"The model could not be tested on held-out rows. {error}"
        return [page.verdict_of(summary, reason), *_pictures(model)]
    progress.report("Measuring each input's effect")
    explanations, parts = _each(model.explain()), []
    progress.report("Drawing")
    for name, check in checks.items():
        if name:
            parts.append(html.tag("h1", label(name, 80)))
        with quietly():
            curve = model.plot() if not name and _has_one_axis(model) else None
        parts += [*page.judged(check, curve), page.effects(explanations[name])]
        parts.append(page.suspects(check))
    return parts


def _each(result: Any) -> dict[str, Any]:
    return result if isinstance(result, ByOutput) else {"": result}


def _has_one_axis(model: Supervised) -> bool:
    kinds = [column.kind for column in model.schema_.inputs if column.kind != "unused"]
    return kinds in (["number"], ["date"])


def _pictures(model: Any) -> list[Element]:
    plots = {"The fit": model.plot}
    if hasattr(model, "plot_components"):
        plots = {"The forecast": model.plot, "Its parts": model.plot_components}
    return [page.section(title, html.picture(plot(), title)) for title, plot in plots.items()]
