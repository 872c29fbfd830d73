"""What the results of check, compare, importance and effect share."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from covary.diagnose.calibration import Average, rmse
from covary.diagnose.examples import Examples
from covary.diagnose.folds import Folds
from covary.diagnose.validation import LEVEL
from covary.numerics import Indices
from covary.numerics.rounding import decimal_places
from covary.report.summary import Fact, Summary
from covary.report.text import count, figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(ABC):
    """Print it, plot it, or take its figures with `to_dict` or `to_frame`."""

    @abstractmethod
    def summary(self) -> Summary: ...

    @abstractmethod
    def plot(self) -> Figure: ...

    @abstractmethod
    def to_frame(self) -> pd.DataFrame: ...

    def to_dict(self) -> dict[str, Any]:
        """Everything that is printed, as strict JSON allows it."""
        values = self.summary().to_dict()
        return {key: v for key, v in values.items() if key not in ("model", "leave_one_out")}

    def __getitem__(self, column: str) -> pd.Series:
        return self.to_frame()[column]

    def __repr__(self) -> str:
        return repr(self.summary())


class ByOutput(dict[str, Any]):
    """A result for each output of a model with several."""

    @property
    def passed(self) -> bool:
        return all(result.passed for result in self.values())

    def to_dict(self) -> dict[str, Any]:
        return {"outputs": {name: result.to_dict() for name, result in self.items()}}

    def to_frame(self) -> pd.DataFrame:
        return pd.concat({name: r.to_frame() for name, r in self.items()}, names=["output"])

    def plot(self) -> Figure:
        """Of the first output. Each one's result has its own."""
        return next(iter(self.values())).plot()

    def __repr__(self) -> str:
        return "\n\n\n".join(map(repr, self.values()))


def plus_minus(value: float, error: float) -> str:
    """To the error's second digit.

    >>> plus_minus(-3.14159, 0.0271), plus_minus(12345.6, 321)
    ('-3.142 ± 0.027', '12,346 ± 321')
    """
    if not (np.isfinite(value) and 1e-5 < error < 1e7):
        return f"{figure(value)} ± {error:.2g}"
    places = max(decimal_places(error, 2), 0)
    return f"{value:,.{places}f} ± {error:,.{places}f}"


def folds_fact(examples: Examples, folds: Folds) -> Fact:
    tested, many = sum(len(test) for _, test in folds.splits), count(len(folds.splits), "fold")
    units = len(np.unique(folds.units))
    text = {
        "random": f"{many}, at random" + ", exact copies together" * (units < len(examples)),
        "group": f"{many} of whole groups, of which there are {units:,}",
        "rolling": f"{many} in time order, each predicted from all earlier rows",
        "given": f"{many}, as given",
    }[folds.kind]
    sample = f" (the model's sample of its {examples.out_of:,})" * (examples.out_of > len(examples))
    values = {"kind": folds.kind, "folds": len(folds.splits), "rows": tested}
    return Fact("Held out", f"{count(tested, 'row')}{sample} in {text}", {"held_out": values})


def measures(scored: pd.DataFrame, units: Indices) -> dict[str, float]:
    """One model's scores over all the rows. Each has a standard error, under its name + "_se"."""
    if "correct" in scored:
        each = {"accuracy": scored["correct"], "brier": scored["error"] ** 2}
    else:
        inside = np.abs(scored["rank"] - 0.5) <= LEVEL / 2
        size = rmse(scored["error"])  # by the delta method, these values have the RMSE's error
        linearised = (scored["error"] ** 2 / size + size) / 2 if size else scored["error"]
        each = {"rmse": linearised, "crps": scored["crps"], "coverage": inside}
        if "output" in scored and scored["output"].nunique() > 1:  # their units differ
            each = {"coverage": inside}
    result: dict[str, float] = {}
    for name, values in ({"log_density": scored["log_density"]} | each).items():
        average = Average.of(values, units)
        result |= {name: average.value, f"{name}_se": average.standard_error}
    return result


def measure_cells(scores: dict[str, float]) -> dict[str, str]:
    """Those scores for a table, by their headings."""
    density = plus_minus(scores["log_density"], scores["log_density_se"])
    if "accuracy" in scores:
        accuracy = f"{scores['accuracy']:.1%} ± {scores['accuracy_se']:.1%}"
        return {"log probability": density, "Brier": figure(scores["brier"]), "right": accuracy}
    cells = {"log density": density}
    cells |= {name.upper(): figure(scores[name]) for name in ("rmse", "crps") if name in scores}
    return cells | {f"in {LEVEL:.0%} interval": f"{scores['coverage']:.1%}"}
