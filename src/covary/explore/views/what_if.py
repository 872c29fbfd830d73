"""A fitted model's prediction, with a control for each of its inputs."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from covary.explore import scene
from covary.explore.scene import Axis, Mark, Panel, Scene
from covary.explore.view import Choice, Slider, State, View
from covary.numerics import Array
from covary.report.text import label
from covary.tables.labels import class_name
from covary.tables.schema import Input

_MOST_CONTROLS = 40
_MOST_LEVELS = 12  # on an axis, and classes in a legend
_STOPS = 60
_MOST_STEPS = 1000


def what_if(model: Any, X: pd.DataFrame, y: pd.Series) -> View:
    inputs, points = model.schema_.inputs, model.schema_.read(X)[0]
    typical = np.array([_typical(column, row) for column, row in zip(inputs, points, strict=False)])
    varying = [k for k, column in enumerate(inputs) if _varies(column)]
    controls: dict[str, Slider | Choice] = {
        f"input_{k}": _control(inputs[k], typical[k], points[k]) for k in varying[:_MOST_CONTROLS]
    }
    if not (names := tuple(inputs[k].name for k in varying[:_MOST_CONTROLS])):
        return View("What if", "", {}, lambda state: Scene([], {}, "No input varies."))
    intro = "Move an input to see the prediction. The curve holds the others where they are set."
    if len(varying) > _MOST_CONTROLS:
        intro += f" Those after the first {_MOST_CONTROLS} stay at their typical values."
    first = max(varying[:_MOST_CONTROLS], key=partial(_swing, model, typical))
    controls = {"along": Choice("Draw along", inputs[first].name, names), **controls}
    span = None if hasattr(model, "classes_") else (float(y.min()), float(y.max()))
    draw, needless = partial(_draw, model, typical, span), ["along"] * (len(names) == 1)
    return View("What if", intro, controls, draw, hidden=lambda state: needless)


def _varies(column: Input) -> bool:
    return len(column.levels) > 1 or column.low < column.high


def _typical(column: Input, values: Array) -> float:
    """A value that some row has."""
    if column.kind == "category":
        return pd.Series(values).mode()[0]
    return float(np.nanquantile(values, 0.5, method="lower"))


def _swing(model: Any, row: Array, along: int) -> float:
    """How far the prediction moves along an input."""
    table = _table(model, row, along, _stops(model.schema_.inputs[along], 0)[0])
    return np.ptp(getattr(model, "predict_proba", model.predict)(table), axis=0).max()


def _table(model: Any, row: Array, along: int, stops: Array) -> Any:
    """The row, and then a copy of it for each stop."""
    points = np.repeat(row[:, None], len(stops) + 1, axis=1)
    points[along, 1:] = stops
    return model.schema_.write(points)


def _levels(column: Input) -> tuple[str, ...]:
    return tuple(level or "(empty)" for level in column.levels)


def _control(column: Input, value: float, seen: Array) -> Slider | Choice:
    if column.kind == "category":
        return Choice(column.name, _levels(column)[int(value)], _levels(column))
    whole = column.high - column.low <= _MOST_STEPS and not np.any(seen % 1 > 0)
    return Slider(column.name, value, column.low, column.high, whole=whole)


def _draw(model: Any, typical: Array, span: scene.Range | None, state: State) -> Scene:
    schema, row, captions = model.schema_, typical.copy(), {}
    for k, column in enumerate(schema.inputs):
        if (value := state.values.get(f"input_{k}")) is not None:
            row[k] = _levels(column).index(value) if column.kind == "category" else value
            if column.kind == "date":
                captions[f"input_{k}"] = _date(column, value)
    along = schema.names.index(state["along"])
    stops, x = _stops(schema.inputs[along], row[along])
    table, joined = _table(model, row, along, stops), schema.inputs[along].kind != "category"
    if span is None:
        marks, y, figures = _classes(model, table, stops, joined)
        marks.append(scene.stems("cursor", row[along], *y.range))
    else:
        marks, y, figures = _numbers(model, table, stops, joined, span, row[along])
    return Scene([Panel("prediction", x, y, marks)], figures, captions=captions)


def _date(column: Input, days: float) -> str:
    return column.show(days)[: 10 if column.high - column.low > 30 else 16]


def _stops(column: Input, current: float) -> tuple[Array, Axis]:
    name = label(column.name)
    if column.kind == "category":
        first = max(int(current) + 1 - _MOST_LEVELS, 0)
        shown = list(enumerate(_levels(column)))[first : first + _MOST_LEVELS]
        ticks = [(float(k), label(level, 14)) for k, level in shown]
        stops = np.array([k for k, _ in ticks])
        return stops, Axis(name, (stops[0] - 0.5, stops[-1] + 0.5), ticks)
    ends, stops = (column.low, column.high), np.linspace(column.low, column.high, _STOPS)
    if column.kind == "date":
        return stops, Axis(name, ends, [(days, _date(column, days)) for days in stops[10::20]])
    return stops, Axis(name, ends)


Drawn = tuple[list[Mark], Axis, dict[str, str]]


def _numbers(
    model: Any, table: Any, stops: Array, joined: bool, span: scene.Range, at: float
) -> Drawn:
    predicted = model.predict_dist(table)
    mean, (lower, upper) = predicted.mean, predicted.interval(0.95)
    spread, centre = (scene.band, scene.line) if joined else (scene.stems, scene.dots)
    marks = [
        spread("inner", stops, lower[1:], upper[1:], "95% of new rows"),
        centre("mean", stops, mean[1:], "prediction"),
        scene.stems("next", at, lower[0], upper[0]),
        scene.dots("next", at, mean[0], "as set"),
    ]
    low, high = min(span[0], lower.min()), max(span[1], upper.max())
    margin = 0.04 * (high - low) or 1.0
    # To the third digit of the interval's width, however far from 0 it lies.
    places = int(np.clip(2 - np.floor(np.log10(max(upper[0] - lower[0], 1e-12))), 0, 12))
    figures = {
        f"Predicted {label(model.target_name_)}": f"{mean[0]:,.{places}f}",
        "95% interval": f"{lower[0]:,.{places}f} to {upper[0]:,.{places}f}",
    }
    return marks, Axis(label(model.target_name_), (low - margin, high + margin)), figures


def _classes(model: Any, table: Any, stops: Array, joined: bool) -> Drawn:
    chances = model.predict_proba(table)
    names = [label(class_name(name), 24) for name in model.classes_.tolist()]
    likeliest = np.argsort(-chances[0], kind="stable")[:_MOST_LEVELS]
    mark = scene.line if joined else scene.dots
    marks = [mark(f"draw-{k % 6}", stops, chances[1:, k], names[k]) for k in sorted(likeliest)]
    figures = {f"Chance of {names[k]}": f"{chances[0, k]:.1%}" for k in likeliest[:4]}
    return marks, Axis("probability", (-0.02, 1.02)), figures
