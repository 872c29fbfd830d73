"""Choosing the solver, and raising its budget until a richer one would change nothing."""

from covary import solvers
from covary.errors import InputError, warn
from covary.inference.objective import Mode
from covary.kernels import Kernel
from covary.selection.comparison import Comparison
from covary.selection.solver_report import SolverReport
from covary.solvers import Dense, Inducing, Solver, StateSpace, Vecchia

LEARN_DENSELY = 1500  # rows
PREDICT_DENSELY = 8000
_LARGEST_STATE = 120
_LITTLE_UNEXPLAINED = 0.03  # nats a row that inducing points may cost the bound, to be a rival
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


def final_choice(asked: Solver | str, mode: Mode) -> tuple[Mode, SolverReport]:
    """The mode with the solver that will predict, which has been checked unless it is exact.

    A solver that was given as an object keeps its budget, and one given by name its kind.
    """
    learner, kernel = mode.objective.evidence.solver, mode.process.kernel
    if learner.exact:
        return mode, SolverReport(learner.name, learner.budget(kernel))
    learned_with = None if mode.objective.beliefs.method == "fixed" else learner.name
    if asked == "auto" and _fits_densely(kernel, len(mode.objective.evidence.rows)):
        return mode.using(Dense()), SolverReport("dense", "exact", learned_with=learned_with)
    first = comparison = Comparison.of(mode.using(learner.for_predicting()))
    while isinstance(asked, str) and comparison.wants_more:
        comparison = comparison.next()
    if asked == "auto" and first.is_far:
        comparison = _with_inducing_points_if_closer(comparison)
    mode = comparison.mode
    solver = mode.objective.evidence.solver
    report = SolverReport(solver.name, solver.budget(kernel), comparison.gap, comparison.against)
    if comparison.gap and comparison.gap > _FAR and comparison.richer_is_better:
        warn(f"The solver is only a rough approximation here: {report}. Raise its budget.")
    return mode, report


def _fits_densely(kernel: Kernel, rows: int) -> bool:
    try:
        Dense().check(kernel, rows)
    except InputError:
        return False
    return rows <= PREDICT_DENSELY


def _with_inducing_points_if_closer(local: Comparison) -> Comparison:
    """Where noise dominates, f is an average of more rows than any neighbourhood holds."""
    mode = local.mode
    rows, process = mode.objective.evidence.rows, mode.process
    sample = process.observations(rows.take(rows.sample(10_000)))
    if not sample.noise.all():
        return local
    solver = Inducing().plan(process.kernel, sample)
    unexplained = solver.condition(process.kernel, sample).bound.sums.unexplained
    if unexplained > _LITTLE_UNEXPLAINED * len(sample):
        return local
    rival = Comparison.of(mode.using(solver))
    while rival.wants_more and rival.doubt < local.doubt:
        rival = rival.next()
    return rival if rival.doubt < local.doubt else local
