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
    rows, mean = Rows(**state["rows"]), Mean(**state["mean"])
    warps = Warps(
        _restore_warp(state["target_warp"]),
        tuple(int(position) for position, _ in state["input_warps"]),
        tuple(_restore_warp(warp) for _, warp in state["input_warps"]),
    )
    kernel = parse_kernel(state["kernel"]).bind(schema.columns)
    space = Space(Process(kernel, Gaussian(parse(state["noise"])), warps))
    _check_arrays(state, len(schema.columns.names), len(space))
    solver = solvers.CATALOGUE[state["solver"]["name"]](**state["solver"]["settings"])
    solver.check(kernel, len(rows))
    copies = Copies.find(rows.X, rows.y) if state["copies_count_once"] else None
    counted = rows.take(copies.distinct) if copies else rows
    evidence = Evidence(space, counted, solver).planned(state["theta"])
    ensemble = Ensemble.at(evidence, state["theta"], state["draws"])
    report = SolverReport(**state["solver_report"])
    return FittedGP(specification, mean, rows, copies, ensemble, report)


def _check_arrays(state: Document, inputs: int, parameters: int) -> None:
    """Compiled loops trust these shapes."""
    rows, mean = state["rows"], state["mean"]
    n, q = rows["H"].shape
    expected = [
        (rows["X"], (inputs, n)),
        (rows["H"], (n, q)),
        *((rows[name], (n,)) for name in ("y", "offset", "gap_noise")),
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
        return {"low": warp.low, "span": warp.span, "bend": warp.bend}
    return "log" if warp else None


def _restore_warp(stored: Any) -> Warp:
    return ShiftedLog(**stored) if isinstance(stored, dict) else {"log": Log, None: Warp}[stored]()
