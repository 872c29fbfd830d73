"""Compiled loops between a band's flat values and a symmetric matrix.

They take the transpose of a column-major matrix, whose rows are then contiguous.
"""

from covary.numerics import Array
from covary.numerics.compiler import compiled


@compiled
def unpack(values: Array, noise: Array, start: int, stop: int, out: Array) -> None:
    at = 0
    for i in range(start, stop):
        row, source = out[i, i:], values[at:]
        for j in range(len(row)):
            row[j] = source[j]
        row[0] += noise[i]
        at += len(row)


@compiled
def pack_adjoint(
    U: Array, inverse: Array, start: int, stop: int, out: Array, diagonal: Array
) -> None:
    """(UᵀU − inverse) / 2, with each pair off the diagonal counted twice."""
    at = 0
    for i in range(start, stop):
        source, row = inverse[i, i:], out[at:]
        for j in range(len(source)):
            row[j] = -source[j]
        for k in range(len(U)):
            u, here = U[k, i:], U[k, i]
            for j in range(len(source)):
                row[j] += here * u[j]
        row[0] *= 0.5
        diagonal[i] = row[0]
        at += len(source)


@compiled
def add_product(values: Array, x: Array, start: int, stop: int, out: Array) -> None:
    """Add the band's part of the symmetric matrix, times x, to out."""
    at = 0
    for i in range(start, stop):
        row, later, target = values[at + 1 :], x[i + 1 :], out[i + 1 :]
        here = x[i]
        total = values[at] * here
        for j in range(len(later)):
            total += row[j] * later[j]
            target[j] += row[j] * here
        out[i] += total
        at += len(later) + 1
