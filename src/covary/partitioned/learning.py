"""From the mode on a sample to that on all the rows, in few passes. docs/dask.md has the steps."""

from covary import progress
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
_SAMPLE = "a sample of the rows"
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
    table = pilot.process.kernel.table
    assert table

    def on_all_rows(solver: Solver) -> PartitionedObjective:
        job = whole, rows, pilot.process, solver, recipe.method, copies_once
        return PartitionedObjective.over(*job)

    if asked == "auto" and table.categorical.count(False) > _FEW_NUMBERS:
        mode = on_all_rows(solver).at(pilot.theta)
        if found := _with_enough_points(mode, whole, _SAMPLE):
            return found
    if isinstance(solver, Inducing):
        mode = _climbed(on_all_rows(solver), pilot)
    else:
        solver = Vecchia().for_learning() if asked == "auto" else solver
        objective = on_all_rows(solver).planned(pilot.theta)
        if recipe.method == "fixed" or isinstance(learner, Patches):  # Vecchia's evidence misleads
            mode = objective.at(pilot.theta)
        else:
            mode = objective.climb(pilot.theta)
            if recipe.choose_structure:
                mode = structure.with_detail(structure.with_idle_term_at_work(mode, objective))
            mode = follow(mode)
    source = _SAMPLE if isinstance(learner, Patches) else "vecchia"
    found = _with_enough_points(mode, whole, source) if asked == "auto" else None
    return found or solver_choice.final_choice(asked, mode, rescale)


def with_other_likelihood(
    pilot: Mode, whole: Whole, rows: Rows, recipe: Recipe, asked: Solver | str
) -> tuple[Mode, SolverReport]:
    """As on one machine, the sample is enough to learn θ from unless the solver was named."""
    solver, automatic = pilot.objective.evidence.solver, asked == "auto"
    objective = PartitionedObjective.over(whole, rows, pilot.process, solver, recipe.method)
    objective.evidence.remember(pilot.posterior)
    mode = objective.at(pilot.theta) if automatic else _climbed(objective, pilot)
    note = _SAMPLE if automatic and recipe.method != "fixed" else None
    return latent_choice.checked(mode, isinstance(asked, str), note)


def _climbed(objective: PartitionedObjective, pilot: Mode) -> Mode:
    if objective.beliefs.method == "fixed":
        return objective.at(pilot.theta)
    growth = objective.evidence.count / len(pilot.objective.evidence.rows)
    return settle(objective.climb(pilot.theta, curvature=pilot.running_curvature * growth))


def _with_enough_points(
    mode: Mode, whole: Whole, learned_with: str
) -> tuple[Mode, SolverReport] | None:
    """Inducing points, if they miss next to nothing. Such a model predicts without the rows.

    What they miss bounds the expected distance from the exact posterior, for each row and however
    many there are (Burt et al. 2019). So no pass is spent on a check.
    """
    kernel, data = mode.process.kernel, mode.process.observations(whole.sample)
    if not data.noise.all():
        return None
    solver = Inducing().plan(kernel, data)
    missed = solver.condition(kernel, data).bound.sums.unexplained / len(data)
    if missed > _SLIGHT:
        return None
    progress.report(f"Adding up {whole.count:,} rows")
    budget = f"{solver.budget(kernel)}, which miss {missed:.1g} nats a row"
    learner = None if mode.objective.beliefs.method == "fixed" else learned_with
    return mode.using(solver), SolverReport(solver.name, budget, learned_with=learner)
