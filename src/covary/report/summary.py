"""The summary of any fitted regressor: aligned text for people, and a dictionary for scripts."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from covary.diagnose.validation import LEVEL, Validation
from covary.report.text import aligned, count, figure, label, paragraph
from covary.report.verdict import Finding


@dataclass(frozen=True)
class Fact:
    """A line of the summary, which is not shown if it has no text. Scripts get its values."""

    label: str
    text: str
    values: dict[str, Any]


@dataclass(frozen=True)
class Listing:
    """A table: a name, then figures, then remarks under a header of "". Scripts get its values."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    values: dict[str, Any]
    note: str = ""

    def lines(self) -> list[str]:
        left = [i == 0 or not name for i, name in enumerate(self.header)]
        table = aligned([self.header, *self.rows], left)
        return [self.title, *table, *paragraph(self.note, "  ")]


@dataclass(frozen=True, repr=False)
class Summary:
    """Print it, or call `to_dict`."""

    model: str
    target: str
    facts: Sequence[Fact]
    listings: Sequence[Listing] = ()
    validation: Validation | None = None
    verdict: Sequence[Finding] = ()

    def __repr__(self) -> str:
        width = max((len(fact.label) for fact in self.facts), default=0)
        facts = [line for f in self.facts for line in paragraph(f.text, f"  {f.label:{width}}   ")]
        blocks = [[f"{self.model} of {label(self.target)}", *facts]]
        blocks += [listing.lines() for listing in self.tables if listing.rows]
        if self.verdict:
            said = [paragraph(f.text, "  WARNING: " if f.warning else "  ") for f in self.verdict]
            blocks.append(["Verdict", *(line for lines in said for line in lines)])
        return "\n\n".join("\n".join(block) for block in blocks)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strict JSON allows it: a number that is not finite becomes None."""
        result: dict[str, Any] = {"model": self.model, "target": self.target}
        for values in [fact.values for fact in self.facts] + [t.values for t in self.tables]:
            result |= values
        result.setdefault("leave_one_out", None)
        return _plain(result | {"verdict": [asdict(finding) for finding in self.verdict]})

    @property
    def tables(self) -> list[Listing]:
        return [*self.listings, *([_scores(self.validation)] if self.validation else [])]


def _scores(validation: Validation) -> Listing:
    names = {"model": "this model", "linear": "a linear model", "mean": "the mean"}
    rows = [
        [names[key], figure(score.rmse), f"{score.log_density:.2f}", f"{score.coverage:.1%}"]
        for key, score in validation.scores.items()
    ]
    values = {key: asdict(score) for key, score in validation.scores.items()}
    gains = {key: asdict(gain) for key, gain in validation.gains.items()}
    return Listing(
        f"Leave-one-out, on {count(validation.rows, 'row')}",
        ["", "RMSE", "log density", f"in {LEVEL:.0%} interval"],
        rows,
        {"leave_one_out": {"rows": validation.rows, **values, "gain_over": gains}},
    )


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
