"""The method and solver for a likelihood that is not handled exactly, and the fit with them."""

from dataclasses import replace

import numpy as np

from covary import solvers
from covary.errors import InputError, listing, warn
from covary.inference import slice_sampling
from covary.inference.latent_process import LatentProcess
from covary.inference.objective import Mode, Objective
from covary.inference.process import Process, Rows
from covary.likelihoods import Bernoulli, Likelihood
from covary.likelihoods.names import name_of
from covary.numerics.memory import require_memory
from covary.selection.comparison import Comparison
from covary.selection.recipe import Recipe
from covary.selection.solver_report import SolverReport
from covary.solvers import Dense, Inducing, Solver, StateSpace

_LEARN_DENSELY, _PREDICT_DENSELY = 1500, 4000  # rows
_LEARN_SPARSELY, _LEARNING_POINTS = 10_000, 256
_LARGEST_STATE = 120
_FIRST_POINTS, _MOST_POINTS, _MOST_WORK = 512, 2048, 6e10  # the last is of rows × points²
_CLOSE, _FAR = 0.005, 0.1  # nats between two predictions
_CLEAR_GAIN = 3.0  # nats

_SOLVERS = {
    "ep": ("dense", "statespace"),
    "laplace": ("dense", "statespace"),
    "variational": ("dense", "statespace", "inducing"),
    "mode": ("dense", "statespace"),
    "mcmc": ("dense",),
}


def check_inference(inference: str, likelihood: Likelihood) -> None:
    if inference != "auto" and inference not in likelihood.methods:
        raise InputError(
            f"inference={inference!r} does not work with the {name_of(type(likelihood))} "
            f"likelihood. Use inference='auto', or choose from {listing(likelihood.methods)}."
        )


def choose(
    process: LatentProcess, rows: int, inference: str, asked: Solver | str
) -> tuple[LatentProcess, Solver]:
    """The process with the method that sets its sites, and the solver that will predict."""
    likelihood = process.likelihood
    allowed = [m for m in likelihood.methods if m in _SOLVERS and inference in ("auto", m)]
    if inference == "laplace" and likelihood.shift_free:
        if getattr(asked, "name", asked) not in ("auto", "dense"):
            raise InputError("Softmax with inference='laplace' works only with solver='dense'.")
        asked = Dense()
    if isinstance(asked, str):
        asked = _suitable(process, rows, allowed) if asked == "auto" else solvers.CATALOGUE[asked]()
    if not (fitting := [method for method in allowed if asked.name in _SOLVERS[method]]):
        what = f"the {name_of(type(likelihood))} likelihood"
        what += f" with inference={inference!r}" * (inference != "auto")
        others = dict.fromkeys(name for method in allowed for name in _SOLVERS[method])
        raise InputError(
            f"solver={asked.name!r} does not work for {what}. Choose from {listing(others)}."
        )
    method = fitting[0]
    if method == "mcmc":  # the best approximation learns θ, and guides the chains
        method = next(m for m in likelihood.methods if m in _SOLVERS)
    check(process, rows, inference, asked)
    return process.changed(inference=method), asked


def check(process: LatentProcess, rows: int, inference: str, solver: Solver) -> None:
    if inference == "mcmc" and rows > slice_sampling.MOST_ROWS:
        raise InputError(
            f"inference='mcmc' takes at most {slice_sampling.MOST_ROWS:,} rows, and there are "
            f"{rows:,}. Use inference='auto'."
        )
    if isinstance(solver, Dense):
        require_memory(
            ((8.0 if inference == "laplace" else 4.0) * process.likelihood.latents) * rows**2,
            f"The dense solver on {rows:,} rows",
            "Use solver='auto' and inference='auto', which take inducing points at this size.",
        )
    for kernel in process.kernels:
        solver.check(kernel, rows)


def _suitable(process: LatentProcess, rows: int, methods: list[str]) -> Solver:
    work = rows * process.likelihood.latents ** (1 / 3)
    if (rows <= _LEARN_DENSELY and work <= _PREDICT_DENSELY) or methods == ["mcmc"]:
        return Dense()
    if all(
        StateSpace.supports(kernel) and StateSpace.state_size(kernel) <= _LARGEST_STATE
        for kernel in process.kernels
    ):
        return StateSpace()
    return Dense() if work <= _PREDICT_DENSELY or "variational" not in methods else Inducing()


def learn(
    recipe: Recipe, process: LatentProcess, rows: Rows, solver: Solver, may_grow: bool
) -> tuple[Mode, SolverReport]:
    """Where the solver was our choice, a sample of many rows is enough to learn θ from."""
    if process.inference == "mode":  # the hinge has no evidence, so the probit's stands in
        stand_in = replace(process, likelihood=Bernoulli(), inference="ep")
        learned = learn(recipe, stand_in, rows, solver, may_grow)[0].process
        mode = _at(replace(process, kernel=learned.kernel, warps=learned.warps), rows, solver)
        return mode, SolverReport(solver.name, solver.budget(process.kernel))
    learner, sample = solver, rows
    if recipe.may_change_solver and recipe.method != "fixed" and not isinstance(solver, StateSpace):
        learner = solver if solver.exact else Inducing(_LEARNING_POINTS)
        most = _LEARN_DENSELY if solver.exact else _LEARN_SPARSELY / process.likelihood.latents**0.5
        sample = rows if len(rows) <= most else rows.take(rows.sample(int(most)))
    may_grow = may_grow and not solver.exact
    first = Inducing(_FIRST_POINTS) if may_grow else solver
    learner = first if learner is solver else learner
    mode = _best_mode(replace(recipe, may_change_solver=False), process, sample, learner)
    note = None if sample is rows else f"{len(sample):,} of the rows"
    if sample is not rows or learner is not first:
        mode = _at(mode.process, rows, first)
    if not solver.exact:
        return checked(mode, may_grow, note)
    return mode, SolverReport(solver.name, solver.budget(mode.process.kernel), learned_with=note)


def _best_mode(recipe: Recipe, process: LatentProcess, rows: Rows, solver: Solver) -> Mode:
    mode = recipe.learn(process, rows, solver)
    for rival in process.likelihood.rivals(rows.y) if recipe.method != "fixed" else []:
        other = recipe.learn(process.changed(likelihood=rival), rows, solver)
        mode = other if other.value > mode.value + _CLEAR_GAIN else mode
    return mode


def _at(process: Process, rows: Rows, solver: Solver) -> Mode:
    objective = Objective.of(process, rows, solver, "fixed")
    objective = replace(objective, evidence=objective.evidence.rough())
    theta = objective.evidence.space.theta(process)
    return objective.planned(theta).at(theta)


def checked(mode: Mode, may_grow: bool, learned_with: str | None) -> tuple[Mode, SolverReport]:
    """Double the inducing points while that changes predictions, and the work allows."""
    rows = mode.objective.evidence.count * mode.process.likelihood.latents
    comparison = Comparison.of(mode)
    while may_grow and (comparison.gap or 0) > _CLOSE:
        richer = mode.objective.evidence.solver.richer()
        count = richer.settings["count"] if richer else np.inf
        if not richer or count >= _MOST_POINTS or rows * count**2 > _MOST_WORK:
            break
        mode.objective.evidence.remember(mode.posterior)
        comparison = Comparison.of(mode := mode.using(richer))
    solver = mode.objective.evidence.solver
    budget = solver.budget(mode.process.kernel)
    report = SolverReport(solver.name, budget, comparison.gap, comparison.against, learned_with)
    if (comparison.gap or 0) > _FAR:
        warn(f"The solver is only a rough approximation here: {report}.")
    return mode, report
