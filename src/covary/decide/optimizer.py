"""Bayesian optimisation by asking and telling."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from covary.decide import proposing, stored
from covary.decide.acquisitions import ACQUISITIONS
from covary.decide.autosave import Autosave
from covary.decide.goals import Goals
from covary.decide.pools import is_single, read_pool, records
from covary.decide.region import Region
from covary.decide.result import Result
from covary.decide.space import Params
from covary.decide.study import Study
from covary.errors import InputError, choices, warn
from covary.models import archive
from covary.numerics.random import generator
from covary.numerics.threads import own_threads
from covary.solvers.base import require_count

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from covary.distributions import Distribution

_MOST_AT_ONCE = 1000


class Optimizer:
    """Suggests the next experiment from the results so far.

    Parameters
    ----------
    space
        For each setting's name a pair (low, high), a list of choices, a `Real` or an `Integer`.
        It may be left out if there are `candidates`.
    constraints
        What the settings must meet: text such as "a + b <= 100" or "a + b + c == 1", or functions
        of the settings that return True or False.
    direction
        "minimize", "maximize", or a dict with one of them for each of one or two named objectives.
    limits
        What measured outcomes must meet, such as "purity >= 0.95".
    candidates
        A data frame or list of dicts. Only its rows are suggested.
    acquisition
        "nei" (expected improvement that allows for noise), "ei", "ucb" or "thompson".
    noisy
        True if results are known to scatter. Otherwise the noise is learned from a low start.
    path
        A file to which the study is saved after every result. If it exists, the study resumes.
    random_state
        The same results and seed give the same suggestions.

    Examples
    --------
    >>> optimizer = Optimizer({"x": (-5, 10)})
    >>> for _ in range(12):
    ...     params = optimizer.ask()
    ...     optimizer.tell(params, (params["x"] - 1) ** 2)
    >>> round(optimizer.result().x["x"], 1)
    1.0
    """

    _saved_itself = False  # when the file that it came from was written

    def __init__(
        self,
        space: Mapping[str, Any] | None = None,
        constraints: Any = (),
        *,
        direction: Any = "minimize",
        limits: Any = (),
        candidates: Any = None,
        acquisition: str = "nei",
        noisy: bool = False,
        path: str | os.PathLike[str] | None = None,
        random_state: Any = 0,
    ) -> None:
        if not isinstance(acquisition, str) or acquisition not in ACQUISITIONS:
            raise InputError(
                f"acquisition cannot be {acquisition!r}. {choices(acquisition, ACQUISITIONS)}"
            )
        goals = Goals(direction, _several(limits))
        if len(goals.signs) > 1 and acquisition not in ("nei", "ei"):
            raise InputError("Two objectives need expected improvement. Leave acquisition out.")
        settings, pool = read_pool(space, candidates)
        if shared := [name for name in goals.names if name in settings.names and name != "value"]:
            raise InputError(
                f"{shared[0]!r} is both a setting and an outcome. Rename one or, for a rule on "
                "the settings, use constraints in place of limits."
            )
        region = Region(settings, _several(constraints), pool)
        seed = int(generator(random_state).integers(2**53))
        self._study = Study.empty(region, goals, acquisition, bool(noisy), seed)
        self._autosave = None if path is None else Autosave(path)
        if self._autosave:
            self._study = self._autosave.open(self._study)

    @overload
    def ask(self) -> Params: ...
    @overload
    def ask(self, n: int) -> list[Params]: ...
    def ask(self, n: int | None = None) -> Params | list[Params]:
        """The next settings to try, or a list of n. Each is pending until it is told.

        No setting is suggested twice. When none is left, this raises `Exhausted`.
        """
        count = 1 if n is None else n
        require_count("n", count, _MOST_AT_ONCE)
        before = len(self._study.rows)
        with own_threads:
            self._study = proposing.extended(self._study, count)
        batch = [self._study.space.params(row) for row in self._study.rows[before:]]
        if len(batch) < count:
            warn(f"The space is exhausted: only {len(batch)} of {count} settings were left to try.")
        return batch[0] if n is None else batch

    def tell(self, params: Any, value: Any) -> None:
        """Record a trial, whether or not it was asked for. NaN means that it failed.

        With two objectives or with limits, `value` is a dict of the outcomes, or lists them with
        the objectives first. A list or data frame of settings takes one such value for each.
        """
        trials, values = records(params), [value] if is_single(params) else records(value, True)
        if len(trials) != len(values):
            raise InputError(f"There are {len(trials)} settings and {len(values)} results.")
        study = self._study
        for trial, result in zip(trials, values, strict=True):
            study = study.with_result(study.space.row(trial), study.goals.read(result))
        self._keep(study)

    def expect(self, params: Any) -> None:
        """Mark settings of your own as pending, so that suggestions keep away from them."""
        self._study = self._study.with_pending(self._rows(params))

    def forget(self, params: Params) -> None:
        """Withdraw a pending trial that will not be run."""
        if (at := self._study.pending_at(self._study.space.row(params))) is None:
            raise InputError(f"{params} is not pending. See `pending` for those that are.")
        self._keep(self._study.taking(np.delete(np.arange(len(self._study.rows)), at)))

    def _keep(self, study: Study) -> None:
        self._study = study
        if self._autosave:
            self._autosave.write(study)

    @property
    def pending(self) -> list[Params]:
        """What has been asked for and not told."""
        return [self._study.space.params(row) for row in self._study.rows[~self._study.done]]

    @property
    def trials(self) -> pd.DataFrame:
        """Each trial's settings, outcomes and status."""
        from covary.decide.tabulating import trials

        return trials(self._study)

    def result(self) -> Result:
        """The best so far."""
        return Result(self, self._study)

    def predict_dist(self, params: Any, outcome: str | None = None) -> Distribution:
        """What a trial would measure at these settings: a dict, a list of them or a data frame."""
        from covary.decide.tabulating import predict

        return predict(self._study, self._rows(params), outcome)

    def _rows(self, params: Any) -> np.ndarray:
        space = self._study.space
        return np.reshape([space.row(trial) for trial in records(params)], (-1, len(space)))

    def summary(self) -> Result:
        """Print it."""
        return self.result()

    def plot(self) -> Figure:
        """The best value against the trials or, with two objectives, the Pareto front."""
        from covary.decide.plots import plot_progress

        return plot_progress(self._study)

    def plot_acquisition(self) -> Figure:
        """The prediction and the acquisition along each setting, through the next suggestion."""
        from covary.decide.plots import plot_acquisition

        with own_threads:
            return plot_acquisition(self._study)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the study for `covary.load`. An existing file is replaced only on success."""
        if self._autosave and Autosave(path).path.resolve() == self._autosave.path.resolve():
            self._autosave.write(self._study)
        else:
            archive.write(path, stored.describe(self._study))

    @classmethod
    def _from_document(
        cls, document: archive.Document, functions: dict[str, Callable[..., Any]]
    ) -> Self:
        optimizer = cls.__new__(cls)
        rules = [rule for rule in _several(functions.get("constraints")) if callable(rule)]
        optimizer._study, optimizer._autosave = stored.restore(document, rules), None
        optimizer._saved_itself = bool(document.get("autosave"))
        return optimizer

    def _opened_from(self, path: str | os.PathLike[str]) -> None:
        if self._saved_itself:
            self._autosave = Autosave(path)


def _several(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
