"""Compiled loops over pairs of points. Points are the columns of A and B, one row an input.

Every built-in kernel is a function of a weighted sum, over inputs, of one of three terms.
Differences are taken before they are scaled, so timestamps and map coordinates keep their digits.
"""

from covary.numerics import Array, Indices
from covary.numerics.compiler import compiled

SQUARED_GAP, MISMATCH, PRODUCT = range(3)


@compiled
def band_sums(
    A: Array, B: Array, inputs: Indices, terms: Indices, weights: Array,
    start: int, stop: int, triangle: bool, out: Array,
) -> None:  # fmt: skip
    """The sums of A's points start <= i < stop with B's points (from i on, in a triangle)."""
    at = 0
    for i in range(start, stop):
        first = i if triangle else 0
        count = B.shape[1] - first
        row = out[at : at + count]
        at += count
        for j in range(count):
            row[j] = 0.0
        for k in range(len(inputs)):
            a, b, weight = A[inputs[k], i], B[inputs[k], first:], weights[k]
            if terms[k] == SQUARED_GAP:
                for j in range(count):
                    row[j] += weight * ((b[j] - a) * (b[j] - a))
            elif terms[k] == MISMATCH:
                for j in range(count):
                    row[j] += weight if b[j] != a else 0.0
            else:
                for j in range(count):
                    row[j] += weight * a * b[j]


@compiled
def band_weight_gradient(
    A: Array, B: Array, inputs: Indices, terms: Indices, adjoint: Array,
    start: int, stop: int, triangle: bool, out: Array,
) -> None:  # fmt: skip
    at = 0
    for i in range(start, stop):
        first = i if triangle else 0
        count = B.shape[1] - first
        row = adjoint[at : at + count]
        at += count
        for k in range(len(inputs)):
            a, b, total = A[inputs[k], i], B[inputs[k], first:], 0.0
            if terms[k] == SQUARED_GAP:
                for j in range(count):
                    total += row[j] * ((b[j] - a) * (b[j] - a))
            elif terms[k] == MISMATCH:
                for j in range(count):
                    total += row[j] if b[j] != a else 0.0
            else:
                for j in range(count):
                    total += row[j] * a * b[j]
            out[k] += total


@compiled
def band_point_gradient(
    A: Array, B: Array, inputs: Indices, terms: Indices, weights: Array, adjoint: Array,
    start: int, stop: int, triangle: bool, by_A: Array, by_B: Array,
) -> None:  # fmt: skip
    at = 0
    for i in range(start, stop):
        first = i if triangle else 0
        count = B.shape[1] - first
        row = adjoint[at : at + count]
        at += count
        for k in range(len(inputs)):
            a, b, by_b = A[inputs[k], i], B[inputs[k], first:], by_B[inputs[k], first:]
            weight, total = weights[k], 0.0
            if terms[k] == SQUARED_GAP:
                for j in range(count):
                    pull = 2 * weight * row[j] * (b[j] - a)
                    by_b[j] += pull
                    total -= pull
            elif terms[k] == PRODUCT:
                for j in range(count):
                    by_b[j] += weight * row[j] * a
                    total += weight * row[j] * b[j]
            by_A[inputs[k], i] += total
