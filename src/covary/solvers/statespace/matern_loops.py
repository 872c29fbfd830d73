"""The steps of a Matérn process with ν = size − ½, as vector loops.

With time x in units of ℓ/√(2ν), state k is (d/dx + 1)ᵏ f. The transition is then triangular, with
aₖ = e⁻ˣ xᵏ/k! on its kth diagonal. Q's entry (i, j) is a multiple of ∫ aₚ₋ᵢ aₚ₋ⱼ dx, with
p = size − 1: an incomplete gamma function of order 2p − i − j. Unlike P∞ − A P∞ Aᵀ, that keeps its
digits however short the step. A table has the aₖ, then Q's upper triangle by rows.
"""

from collections.abc import Callable
from functools import cache
from math import comb, factorial

import numpy as np

from covary.numerics import Array
from covary.numerics.compiler import compiled
from covary.numerics.vector_maths import decay

_FAR = 350.0  # a step that forgets everything, but leaves e⁻²ˣ a normal float


@cache
def matern_loops(size: int) -> tuple[Callable[..., None], Callable[..., tuple[float, float]]]:
    p, top = size - 1, 2 * size - 1
    pairs = [(p - i, p - j) for i in range(size) for j in range(i, size)]
    first, second = np.array(pairs).T.copy()
    strength = 2**top / comb(2 * p, p)  # of the white noise that gives a variance of 1
    limits = np.array([strength * comb(i + j, i) / 2 ** (i + j + 1) for i, j in pairs])
    inverse_factorials = np.array([1 / factorial(k) for k in range(top + 16)])
    count = len(pairs)

    def fill(steps: Array, rate: float, variance: float, table: Array) -> None:
        for k in range(len(steps)):
            x = min(rate * steps[k], _FAR)
            e, u = decay(x), 2 * x
            a = (e, e * x, 0.5 * e * x * x)
            # e⁻ᵘ uⁿ/n!. The incomplete gamma function of order m is their sum over n > m.
            poisson = (
                e * e,
                2 * e * a[1],
                4 * e * a[2],
                8 / 3 * a[1] * a[2],
                8 / 3 * a[2] ** 2,
            )
            series, rest = 0.0, 1.0
            for n in range(16):
                series = series * u + inverse_factorials[top + 15 - n]
            for n in range(top):
                series, rest = series * u, rest - poisson[n]
            tail = series * e * e if u < 1 else rest
            for n in range(size):
                table[n, k] = a[n]
            for n in range(count):
                gamma = tail
                for order in range(top):
                    gamma += poisson[order] if order > first[n] + second[n] else 0.0
                table[size + n, k] = variance * limits[n] * gamma

    def pull_back(
        steps: Array, rate: float, variance: float, table: Array, adjoint: Array, by_steps: Array
    ) -> tuple[float, float]:
        """The gradients for the logarithms of the rate and the variance."""
        by_rate = by_variance = 0.0
        for k in range(len(steps)):
            by_x = -adjoint[0, k] * table[0, k]
            for n in range(1, size):
                by_x += adjoint[n, k] * (table[n - 1, k] - table[n, k])
            for n in range(count):
                slope = variance * strength * table[first[n], k] * table[second[n], k]
                by_x += adjoint[size + n, k] * slope
                by_variance += adjoint[size + n, k] * table[size + n, k]
            by_rate += by_x * min(rate * steps[k], _FAR)
            by_steps[k] += by_x * rate
        return by_rate, by_variance

    for loop in (fill, pull_back):
        loop.__qualname__ = f"{loop.__name__}_{size}"
    return compiled(fill), compiled(pull_back)
