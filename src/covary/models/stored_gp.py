"""A fitted GP in the model file. It holds the rows and θ; the factors are worked out again."""

from typing import Any

import numpy as np

from covary import solvers
from covary.inference.ensemble import Ensemble
from covary.inference.evidence import Evidence
from covary.inference.process import Process, Rows
from covary.inference.space import Space
from covary.kernels.text import parse, parse_kernel
from covary.likelihoods import Gaussian
from covary.means import Mean
from covary.models.archive import Document
from covary.models.fitted_gp import FittedGP
from covary.models.specification import Specification
from covary.selection.solver_report import SolverReport
from covary.tables.copies import Copies
from covary.tables.schema import Schema
from covary.warps import Log, ShiftedLog, Warp, Warps


def describe(fitted: FittedGP) -> Document:
    ensemble = fitted.ensemble
    process, solver = ensemble.mode.process.settled(), ensemble.evidence.solver
    warps = process.warps
    return {
        "kernel": repr(process.kernel),
        "noise": repr(process.likelihood.params["noise"]),
        "target_warp": _describe_warp(warps.target),
        "input_warps": [
            [k, _describe_warp(w)] for k, w in zip(warps.positions, warps.inputs, strict=True)
        ],
        "theta": ensemble.mode.theta,
        "draws": [member.theta for member in ensemble.draws],
        "solver": {"name": solver.name, "settings": solver.settings},
        "solver_report": fitted.solver_report.to_dict(),
        "mean": vars(fitted.mean),
        "rows": vars(fitted.rows),
        "copies_count_once": bool(fitted.copies),
    }


def restore(state: Document, specification: Specification, schema: Schema) -> FittedGP:
    rows = Rows(**state["rows"])
    _check_rows(rows, schema)
    warps = Warps(
        _restore_warp(state["target_warp"]),
        tuple(int(position) for position, _ in state["input_warps"]),
        tuple(_restore_warp(warp) for _, warp in state["input_warps"]),
    )
    kernel = parse_kernel(state["kernel"]).bind(schema.columns)
    space = Space(Process(kernel, Gaussian(parse(state["noise"])), warps))
    solver = solvers.CATALOGUE[state["solver"]["name"]](**state["solver"]["settings"])
    solver.check(kernel, len(rows))
    copies = Copies.find(rows.X, rows.y) if state["copies_count_once"] else None
    distinct, process = (
        rows.take(copies.distinct) if copies else rows,
        space.process(state["theta"]),
    )
    evidence = Evidence(
        space, distinct, solver.plan(process.kernel, process.observations(distinct))
    )
    ensemble = Ensemble.at(evidence, state["theta"], state["draws"])
    report = SolverReport(**state["solver_report"])
    return FittedGP(specification, Mean(**state["mean"]), rows, copies, ensemble, report)


def _check_rows(rows: Rows, schema: Schema) -> None:
    """Compiled loops trust these shapes."""
    others = [column for column in vars(rows).values() if column is not None][1:]
    fits = rows.X.shape == (len(schema.columns.names), len(rows)) and rows.X.flags.c_contiguous
    if not fits or any(len(c) != len(rows) for c in others) or not np.isfinite(rows.X).all():
        raise ValueError("its rows do not match its columns")


def _describe_warp(warp: Warp) -> Any:
    if isinstance(warp, ShiftedLog):
        return {"low": warp.low, "span": warp.span, "bend": warp.bend}
    return "log" if warp else None


def _restore_warp(stored: Any) -> Warp:
    return ShiftedLog(**stored) if isinstance(stored, dict) else {"log": Log, None: Warp}[stored]()
