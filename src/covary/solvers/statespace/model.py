"""A kernel as one linear system: where its terms sit in the state, and in the table."""

import math
from functools import partial
from typing import Any

import numpy as np

from covary.kernels import Kernel
from covary.numerics import Array
from covary.solvers.statespace.filter_loops import ONE, Structure
from covary.solvers.statespace.processes import Links
from covary.solvers.statespace.terms import expand
from covary.solvers.statespace.tracing import LANES, traced, workspace_length

_MOST_UNROLLED = 8


class Model:
    gated = False  # whether every weight in h has a row of its own in the table

    def __init__(self, kernel: Kernel, tolerance: float, unroll: bool = True) -> None:
        self.kernel, self.tolerance, self.unroll = kernel, tolerance, unroll
        self.terms, self.column = expand(kernel, tolerance)
        A: Links = []
        Q: Links = []
        h: Links = []
        self.places: list[tuple[slice, slice]] = []  # of each term's process and features
        state, self.entries = 0, ONE + 1
        for term in self.terms:
            transition, disturbance = term.process.transition(), term.process.disturbance()
            start = self.entries
            middle = start + 1 + disturbance[-1][2]
            self.entries = middle + max(term.features.count, self.gated)
            self.places.append((slice(start, middle), slice(middle, self.entries)))
            for feature in range(middle, self.entries) or [ONE]:
                A += [(state + i, state + j, start + entry) for i, j, entry in transition]
                Q += [(state + i, state + j, start + entry) for i, j, entry in disturbance]
                h.append((state, 0, feature))
                state += term.process.size
        self.links = [np.array(part, dtype=np.int64) for part in (A, Q, h)]
        offsets = [j - i for i, j, _ in A]
        diagonals = range(min(offsets), max(offsets) + 1)
        if unroll and state <= _MOST_UNROLLED:
            self.size = state
            self.structure = Structure(diagonals, state, (tuple(A), tuple(Q), tuple(h)))
        else:
            self.size, self.structure = -(-state // LANES) * LANES, Structure(diagonals)

    def variance(self, times: Array) -> float:
        """The prior variance, at whichever end of these sorted times it is the greater."""
        table = self.table(times[[0, -1]], np.full(2, np.inf))
        return sum(
            term.variance * ((table[features] ** 2).sum(axis=0).max() if term.features.count else 1)
            for term, (_, features) in zip(self.terms, self.places, strict=True)
        )

    def table(self, times: Array, steps: Array) -> Array:
        table = np.empty((self.entries, len(times)))
        if not self.structure.size:
            table[ONE] = 1.0
        for term, (process, features) in zip(self.terms, self.places, strict=True):
            term.process.fill(steps, table[process])
            term.features.fill(times, table[features])
        return table

    def pull_back(
        self, elapsed: Array, steps: Array, table: Array, adjoint: Array, by_kernel: Array
    ) -> tuple[Array, Array]:
        """Add to the gradient for the kernel's values, and return those for times and steps."""
        by_times, by_steps = np.zeros((2, len(steps)))
        for term, (process, features) in zip(self.terms, self.places, strict=True):
            term.add_gradient(
                *term.process.pull_back(steps, table[process], adjoint[process], by_steps),
                term.features.pull_back(elapsed, table[features], adjoint[features], by_times),
                by_kernel,
            )
        return by_times, by_steps

    def loop(self, recursion: Any, keep: int, table: Array) -> Any:
        """A recursion of `filter_loops`, which then takes its arguments from the matrix on."""
        workspace = aligned(0 if self.structure.size else workspace_length(self.size))
        workspace[:] = 0.0
        return partial(traced(recursion, self.structure, keep), workspace, table, *self.links)


class PartialModel(Model):
    """At the sorted times `seen` only the `chosen` terms are observed. The state is the same."""

    gated = True

    def __init__(self, whole: Model, chosen: list[int], seen: Array) -> None:
        super().__init__(whole.kernel, whole.tolerance, whole.unroll)
        self.chosen, self.seen = chosen, seen

    def table(self, times: Array, steps: Array) -> Array:
        table = super().table(times, steps)
        hidden = self.seen.take(np.searchsorted(self.seen, times), mode="clip") == times
        for k, (term, (_, features)) in enumerate(zip(self.terms, self.places, strict=True)):
            if not term.features.count:
                table[features] = 1.0
            if k not in self.chosen:
                table[features, hidden] = 0.0
        return table


def aligned(*shape: int) -> Array:
    """An empty array whose vectors do not straddle cache lines."""
    if not (length := math.prod(shape)):
        return np.empty(shape)
    block = np.empty(length + LANES)
    start = -block.ctypes.data // 8 % LANES
    return block[start : start + length].reshape(shape)
