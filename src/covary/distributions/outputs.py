"""A prediction of several outputs for each row."""

from collections.abc import Callable
from typing import Any

import numpy as np

from covary.distributions.base import Distribution
from covary.errors import InputError, choices
from covary.numerics import Array


class Outputs:
    """It reads like a `Distribution` whose arrays have a row for each row and a column for each
    output. `dist["zinc"]` or `dist[0]` is the distribution of one output, and `joint` that of all
    the cells, row by row.
    """

    def __init__(
        self, joint: Distribution, names: tuple[str, ...], one: Callable[[int], Distribution]
    ) -> None:
        self.joint, self.names, self._one = joint, names, one
        self.shape = len(joint) // len(names), len(names)
        self.mean, self.var = joint.mean.reshape(self.shape), joint.var.reshape(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        with np.printoptions(threshold=6, precision=4):
            return f"Outputs({list(self.names)}, mean={self.mean}, std={self.std})"

    def __getitem__(self, output: str | int) -> Distribution:
        if output in self.names:
            return self._one(self.names.index(output))
        if isinstance(output, int | np.integer) and -len(self.names) <= output < len(self.names):
            return self._one(int(output) % len(self.names))
        raise InputError(f"There is no output {output!r}. {choices(output, self.names)}")

    def __iter__(self) -> Any:
        return map(self._one, range(len(self.names)))

    @property
    def std(self) -> Array:
        return np.sqrt(self.var)

    @property
    def cov(self) -> Array:
        """Between all the cells, row by row."""
        return self.joint.cov

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        lower, upper = self.joint.interval(level)
        return lower.reshape(self.shape), upper.reshape(self.shape)

    def quantile(self, q: Any) -> Array:
        return self._by_cell(self.joint.quantile, q, "q")

    def cdf(self, y: Any) -> Array:
        return self._by_cell(self.joint.cdf, y, "y")

    def log_prob(self, y: Any) -> Array:
        """The log density of each cell, taken alone. An empty cell gets an empty answer."""
        return self._by_cell(self.joint.log_prob, y, "y")

    def sample(self, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Joint draws, of shape (n_samples, rows, outputs)."""
        return self.joint.sample(n_samples, random_state).reshape(n_samples, *self.shape)

    def linear(self, A: Any) -> Distribution:
        """The distribution of A @ y.ravel()."""
        return self.joint.linear(A)

    def _by_cell(self, function: Callable[[Array], Array], values: Any, name: str) -> Array:
        if set(self.names) <= set(getattr(values, "columns", ())):
            values = values[list(self.names)]
        try:
            values = np.broadcast_to(np.asarray(values, dtype=float), self.shape)
        except TypeError, ValueError:
            raise InputError(
                f"{name} must be one number, one for each output, or of shape {self.shape}."
            ) from None
        return function(values.ravel()).reshape(self.shape)
