"""A GP that was fitted on Dask, in the model file: sums, or a layout, and a sample of the rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from covary import solvers
from covary.errors import InputError, collected_warnings
from covary.inference.ensemble import Ensemble, Member
from covary.inference.latent_process import LatentProcess
from covary.inference.process import Rows
from covary.inference.space import Space
from covary.kernels import Kernel
from covary.means import Mean
from covary.models import stored_gp
from covary.models.archive import Document
from covary.models.on_dask import is_dask
from covary.models.on_dask.gp import PartitionedGP, Reader, kept_rows
from covary.models.on_dask.survey import Survey
from covary.models.specification import Specification
from covary.numerics import Array
from covary.partitioned import variational
from covary.partitioned.evidence import PartitionedEvidence, PartitionedLatentEvidence
from covary.partitioned.layout import Layout, coordinates
from covary.partitioned.summed import SummedPosterior
from covary.partitioned.tiled_posterior import Local, TiledPosterior
from covary.partitioned.whole import Whole
from covary.selection.solver_report import SolverReport
from covary.solvers.base import Trend
from covary.solvers.inducing_bound import Bound
from covary.solvers.inducing_sums import Basis, Sums
from covary.tables.gaps import Imputer
from covary.tables.schema import Schema


def describe(fitted: PartitionedGP) -> Document:
    whole, pilot = fitted.whole, fitted.reader.pilot
    posterior: Any = fitted.ensemble.mode.posterior
    state = {
        "count": whole.count,
        "seed": whole.seed,
        "with_gaps": fitted.with_gaps,
        "classes": fitted.classes,
        "origin": fitted.origin,
        "pilot": pilot and stored_gp.describe_process(pilot.process.settled()),
        "log_jacobian": getattr(posterior, "log_jacobian", 0.0),
    }
    if not isinstance(posterior, TiledPosterior):
        latents = getattr(posterior, "latents", [posterior])
        return state | {"bounds": [_describe_bound(latent.bound) for latent in latents]}
    assert whole.layout
    process = stored_gp.describe_process(whole.layout.process.settled())
    layout = vars(whole.layout) | {"process": process}
    return state | {"layout": layout, "trend": posterior.trend, "jitter": posterior.jitter}


def _describe_bound(bound: Bound) -> Document:
    """The basis too: another machine's rounding could order its points otherwise."""
    basis = {name: getattr(bound.basis, name) for name in ("Z", "kept", "whitener")}
    return {"basis": basis, "sums": bound.sums, "trend": bound.trend}


def restore(
    state: Document, specification: Specification, schema: Schema, imputer: Imputer
) -> PartitionedGP:
    own, rows, mean = state["partitioned"], Rows(**state["rows"]), Mean(**state["mean"])
    space = Space(stored_gp.restore_process(state, schema, rows))
    stored_gp.check_arrays(state, len(schema.columns.names), len(space))
    theta, whole = state["theta"], Whole(int(own["count"]), rows, int(own["seed"]))
    solver = solvers.CATALOGUE[state["solver"]["name"]](**state["solver"]["settings"])
    process, jacobian = space.process(theta), float(own["log_jacobian"])
    posterior: Any
    evidence = PartitionedEvidence(
        space, rows, solver, whole, specification.counts_copies_once(rows)
    )
    if isinstance(solver, solvers.Vecchia):
        whole.layout = _layout(own["layout"], schema, rows)
        trend = _trend(own["trend"], rows.H.shape[1])
        local = Local(process, solver.reach, trend, jacobian, float(own["jitter"]))
        posterior = TiledPosterior(local, rows, None)
    elif isinstance(process, LatentProcess):
        each = enumerate(zip(own["bounds"], process.kernels, strict=True))
        bounds = [_bound(*pair, rows.X, process.basis(rows.H, k)) for k, pair in each]
        posterior = variational.approximation(process, bounds, rows, state["log_evidence"].item())
        evidence = PartitionedLatentEvidence(space, rows, solver, whole)
        evidence.remember(posterior)
        specification = replace(specification, likelihood=space.template.likelihood)
    else:
        bound = _bound(own["bounds"][0], process.kernel, rows.X, rows.H)
        posterior = SummedPosterior(bound, process.observations(rows), jacobian)
    reader = Reader(specification, schema, imputer, mean)
    if own["pilot"]:
        reader = reader.guided(stored_gp.restore_process(own["pilot"], schema, rows), rows)
    ensemble = Ensemble(evidence, Member(theta, process, posterior), [])
    parts = specification, mean, rows, None, ensemble, SolverReport(**state["solver_report"])
    return PartitionedGP(
        *parts,
        reader=reader,
        with_gaps=int(own["with_gaps"]),
        classes=own["classes"],
        origin=own["origin"],
    )


def give_rows(model: Any, X: Any, y: Any, facts: dict[str, Any] | None = None) -> None:
    """Let an opened model use the table that it was fitted to."""
    if not isinstance(fitted := getattr(model, "_fitted", None), PartitionedGP):
        raise InputError("Only a GP that was fitted on Dask takes its rows again. Leave them out.")
    if not is_dask(X, y):
        raise InputError("rows must be Dask collections, such as dask.dataframe.from_pandas gives.")
    with collected_warnings():  # the fit gave them
        survey = Survey.of(X, y, fitted.whole.seed, getattr(model, "_coding", None), **facts or {})
    same = survey.count == fitted.whole.count
    if same:
        whole = replace(fitted.reader.whole(survey), layout=fitted.whole.layout)
        kept, stored = kept_rows(whole.sample), fitted.rows
        same = np.array_equal(kept.X, stored.X) and np.array_equal(kept.y, stored.y)
        same &= np.array_equal(kept.known_noise, stored.known_noise)  # type: ignore[arg-type]
    if not same:
        raise InputError(
            f"These {survey.count:,} rows are not the {fitted.whole.count:,} that the model was "
            "fitted to. Give the same ones in the same order, or fit it again."
        )
    evidence: Any = replace(fitted.ensemble.evidence, whole=whole)  # type: ignore[call-arg]
    mode = fitted.ensemble.mode
    if isinstance(mode.posterior, TiledPosterior):
        evidence = evidence.planned(mode.theta)
        mode = replace(mode, posterior=TiledPosterior(mode.posterior.local, stored, evidence.plan))
    model._fitted = replace(fitted, ensemble=Ensemble(evidence, mode, []))


def _require(*expected: tuple[Array, tuple[int, ...]]) -> None:
    """Compiled loops and BLAS trust these shapes."""
    if any(a.shape != shape or a.dtype != float or np.isnan(a).any() for a, shape in expected):
        raise ValueError("its sums do not match its columns")


def _trend(stored: list[Any], size: int) -> Trend:
    trend = Trend(float(stored[0]), *stored[1:])
    _require((trend.residual, (size + 1,)), (trend.root, (size, size)))
    return trend


def _bound(stored: Document, kernel: Kernel, X: Array, H: Array) -> Bound:
    Z, kept, whitener = (stored["basis"][name] for name in ("Z", "kept", "whitener"))
    sums, M, width = Sums(*stored["sums"]), len(kept), H.shape[1] + 1
    _require((Z, (len(X), M)), (whitener, (M, M)), (sums.VV, (M, M)))
    _require((sums.VY, (M, width)), (sums.YY, (width, width)))
    bound = Bound(Basis(kernel, np.ascontiguousarray(Z), kept, np.asfortranarray(whitener)), sums)
    bound.trend = _trend(stored["trend"], H.shape[1])  # which may have had the rows' help
    return bound


def _layout(stored: Document, schema: Schema, rows: Rows) -> Layout:
    process = stored_gp.restore_process(stored["process"], schema, rows)
    layout = Layout(process, stored["low"], stored["high"], stored["reach"])
    shape = len(layout), len(coordinates(layout.process, rows.X[:, :1].copy()))
    _require((layout.low, shape), (layout.high, shape), (layout.reach, shape[:1]))
    return layout
