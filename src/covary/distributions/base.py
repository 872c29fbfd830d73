"""What every prediction can tell."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from covary.errors import InputError
from covary.numerics import Array
from covary.numerics.memory import require_memory
from covary.numerics.random import generator
from covary.numerics.threads import own_threads


def _numbers(values: Any, name: str) -> Array:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None


class Distribution(ABC):
    """The joint distribution of one value for each row, in the user's units."""

    mean: Array
    var: Array
    whole = False  # whether it takes whole numbers only

    @property
    def std(self) -> Array:
        return np.sqrt(self.var)

    @property
    @abstractmethod
    def cov(self) -> Array:
        """The covariance between the rows."""

    def __len__(self) -> int:
        return len(self.mean)

    def __repr__(self) -> str:
        with np.printoptions(threshold=6, precision=4):
            return f"{type(self).__name__}(mean={self.mean}, std={self.std})"

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """The central interval that holds each value with this probability."""
        if not (isinstance(level, Real) and 0 < level < 1):
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def quantile(self, q: Any) -> Array:
        """For one probability, or one for each row."""
        q = self._per_row(q, "q")
        if not ((q > 0) & (q < 1)).all():
            raise InputError("q must lie between 0 and 1, such as 0.1.")
        return self._quantile(q)

    def cdf(self, y: Any) -> Array:
        """The probability that each row's value is at most y."""
        return self._at(self._cdf, y)

    def log_prob(self, y: Any) -> Array:
        """The log density of each row's value, taken alone."""
        return self._at(self._log_prob, y)

    def sample(self, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Joint draws, of shape (n_samples, rows)."""
        if not isinstance(n_samples, Integral) or n_samples < 1:
            raise InputError(f"n_samples must be a whole number above 0, not {n_samples!r}.")
        require_memory(3.0 * n_samples * len(self), "That many draws", "Ask for fewer at once.")
        with own_threads:
            return self._sample(int(n_samples), generator(random_state))

    def linear(self, A: Any) -> Distribution:
        """The distribution of A @ y: of totals, averages or differences. A vector is one row."""
        A = np.atleast_2d(_numbers(A, "A"))
        if A.ndim != 2 or A.shape[1] != len(self) or not np.isfinite(A).all():
            raise InputError(
                f"A must hold finite numbers in {len(self)} columns, one for each predicted row. "
                f"Its shape is {A.shape}."
            )
        with own_threads:
            return self._linear(A)

    def _at(self, function: Callable[[Array], Array], y: Any) -> Array:
        """An empty value gets an empty answer, and one far in a tail gets the limit."""
        y = self._per_row(y, "y")
        with np.errstate(over="ignore", invalid="ignore"):
            return np.where(np.isnan(y), np.nan, function(y))

    def _per_row(self, values: Any, name: str) -> Array:
        """One value a row. A distribution of one row also takes any number of values."""
        values = _numbers(values, name)
        values = values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
        if values.ndim > 1 or (values.size not in (1, len(self)) and len(self) != 1):
            raise InputError(
                f"{name} must be one number, or one for each of the {len(self)} rows. "
                f"Its shape is {values.shape}."
            )
        return np.broadcast_to(values, np.broadcast_shapes(values.shape, (len(self),)))

    def _bracket(self, q: Array) -> Array:
        """Ends between which the quantile lies, for a mixture that has no use for the quantile."""
        return np.array([self._quantile(q)] * 2)

    @abstractmethod
    def _quantile(self, q: Array) -> Array: ...

    @abstractmethod
    def _cdf(self, y: Array) -> Array: ...

    @abstractmethod
    def _log_prob(self, y: Array) -> Array: ...

    @abstractmethod
    def _sample(self, count: int, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def _linear(self, A: Array) -> Distribution: ...
