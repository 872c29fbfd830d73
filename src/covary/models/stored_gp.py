"""A fitted GP in the model file. It holds the rows and θ; the factors are worked out again."""

from dataclasses import replace
from typing import Any

import numpy as np

from covary import solvers
from covary.inference.block_laplace import evidence_type
from covary.inference.ensemble import Ensemble, Member
from covary.inference.evidence import Evidence
from covary.inference.latent_evidence import LOOSE, TIGHT
from covary.inference.latent_process import LatentProcess
from covary.inference.process import Process, Rows
from covary.inference.sites import Sites
from covary.inference.slice_sampling import Sampled
from covary.inference.space import Space
from covary.kernels.text import parse, parse_kernel
from covary.likelihoods import Gaussian
from covary.likelihoods.names import named
from covary.means import Mean
from covary.models.archive import Document
from covary.models.fitted_gp import FittedGP
from covary.models.specification import Specification
from covary.numerics import Array
from covary.selection import latent_choice
from covary.selection.solver_report import SolverReport
from covary.tables.copies import Copies
from covary.tables.schema import Schema
from covary.warps import FencedLog, Log, ShiftedLog, Warp, Warps


def describe(fitted: FittedGP) -> Document:
    ensemble = fitted.ensemble
    process, solver = ensemble.mode.process.settled(), ensemble.evidence.solver
    return {
        **describe_process(process),
        **_describe_sites(ensemble),
        "theta": ensemble.mode.theta,
        "draws": [member.theta for member in ensemble.draws],
        "solver": {"name": solver.name, "settings": solver.settings},
        "solver_report": fitted.solver_report.to_dict(),
        "mean": vars(fitted.mean),
        "rows": vars(fitted.rows),
        "copies_count_once": bool(fitted.copies),
    }


def describe_process(process: Process) -> Document:
    warps, likelihood = process.warps, process.likelihood
    own = {"noise": repr(likelihood.params.get("noise"))}
    if isinstance(process, LatentProcess):
        own = {
            "likelihood": repr(likelihood),
            "inference": process.inference,
            "noise_kernel": process.noise_kernel and repr(process.noise_kernel),  # type: ignore[dict-item]
        }
    return own | {
        "kernel": repr(process.kernel),
        "target_warp": _describe_warp(warps.target),
        "input_warps": [
            [k, _describe_warp(w)] for k, w in zip(warps.positions, warps.inputs, strict=True)
        ],
    }


def restore_process(state: Document, schema: Schema, rows: Rows) -> Process:
    warps = Warps(
        _restore_warp(state["target_warp"]),
        tuple(int(position) for position, _ in state["input_warps"]),
        tuple(_restore_warp(warp) for _, warp in state["input_warps"]),
    )
    kernel = parse_kernel(state["kernel"]).bind(schema.columns)
    if "likelihood" not in state:
        return Process(kernel, Gaussian(parse(state["noise"])), warps)
    second = state["noise_kernel"] and parse_kernel(state["noise_kernel"]).bind(schema.columns)
    likelihood, level = named(state["likelihood"], parse).bind(rows.y), bool(rows.H.shape[1])
    return LatentProcess(kernel, likelihood, warps, state["inference"], second, level)


def restore(state: Document, specification: Specification, schema: Schema) -> FittedGP:
    rows, mean = Rows(**state["rows"]), Mean(**state["mean"])
    process = restore_process(state, schema, rows)
    kernel, space = process.kernel, Space(process)
    check_arrays(state, len(schema.columns.names), len(space))
    if isinstance(process, LatentProcess):
        return _restore_latent(state, specification, space, rows)
    solver = solvers.CATALOGUE[state["solver"]["name"]](**state["solver"]["settings"])
    solver.check(kernel, len(rows))
    copies = Copies.find(rows.X, rows.y) if state["copies_count_once"] else None
    counted = rows.take(copies.distinct) if copies else rows
    evidence = Evidence(space, counted, solver).planned(state["theta"])
    ensemble = Ensemble.at(evidence, state["theta"], state["draws"])
    report = SolverReport(**state["solver_report"])
    return FittedGP(specification, mean, rows, copies, ensemble, report)


def _describe_sites(ensemble: Ensemble) -> Document:
    if not isinstance(ensemble.mode.process, LatentProcess):
        return {}
    posteriors: list[Any] = [member.posterior for member in [ensemble.mode, *ensemble.draws]]
    return {
        "sites": [np.array(posterior.sites) for posterior in posteriors],
        "log_evidence": np.array([posterior.trend.log_evidence for posterior in posteriors]),
        "latent_draws": [getattr(posterior, "draws", None) for posterior in posteriors],
    }


def _restore_latent(
    state: Document, specification: Specification, space: Space, rows: Rows
) -> FittedGP:
    """The sites are stored, so nothing is searched for again."""
    process: Any = space.template
    likelihood = process.likelihood
    solver = solvers.CATALOGUE[state["solver"]["name"]](**state["solver"]["settings"])
    latent_choice.check(process, len(rows), specification.inference, solver)
    tolerance = LOOSE if specification.method == "average" else TIGHT
    evidence = evidence_type(process)(space, rows, solver, tolerance).planned(state["theta"])

    def member(theta: Array, sites: Array, value: float, draws: Array | None) -> Member:
        if sites.shape != (2, likelihood.latents, len(rows)) or not (sites[0] > 0).all():
            raise ValueError("its sites do not match its rows")
        posterior = evidence.given(theta, Sites(*sites), float(value))
        posterior = posterior if draws is None else Sampled(posterior, draws)
        return Member(theta, posterior.process, posterior)

    stored = (state[name] for name in ("sites", "log_evidence", "latent_draws"))
    mode, *draws = map(member, [state["theta"], *state["draws"]], *stored, strict=True)
    evidence.remember(mode.posterior)
    specification = replace(specification, likelihood=likelihood)
    report, mean = SolverReport(**state["solver_report"]), Mean(**state["mean"])
    return FittedGP(specification, mean, rows, None, Ensemble(evidence, mode, draws), report)


def check_arrays(state: Document, inputs: int, parameters: int) -> None:
    """Compiled loops trust these shapes."""
    rows, mean = state["rows"], state["mean"]
    n, q = rows["H"].shape
    expected = [
        (rows["X"], (inputs, n)),
        (rows["H"], (n, q)),
        *((rows[name], (n,)) for name in ("y", "offset", "gap_noise")),
        (rows.get("given"), (n,)),
        (mean["centre"], (inputs,)),
        (mean["directions"], (inputs, max(q - 1, 0))),
        (mean["coefficients"], (q,)),
        *((theta, (parameters,)) for theta in [state["theta"], *state["draws"]]),
    ]
    sound = all(a is None or (a.shape == shape and np.isfinite(a).all()) for a, shape in expected)
    known = rows["known_noise"]
    if not (sound and rows["X"].flags.c_contiguous and (known is None or known.shape == (n,))):
        raise ValueError("its arrays do not match its columns")


def _describe_warp(warp: Warp) -> Any:
    if isinstance(warp, ShiftedLog):
        curve = {"low": warp.low, "span": warp.span, "bend": warp.bend}
        return {"fenced": curve} if isinstance(warp, FencedLog) else curve
    return "log" if warp else None


def _restore_warp(stored: Any) -> Warp:
    if isinstance(stored, dict):
        return FencedLog(**stored["fenced"]) if "fenced" in stored else ShiftedLog(**stored)
    return {"log": Log, None: Warp}[stored]()
