"""The summary and plot of a model for each group."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from covary.diagnose.examples import quietly
from covary.diagnose.validation import LEVEL
from covary.errors import InputError, listing
from covary.models.groups import Key, called, name_of
from covary.numerics.jobs import run_jobs
from covary.report.canvas import name_axes, new_panels
from covary.report.summary import Fact, Listing, Summary
from covary.report.text import count, figure, label
from covary.report.verdict import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from covary.models.by_group import ByGroup

_MOST_LISTED, _MOST_NAMED = 20, 40
_SCORES: dict[str, tuple[str, Callable[[float], str]]] = {
    "rmse": ("RMSE", figure),
    "coverage": (f"in {LEVEL:.0%} interval", "{:.1%}".format),
    "log_loss": ("log loss", "{:.3f}".format),
    "accuracy": ("right", "{:.1%}".format),
}


def _summaries(model: ByGroup) -> dict[Key, dict[str, Any]]:
    jobs = [partial(_summary, each) for each in model._models.values()]
    return dict(zip(model._models, run_jobs(jobs, model.n_jobs, "Checking groups"), strict=True))


def _summary(model: Any) -> dict[str, Any]:
    with quietly():
        return model.summary().to_dict()


def _warnings(summary: dict[str, Any]) -> list[str]:
    codes = (finding["code"] for finding in summary["verdict"] if finding["warning"])
    return list(dict.fromkeys(codes))


def _score(summary: dict[str, Any], name: str, of: str = "model") -> float | None:
    return (summary["leave_one_out"] or {}).get(of, {}).get(name)


def summarise(model: ByGroup) -> Summary:
    each, by = _summaries(model), [column.name for column in model._by]
    sizes = [summary["rows"]["used"] for summary in each.values()]
    spread = f"{min(sizes):,}" + f" to {max(sizes):,}" * (max(sizes) > min(sizes))
    facts = [
        Fact("Groups", f"{len(each):,}, by {listing(map(label, by))}", {"by": by}),
        Fact("Rows", f"{sum(sizes):,} used, {spread} in a group", {"rows": {"used": sum(sizes)}}),
    ]
    title = next(iter(each.values()))["model"]
    return Summary(title, model.target_name_, facts, [_listing(each)], None, _verdict(each))


def _listing(each: dict[Key, dict[str, Any]]) -> Listing:
    shown = list(each)
    if more := max(len(shown) - _MOST_LISTED, 0):
        shown = sorted(shown, key=lambda key: not _warnings(each[key]))[:_MOST_LISTED]
    names = [name for name in _SCORES if any(_score(s, name) is not None for s in each.values())]
    rows = []
    for key in shown:
        scores = ((_score(each[key], name), _SCORES[name][1]) for name in names)
        cells = ["" if score is None else show(score) for score, show in scores]
        remarks = ", ".join(_warnings(each[key])).replace("_", " ")
        rows.append([label(name_of(key), 30), f"{each[key]['rows']['used']:,}", *cells, remarks])
    return Listing(
        "Leave-one-out, in each group" if names else "Each group",
        ["", "rows", *(_SCORES[name][0] for name in names), ""],
        rows,
        {"groups": [{"group": list(key)} | summary for key, summary in each.items()]},
        f"And {more:,} more. Those with warnings come first." * bool(more),
    )


def _verdict(each: dict[Key, dict[str, Any]]) -> list[Finding]:
    concerns: dict[str, list[Key]] = {}
    for key, summary in each.items():
        for code in _warnings(summary):
            concerns.setdefault(code, []).append(key)
    findings = [
        Finding(code, True, f"{code.replace('_', ' ').upper()}, in {called(keys)}.")
        for code, keys in concerns.items()
    ]
    sound = sum(not _warnings(summary) for summary in each.values())
    text = f"There is no warning for {sound:,} of {count(len(each), 'group')}."
    return [*findings, Finding("groups_without_warning", False, text)]


def plot(model: ByGroup) -> Figure:
    each = _summaries(model)
    if hasattr(model, "classes_"):
        score, rivals = "log_loss", ("logistic regression", "the classes' shares")
    else:
        score, rivals = "rmse", ("a linear model", "the mean")
    errors = {
        name: np.array([_score(summary, score, of) for summary in each.values()], dtype=float)
        for of, name in zip(("model", "linear", "mean"), ("its model", *rivals), strict=True)
    }
    if np.isnan(errors["its model"]).all():
        raise InputError(
            "No group has a leave-one-out score of one target to draw. Plot one of models_."
        )
    order, named = np.argsort(errors["its model"]), len(each) <= _MOST_NAMED
    picture, (axes,) = new_panels(1, (8, 1.8 + 0.2 * min(len(each), _MOST_NAMED)))
    styles = zip(errors.items(), "o|x", ("C0", "C1", "0.5"), (3, 2, 1), strict=True)
    for (name, values), marker, colour, layer in styles:
        style: dict[str, Any] = {
            "color": colour,
            "zorder": layer + 2,
            "markersize": 7 if named else 3,
        }
        axes.plot(values[order], range(len(order)), marker, label=name, **style)
    axes.set(xlim=(0, None), ylim=(len(order) - 0.5, -0.5))
    if named:
        names = np.array([label(name_of(key), 30) for key in each], dtype=object)
        axes.set_yticks(range(len(order)), names[order], parse_math=False, usetex=False)
        axes.grid(axis="y", color="0.92")
    by = label(", ".join(column.name for column in model._by))
    across = f"leave-one-out {_SCORES[score][0]} of {label(model.target_name_)}"
    name_axes(axes, across, by if named else f"groups by {by}, from the best predicted")
    picture.legend(loc="outside upper center", ncols=3, frameon=False)
    return picture
