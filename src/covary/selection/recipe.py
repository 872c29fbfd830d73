"""From rows and whatever the user specified to a fitted process. docs/method.md has the reasons."""

from dataclasses import dataclass

import numpy as np

from covary.errors import warn
from covary.inference.approximation import Approximation
from covary.inference.beliefs import Method
from covary.inference.information import nearest_rows
from covary.inference.latent_process import LatentProcess
from covary.inference.objective import Mode, Objective
from covary.inference.process import Process, Rows
from covary.inference.search import find_mode, pilot_sizes
from covary.inference.sites import Marginals
from covary.kernels.columns import Scales
from covary.likelihoods.labels import Labels
from covary.numerics import Array, Indices
from covary.selection import structure
from covary.solvers import Dense, Solver, StateSpace
from covary.solvers.patches import Patches

_SETTLED = {"average": 0.02, "map": 1e-8, "ml": 1e-8}  # nats left to gain
_PILOT = 1000  # rows
_PATCHES = 4
_LONG, _STRETCHES = 20_000, 5000  # rows of a series, and of the first stretches taken from it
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
            mode = self._exact(objective)
            return settle(structure.with_poisson_if_enough(mode) if self.or_poisson else mode)
        # A dense pilot finds the structure and the right basin. Then the solver sees all the rows.
        sample = rows.take(picked := self._pilot_rows(rows))
        pilot = self._exact(objective.using(rows=sample, solver=Dense()))
        if self.may_change_solver and not solver.exact and _misleads(solver, pilot):
            solver = Patches()
        objective = Objective.of(pilot.process, rows, solver.for_learning(), self.method)
        objective = objective.planned(pilot.theta)
        own = [] if self.choose_structure else [objective.beliefs.start]
        start, curvature = pilot.theta, None
        if isinstance(solver, StateSpace) and len(rows) > _LONG:
            start, curvature = self._from_stretches(objective, start, picked)
        best = objective.highest([start, *own], 1)[0]
        mode = objective.climb(best, curvature=curvature if np.array_equal(best, start) else None)
        if self.choose_structure and len(sample) < len(rows):
            mode = structure.with_detail(mode)
        return follow(structure.with_poisson_if_enough(mode) if self.or_poisson else mode)

    def _exact(self, objective: Objective) -> Mode:
        rows = objective.evidence.rows
        # Rival modes are the rule in few columns, and rare in many.
        restarts = 1 if self.choose_structure and len(rows.X) > 3 else 3
        if labels := isinstance(objective.evidence.space.template.likelihood, Labels):
            restarts = 0  # they have no noise, which is what detail gets mistaken for
        # In many columns, short length scales mimic the labels' own chance, and overfit it.
        broad = labels and self.choose_structure and len(rows.X) > 3
        sizes = pilot_sizes(len(rows), 200 if self.choose_structure else 500)
        mode = find_mode(objective, self.rng.permutation(len(rows)), sizes, restarts, broad)
        mode = _with_second_look(mode) if isinstance(mode.process, LatentProcess) else mode
        return structure.choose(mode) if self.choose_structure else mode

    def _from_stretches(
        self, objective: Objective, theta: Array, pilot: Indices
    ) -> tuple[Array, Array]:
        """A start and its curvature for a long series, from growing stretches of it. Each has the
        pilot's rows too, which hold the long ranges."""
        rows, process = objective.evidence.rows, objective.evidence.space.process(theta)
        times, per_row = process.kernel.coordinates(process.warps.points(rows.X)), None
        centres = self.rng.choice(len(rows), _PATCHES, replace=False)
        for size in pilot_sizes(len(rows), _STRETCHES)[:-1]:
            near = [nearest_rows(times, centre, size // _PATCHES) for centre in centres]
            part = rows.take(np.unique(np.concatenate([pilot, *near])))
            stage = objective.using(rows=part).planned(theta)
            mode = stage.climb(theta, curvature=None if per_row is None else per_row * len(part))
            theta, per_row = mode.theta, mode.running_curvature / len(part)
        assert per_row is not None
        return theta, per_row * len(rows)

    def _pilot_rows(self, rows: Rows) -> Indices:
        """Random rows. In a series or on a map those would miss fine detail, so there half of
        them crowd about a few centres, ever more thinly, and show every scale."""
        n = len(rows)
        if len(rows.X) > 3 or n <= 2 * _PILOT:
            return np.sort(self.rng.choice(n, min(n, _PILOT), replace=False))
        coordinates = rows.X / Scales(rows.X, rows.y, 1.0).std[:, None]
        each, reach = _PILOT // 2 // _PATCHES, n // (2 * _PATCHES)
        places = np.arange(each) + np.geomspace(1, reach - each, each).astype(int) - 1
        centres, scattered = np.split(self.rng.choice(n, _PILOT // 2, replace=False), [_PATCHES])
        patches = [nearest_rows(coordinates, centre, reach)[places] for centre in centres]
        return np.unique(np.concatenate([scattered, *patches]))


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
        gains = density(rows.y, *targets.arguments(own)) - density(
            rows.y, *targets.arguments(pooled)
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
