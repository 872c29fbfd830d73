"""Compiled loops over pairs of points. Points are the columns of A and B, one row an input.

Every built-in kernel is a function of a weighted sum, over inputs, of one of three terms.
Differences are taken before they are scaled, so timestamps and map coordinates keep their digits.
"""

import numpy as np

from covary.numerics import Array, Indices
from covary.numerics.compiler import compiled, inlined

SQUARED_GAP, MISMATCH, PRODUCT = range(3)


@inlined
def _term(term: int, a: float, b: float) -> float:
    """The compiler lifts the choice out of the loop that calls this."""
    if term == SQUARED_GAP:
        return (b - a) * (b - a)
    return a * b if term == PRODUCT else (1.0 if a != b else 0.0)


@inlined
def _slopes(term: int, a: float, b: float) -> tuple[float, float]:
    """Of a squared gap or a product, in a and in b."""
    return (b, a) if term == PRODUCT else (2 * (a - b), 2 * (b - a))


@compiled
def band_sums(
    A: Array, B: Array, inputs: Indices, terms: Indices, weights: Array,
    start: int, stop: int, triangle: bool, out: Array,
) -> None:  # fmt: skip
    """The sums of A's points start <= i < stop with B's points (from i on, in a triangle)."""
    at = 0
    for i in range(start, stop):
        first = i if triangle else 0
        row = out[at : at + B.shape[1] - first]
        at += len(row)
        for j in range(len(row)):
            row[j] = 0.0
        for k in range(len(inputs)):
            a, b, term, weight = A[inputs[k], i], B[inputs[k], first:], terms[k], weights[k]
            for j in range(len(row)):
                row[j] += weight * _term(term, a, b[j])


@compiled
def abreast_sums(
    A: Array, B: Array, inputs: Indices, terms: Indices, weights: Array, out: Array
) -> None:
    """The sums of all of A's points with all of B's, for each entry of their first axis."""
    size, first = A.shape[2] * B.shape[2], np.int64(0)  # a literal would compile a second copy
    for k in range(len(A)):
        part = out[k * size : (k + 1) * size]
        band_sums(A[k], B[k], inputs, terms, weights[k], first, A.shape[2], np.bool_(False), part)


@compiled
def band_weight_gradient(
    A: Array, B: Array, inputs: Indices, terms: Indices, adjoint: Array,
    start: int, stop: int, triangle: bool, out: Array,
) -> None:  # fmt: skip
    at = 0
    for i in range(start, stop):
        first = i if triangle else 0
        row = adjoint[at : at + B.shape[1] - first]
        at += len(row)
        for k in range(len(inputs)):
            a, b, term, total = A[inputs[k], i], B[inputs[k], first:], terms[k], 0.0
            for j in range(len(row)):
                total += row[j] * _term(term, a, b[j])
            out[k] += total


@compiled
def band_point_gradient(
    A: Array, B: Array, inputs: Indices, terms: Indices, weights: Array, adjoint: Array,
    start: int, stop: int, triangle: bool, by_A: Array, by_B: Array,
) -> None:  # fmt: skip
    at = 0
    for i in range(start, stop):
        first = i if triangle else 0
        row = adjoint[at : at + B.shape[1] - first]
        at += len(row)
        for k in range(len(inputs)):
            a, b, by_b = A[inputs[k], i], B[inputs[k], first:], by_B[inputs[k], first:]
            term, weight, total = terms[k], weights[k], 0.0
            for j in range(len(row) * (term != MISMATCH)):
                in_a, in_b = _slopes(term, a, b[j])
                by_b[j] += weight * row[j] * in_b
                total += weight * row[j] * in_a
            by_A[inputs[k], i] += total


@compiled
def band_gap_products(
    U: Array, V: Array, terms: Indices, values: Array, alphas: Array,
    start: int, stop: int, out: Array,
) -> None:  # fmt: skip
    """out[k, c] gains a triangle's band of the symmetric matrix values · (uₖ − uₖ′)(vₖ − vₖ′),
    times alphas[c]. For a mismatch that product is 1 wherever u differs."""
    at = 0
    for i in range(start, stop):
        row = values[at + 1 : at + U.shape[1] - i]
        at += len(row) + 1
        for k in range(len(terms)):
            u, v, u0, v0 = U[k, i + 1 :], V[k, i + 1 :], U[k, i], V[k, i]
            labels = terms[k] == MISMATCH
            for c in range(len(alphas)):
                later, target = alphas[c, i + 1 :], out[k, c, i + 1 :]
                here, total = alphas[c, i], 0.0
                for j in range(len(row)):
                    gap = _term(MISMATCH, u0, u[j]) if labels else (u[j] - u0) * (v[j] - v0)
                    total += row[j] * gap * later[j]
                    target[j] += row[j] * gap * here
                out[k, c, i] += total


# Many small triangles side by side. A holds `lanes` points for each slot, one from each triangle.
# Diagonal g pairs slot s with slot s + g, which makes it one long run over slots and lanes.


@compiled
def stack_sums(
    A: Array, inputs: Indices, terms: Indices, weights: Array, lanes: int, out: Array
) -> None:
    at = 0
    for shift in range(0, A.shape[1], lanes):
        run = out[at : at + A.shape[1] - shift]
        at += len(run)
        for j in range(len(run)):
            run[j] = 0.0
        for k in range(len(inputs)):
            a, b, term, weight = A[inputs[k]], A[inputs[k], shift:], terms[k], weights[k]
            for j in range(len(run)):
                run[j] += weight * _term(term, a[j], b[j])


@compiled
def stack_weight_gradient(
    A: Array, inputs: Indices, terms: Indices, adjoint: Array, lanes: int, out: Array
) -> None:
    at = 0
    for shift in range(0, A.shape[1], lanes):
        run = adjoint[at : at + A.shape[1] - shift]
        at += len(run)
        for k in range(len(inputs)):
            a, b, term, total = A[inputs[k]], A[inputs[k], shift:], terms[k], 0.0
            for j in range(len(run)):
                total += run[j] * _term(term, a[j], b[j])
            out[k] += total


@compiled
def stack_point_gradient(
    A: Array, inputs: Indices, terms: Indices, weights: Array, adjoint: Array, lanes: int,
    by_A: Array,
) -> None:  # fmt: skip
    at = 0
    for shift in range(0, A.shape[1], lanes):
        run = adjoint[at : at + A.shape[1] - shift]
        at += len(run)
        for k in range(len(inputs)):
            a, b, term, weight = A[inputs[k]], A[inputs[k], shift:], terms[k], weights[k]
            by_a, by_b = by_A[inputs[k]], by_A[inputs[k], shift:]
            count = len(run) * (term != MISMATCH)
            for j in range(count):  # two loops, since by_a and by_b overlap
                by_a[j] += weight * run[j] * _slopes(term, a[j], b[j])[0]
            for j in range(count):
                by_b[j] += weight * run[j] * _slopes(term, a[j], b[j])[1]
