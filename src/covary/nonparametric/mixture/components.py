"""Weighted components, and their densities at rows that may have empty cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from covary.nonparametric.mixture.rows import Rows
from covary.numerics import LOG_2PI, Array, Indices
from covary.numerics.threads import blocks, parallel_map

_FLOATS_A_BLOCK = 2**17


class Gaps(NamedTuple):
    """The rows that lack the same number of cells."""

    rows: Indices
    columns: Indices  # rows × gaps
    covariance: Array  # components × rows × gaps × gaps, given the other cells


class Evaluation(NamedTuple):
    log_terms: Array  # components × rows: the log of weight times density
    offsets: Array  # components × columns × rows: from the mean, with gaps at their best guess
    gaps: list[Gaps]


@dataclass(frozen=True)
class Components:
    """Each is a Student t, or a normal if `dof` is infinite, times independent categories."""

    log_weight: Array
    mean: Array
    precision: Array
    dof: Array
    log_levels: Array

    @classmethod
    def join(cls, parts: Sequence[Components]) -> Components:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.log_weight)

    @cached_property
    def _root(self) -> Array:
        return np.ascontiguousarray(np.linalg.cholesky(self.precision).mT)

    @cached_property
    def _log_heights(self) -> Array:
        """Components × the number of cells that a row has: the constant factors."""
        cells, dof = np.arange(self.mean.shape[1] + 1), self.dof[:, None]
        shared = self.log_weight + np.log(np.einsum("kii->ki", self._root)).sum(axis=1)
        if np.isinf(dof).all():
            return shared[:, None] - cells / 2 * LOG_2PI
        heights = gammaln((dof + cells) / 2) - gammaln(dof / 2) - cells / 2 * np.log(np.pi * dof)
        return shared[:, None] + heights

    def evaluate(self, rows: Rows) -> Evaluation:
        """Empty cells are integrated out. For a block of rows: see `in_blocks`."""
        offsets = np.ascontiguousarray(rows.numbers.T) - self.mean[:, :, None]
        gaps = self._fill(offsets, np.isnan(rows.numbers))
        white = self._root @ offsets
        distance = np.einsum("kir,kir->kr", white, white)
        cells = np.full(rows.size if gaps else 1, self.mean.shape[1])
        for gap in gaps:
            cells[gap.rows] -= gap.columns.shape[1]
        if np.isinf(self.dof).all():
            terms = self._log_heights[:, cells] - distance / 2
        else:
            dof = self.dof[:, None]
            terms = self._log_heights[:, cells] - (dof + cells) / 2 * np.log1p(distance / dof)
        for gap in gaps:
            terms[:, gap.rows] += np.linalg.slogdet(gap.covariance)[1] / 2
        for codes in rows.codes.T:
            terms += self.log_levels[:, codes] * (codes >= 0)
        return Evaluation(terms, offsets, gaps)

    def _fill(self, offsets: Array, empty: np.ndarray) -> list[Gaps]:
        if not empty.any():
            return []
        offsets[:, empty.T] = 0
        pull, counts, gaps = self.precision @ offsets, empty.sum(axis=1), []
        for count in np.unique(counts[counts > 0]):
            rows = np.flatnonzero(counts == count)
            at = np.nonzero(empty[rows])[1].reshape(-1, count)
            corner = self.precision[:, at[:, :, None], at[:, None]]
            covariance: Any = 1 / corner if count == 1 else np.linalg.inv(corner)
            pulled = pull[:, at, rows[:, None]]
            offsets[:, at, rows[:, None]] = -np.einsum("krij,krj->kri", covariance, pulled)
            gaps.append(Gaps(rows, at, covariance))
        return gaps

    def blocks(self, rows: Rows) -> list[slice]:
        """Few enough rows at a time for their offsets to stay in cache."""
        floats = len(self) * (self.mean.shape[1] + 1)
        return blocks(rows.size, max(_FLOATS_A_BLOCK // floats, 16))

    def in_blocks(self, rows: Rows, function: Callable[[Array], Array | Indices]) -> Any:
        """A function of the log terms, joined along its last axis."""
        parts = parallel_map(
            lambda block: function(self.evaluate(rows.take(block)).log_terms), self.blocks(rows)
        )
        return np.concatenate(parts, axis=-1)

    def log_density(self, rows: Rows) -> Array:
        return self.in_blocks(rows, lambda terms: normalised(terms)[1])

    def shares(self, rows: Rows) -> Array:
        """Components × rows."""
        return self.in_blocks(rows, lambda terms: normalised(terms)[0])

    def likeliest(self, rows: Rows) -> Indices:
        return self.in_blocks(rows, lambda terms: terms.argmax(axis=0))


def normalised(log_terms: Array) -> tuple[Array, Array]:
    """Each component's share of each row, and the log of the total."""
    top = log_terms.max(axis=0)
    shares = np.exp(np.maximum(log_terms - top, -200))  # subnormal numbers are slow
    total = shares.sum(axis=0)
    shares /= total
    return shares, top + np.log(total)
