"""Kernels of the form Σⱼ φⱼ(t) φⱼ(t′). Times a process, each φⱼ weighs its own copy of it.

The cycles of a periodic term thus stay out of the transition, which keeps its narrow band.
"""

from typing import Any

import numpy as np
from scipy.special import ive

from covary.numerics import Array

MOST_HARMONICS = 64


def shortest_lengthscale(tolerance: float) -> float:
    """That of a periodic term, centred or not, which `MOST_HARMONICS` can still represent."""
    lengthscales = np.geomspace(2, 0.02, 400)
    enough = 2 * ive(MOST_HARMONICS + 1, lengthscales**-2) < tolerance / 20
    return float(lengthscales[enough][-1])


class Features:
    """φ = 1, which needs no rows in the table, and the contract of the others."""

    count = 0
    error = 0.0  # the most by which the correlation differs from the kernel's

    def __init__(self, kernel: Any, tolerance: float) -> None:
        self.kernel = kernel

    def fill(self, times: Array, table: Array) -> None:
        pass

    def pull_back(
        self, elapsed: Array, table: Array, adjoint: Array, by_times: Array
    ) -> dict[str, float]:
        """The gradients for the parameters. `elapsed` is the time since any fixed origin."""
        return {}


class Line(Features):
    count = 1

    def fill(self, times: Array, table: Array) -> None:
        table[0] = times - np.asarray(getattr(self.kernel, "origin", None) or 0.0)

    def pull_back(
        self, elapsed: Array, table: Array, adjoint: Array, by_times: Array
    ) -> dict[str, float]:
        by_times += adjoint[0]
        return {}


class Harmonics(Features):
    """exp(z cos θ − z) = e⁻ᶻ (I₀(z) + 2 Σⱼ Iⱼ(z) cos jθ), with z = 1/ℓ² (Solin & Särkkä 2014).

    A harmonic fades out as its weight falls from the tolerance to a tenth of that, so the
    evidence and its gradient are continuous in ℓ. The rows are 1, the cosines, then the sines.
    """

    def __init__(self, kernel: Any, tolerance: float) -> None:
        super().__init__(kernel, tolerance)
        self.period = np.asarray(kernel.period).item()
        lengthscale = np.asarray(kernel.lengthscale).item()
        z, j = max(lengthscale, 1e-4) ** -2.0, np.arange(MOST_HARMONICS + 2)
        bessel = ive(np.arange(len(j) + 1), z)
        weights = np.where(j, 2, 1) * bessel[:-1]
        j = j[: 1 + np.count_nonzero(weights[1:] > tolerance / 10)]
        rise = np.where(j, np.minimum(np.log10(weights[j] * 10 / tolerance), 1), 1)
        fade = rise * rise * (3 - 2 * rise)
        self.amplitudes = np.sqrt(weights[j]) * fade
        by_log_weight = 0.5 + 6 * (1 - rise) / (rise * (3 - 2 * rise) * np.log(10))
        by_log_z = z * (bessel[j + 1] / bessel[j] - 1) + j
        self.slopes = by_log_weight * by_log_z * (-2 / lengthscale)  # of log amplitudes, in ℓ
        self.harmonics, self.count = len(j) - 1, 2 * len(j) - 1
        self.error = max(1 - self.amplitudes @ self.amplitudes, 0.0)

    def fill(self, times: Array, table: Array) -> None:
        turn = np.exp(np.fmod(times, self.period) * (2j * np.pi / self.period))  # fmod is exact
        waves = np.cumprod(np.broadcast_to(turn, (self.harmonics, len(turn))), axis=0)
        table[0] = self.amplitudes[0]
        for rows, part in zip(self._halves(table), (waves.real, waves.imag), strict=True):
            np.multiply(part, self.amplitudes[1:, None], out=rows)

    def _halves(self, table: Array) -> tuple[Array, Array]:
        return table[1 : 1 + self.harmonics], table[1 + self.harmonics :]

    def pull_back(
        self, elapsed: Array, table: Array, adjoint: Array, by_times: Array
    ) -> dict[str, float]:
        (cos, sin), (by_cos, by_sin) = self._halves(table), self._halves(adjoint)
        frequencies = np.arange(1, 1 + self.harmonics) * (2 * np.pi / self.period)
        by_time = frequencies @ (by_sin * cos - by_cos * sin)
        by_times += by_time
        slopes = np.concatenate([self.slopes, self.slopes[1:]])
        return {
            "period": -(by_time @ elapsed) / self.period,
            "lengthscale": slopes @ np.einsum("ij,ij->i", adjoint, table),
        }


class CentredHarmonics(Harmonics):
    """The same without the constant, and scaled back up to a variance of 1."""

    def __init__(self, kernel: Any, tolerance: float) -> None:
        mean, slope = kernel.removed
        super().__init__(kernel, tolerance * (1 - mean))
        self.amplitudes = np.r_[0.0, self.amplitudes[1:] / np.sqrt(1 - mean)]
        self.slopes += 0.5 * slope / (1 - mean)
        self.error /= 1 - mean
