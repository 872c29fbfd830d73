"""Stationary Markov processes, whose first state is the function's value.

Each fills its rows of the table for given time steps, and pulls an adjoint of those rows back to
its kernel's parameters by name. The step to the first row is infinite: Q is then the prior.
"""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.polynomial import polynomial

from covary.kernels.oscillator import damped_waves, damping_slopes
from covary.numerics import Array
from covary.solvers.statespace.matern_loops import matern_loops

Links = list[tuple[int, int, int]]  # a matrix's row and column, and the table's entry for them


class Process:
    """One value that never changes, and the contract of the others."""

    size = 1

    def __init__(self, kernel: Any, variance: float) -> None:
        self.kernel, self.variance = kernel, variance

    def transition(self) -> Links:
        return [(i, j, j - i) for i, j in combinations_with_replacement(range(self.size), 2)]

    def disturbance(self) -> Links:
        start = 1 + max(entry for _, _, entry in self.transition())
        upper = enumerate(combinations_with_replacement(range(self.size), 2), start)
        return sorted({(*at, entry) for entry, (i, j) in upper for at in [(i, j), (j, i)]})

    def fill(self, steps: Array, table: Array) -> None:
        table[0], table[1] = 1.0, self.variance * np.isinf(steps)

    def pull_back(
        self, steps: Array, table: Array, adjoint: Array, by_steps: Array
    ) -> tuple[float, dict[str, float]]:
        """The gradient for the log of the variance, and those for the other parameters."""
        return adjoint[1] @ table[1], {}


class MaternProcess(Process):
    def __init__(self, kernel: Any, variance: float) -> None:
        super().__init__(kernel, variance)
        self.size = round(kernel.nu + 0.5)
        self.lengthscale = np.asarray(kernel.lengthscale).item()
        self.rate = (2 * kernel.nu) ** 0.5 / self.lengthscale

    def fill(self, steps: Array, table: Array) -> None:
        matern_loops(self.size)[0](steps, self.rate, self.variance, table)

    def pull_back(
        self, steps: Array, table: Array, adjoint: Array, by_steps: Array
    ) -> tuple[float, dict[str, float]]:
        loop = matern_loops(self.size)[1]
        by_rate, by_variance = loop(steps, self.rate, self.variance, table, adjoint, by_steps)
        return by_variance, {"lengthscale": -by_rate / self.lengthscale}


class OscillatorProcess(Process):
    """The state is (f, f′/ω), so that Q is the variance times I − A Aᵀ."""

    size = 2

    def __init__(self, kernel: Any, variance: float) -> None:
        super().__init__(kernel, variance)
        self.rate, self.damping = 2 * np.pi / kernel.period, 0.5 / kernel.quality

    def transition(self) -> Links:
        return [(0, 0, 0), (0, 1, 1), (1, 0, 2), (1, 1, 3)]

    def _angles(self, steps: Array) -> Array:
        """Bounded where all has decayed to zero."""
        return np.minimum(self.rate * steps, 2e3 * (self.damping + 1 / self.damping))

    def _matrix(self, C: Array, S: Array) -> Array:
        return np.array([C + self.damping * S, S, -S, C - self.damping * S])

    def fill(self, steps: Array, table: Array) -> None:
        x, damping = self._angles(steps), self.damping
        C, S = damped_waves(x, damping)
        table[:4] = self._matrix(C, S)
        first = 1 - table[0] ** 2 - S * S
        # That cancels on a short step. It is also 4ζ ∫ S², and S has a Taylor series.
        short, taylor = np.flatnonzero(x * (1 + 2 * damping) < 0.1), [0.0, 1.0]
        for n in range(2, 11):
            taylor.append(-(2 * damping * taylor[-1] + taylor[-2] / (n - 1)) / n)
        integral = np.convolve(taylor, taylor)[2:12] / np.arange(3, 13)
        u = x[short]
        first[short] = 4 * damping * u * u * u * polynomial.polyval(u, integral)
        table[4:] = first, 2 * damping * S * S, first + 4 * damping * C * S
        table[4:] *= self.variance

    def pull_back(
        self, steps: Array, table: Array, adjoint: Array, by_steps: Array
    ) -> tuple[float, dict[str, float]]:
        x, damping = self._angles(steps), self.damping
        a, S, _, b = table[:4]
        C = 0.5 * (a + b)
        by_A, (by_first, by_cross, by_second) = adjoint[:4], self.variance * adjoint[4:]
        by_S = by_A[1] - by_A[2]
        by_x = b * by_S - S * by_A[0] - (S + 2 * damping * b) * by_A[3]
        by_x += 4 * damping * (by_first * S * S + by_cross * S * b + by_second * b * b)
        by_steps += self.rate * by_x
        dC, dS = damping_slopes(x, damping, C, S)
        da, db = dC + S + damping * dS, dC - S - damping * dS
        by_damping = (
            (by_A[0] - 2 * a * by_first) @ da
            + (by_A[3] - 2 * b * by_second) @ db
            + (by_S + 2 * S * (2 * damping * by_cross - by_first - by_second)) @ dS
            + 2 * by_cross @ (S * S)
        )
        return float(np.vdot(adjoint[4:], table[4:])), {
            "period": -(by_x @ x) / self.kernel.period,
            "quality": -by_damping * damping / self.kernel.quality,
        }
