"""Many small Cholesky factors at once. The last axis of every array holds one problem a lane,
so each scalar step of the textbook algorithm is a vector instruction.

L holds the rows of a triangle end to end. Indices are unsigned, which spares a check for
negative ones in the inner loops.
"""

import numpy as np

from covary.numerics import Array
from covary.numerics.compiler import compiled, inlined

LANES = 32
_at = np.uint64


@inlined
def _cell(i: int, j: int) -> np.uint64:
    return _at(i * (i + 1) // 2 + j)


@compiled
def _factor(values: Array, noise: Array, group: int, smallest_pivot: float, L: Array) -> bool:
    """The diagonal gets its reciprocal, but for the last entry, which is left squared."""
    slots, sound, total = len(noise), True, np.empty(LANES)
    for i in range(slots):
        for j in range(i + 1):
            pair = _at((i - j) * (2 * slots - (i - j) + 1) // 2 + j)
            a, b, cell = _cell(i, 0), _cell(j, 0), _cell(i, j)
            for v in range(LANES):
                total[v] = values[pair, _at(group), v]
            for _ in range(j // 4):
                for v in range(LANES):
                    total[v] -= (L[a, v] * L[b, v] + L[a + _at(1), v] * L[b + _at(1), v]) + (
                        L[a + _at(2), v] * L[b + _at(2), v] + L[a + _at(3), v] * L[b + _at(3), v]
                    )
                a, b = a + _at(4), b + _at(4)
            for _ in range(j % 4):
                for v in range(LANES):
                    total[v] -= L[a, v] * L[b, v]
                a, b = a + _at(1), b + _at(1)
            if j < i:
                for v in range(LANES):
                    L[cell, v] = total[v] * L[b, v]
                continue
            for v in range(LANES):
                L[cell, v] = total[v] + noise[i, group, v]
            for v in range(LANES * (i < slots - 1)):
                sound &= L[cell, v] > smallest_pivot * values[pair, group, v]
                L[cell, v] = 1 / np.sqrt(L[cell, v])
    return sound


@compiled
def _solve(L: Array, x: Array, group: int, transpose: bool) -> None:
    """x becomes L⁻¹x or L⁻ᵀx, for the first len(x) rows of L."""
    size, total, g = len(x), np.empty(LANES), _at(group)
    for step in range(size):
        i = size - 1 - step if transpose else step
        for v in range(LANES):
            total[v] = x[_at(i), g, v]
        for k in range(i + 1 if transpose else 0, size if transpose else i):
            cell = _cell(k, i) if transpose else _cell(i, k)
            for v in range(LANES):
                total[v] -= L[cell, v] * x[_at(k), g, v]
        for v in range(LANES):
            x[_at(i), g, v] = total[v] * L[_cell(i, i), v]


@compiled
def regress(
    values: Array, noise: Array, smallest_pivot: float, weights: Array, variance: Array, B: Array
) -> bool:
    """Regress the last slot of each set on the others, given a `Stack` of kernel values.

    Each B[c] is also solved with the others' covariance. False if that is singular.
    """
    last = len(noise) - 1
    L = np.empty((len(values), LANES))
    for group in range(len(variance)):
        if not _factor(values, noise, group, smallest_pivot, L):
            return False
        for v in range(LANES):
            variance[group, v] = L[_cell(last, last), v]
        for k in range(last):
            for v in range(LANES):
                weights[k, group, v] = L[_cell(last, k), v]
        _solve(L, weights, group, np.bool_(True))
        for c in range(len(B)):
            _solve(L, B[c], group, np.bool_(False))
            _solve(L, B[c], group, np.bool_(True))
    return True


@compiled
def outer_adjoint(a: Array, b: Array, lanes: int, out: Array) -> None:
    """(a bᵀ + b aᵀ) / 2 as a `Stack`, with each pair off the diagonal counted twice."""
    at = 0
    for shift in range(0, len(a), lanes):
        run, later_a, later_b = out[at:], a[shift:], b[shift:]
        share = 1.0 if shift else 0.5
        for j in range(len(later_a)):
            run[j] = share * (a[j] * later_b[j] + b[j] * later_a[j])
        at += len(later_a)
