"""The results of `importance` and `effect`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from covary.diagnose.influence import Curve, Response, effect, importance
from covary.diagnose.validation import LEVEL
from covary.errors import listing
from covary.numerics import Array
from covary.report import explanation_plots
from covary.report.result import Result, plus_minus
from covary.report.summary import Fact, Listing, Summary
from covary.report.text import figure, label
from covary.report.verdict import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_COLUMNS, _MOST_VALUES, _MOST_EFFECTS = 30, 7, 8
_NEGLIGIBLE = 0.01  # of the greatest importance
_REACH = ndtri((1 + LEVEL) / 2)
_REACH_OF_MANY = 3.0  # standard deviations, for a difference that is picked out of many


@dataclass(frozen=True, repr=False)
class Importance(Result):
    """How far each input moves the prediction, in the target's units. The greatest comes first."""

    table: pd.DataFrame
    target: str
    classes: bool

    @classmethod
    def of(cls, response: Response, random_state: Any) -> Importance:
        return cls(importance(response, random_state), response.target, bool(response.classes))

    @property
    def columns(self) -> list[str]:
        return list(self.table.index)

    def to_frame(self) -> pd.DataFrame:
        size, reach = self.table["importance"], _REACH * self.table["std"]
        clear = (size > _REACH_OF_MANY * self.table["std"]) & (size > _NEGLIGIBLE * size.max())
        return self.table.assign(lower=(size - reach).clip(0), upper=size + reach, clear=clear)

    def plot(self) -> Figure:
        unit = "probability" if self.classes else label(self.target)
        return explanation_plots.plot_importance(self.to_frame()[:_MOST_COLUMNS], unit)

    def summary(self) -> Summary:
        table = self.to_frame()
        rows = [
            [label(name), figure(r["importance"]), _span(r), "" if r["clear"] else "may be nothing"]
            for name, r in table[:_MOST_COLUMNS].iterrows()
        ]
        values = {"importance": table.reset_index().to_dict("records")}
        note = f"And {len(table) - len(rows):,} more." * (len(table) > len(rows))
        header = ["", "importance", f"{LEVEL:.0%} interval", ""]
        unit = "a class's probability" if self.classes else "the prediction"
        meaning = f"the standard deviation of {unit} as one column varies and the rest are held"
        clear = [label(name) for name in table.index[table["clear"]]]
        text = f"From the greatest, what clearly matters is {listing(clear)}."
        finding = Finding("importance", False, text if clear else "No column clearly matters.")
        facts, listings = (
            [Fact("Importance", meaning, {})],
            [Listing("Columns", header, rows, values, note)],
        )
        return Summary("Inputs to the model", self.target, facts, listings, None, [finding])


def _span(row: Any) -> str:
    return f"{figure(row['lower'])} to {figure(row['upper'])}"


@dataclass(frozen=True, repr=False)
class Effect(Result):
    """The average prediction with one column set to each of some values.

    `mean`, `std`, `lower` and `upper` have an entry for each of `values`. With two classes they
    are the second's probability, and with more they have a column for each.
    """

    curve: Curve
    target: str
    classes: tuple[str, ...]

    @classmethod
    def of(cls, response: Response, column: str | int, values: Any, random_state: Any) -> Effect:
        return cls(
            effect(response, column, values, random_state), response.target, response.classes
        )

    @property
    def column(self) -> str:
        return self.curve.column.name

    @property
    def values(self) -> np.ndarray:
        return np.asarray(self.curve.column.write(self.curve.values))

    @property
    def mean(self) -> Array:
        return _squeezed(self.curve.mean)

    @property
    def std(self) -> Array:
        return _squeezed(self.curve.std)

    @property
    def lower(self) -> Array:
        return _squeezed(self.curve.lower)

    @property
    def upper(self) -> Array:
        return _squeezed(self.curve.upper)

    @property
    def quantities(self) -> list[str]:
        """What each output is, for a sentence or an axis."""
        return [f"probability of {label(name, 24)}" for name in self.classes] or [
            label(self.target)
        ]

    def to_frame(self) -> pd.DataFrame:
        curve, outputs = self.curve, self.curve.mean.shape[1]
        frame = {"value": np.tile(self.values, outputs)}
        if self.classes:
            frame["class"] = np.repeat(self.classes, len(curve.values))
        fields = ("mean", "std", "lower", "upper")
        return pd.DataFrame(frame | {name: getattr(curve, name).T.ravel() for name in fields})

    def plot(self) -> Figure:
        return explanation_plots.plot_effects([self.curve], self.quantities)

    def summary(self) -> Summary:
        curve, frame = self.curve, self.to_frame()
        shown = np.arange(len(curve.values))
        if curve.column.kind != "category":
            shown = np.unique(np.linspace(0, shown[-1], _MOST_VALUES).round().astype(int))
        rows = [
            [self._show(i), *map(plus_minus, curve.mean[i], curve.std[i], strict=True)]
            for i in shown
        ]
        if curve.column.kind == "date":
            frame["value"] = frame["value"].map(pd.Timestamp.isoformat)
        values = {"column": self.column, "effect": frame.to_dict("records")}
        title = "Averaged over the other columns, ± standard deviations"
        table = Listing(title, [label(self.column), *self.quantities], rows, values)
        said = [Finding("effect", False, text) for text in self.sentences()]
        return Summary(
            f"Effect of {label(self.column)} on the model", self.target, [], [table], None, said
        )

    def sentences(self) -> list[str]:
        """The largest clear difference along the curve, for each output."""
        curve, name, said = self.curve, label(self.column), []
        for k, quantity in enumerate(self.quantities):
            mean, covariance = curve.mean[:, k], np.atleast_2d(np.cov(curve.draws[..., k].T))
            variances = covariance.diagonal()
            errors = np.sqrt(np.maximum(variances + variances[:, None] - 2 * covariance, 0))
            margins = np.abs(mean - mean[:, None]) - _REACH_OF_MANY * errors
            first, last = sorted(divmod(int(margins.argmax()), len(mean)))
            change, error = mean[last] - mean[first], errors[first, last]
            subject = f"the {quantity}" if self.classes else quantity
            if margins[first, last] <= 0:
                said.append(f"No clear change in {subject} goes with {name}.")
            else:
                said.append(
                    f"As {name} goes from {self._show(first)} to {self._show(last)}, {subject} "
                    f"{'rises' if change > 0 else 'falls'} by {plus_minus(abs(change), error)}."
                )
        return said

    def _show(self, stop: int | np.integer) -> str:
        values = self.curve.values
        return label(self.curve.column.show_roughly(values[stop], np.ptp(values)))


def _squeezed(values: Array) -> Array:
    return values[:, 0] if values.shape[1] == 1 else values


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    """Every column's importance, and the effects of some."""

    importance: Importance
    effects: list[Effect]
    in_full: bool  # whether to print each effect's table

    @classmethod
    def of(
        cls, response: Response, columns: Sequence[str | int] | None, random_state: Any
    ) -> Explanation:
        named = (
            [columns] if isinstance(columns, str | int) else [*([] if columns is None else columns)]
        )
        positions = [response.position(column) for column in named]  # before the long work
        weighed = Importance.of(response, random_state)
        wanted = positions or weighed.to_frame().query("clear").index[:_MOST_EFFECTS]
        return cls(
            weighed, [Effect.of(response, c, None, random_state) for c in wanted], bool(named)
        )

    def to_frame(self) -> pd.DataFrame:
        return self.importance.to_frame()

    def plot(self) -> Figure:
        if not self.effects:
            return self.importance.plot()
        curves = [effect.curve for effect in self.effects]
        return explanation_plots.plot_effects(curves, self.effects[0].quantities)

    def summary(self) -> Summary:
        base = self.importance.summary()
        effects = {effect.column: effect.to_dict()["effect"] for effect in self.effects}
        said = [Finding("effect", False, s) for effect in self.effects for s in effect.sentences()]
        facts = [*base.facts, Fact("", "", {"effects": effects})]
        tables = [replace(e.summary().listings[0], values={}) for e in self.effects if self.in_full]
        listings = [*base.listings, *tables]
        return Summary(base.model, base.target, facts, listings, None, [*base.verdict, *said])
