"""From the mode on a sample to that on all the rows, in few passes. docs/dask.md has the steps."""

from covary.inference.objective import Mode
from covary.inference.process import Rows
from covary.partitioned.evidence import PartitionedObjective
from covary.partitioned.whole import Whole
from covary.selection import latent_choice, solver_choice, structure
from covary.selection.recipe import Recipe, follow, settle
from covary.selection.solver_report import SolverReport
from covary.solvers import Inducing, Solver, Vecchia
from covary.solvers.patches import Patches

_FEW_NUMBERS = 6  # inputs, in which what a thin sample takes for noise may be detail
_SLIGHT = 0.004  # nats a row that inducing points may pay for what they miss


def with_normal_noise(
    pilot: Mode,
    whole: Whole,
    rows: Rows,
    recipe: Recipe,
    asked: Solver | str,
    rescale: bool,
    copies_once: bool,
) -> tuple[Mode, SolverReport]:
    solver = learner = pilot.objective.evidence.solver
    if asked == "auto":
        table = pilot.process.kernel.table
        assert table
        crowded = table.categorical.count(False) <= _FEW_NUMBERS
        points = None if crowded else _enough_points(pilot, whole)
        solver, asked = (points, "inducing") if points else (Vecchia().for_learning(), asked)
    objective = PartitionedObjective.over(
        whole, rows, pilot.process, solver, recipe.method, copies_once
    )
    if isinstance(solver, Inducing):
        mode = _climbed(objective, pilot)
    elif recipe.method == "fixed" or isinstance(learner, Patches):  # Vecchia's evidence misleads
        mode = objective.planned(pilot.theta).at(pilot.theta)
    else:
        mode = objective.planned(pilot.theta).climb(pilot.theta)
        if recipe.choose_structure:
            mode = structure.with_detail(structure.with_idle_term_at_work(mode, mode.objective))
        mode = follow(mode)
    if asked == "auto" and (points := _enough_points(mode, whole)):
        mode, asked = mode.using(points), "inducing"
    return solver_choice.final_choice(asked, mode, rescale)


def with_other_likelihood(
    pilot: Mode, whole: Whole, rows: Rows, recipe: Recipe, asked: Solver | str
) -> tuple[Mode, SolverReport]:
    """As on one machine, the sample is enough to learn θ from unless the solver was named."""
    solver, automatic = pilot.objective.evidence.solver, asked == "auto"
    objective = PartitionedObjective.over(whole, rows, pilot.process, solver, recipe.method)
    objective.evidence.remember(pilot.posterior)
    mode = objective.at(pilot.theta) if automatic else _climbed(objective, pilot)
    note = "a sample of the rows" if automatic and recipe.method != "fixed" else None
    return latent_choice.checked(mode, isinstance(asked, str), note)


def _climbed(objective: PartitionedObjective, pilot: Mode) -> Mode:
    if objective.beliefs.method == "fixed":
        return objective.at(pilot.theta)
    growth = objective.evidence.count / len(pilot.objective.evidence.rows)
    return settle(objective.climb(pilot.theta, curvature=pilot.running_curvature * growth))


def _enough_points(mode: Mode, whole: Whole) -> Inducing | None:
    """If they miss next to nothing. Such a model predicts without the rows."""
    kernel, data = mode.process.kernel, mode.process.observations(whole.sample)
    if not data.noise.all():
        return None
    solver = Inducing().plan(kernel, data)
    missed = solver.condition(kernel, data).bound.sums.unexplained / len(data)
    return solver if missed < _SLIGHT else None
