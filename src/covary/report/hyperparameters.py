"""A fitted kernel and its warps, in the user's units."""

from typing import Any

import numpy as np

from covary.kernels import Kernel, Matern, Periodic, Stationary, Sum
from covary.kernels.base import ColumnKernel, Combination
from covary.kernels.pair_loops import MISMATCH
from covary.likelihoods import Likelihood
from covary.likelihoods.names import name_of
from covary.numerics import Array, Mask
from covary.report.summary import Fact, Listing
from covary.report.text import figure, label
from covary.tables.schema import Schema
from covary.warps import Warp, Warps

_MOST_SHOWN = 20
_METHODS = {
    "ep": "expectation propagation",
    "laplace": "Laplace's method",
    "variational": "variational inference",
    "mcmc": "elliptical slice sampling",
    "mode": "its mode alone",
}


def slope(warp: Warp, at: float) -> float:
    """Warped units for each of the user's."""
    return float(np.exp(warp.log_slope(np.array([at]))[0]))


def kernel_fact(kernel: Kernel) -> Fact:
    return Fact("Kernel", _formula(kernel), {"kernel": repr(kernel)})


def warp_fact(warps: Warps, names: tuple[str, ...], target: str) -> Fact:
    inputs = {names[k]: str(warp) for k, warp in zip(warps.positions, warps.inputs, strict=True)}
    of_target = str(warps.target) if warps.target else None
    each = [*([(target, of_target)] if of_target else []), *inputs.items()]
    said = [f"{label(name)} as {text}" for name, text in each[:_MOST_SHOWN]]
    said += [f"{len(each) - _MOST_SHOWN} more"] * (len(each) > _MOST_SHOWN)
    values = {"warps": {"target": of_target, "inputs": inputs}}
    return Fact("Warps", "; ".join(said) or "none", values)


def length_scales(
    kernel: Kernel, warps: Warps, schema: Schema, medians: Array, reach: Array, matters: Mask
) -> Listing:
    """A row for each input, the most relevant first, and a column for each term's scales."""
    warped = dict(zip(warps.positions, warps.inputs, strict=True))
    unused = {k for k, column in enumerate(schema.inputs) if column.kind == "unused"}
    order = [k for k in np.argsort(-reach, kind="stable").tolist() if k not in unused]
    scales = [
        (term, name, _by_input(term, name))
        for term in _terms(kernel)
        for name, domain in term.domains.items()
        if domain.per_column
    ]
    header = [_name(term) + f" {name}" * (name != "lengthscale") for term, name, _ in scales]
    rows, values = [], []
    for k in order:
        dated = k < len(schema.inputs) and schema.inputs[k].kind == "date"
        stretch = slope(warped.get(k, Warp()), medians[k])
        cells = [_scale(term, name, at, k, stretch, dated) for term, name, at in scales]
        remarks = ["hardly matters"] * (not matters[k])
        remarks += [f"warped: at its median, {medians[k]:.6g}"] * (k in warped)
        name = schema.columns.names[k]
        rows.append([label(name), *map(_shown, cells), "; ".join(remarks)])
        facts = {"name": name, "warped": k in warped, "matters": matters[k]}
        values.append(facts | {"scales": [cell for cell in cells if cell]})
    note = ""
    if rest := order[_MOST_SHOWN:]:
        note = f"And {len(rest):,} more, of which {(~matters[rest]).sum():,} hardly matter."
    title = "Length scales: how far an input moves before the target changes, most relevant first"
    shown = rows[:_MOST_SHOWN] if scales else []
    return Listing(title, ["", *header, ""], shown, {"columns": values}, note)


def _terms(kernel: Kernel) -> list[ColumnKernel]:
    if isinstance(kernel, Combination):
        return [term for part in kernel.kernels for term in _terms(part)]
    return [kernel] if isinstance(kernel, ColumnKernel) else []


def _name(kernel: Kernel) -> str:
    if isinstance(kernel, Matern):
        if kernel.nu < np.inf and kernel.nu % 1 != 0.5:
            return f"Matern {kernel.nu:g}"
        return f"Matern {2 * kernel.nu:g}/2" if np.isfinite(kernel.nu) else "RBF"
    return type(kernel).__name__


def _formula(kernel: Kernel) -> str:
    if isinstance(kernel, Combination):
        parts = [f"({_formula(k)})" if isinstance(k, Sum) else _formula(k) for k in kernel.kernels]
        return kernel.symbol.join(parts)
    shapes = [
        f"{name} {figure(getattr(kernel, name))}"
        for name, domain in kernel.domains.items()
        if name != "variance" and not domain.per_column
    ]
    return _name(kernel) + f" ({', '.join(shapes)})" * bool(shapes)


def _by_input(term: ColumnKernel, name: str) -> dict[int, tuple[float, bool]]:
    """The parameter's value for each input, and whether the term takes that input as labels."""
    values = np.broadcast_to(getattr(term, name), len(term.inputs))
    labels = term.terms == MISMATCH if isinstance(term, Stationary) else term.categorical
    return {int(k): (v, flag) for k, v, flag in zip(term.inputs, values, labels, strict=True)}


def _scale(
    term: ColumnKernel,
    name: str,
    by_input: dict[int, tuple[float, bool]],
    k: int,
    stretch: float,
    dated: bool,
) -> dict[str, Any]:
    if k not in by_input:
        return {}
    (value, labels), unit = by_input[k], None
    if labels and isinstance(term, Stationary):
        name, value = "correlation", term.profile(np.array([value**-2.0]))[0][0]
    elif not (isinstance(term, Periodic) and name == "lengthscale"):  # that one has no unit
        value, unit = value / stretch, "days" if dated else None
    return {"term": _name(term), "quantity": name, "value": value, "unit": unit}


def _shown(scale: dict[str, Any]) -> str:
    if not scale:
        return ""
    if scale["quantity"] == "correlation":
        return f"levels correlate {scale['value']:.3f}"
    number = f"{scale['value']:.6g}" if scale["quantity"] == "period" else figure(scale["value"])
    return f"{number} {scale['unit']}" if scale["unit"] else number


def likelihood_fact(likelihood: Likelihood, inference: str) -> Fact:
    name = getattr(likelihood, "link", name_of(type(likelihood)))
    settings = [
        f"{key} {', '.join(map(figure, np.ravel(getattr(likelihood, key))))}"
        for key in likelihood.domains
    ]
    text = name + f" ({'; '.join(settings)})" * bool(settings) + f", by {_METHODS[inference]}"
    return Fact("Likelihood", text, {"likelihood": repr(likelihood), "inference": inference})
