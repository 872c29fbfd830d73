"""Choosing the solver, and raising its budget until a richer one would change nothing."""

import numpy as np

from covary import solvers
from covary.errors import InputError, warn
from covary.inference.objective import Mode
from covary.kernels import Kernel
from covary.selection import calibration, recipe
from covary.selection.comparison import Comparison, LeftOut, checked_rows, has_step_up
from covary.selection.solver_report import SolverReport
from covary.solvers import Dense, Inducing, Solver, StateSpace, Vecchia
from covary.solvers.patches import Patches

LEARN_DENSELY = 1500  # rows
PREDICT_DENSELY = 8000
_LARGEST_STATE = 120
_FAR = 0.1  # nats between two predictions, which earns a warning


def first_choice(asked: Solver | str, kernel: Kernel, rows: int) -> Solver:
    """The solver to learn the hyperparameters with."""
    if isinstance(asked, Solver):
        return asked
    if asked != "auto":
        return solvers.CATALOGUE[asked]()
    if rows <= LEARN_DENSELY:
        return Dense()
    if StateSpace.supports(kernel) and StateSpace.state_size(kernel) <= _LARGEST_STATE:
        return StateSpace()
    return Vecchia()


def final_choice(asked: Solver | str, mode: Mode, rescale: bool) -> tuple[Mode, SolverReport]:
    """The mode with the solver that will predict, which has been checked unless it is exact.

    A solver that was given as an object keeps its budget, and one given by name its kind.
    """
    learner, kernel = mode.objective.evidence.solver, mode.process.kernel
    if learner.exact:
        return mode, SolverReport(learner.name, learner.budget(kernel))
    rows, automatic = mode.objective.evidence.count, asked == "auto"
    learned_with = None if mode.objective.beliefs.method == "fixed" else learner.name
    dense = SolverReport("dense", "exact", learned_with=learned_with)
    if automatic and _fits_densely(kernel, rows, PREDICT_DENSELY):
        if isinstance(learner, Patches):
            return recipe.polish(mode), SolverReport("dense", "exact")
        return mode.using(Dense()), dense

    first = best = Comparison.of(mode.using(learner.for_predicting()))
    while isinstance(asked, str) and best.wants_more:
        best = best.next()
    if automatic and first.is_far:
        best = _with_inducing_points_if_closer(best)
    mode = calibration.rescaled(best.mode) if rescale else best.mode
    if automatic and best.falls_short and _fits_densely(kernel, rows, 2 * PREDICT_DENSELY):
        return mode.using(Dense()), dense

    solver = mode.objective.evidence.solver
    other = learned_with if learned_with != solver.name else None
    report = SolverReport(solver.name, solver.budget(kernel), best.gap, best.against, other)
    if best.falls_short and (best.gap or 0) > _FAR:
        warn(f"The solver is only a rough approximation here: {report}.")
    return mode, report


def _fits_densely(kernel: Kernel, rows: int, most: int) -> bool:
    try:
        Dense().check(kernel, min(rows, most))
    except InputError:
        return False
    return rows <= most


def _with_inducing_points_if_closer(local: Comparison) -> Comparison:
    """Where f is smooth or noise dominates, it rests on more rows than a neighbourhood holds."""
    mode = local.mode
    rows, process = mode.objective.evidence.rows, mode.process
    sample = process.observations(rows.take(rows.sample(5000)))
    if not sample.noise.all():
        return local
    solver = Inducing().plan(process.kernel, sample)
    # What the points miss is a floor under their variance, which a neighbourhood may beat.
    missed = 2 * solver.condition(process.kernel, sample).bound.sums.unexplained / len(sample)
    if missed > 2 * np.mean(local.ours.latent / local.ours.noise):
        return local
    mode = mode.using(solver)
    ours = LeftOut.of(mode, checked_rows(mode))
    if not has_step_up(mode) and not ours.beats(local.ours):
        return local  # without the cost of the richer solver, which only measures the gap
    rival = Comparison.of(mode, ours)
    while rival.wants_more:
        rival = rival.next()
    return rival if rival.ours.beats(local.ours) else local
