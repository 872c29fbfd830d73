"""Between the rows as they were given and the rows in order of time."""

from dataclasses import dataclass

import numpy as np

from covary.numerics import Array, Indices


@dataclass(frozen=True, eq=False)
class Order:
    """It acts on an array's last axis. Rows that were sorted have no `indices`, and no copy."""

    indices: Indices | None = None

    def of(self, times: Array) -> "Order":
        """The order of these times: this one if it holds, which is far cheaper than a sort."""
        if _is_sorted(times):
            return Order()
        fits = self.indices is not None and len(self.indices) == len(times)
        return (
            self if fits and _is_sorted(self.sort(times)) else Order(times.argsort(kind="stable"))
        )

    def sort(self, values: Array) -> Array:
        return values if self.indices is None else values.take(self.indices, axis=-1)

    def restore(self, values: Array) -> Array:
        if self.indices is None:
            return values
        out = np.empty_like(values)
        out[..., self.indices] = values
        return out


def _is_sorted(times: Array) -> bool:
    return bool((times[1:] >= times[:-1]).all())
