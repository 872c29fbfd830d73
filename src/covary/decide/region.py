"""Where trials may go: a space, its known constraints, and perhaps a finite pool."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from covary.decide.constraints import Constraints
from covary.decide.space import Space
from covary.errors import InputError, listing
from covary.numerics import Array, Mask
from covary.numerics.memory import require_memory

_MOST_LISTED = 4096  # so few rows are all scored, which is exact
_MOST_SIFTED, _MOST_CELLS = 200_000, 10_000_000
_SLACK = 0.01  # a past run that misses a constraint by this share was only rounded


class Exhausted(InputError):
    """Every allowed setting has been tried, or is being tried."""


class Region:
    def __init__(self, space: Space, constraints: Sequence[Any], candidates: Array | None) -> None:
        self.space, self.constraints = space, Constraints(constraints, space)
        self.candidates, self.pool = candidates, None
        if candidates is not None:
            first = np.sort(np.unique(candidates, axis=0, return_index=True)[1])
            self.pool = candidates[first][self.allows(candidates[first], 1e-9)]
        elif space.count <= (_MOST_SIFTED if self.constraints else _MOST_LISTED):
            grid = space.grid()
            allowed = grid[self.constraints.hold(grid)]
            self.pool = allowed if len(allowed) <= _MOST_LISTED else None
        if self.pool is not None and not len(self.pool):
            raise self._empty()

    def allows(self, rows: Array, slack: float = _SLACK) -> Mask:
        inside = np.asarray(((rows >= self.space.low) & (rows <= self.space.high)).all(axis=1))
        inside[inside] = self.constraints.hold(rows[inside], slack)
        return inside

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """About so many allowed rows, spread widely."""
        space, constraints = self.space, self.constraints
        for size in (count, 10 * count, min(_MOST_SIFTED, _MOST_CELLS // len(space))):
            require_memory(5.0 * size * len(space), "This search", "Use fewer settings.")
            points = rng.random((size, len(space)))
            rows = space.rows(points)
            rows = rows[constraints.hold(rows)]
            if len(rows) < count // 4 and constraints.comparisons:
                # Repairs end on the region's faces, and their blends lie within it.
                faces = constraints.placed(points[: 20 * count])[:count]
                if len(faces):
                    picks = space.points(faces)[rng.integers(len(faces), size=(count // 2, 3))]
                    blends = (rng.dirichlet(np.ones(3), len(picks))[:, None] @ picks)[:, 0]
                    rows = np.vstack([rows, faces[: count // 2], constraints.placed(blends)])
            if len(rows) >= (count // 16 if size == count else 1):
                return rows[:count]
        raise self._empty()

    def _empty(self) -> InputError:
        rules = [getattr(rule, "__name__", rule) for rule in self.constraints.given]
        what = "setting was found" if self.candidates is None else "candidate is"
        meeting = f" that meets {listing(rules)}" * bool(rules)
        return InputError(
            f"No {what} within the bounds{meeting}. Loosen the bounds or the constraints. Give an "
            "equality as text, such as 'a + b == 1'."
        )


def among(rows: Array, others: Array) -> Mask:
    """Which of the rows are also among the others."""

    def keys(rows: Array) -> np.ndarray:
        return np.ascontiguousarray(rows + 0.0).view(f"V{8 * rows.shape[1]}").ravel()

    found = np.isin(rows[:, 0], others[:, 0])
    if found.any():
        found[found] = np.isin(keys(rows[found]), keys(others))
    return found
