"""What a search has found."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from covary.decide.space import Params
from covary.decide.study import Study
from covary.report.text import aligned, count, label

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from covary.decide.optimizer import Optimizer

_MOST_SHOWN = 20


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The best observed trial. With two objectives `x` and `fun` list the Pareto front."""

    optimizer: Optimizer  # which can go on from here
    _study: Study

    @property
    def x(self) -> Any:
        """The best settings, or None if no trial has succeeded within the limits."""
        best: list[Params] = list(map(self._study.space.params, self._study.rows[self._study.best]))
        return best if len(self._study.goals.signs) > 1 else next(iter(best), None)

    @property
    def fun(self) -> Any:
        """What was measured there, or NaN."""
        values = self._study.outcomes[self._study.best, : len(self._study.goals.signs)]
        return values if values.shape[1] > 1 else float(next(values.flat, np.nan))

    @property
    def n_calls(self) -> int:
        return int(self._study.done.sum())

    @property
    def trials(self) -> pd.DataFrame:
        """Each trial's settings, outcomes and status."""
        from covary.decide.tabulating import trials

        return trials(self._study)

    @property
    def pareto(self) -> pd.DataFrame:
        """The trials that no other beats on every objective."""
        return self.trials.iloc[self._study.best]

    def plot(self) -> Figure:
        from covary.decide.plots import plot_progress

        return plot_progress(self._study)

    def __repr__(self) -> str:
        study, best = self._study, self._study.best
        others = {"failed": study.done & ~study.succeeded, "pending": ~study.done}
        notes = "".join(
            f", {which.sum():,} {word}" for word, which in others.items() if which.any()
        )
        head = count(len(study.rows), "trial") + notes
        if not len(best):
            return f"{head}. None has succeeded within the bounds and limits."
        table = [[label(name) for name in (*study.space.names, *study.goals.names)]]
        for k in best[:_MOST_SHOWN]:
            cells = *study.space.params(study.rows[k]).values(), *study.outcomes[k].tolist()
            table.append([f"{x:.6g}" if isinstance(x, float) else label(str(x)) for x in cells])
        title = "The best" if len(study.goals.signs) == 1 else f"{len(best)} on the Pareto front"
        return "\n".join([f"{head}. {title}:", *aligned(table, [False] * len(table[0]))])
