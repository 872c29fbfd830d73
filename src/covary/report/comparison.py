"""The result of `compare`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from covary.diagnose.calibration import Average
from covary.diagnose.comparing import Contest
from covary.errors import listing
from covary.report.check_plots import plot_comparison
from covary.report.result import Result, folds_fact, measure_cells, measures, plus_minus
from covary.report.summary import Listing, Summary
from covary.report.text import label
from covary.report.verdict import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STRONG_EVIDENCE = 3.0  # nats (Kass & Raftery 1995)


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """Models in order of their held-out log density."""

    contest: Contest

    @property
    def best(self) -> str:
        return self.to_frame().index[0]

    def to_frame(self) -> pd.DataFrame:
        """A row a model. `difference` is from the best one's log density, on the same rows."""
        scored, units, rows = self.contest.scored, self._units, {}
        densities = {name: each["log_density"].to_numpy() for name, each in scored.items()}
        order = sorted(densities, key=lambda name: -densities[name].mean())
        for name in order:
            gap = Average.of(densities[name] - densities[order[0]], units)
            rows[name] = measures(scored[name], units)
            rows[name] |= {"difference": gap.value, "difference_se": gap.standard_error}
            rows[name] |= {"log_evidence": self.contest.evidence[name]}
        return pd.DataFrame(rows).T.rename_axis("model")

    @property
    def _units(self) -> np.ndarray:
        return self.contest.folds.units[next(iter(self.contest.scored.values())).index]

    def plot(self) -> Figure:
        return plot_comparison(self.to_frame(), self.contest.examples.target)

    def summary(self) -> Summary:
        table, examples = self.to_frame(), self.contest.examples
        scores = table.to_dict("index")
        rows: list[list[str]] = []
        for name, each in scores.items():
            gap = plus_minus(each["difference"], each["difference_se"]) if rows else "-"
            evidence = "-" if np.isnan(each["log_evidence"]) else f"{each['log_evidence']:,.1f}"
            density, *others = measure_cells(each).values()
            rows.append([label(name, 24), density, gap, *others, evidence])
        density, *others = measure_cells(each)
        header = ["", density, "less the best", *others, "log evidence"]
        values = {"best": table.index[0], "models": scores}
        listings = [Listing("Held-out scores, ± standard errors", header, rows, values)]
        facts = [folds_fact(examples, self.contest.folds)]
        return Summary("Comparison of models", examples.target, facts, listings, None, self._say())

    def _say(self) -> list[Finding]:
        table = self.to_frame()
        best, rest = table.index[0], table.iloc[1:]
        reach = stdtrit(max(len(np.unique(self._units)) - 1, 1), 0.975) * rest["difference_se"]
        if len(tied := rest.index[-rest["difference"] <= reach]):
            text = (
                f"{best!r} predicts best, but chance could explain its lead over {listing(tied)}."
            )
            found = [Finding("tied", False, text)]
        else:
            found = [Finding("best", False, f"{best!r} predicts best, by more than chance.")]
        evidence = table["log_evidence"].dropna().sort_values(ascending=False, kind="stable")
        if len(evidence) > 1:
            lead = evidence.iloc[0] - evidence.iloc[1]
            text = f"The evidence favours {evidence.index[0]!r}, by {lead:,.1f} nats"
            text += ", which is slight." if lead < _STRONG_EVIDENCE else "."
            if evidence.index[0] != best:
                text += " It flatters a model with more hyperparameters, which it was tuned on."
            found.append(Finding("evidence", False, text))
        return found
