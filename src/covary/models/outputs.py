"""`GPRegressor`'s methods when y has several columns."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from covary import solvers
from covary.distributions import Distribution
from covary.distributions.outputs import Outputs
from covary.errors import InputError
from covary.inference.ensemble import Ensemble, Member, Query
from covary.inference.process import Rows
from covary.inference.space import Space
from covary.kernels.text import parse, parse_kernel
from covary.likelihoods import Gaussian
from covary.means import Mean
from covary.models import describing_outputs, slopes
from covary.models.archive import Document
from covary.models.fitted_outputs import FittedOutputs, Means, stacked_columns
from covary.models.specification import Specification
from covary.numerics import Array
from covary.numerics.random import generator
from covary.numerics.threads import own_threads
from covary.selection.coregionalisation import OutputEvidence, OutputNoise, OutputProcess
from covary.selection.solver_report import SolverReport
from covary.solvers.prior import prior_normal
from covary.tables.gaps import Imputer
from covary.tables.schema import Schema, Table
from covary.tables.targets import Targets, has_several_columns, variances
from covary.warps import Warps

Model = Any  # a GPRegressor, whose `_fitted` is a FittedOutputs

__all__ = ["by_outputs", "fit", "has_several_columns", "restore"]


def by_outputs[Method: Callable[..., Any]](method: Method) -> Method:
    """Where the model has several outputs, the function of that name below takes the call."""

    @wraps(method)
    def dispatch(model: Any, *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(getattr(model, "_fitted", None), FittedOutputs):
            return method(model, *arguments, **keywords)
        if method.__name__ not in _METHODS:
            raise InputError(
                f"{method.__name__} is for a model of one output. Fit one column of y."
            )
        with own_threads:
            return _METHODS[method.__name__](model, *arguments, **keywords)

    return dispatch  # type: ignore[return-value]


def _refuse(facts: dict[str, Any]) -> None:
    if given := [name for name, value in facts.items() if value is not None]:
        raise InputError(f"{given[0]}= is for a model of one output. Fit one column of y.")


def _specification(model: Model) -> Specification:
    """Its noise may list a variance for each output, which no likelihood would take."""
    specification = Specification.of(model, Gaussian())
    if model.likelihood not in ("gaussian", Gaussian()) or not specification.is_exact:
        raise InputError("Several outputs need likelihood='gaussian'. Fit each column of y alone.")
    if specification.sampler:
        raise InputError("hyperparameters='mcmc' is for one output. Use 'average' for several.")
    return specification


def fit(model: Model, X: Any, y: Any, noise: Any = None, **facts: Any) -> Any:
    _refuse(facts)
    specification, rng = _specification(model), generator(model.random_state)
    targets = Targets.read(X, y, noise)
    schema, points = Schema.learn(targets.table, mark_gaps=specification.is_automatic)
    with own_threads:
        imputer = Imputer.learn(points, schema.numeric)
        fitted = FittedOutputs.fit(specification, schema, targets, imputer.fill(points), rng)
    model._remember(schema, imputer, ", ".join(targets.names), targets.dropped)
    return model._adopt(fitted)


def _update(model: Model, X: Any, y: Any, *, noise: Any = None, **facts: Any) -> Any:
    _refuse(facts)
    targets = Targets.read(X, y, noise, model._fitted.names)
    points, schema = model.schema_.read(targets.table, type(model).__name__)
    fitted = model._fitted.extended(targets, model.imputer_.fill(points))
    model.schema_, model.n_dropped_ = schema, model.n_dropped_ + targets.dropped
    return model._adopt(fitted)


def _predict_dist(
    model: Model, X: Any, *, latent: bool = False, noise: Any = None, **facts: Any
) -> Outputs:
    _refuse(facts)
    (table, filled), fitted = model._read_new(X), model._fitted
    if latent and noise is not None:
        raise InputError("A latent prediction has no noise. Pass noise= or latent=, not both.")
    known = None if noise is None else variances(noise, table, len(fitted.names))

    @own_threads
    def of(*outputs: int) -> Distribution:
        return fitted.predict(filled, np.array(outputs), known, latent, mean_only=False)

    return Outputs(of(*range(len(fitted.names))), fitted.names, of)


def _predict_mean(model: Model, X: Any) -> Array:
    filled, count = model._read_new(X)[1], len(model._fitted.names)
    return model._fitted.predict(filled, np.arange(count), None, False, True).mean.reshape(
        -1, count
    )


def _loo(model: Model) -> dict[str, Distribution]:
    """For each output, its observed cells, each predicted from all the other cells."""
    outputs = np.nonzero(model._fitted.seen)[1]
    return {
        name: model._ensemble.leave_one_out(np.flatnonzero(outputs == j))
        for j, name in enumerate(model._fitted.names)
    }


def _slope(model: Model, X: Any, column: Any = None) -> dict[str, Distribution]:
    table, fitted = model._read_new(X)[0], model._fitted

    def of(j: int) -> Distribution:
        def query(table: Table, points: Array) -> Query:
            return fitted.means.query(points, np.full(points.shape[1], j))

        def noise(member: Member) -> float:
            return member.process.likelihood.noise[j] if fitted.usual_noise is None else 0.0

        return slopes.slope_of(model, table, column, query, noise)

    return {name: of(j) for j, name in enumerate(fitted.names)}


def _prior(model: Model, X: Any) -> tuple[Array, Array]:
    """Every cell as a point, and its prior mean on the warped scale."""
    points, count = model._read_new(X)[1].X, len(model._fitted.names)
    outputs = np.tile(np.arange(count), points.shape[1])
    query = model._fitted.means.query(np.repeat(points, count, axis=1), outputs)
    return query.X, query.offset - query.H @ model._ensemble.mode.posterior.trend.residual[1:]


def _prior_mean(model: Model, X: Any) -> Array:
    warp = model._fitted.specification.given_warp
    return warp.inverse(_prior(model, X)[1]).reshape(-1, len(model._fitted.names))


def _sample_prior(model: Model, X: Any, n_samples: int = 1, random_state: Any = None) -> Array:
    seed = model.random_state if random_state is None else random_state
    draws = prior_normal(model.kernel_, *_prior(model, X)).sample(n_samples, seed)
    warp = model._fitted.specification.given_warp
    return warp.inverse(draws).reshape(n_samples, -1, len(model._fitted.names))


def _dual_coef(model: Model) -> Array:
    duals = np.zeros(model._fitted.seen.shape)
    duals[model._fitted.seen] = model._ensemble.mode.posterior.duals()[:, 0]
    return duals


def _state(model: Model) -> Document:
    fitted, ensemble = model._fitted, model._ensemble
    process, solver = ensemble.mode.process.settled(), ensemble.evidence.solver
    return {
        "outputs": fitted.names,
        "kernel": repr(process.kernel),
        "noise": repr(process.likelihood.params["noise"]),
        "theta": ensemble.mode.theta,
        "draws": [member.theta for member in ensemble.draws],
        "solver": {"name": solver.name, "settings": solver.settings},
        "solver_report": fitted.solver_report.to_dict(),
        "means": [vars(mean) for mean in fitted.means.each],
        "rows": vars(fitted.rows),
        "seen": fitted.seen,
    }


def restore(state: Document, model: Model) -> Any:
    specification, schema = _specification(model), model.schema_
    names, rows, seen = tuple(state["outputs"]), Rows(**state["rows"]), state["seen"]
    means = Means(tuple(Mean(**mean) for mean in state["means"]))
    kernel = parse_kernel(state["kernel"]).bind(stacked_columns(schema, names))
    warps = Warps(specification.given_warp)
    space = Space(OutputProcess(kernel, OutputNoise(parse(state["noise"])), warps))
    query = means.query(rows.X[:-1], np.nonzero(seen)[1])
    whole = (  # compiled loops trust these shapes
        rows.X.flags.c_contiguous
        and rows.X.shape == (len(schema.columns.names) + 1, len(rows))
        and np.array_equal(rows.X, query.X)
        and rows.H.shape == query.H.shape
        and all(theta.shape == (len(space),) for theta in [state["theta"], *state["draws"]])
    )
    if not whole:
        raise ValueError("its arrays do not match its columns")
    solver = solvers.CATALOGUE[state["solver"]["name"]](**state["solver"]["settings"])
    solver.check(kernel, len(rows))
    evidence = OutputEvidence(space, rows, solver).planned(state["theta"])
    ensemble = Ensemble.at(evidence, state["theta"], state["draws"])
    report = SolverReport(**state["solver_report"])
    return FittedOutputs(specification, names, means, seen, ensemble, report)


_METHODS: dict[str, Callable[..., Any]] = {
    "update": _update,
    "predict_dist": _predict_dist,
    "_predict_mean": _predict_mean,
    "loo": _loo,
    "slope": _slope,
    "prior_mean": _prior_mean,
    "sample_prior": _sample_prior,
    "dual_coef_": _dual_coef,
    "noise_": lambda model: model._ensemble.mode.process.likelihood.noise.copy(),
    "summary": describing_outputs.summarise,
    "plot": describing_outputs.plot,
    "_state": _state,
}
