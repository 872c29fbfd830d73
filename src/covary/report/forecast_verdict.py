"""A backtest as a table, and in words."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from covary.diagnose.backtest import FEWEST_ROWS, Backtest
from covary.diagnose.validation import LEVEL
from covary.report.canvas import new_panels
from covary.report.plots import draw_calibration
from covary.report.result import Result
from covary.report.summary import Fact, Listing, Summary
from covary.report.text import count, figure
from covary.report.verdict import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HELD = (
    "The rows after each origin were hidden, but the seasons and hyperparameters are those of the "
    "whole series, which flatters a little. A check learns them anew at each origin."
)


@dataclass(frozen=True, repr=False)
class ForecastCheck(Result):
    """How a forecaster did when it was fitted anew at origins in the past."""

    target: str
    backtest: Backtest
    rule: str  # the naive one, in words

    @property
    def findings(self) -> list[Finding]:
        return backtest_verdict(self.backtest, self.rule)

    @property
    def passed(self) -> bool:
        return not any(finding.warning for finding in self.findings)

    @property
    def verdict(self) -> str:
        return " ".join(finding.text for finding in self.findings)

    def summary(self) -> Summary:
        table, passed = backtest_table(self.backtest, self.rule, True), {"passed": self.passed}
        fact = Fact("Result", "passed" if self.passed else "FAILED", passed)
        return Summary("Check of a Forecaster", self.target, [fact], [table], verdict=self.findings)

    def to_frame(self) -> pd.DataFrame:
        """The scores of the model and of the naive rule."""
        records = {"model": self.backtest.model, "naive": self.backtest.naive}
        return pd.DataFrame({name: record.scores for name, record in records.items()}).T

    scores = property(to_frame)

    def plot(self) -> Figure:
        figure, (axes,) = new_panels(1, (5, 4.8))
        draw_calibration(axes, np.concatenate(self.backtest.model.rank))
        return figure


def backtest_table(backtest: Backtest | None, rule: str, refitted: bool) -> Listing:
    if backtest is None:
        return Listing("", [], [], {"rolling_origin": None})
    model, naive = backtest.model.scores, backtest.naive.scores
    rows = [
        [
            name,
            figure(s["rmse"]),
            figure(s["crps"]),
            f"{s['log_density']:.2f}",
            f"{s['coverage']:.1%}",
        ]
        for name, s in (("this model", model), (rule, naive))
    ]
    values = {
        "origins": backtest.origins,
        "horizon": backtest.horizon,
        "rows": backtest.rows,
        "refitted": refitted,
        "model": model,
        "naive": naive,
        "skill": dict(zip(("share", "standard_error"), backtest.skill, strict=True)),
        "coverage_error": backtest.coverage_error,
    }
    origins, ahead = count(len(backtest.origins), "origin"), count(backtest.horizon, "row")
    return Listing(
        f"Rolling origin: {origins}, up to {ahead} ahead",
        ["", "RMSE", "CRPS", "log density", f"in {LEVEL:.0%} interval"],
        rows,
        {"rolling_origin": values},
        "" if refitted else _HELD,
    )


def backtest_verdict(backtest: Backtest | None, rule: str) -> list[Finding]:
    if backtest is None or len(backtest.origins) < 2:
        text = f"That takes {FEWEST_ROWS + 4} distinct times or more, and a target that varies."
        return [Finding("unjudged", True, f"THE FORECASTS CANNOT BE JUDGED. {text}")]
    return [_skill(*backtest.skill, rule), _calibration(backtest)]


def _skill(share: float, error: float, rule: str) -> Finding:
    side = "below" if share >= 0 else "above"
    text = f"The CRPS is {abs(share):.1%} (± {error:.1%}) {side} that of {rule}."
    if share > 2 * error:
        return Finding("skill", False, text)
    if share < -2 * error:
        return Finding("worse_than_naive", True, f"WORSE THAN THE NAIVE RULE. {text}")
    return Finding("like_naive", False, f"{text} That is within chance of no gain.")


def _calibration(backtest: Backtest) -> Finding:
    share, error = backtest.model.scores["coverage"], backtest.coverage_error
    held = f"The {LEVEL:.0%} intervals hold {share:.1%} (± {error:.1%}) of the rows"
    if share < LEVEL - max(2 * error, 0.03):
        return Finding("too_narrow", True, f"INTERVALS ARE TOO NARROW. {held}.")
    # A run of rows inside is no surprise, so too wide is judged by the central half.
    central = [float((abs(rank - 0.5) < 0.25).mean()) for rank in backtest.model.rank]
    if share > 0.99 and min(central) > 0.75:
        return Finding("too_wide", True, f"INTERVALS ARE TOO WIDE. {held}.")
    return Finding("calibrated", False, f"{held}, which is within chance of right.")
