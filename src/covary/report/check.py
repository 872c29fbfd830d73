"""The result of `check`."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from covary.diagnose.checking import Check
from covary.report import check_plots, check_verdict
from covary.report.result import Result, folds_fact, measure_cells, measures
from covary.report.summary import Fact, Listing, Summary
from covary.report.text import figure, label
from covary.report.verdict import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SHOWN, _MOST_INPUTS = 10, 3


@dataclass(frozen=True, repr=False)
class CheckResult(Result):
    """How a model did on rows that it had not seen."""

    check: Check

    @cached_property
    def findings(self) -> list[Finding]:
        return check_verdict.findings(self.check)

    @property
    def passed(self) -> bool:
        return self.findings[0].code == "passed"

    @property
    def verdict(self) -> str:
        return " ".join(finding.text for finding in self.findings)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for the model and for each baseline."""
        scored, units = self.check.scored, self.check.units
        return pd.DataFrame({name: measures(rows, units) for name, rows in scored.items()}).T

    @property
    def suspects(self) -> pd.DataFrame:
        """The rows that the others contradict, the worst first."""
        return self._labelled(self.check.suspects)

    def to_frame(self) -> pd.DataFrame:
        """Each held-out row's prediction and scores."""
        return self._labelled(self.check.scored["model"])

    def _labelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        labels = self.check.examples.labels[rows.index]
        return rows.drop(columns=["discrete", "output"], errors="ignore").set_axis(labels)

    def plot(self) -> Figure:
        """Predictions, residuals and calibration; for classes, reliability and confusion."""
        return check_plots.plot_check(self.check)

    def summary(self) -> Summary:
        check, target = self.check, self.check.examples.target
        values = {
            "passed": self.passed,
            "calibration": [asdict(promise) for promise in check.promises],
            "gain_over": {name: asdict(gain) for name, gain in check.gains.items()},
            "leak": check.leak and asdict(check.leak),
        }
        held = "; ".join(
            f"{p.promised:.0%} hold {p.kept:.1%} ± {p.standard_error:.1%}" for p in check.promises
        )
        intervals = Fact("Intervals", "" if check.examples.classes else held, values)
        facts = [folds_fact(check.examples, check.folds), intervals]
        tables = [self._score_table(), self._suspect_table()]
        return Summary("Check of the model", target, facts, tables, None, self.findings)

    def _score_table(self) -> Listing:
        rivals = check_verdict.CLASS_RIVALS if self.check.examples.classes else check_verdict.RIVALS
        scores, names = self.scores.to_dict("index"), {"model": "this model"} | rivals
        rows = [[names[key], *measure_cells(each).values()] for key, each in scores.items()]
        header = ["", *measure_cells(scores["model"])]
        return Listing("Held-out scores, ± standard errors", header, rows, {"scores": scores})

    def _suspect_table(self) -> Listing:
        examples, suspects = self.check.examples, self.check.suspects
        schema, points = examples.encoded
        fields = ["predicted", "probability"] if examples.classes else ["mean", "lower", "upper"]
        labels = [v if isinstance(v, int) else str(v) for v in examples.labels[suspects.index]]
        records = suspects[["observed", *fields]].to_dict("records")
        used = [k for k, c in enumerate(schema.inputs) if c.kind != "unused"][:_MOST_INPUTS]
        rows = []
        for name, at, record in zip(labels[:_MOST_SHOWN], suspects.index, records, strict=False):
            cells = ["" if pd.isna(v := points[k, at]) else schema.inputs[k].show(v) for k in used]
            rows.append([label(str(name), 20), *(label(c, 16) for c in cells)])
            rows[-1] += map(_cell, record.values())
        unit = "line" if examples.labels.name == "line" else "row"
        header = [unit, *(label(schema.names[k], 16) for k in used), "observed", *fields]
        values = [{unit: name} | record for name, record in zip(labels, records, strict=True)]
        note = f"And {len(values) - len(rows):,} more." * (len(values) > len(rows))
        return Listing("Suspect rows", header, rows, {"suspects": values}, note)


def _cell(value: Any) -> str:
    return figure(value) if isinstance(value, float) else label(str(value), 16)
