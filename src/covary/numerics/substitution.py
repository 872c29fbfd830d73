"""Triangular solves for a few vectors. BLAS would spend longer on the call, and on packing L.

They take the transpose of a column-major L, and overwrite each row of `vectors`.
"""

from covary.numerics import Array
from covary.numerics.compiler import compiled

FEW = 4  # vectors


@compiled
def forward(factor: Array, vectors: Array) -> None:
    """x becomes L⁻¹x."""
    for i in range(len(factor)):
        column = factor[i, i + 1 :]
        for k in range(len(vectors)):
            here, later = vectors[k, i] / factor[i, i], vectors[k, i + 1 :]
            vectors[k, i] = here
            for j in range(len(column)):
                later[j] -= here * column[j]


@compiled
def backward(factor: Array, vectors: Array) -> None:
    """x becomes L⁻ᵀx."""
    for i in range(len(factor) - 1, -1, -1):
        column = factor[i, i + 1 :]
        for k in range(len(vectors)):
            total, later = 0.0, vectors[k, i + 1 :]
            for j in range(len(column)):
                total += later[j] * column[j]
            vectors[k, i] = (vectors[k, i] - total) / factor[i, i]
