"""The covariance between several outputs (Álvarez, Rosasco & Lawrence 2012)."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from covary.errors import InputError
from covary.kernels.base import OnColumns, Pullback
from covary.kernels.columns import Columns, Scales
from covary.kernels.geometry import Axes, Axis
from covary.kernels.layouts import Layout, PointGradients
from covary.kernels.pairs import pairs_of
from covary.numerics import Array
from covary.parameters import Guess, parameter

MOST_OUTPUTS = 100
_ANCHORS = 300


class Coregion(OnColumns):
    """A learned covariance matrix between the labels of one column. Multiply it by a kernel.

    Each label has a `variance`, and `rank` `loadings` on factors that all share. The correlations
    are those of W Wᵀ + I with W = sinh(loadings), so at rank 1 they are tanh(lᵢ) tanh(lⱼ).
    Labels are a category's levels in sorted order, or the numbers from 0.

    >>> Coregion(variance=[1, 4], loadings=np.arctanh([0.9, -0.5]))([0, 1]).round(2)
    array([[ 1. , -0.9],
           [-0.9,  4. ]])
    """

    outputs: Any = None
    rank: Any = None
    loadings: Any = parameter(kw_only=True, positive=False, per_column=True)
    variance: Any = parameter(kw_only=True, per_column=True)
    column_count = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("outputs", "rank"):
            value = getattr(self, name)
            if value is not None and not (
                isinstance(value, Integral) and 0 < int(value) <= MOST_OUTPUTS
            ):
                raise InputError(
                    f"{name} must be a whole number from 1 to {MOST_OUTPUTS}, not {value!r}."
                )
            self.__dict__[name] = value and int(value)

    def suitable_columns(self, table: Columns) -> list[int]:
        return np.flatnonzero(table.categorical).tolist() or super().suitable_columns(table)

    def bind(self, table: Columns) -> Self:
        bound = super().bind(table)
        listed = np.ndim(self.variance) and len(self.variance)
        count = self.outputs or listed or int(table.range(bound.inputs[0])[1]) + 1
        if not 0 < count <= MOST_OUTPUTS:
            raise InputError(f"Coregion takes up to {MOST_OUTPUTS} labels, counted from 0.")
        rank = self.rank or np.size(self.loadings) // count or min(max(count - 1, 1), 2)
        sized = {}
        for name, size in (("variance", count), ("loadings", count * rank)):
            value = getattr(self, name)
            if np.ndim(value) and len(value) != size:
                raise InputError(f"Coregion needs {size} values of {name}, and has {len(value)}.")
            sized[name] = np.broadcast_to(value, size).copy()
        return bound.changed(outputs=count, rank=rank, **sized)

    def _factors(self) -> tuple[Array, Array]:
        """W, and the lengths of the rows of [W I]."""
        W = np.sinh(self.loadings).reshape(self.outputs, self.rank)
        return W, np.sqrt(1 + (W * W).sum(axis=1))

    @property
    def correlation(self) -> Array:
        W, lengths = self._factors()
        return (W @ W.T + np.eye(len(W))) / np.outer(lengths, lengths)

    @property
    def covariance(self) -> Array:
        return self.correlation * np.sqrt(np.outer(self.variance, self.variance))

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        k, pairs, covariance = self.outputs, pairs_of(layout), self.covariance
        labels = A[self.inputs[0]], B[self.inputs[0]]
        a, b = (np.where(np.isin(x, np.arange(k)), x, k).astype(np.intp) for x in labels)
        cells = (a * (k + 2)).take(pairs.first) + b.take(pairs.second)
        table = np.zeros((k + 1, k + 2))
        table[:k, :k], table[k, k + 1] = covariance, self.size
        if (a == k).any() and (b == k).any():  # a new label is like itself alone
            cells += (a[pairs.first] == k) & (labels[0][pairs.first] == labels[1][pairs.second])

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            by_table = np.bincount(cells, adjoint, table.size).reshape(table.shape)
            G = by_table[:k, :k] + by_table[:k, :k].T
            (W, lengths), by_log_scale = self._factors(), (G * covariance).sum(axis=1)
            scale = np.sqrt(self.variance) / lengths
            by_W = (G * np.outer(scale, scale)) @ W - W * (by_log_scale / lengths**2)[:, None]
            by_log_variance = by_log_scale / 2 + by_table[k, k + 1] * self.size / k
            return self.gradient(
                loadings=by_W.ravel() * np.cosh(self.loadings),
                variance=by_log_variance / self.variance,
            )

        return table.take(cells), pullback

    def axes(self) -> Axes:
        unlike = (1 - np.abs(self.correlation)).sum() / max(self.outputs * (self.outputs - 1), 1)
        return {Axis(int(self.inputs[0]), categorical=True): self.size * unlike}

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        members = [np.flatnonzero(scales.X[self.inputs[0]] == j) for j in range(self.outputs)]
        whole = np.mean(scales.y**2) or 1.0
        shares = [np.mean(scales.y[rows] ** 2) / whole if len(rows) else 1.0 for rows in members]
        variance = scales.variance * np.array([share or 1.0 for share in shares])
        # The leading eigenvectors of the correlation between the outputs' values at near rows.
        values, vectors = np.linalg.eigh(self._correlation_of_near_rows(scales, members))
        vectors *= np.where(vectors[0] < 0, -1, 1)
        rank = min(self.rank, self.outputs)
        loadings = np.full((self.outputs, self.rank), 0.1)
        loadings[:, :rank] = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :rank]
        typical = np.arctanh(np.clip(loadings.ravel(), -0.95, 0.95))
        return {
            "variance": Guess(variance, spread=1.0, shared_spread=scales.spread),
            "loadings": Guess(typical, spread=1.5, lowest=-9.0, highest=9.0),
        }

    def _correlation_of_near_rows(self, scales: Scales, members: list[Any]) -> Array:
        places = np.delete(scales.X / scales.std[:, None], self.inputs[0], axis=0).T
        seen = [j for j, rows in enumerate(members) if len(rows) > 2]
        correlation = np.eye(self.outputs)
        if not (places.size and seen):
            return correlation
        scarcest = min((members[j] for j in seen), key=len)
        anchors = places[scarcest[:: 1 + len(scarcest) // _ANCHORS]]
        nearest = [members[j][KDTree(places[members[j]]).query(anchors)[1]] for j in seen]
        Z = scales.y[np.array(nearest)]
        Z -= Z.mean(axis=1, keepdims=True)
        Z /= np.linalg.norm(Z, axis=1, keepdims=True) + 1e-300
        correlation[np.ix_(seen, seen)] = Z @ Z.T
        return correlation
