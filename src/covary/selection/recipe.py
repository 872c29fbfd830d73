"""From rows and whatever the user specified to a fitted process. docs/method.md has the reasons."""

from dataclasses import dataclass

import numpy as np

from covary.errors import warn
from covary.inference.approximation import Approximation
from covary.inference.beliefs import Method
from covary.inference.latent_process import LatentProcess
from covary.inference.objective import Mode, Objective
from covary.inference.process import Process, Rows
from covary.inference.search import find_mode, pilot_sizes
from covary.inference.sites import Marginals
from covary.likelihoods.labels import Labels
from covary.numerics import Indices
from covary.selection import pilots, structure
from covary.solvers import Dense, Solver, StateSpace
from covary.solvers.patches import Patches

_SETTLED = {"average": 0.02, "map": 1e-8, "ml": 1e-8}  # nats left to gain
_STRETCHES, _STRETCHES_TO_CHOOSE = 5000, 20_000  # rows first taken from a long series
_SHORTFALL, _WORTH_A_STEP = 0.015, 0.002  # nats a row
_LITTLE = 0.25  # nats a row explained, below which the search looks again
_FINE_ROWS, _FINE_GAIN = 100, 3.0  # rows, and nats
_FINE_SHARE = 0.4  # of the shortest usual start, from which a climb often falls back to chance
_OVERFIT = 0.5  # nats that tuning each hyperparameter gains by chance


@dataclass(frozen=True)
class Recipe:
    method: Method
    choose_structure: bool
    rng: np.random.Generator
    may_change_solver: bool = False
    or_poisson: bool = False

    def learn(self, process: Process, rows: Rows, solver: Solver) -> Mode:
        objective = Objective.of(process, rows, solver, self.method)
        start = objective.evidence.space.theta(process)
        if self.method == "fixed":
            return objective.planned(start).at(start)
        if isinstance(solver, Dense):
            mode = self._structured(self._searched(objective))
        elif isinstance(solver, StateSpace):
            mode = self._along_series(objective)
        else:
            mode = self._from_pilot(objective)
        return follow(structure.with_poisson_if_enough(mode) if self.or_poisson else mode)

    def _searched(self, objective: Objective) -> Mode:
        rows = objective.evidence.rows
        # Rival modes are the rule in few columns, and rare in many.
        restarts = 1 if self.choose_structure and len(rows.X) > 3 else 3
        if labels := isinstance(objective.evidence.space.template.likelihood, Labels):
            restarts = 0  # they have no noise, which is what detail gets mistaken for
        # In many columns, short length scales mimic the labels' own chance, and overfit it.
        broad = labels and self.choose_structure and len(rows.X) > 3
        sizes = pilot_sizes(len(rows), 200 if self.choose_structure else 500)
        mode = find_mode(objective, self.rng.permutation(len(rows)), sizes, restarts, broad)
        return _with_second_look(mode) if isinstance(mode.process, LatentProcess) else mode

    def _structured(self, mode: Mode) -> Mode:
        return structure.choose(mode) if self.choose_structure else mode

    def _pilot(self, objective: Objective, picked: Indices) -> Mode:
        """A dense fit to a few of the rows, which finds the right basin."""
        rows = objective.evidence.rows
        mode = self._searched(objective.using(rows=rows.take(picked), solver=Dense()))
        sampled = len(picked) < len(rows) and len(rows.X) <= 3
        return structure.with_idle_term_at_work(mode, objective) if sampled else mode

    def _carried(self, mode: Mode, rows: Rows, solver: Solver, alike: bool = False) -> Mode:
        """Climb on more rows. If they are `alike`, the curvature grows in proportion."""
        objective = Objective.of(mode.process, rows, solver, self.method).planned(mode.theta)
        own = [] if self.choose_structure else [objective.beliefs.start]
        start = objective.highest([mode.theta, *own], 1)[0]
        if not (alike and np.array_equal(start, mode.theta)):
            return objective.climb(start)
        growth = len(rows) / len(mode.objective.evidence.rows)
        return objective.climb(start, curvature=growth * mode.running_curvature)

    def _from_pilot(self, objective: Objective) -> Mode:
        rows, solver = objective.evidence.rows, objective.evidence.solver
        picked = pilots.pilot_rows(rows, self.rng)
        pilot = self._structured(self._pilot(objective, picked))
        if self.may_change_solver and not solver.exact and _misleads(solver, pilot):
            solver = Patches()
        mode = self._carried(pilot, rows, solver.for_learning())
        is_open = self.choose_structure and len(picked) < len(rows)
        return structure.with_detail(mode) if is_open else mode

    def _along_series(self, objective: Objective) -> Mode:
        """Rows in a row cost little here, and only they show the detail that decides structure."""
        rows, solver = objective.evidence.rows, objective.evidence.solver
        picked = pilots.pilot_rows(rows, self.rng)
        mode = self._pilot(objective, picked)
        times = mode.process.kernel.coordinates(mode.process.warps.points(rows.X))
        size = _STRETCHES_TO_CHOOSE if self.choose_structure else _STRETCHES
        first, *later = pilots.stretches(rows, times, picked, size, self.rng)
        mode = self._structured(self._carried(mode, first, solver))
        for part in later:
            mode = self._carried(mode, part, solver, alike=True)
        return mode


def _with_second_look(mode: Mode) -> Mode:
    """A fine pattern in a few of the columns passes for chance at every start, until a climb
    from short length scales has let go of the other columns."""
    rows = mode.objective.evidence.rows
    if len(rows) < _FINE_ROWS or not np.isfinite(mode.value) or _explained(mode) > _LITTLE:
        return mode
    rival = mode.rivalled_by(mode.process)[0]  # so that each search keeps its own latest sites
    fine = rival.climb(mode.objective.beliefs.finest(_FINE_SHARE)[0])
    return fine if fine.value > mode.value + _FINE_GAIN + _OVERFIT * len(mode.theta) else mode


def _explained(mode: Mode) -> float:
    """The nats a row by which left-out predictions beat one that is the same for every row."""
    evidence = mode.objective.evidence
    rows, posterior = evidence.rows, evidence.rough().posterior(mode.theta)
    assert isinstance(posterior, Approximation)
    targets = posterior.process.targets(rows)
    mean, variance = own = posterior.cavities(np.arange(len(rows)))
    moments = mean.mean(axis=1), variance.mean(axis=1) + mean.var(axis=1)
    pooled = Marginals(*(np.outer(each, np.ones(len(rows))) for each in moments))
    density = targets.likelihood.log_predictive
    with np.errstate(all="ignore"):
        gains = density(targets.y, *targets.arguments(own)) - density(
            targets.y, *targets.arguments(pooled)
        )
    return float(gains.mean())


def _misleads(solver: Solver, pilot: Mode) -> bool:
    """Whether its evidence falls well short of the exact one, even on the pilot's few rows."""
    rows = pilot.objective.evidence.rows
    if len(rows.X) <= 3 or rows.H.shape[1] > 1:  # a patch may not pin down a linear mean
        return False
    return pilot.value - pilot.using(solver).objective.value(pilot.theta) > _SHORTFALL * len(rows)


def polish(mode: Mode) -> Mode:
    """A few exact steps from where a stand-in for the evidence peaked."""
    exact = mode.objective.using(solver=Dense())
    return exact.resume(mode, _WORTH_A_STEP * len(exact.evidence.rows))


def follow(mode: Mode) -> Mode:
    """Let the solver's plan and θ follow each other until neither gains."""
    mode = settle(mode)
    for _ in range(mode.objective.evidence.solver.revisions):
        revised = mode.objective.planned(mode.theta, revise=True)
        before, mode = mode, settle(revised.resume(mode))
        if mode.value - before.value < max(100 * _tolerance(mode), 1e-4):
            break
    return mode


def relearn(mode: Mode, rows: Rows) -> Mode:
    """The same structure, after a small change in the rows."""
    objective = mode.objective.using(rows=rows)
    if objective.beliefs.method == "fixed":
        return objective.at(mode.theta)
    return settle(objective.climb(mode.theta))


def _tolerance(mode: Mode) -> float:
    return max(_SETTLED[mode.objective.beliefs.method], mode.objective.finest_gain)


def settle(mode: Mode) -> Mode:
    mode = mode.objective.resume(mode, _tolerance(mode))
    if not mode.converged and np.isfinite(mode.value):
        warn("The hyperparameters were still moving when the search ended. Try a simpler kernel.")
    return mode
