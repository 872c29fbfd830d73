"""A season as a few harmonics whose variances fall by a power law.

Unlike `Periodic` it keeps a fixed size of state, has no harmonics that the steps cannot resolve,
and allows a sharp peak such as December's. It serves the state-space solver only.
"""

from typing import Any

import numpy as np

from covary.kernels.base import CATALOGUE, ColumnKernel
from covary.numerics import Array
from covary.parameters import parameter
from covary.solvers.statespace.features import Features
from covary.solvers.statespace.terms import FEATURES


class Seasonal(ColumnKernel):
    """Σⱼ wⱼ cos(2πj (t − t′)/period) over the `harmonics` j, with wⱼ ∝ j^−decay summing to 1."""

    harmonics: tuple[int, ...] = (1,)
    period: Any = parameter()
    decay: Any = parameter()


def waves(times: Array, period: float, harmonics: tuple[int, ...]) -> Array:
    """The cosines and the sines, of shape (2, harmonics, times)."""
    turn = np.exp(np.fmod(times, period) * (2j * np.pi / period))
    powers = np.cumprod(np.broadcast_to(turn, (max(harmonics), len(turn))), axis=0)
    chosen = powers[np.array(harmonics) - 1]
    return np.array([chosen.real, chosen.imag])


class Waves(Features):
    def __init__(self, kernel: Any, tolerance: float) -> None:
        super().__init__(kernel, tolerance)
        self.orders = np.array(kernel.harmonics, dtype=float)
        self.count = 2 * len(self.orders)
        self.weights = self.orders**-kernel.decay
        self.weights /= self.weights.sum()

    def fill(self, times: Array, table: Array) -> None:
        both = waves(times, self.kernel.period, self.kernel.harmonics)
        table[:] = (both * np.sqrt(self.weights)[:, None]).reshape(table.shape)

    def pull_back(
        self, elapsed: Array, table: Array, adjoint: Array, by_times: Array
    ) -> dict[str, float]:
        (cos, sin), (by_cos, by_sin) = np.split(table, 2), np.split(adjoint, 2)
        by_time = (2 * np.pi / self.kernel.period) * self.orders @ (by_sin * cos - by_cos * sin)
        by_times += by_time
        logs = np.log(self.orders)
        by_log_amplitude = np.einsum("ij,ij->i", adjoint, table).reshape(2, -1).sum(axis=0)
        return {
            "period": -(by_time @ elapsed) / self.kernel.period,
            "decay": 0.5 * by_log_amplitude @ (self.weights @ logs - logs),
        }


del CATALOGUE["Seasonal"]
FEATURES[Seasonal] = Waves
