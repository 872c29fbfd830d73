"""Compiled loops along a series that need no specialising."""

import numpy as np

from covary.numerics import Array, Indices
from covary.numerics.compiler import compiled
from covary.solvers.dense import ROUNDING


@compiled
def score(Y: Array, forecasts: Array, precisions: Array, variance: float, gram: Array) -> float:
    """Add these rows' part of YᵀC⁻¹Y, and return that of log |C|.

    It is NaN if a forecast's variance is lost in the rounding of the prior `variance`.
    """
    n, lost = len(precisions), 0
    for k in range(n):
        lost += not (precisions[k] > 0) & (precisions[k] * variance * ROUNDING < 1)
    for a in range(len(Y)):
        for b in range(len(Y)):
            total = 0.0
            for k in range(n):
                total += (Y[a, k] - forecasts[a, k]) * (Y[b, k] - forecasts[b, k]) * precisions[k]
            gram[a, b] += total
    # One logarithm serves sixteen rows, unless their product might leave the range of floats.
    total = n * np.log(variance)
    for start in range(0, n, 16):
        group, product = precisions[start : start + 16], 1.0
        for k in range(len(group)):
            product *= group[k] * variance
        total -= np.log(product) if product > 1e-80 else np.log(group * variance).sum()
    return np.nan if lost else total


@compiled
def simulate(
    table: Array, A: Indices, Q: Indices, h: Indices, states: Array, rng: np.random.Generator
) -> Array:
    """Move each of the `states` through these rows at random, and return h·x at each."""
    count, size = states.shape
    out = np.zeros((count, table.shape[1]))
    L, z, moved = np.zeros((size, size)), np.zeros(size), np.zeros(size)
    for k in range(table.shape[1]):
        # Q's Cholesky factor. Its links come by rows, and its blocks are at most 3 × 3.
        for link in range(len(Q)):
            i, j = Q[link, 0], Q[link, 1]
            rest = table[Q[link, 2], k]
            for s in range(max(i - 2, 0), min(i, j)):
                rest -= L[i, s] * L[j, s]
            if j == i:
                L[i, i] = np.sqrt(max(rest, 0.0))
            elif j < i:
                L[i, j] = rest / L[j, j] if L[j, j] > 0 else 0.0
        for c in range(count):
            for i in range(size):
                z[i], moved[i] = rng.standard_normal() if L[i, i] > 0 else 0.0, 0.0
                for s in range(max(i - 2, 0), i + 1):
                    moved[i] += L[i, s] * z[s]
            for link in range(len(A)):
                moved[A[link, 0]] += table[A[link, 2], k] * states[c, A[link, 1]]
            for i in range(size):
                states[c, i] = moved[i]
            for link in range(len(h)):
                out[c, k] += moved[h[link, 0]] * (table[h[link, 2], k] if h[link, 2] else 1.0)
    return out
