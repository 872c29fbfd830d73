"""Between the rows as they were given and the rows in order of time."""

from dataclasses import dataclass

import numpy as np

from covary.numerics import Array, Indices


@dataclass(frozen=True, eq=False)
class Order:
    """It acts on an array's last axis. Rows that were sorted have no `indices`, and no copy."""

    indices: Indices | None = None

    def of(self, times: Array) -> tuple[Order, Array]:
        """The order of these times, and the times in it. This one is tried before a sort."""
        if _is_sorted(times):
            return Order(), times
        fits = self.indices is not None and len(self.indices) == len(times)
        if fits and _is_sorted(ordered := self.sort(times)):
            return self, ordered
        order = Order(times.argsort())
        ordered = order.sort(times)
        tied = (ordered[1:] == ordered[:-1]).any()  # only then is the slower, stable sort needed
        return Order(times.argsort(kind="stable")) if tied else order, ordered

    def sort(self, values: Array) -> Array:
        if self.indices is None or (values == values[..., :1]).all():
            return values
        return values.take(self.indices, axis=-1)

    def restore(self, values: Array) -> Array:
        if self.indices is None:
            return values
        out = np.empty_like(values)
        out[..., self.indices] = values
        return out


def _is_sorted(times: Array) -> bool:
    return bool((times[1:] >= times[:-1]).all())
