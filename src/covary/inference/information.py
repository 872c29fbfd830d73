"""The average information matrix (Gilmour et al. 1995): about minus the evidence's Hessian.

It is ½ vᵢᵀC⁻¹vⱼ with vᵢ = (∂C/∂θᵢ) α, so it is never indefinite, and costs O(n²) a parameter.
A warp of the target rescales the residuals, which adds −2 ∂y/∂θᵢ to vᵢ.
"""

from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

import numpy as np

from covary.inference.evidence import Evidence
from covary.inference.latent_evidence import LatentEvidence
from covary.inference.latent_information import site_information
from covary.inference.responses import STEP, kernel_responses, of_responses, semidefinite
from covary.numerics import Array, Indices
from covary.solvers import Dense
from covary.solvers.base import NotCovariance, Posterior
from covary.solvers.dense import DensePosterior
from covary.solvers.patches import Patches

_PATCH, _PATCHES = 400, 3


def information(evidence: Evidence, theta: Array, posterior: Posterior | None = None) -> Array:
    rows = evidence.rows
    if isinstance(evidence, LatentEvidence):
        if isinstance(evidence.solver, Dense) and len(rows) <= _PATCH * _PATCHES:
            return site_information(evidence, theta, posterior)
    elif isinstance(evidence.solver, Patches):
        chosen = evidence.solver.patches[:: -(-len(evidence.solver.patches) // _PATCHES)]
        return _summed(evidence, theta, [(p, len(rows) / (len(p) * len(chosen))) for p in chosen])
    elif isinstance(evidence.solver, Dense) or len(rows) <= _PATCH * _PATCHES:
        known = posterior if isinstance(posterior, DensePosterior) else None
        return _exact(replace(evidence, solver=Dense()), theta, known)
    # Patches of near rows tell of what is local, in proportion to the rows. A thin sample adds
    # what only long ranges tell.
    process = evidence.space.process(theta)
    coordinates = process.kernel.coordinates(process.warps.points(rows.X))
    subsets = [(rows.sample(_PATCH), 1.0)] + [
        (nearest_rows(coordinates, centre, min(_PATCH, len(rows))), len(rows) / (_PATCH * _PATCHES))
        for centre in rows.sample(_PATCHES)
    ]
    return _summed(evidence, theta, subsets)


def _summed(evidence: Evidence, theta: Array, subsets: list[tuple[Indices, float]]) -> Array:
    """Over subsets of the rows, each with a weight."""
    rows, total = evidence.rows, np.zeros((len(theta), len(theta)))
    for subset, weight in subsets:
        with suppress(NotCovariance, np.linalg.LinAlgError):  # or it cannot pin the mean down
            part = replace(evidence, rows=rows.take(subset), solver=Dense())
            total += weight * information(part, theta)
    return total


def nearest_rows(coordinates: Array, centre: int, count: int) -> Indices:
    """The rows nearest to one of them, nearest first."""
    squares = sum((axis - axis[centre]) ** 2 for axis in coordinates)
    near = np.argpartition(squares, count - 1)[:count]
    return near[np.argsort(squares[near])]  # type: ignore[index]


def _exact(evidence: Evidence, theta: Array, posterior: Posterior | None = None) -> Array:
    posterior, space = posterior or evidence.posterior(theta), evidence.space
    base, duals = posterior.data, posterior.duals()
    alpha = duals[:, 0].copy()
    V = kernel_responses(evidence, theta, attrgetter("kernel"), alpha[None])[:, 0]
    for slot in space.slots:
        if slot.owner is space.template.likelihood or slot.owner is space.template.warps.target:
            for i in slot.entries:
                moved = space.process(theta + STEP * (np.arange(len(theta)) == i))
                data = moved.observations(evidence.rows)
                V[i] = ((data.noise - base.noise) * alpha - 2 * (data.Y - base.Y)[:, 0]) / STEP
    return semidefinite(of_responses(posterior, duals, V))
