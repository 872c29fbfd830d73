"""(∂K/∂θᵢ) α for every i, of which the average information matrix is made.

A difference costs a whole kernel matrix for each parameter, which is O(n² d²) in d columns. A
stationary term gives those of its length scales, variance and input warps in one pass instead.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from covary.inference.evidence import Evidence
from covary.inference.process import Process
from covary.kernels import Kernel, Stationary, pair_loops
from covary.kernels.layouts import Band, Metric, triangle_bands
from covary.kernels.pair_loops import SQUARED_GAP
from covary.numerics import Array, Indices
from covary.numerics.linalg import cholesky
from covary.numerics.threads import parallel_sum
from covary.solvers import triangle_loops
from covary.solvers.base import Posterior
from covary.solvers.dense import multiply

STEP = 1e-3  # in θ


def kernel_responses(
    evidence: Evidence, theta: Array, kernel_of: Callable[[Any], Kernel], alphas: Array
) -> Array:
    """By entry of θ, row of `alphas` and training row. `kernel_of` reads K from a process."""
    space, raw = evidence.space, evidence.rows.X

    def entries(*owners: object, name: str | None = None) -> Indices:
        slots = (s for s in space.slots if any(s.owner is owner for owner in owners))
        return np.array([i for s in slots if name in (None, s.name) for i in s.entries], dtype=int)

    def moved(entries: Indices | int) -> Process:
        step = np.zeros(len(theta))
        step[entries] = STEP
        return space.process(theta + step)

    def product(job: tuple[Process, int]) -> Array:
        term, X = kernel_of(job[0]).summands[job[1]], job[0].warps.points(raw)
        if len(alphas) > 1:
            return term.times(X, X, alphas.T).T
        return multiply(term, X, alphas[0])[None]

    process, out = space.process(theta), np.zeros((len(theta), *alphas.shape))
    X, warps = process.warps.points(raw), space.template.warps
    bends = entries(*warps.inputs)  # one for each warp, unless that is held
    pairs = zip(warps.positions, warps.inputs, strict=True)
    bent = np.array([position for position, warp in pairs if len(entries(warp))], dtype=int)
    shifts = (moved(bends).warps.points(raw)[bent] - X[bent]) / STEP if len(bent) else X[:0]
    for k, term in enumerate(kernel_of(process).summands):
        known = kernel_of(space.template).summands[k]  # the slots know their owners as these
        left = np.concatenate([entries(*(owner for owner, _ in known.walk())), bends])
        if isinstance(term, Stationary) and type(term).evaluate is Stationary.evaluate:
            variance, scales = entries(known, name="variance"), entries(known, name="lengthscale")
            out[variance], by_scale, by_shift = _of_stationary(term, X, bent, shifts, alphas)
            out[scales] = by_scale if len(scales) == len(by_scale) else by_scale.sum(axis=0)
            out[bends] += by_shift
            left = np.setdiff1d(left, np.concatenate([variance, scales, bends]))
        if len(left):
            base, *others = evidence.each(product, [(p, k) for p in [process, *map(moved, left)]])
            out[left] += (np.array(others) - base) / STEP
    return out


def _of_stationary(
    kernel: Stationary, X: Array, bent: Indices, shifts: Array, alphas: Array
) -> tuple[Array, Array, Array]:
    """For the log variance, each log length scale, and moving each `bent` input by its `shifts`."""
    d, weights = len(kernel.inputs), kernel.weights
    moves, columns = np.nonzero((bent[:, None] == kernel.inputs) & (kernel.terms == SQUARED_GAP))
    own, every = X[kernel.inputs], np.concatenate([np.arange(d), columns])
    first, second = own[every], np.concatenate([own, shifts[moves]])

    def of_band(band: Band) -> tuple[Array, Array]:
        sums = band.sums(X, X, Metric(kernel.inputs, kernel.terms, weights))
        correlation, slope = kernel.profile(sums)[:2]
        whole, parts = np.zeros(alphas.shape), np.zeros((len(every), *alphas.shape))
        for alpha, target in zip(alphas, whole, strict=True):
            triangle_loops.add_product(correlation, alpha, band.start, band.stop, target)
        pair_loops.band_gap_products(
            first, second, kernel.terms[every], slope, alphas, band.start, band.stop, parts
        )
        return whole, parts

    whole, parts = parallel_sum(of_band, triangle_bands(X.shape[1]))
    parts *= 2 * kernel.variance * weights[every, None, None]
    by_shift = np.zeros((len(bent), *alphas.shape))
    by_shift[moves] = parts[d:]
    return kernel.variance * whole, -parts[:d], by_shift


def of_responses(posterior: Posterior, duals: Array, V: Array) -> Array:
    """½ V C⁻¹ Vᵀ, less the part that the unknown trend takes up."""
    along_trend = V @ duals[:, 1:]
    return 0.5 * (V @ posterior.solve(V.T) - along_trend @ along_trend.T)


def semidefinite(A: Array) -> Array:
    """Without the negative eigenvalues that rounding leaves. Mostly a factor shows it has none."""
    A = 0.5 * (A + A.T)
    padded = np.asfortranarray(A + np.diag(1e-9 * np.abs(A.diagonal()) + 1e-12))
    if cholesky(padded):
        return A
    values, vectors = np.linalg.eigh(A)
    return (vectors * np.maximum(values, 0)) @ vectors.T
