"""The Kalman filter and its reverse pass (Durbin & Koopman 2012, §4.3–4.5), for `tracing`.

At each row the state moves by x ← A x + N(0, Q), and y = h·x + noise. The entries of A, Q and h
are rows of a `table` with a column for each observation. Links (i, j, entry) say which goes where.
"""

# ruff: noqa: B023  (every lambda is used up in the turn that makes it)

from collections.abc import Iterator
from typing import Any, NamedTuple

from covary.solvers.statespace.tracing import Buffer, Tracer

ONE = 0  # the table's entry that is always 1
TRANSITION, DISTURBANCE, OBSERVATION = range(3)  # A, Q and h
NOTHING, GAINS, STATES = range(3)  # what the filter keeps: to score, to smooth, to differentiate


class Structure(NamedTuple):
    """What the loops are specialised on. With no size, one loop serves every large state."""

    diagonals: range  # of A
    size: int | None = None
    links: tuple[tuple[tuple[int, int, int], ...], ...] = ()


class Algebra(Tracer):
    """Products with the banded A, or with Aᵀ if `transposed`."""

    def __init__(
        self, structure: Structure, builder: Any, model: tuple[Buffer, ...], transposed: bool
    ) -> None:
        workspace, self.table, *links, covariance = model
        super().__init__(builder, structure.size or covariance.shape[0], workspace)
        self._links: Any = structure.links or links
        self.transposed, self.row = transposed, 0
        self.diagonals = [-b if transposed else b for b in structure.diagonals]
        self.band, self.h = self.temporary(len(self.diagonals)), self.temporary()
        self.half = self.temporary(self.size)

    def links(self, part: int) -> Iterator[tuple[Any, Any, Any]]:
        links = self._links[part]
        if self.unrolled:
            return iter(links)
        return ((links[k, 0], links[k, 1], links[k, 2]) for k in self.range(links.shape[0]))

    def entry(self, entry: Any) -> Any:
        return 1 if entry == ONE else self.table[entry, self.row]

    def move_to(self, row: Any) -> None:
        self.row = row
        for i, j, entry in self.links(TRANSITION):
            i, j = (j, i) if self.transposed else (i, j)
            self.band[j - i - min(self.diagonals), i] = self.entry(entry)
        for i, _, entry in self.links(OBSERVATION):
            self.h[i] = self.entry(entry)

    def weights(self, i: Any) -> list[tuple[Any, Any]]:
        """Row i of A, as pairs of a column and its value."""
        return [(i + b, self.band[b - min(self.diagonals), i]) for b in self.diagonals]

    def times(self, x: Any) -> Any:
        out = self.temporary()
        for j in self.lanes():
            out[j] = sum(a * x[k] for k, a in self.weights(j))
        return out

    def vector(self, entry: Any) -> Any:
        out = self.temporary()
        for j in self.lanes():
            out[j] = entry(j)
        return out

    def matrix(self) -> Iterator[tuple[Any, Any]]:
        return ((i, j) for i in self.states() for j in self.lanes())

    def sandwich(self, P: Buffer, x: Any = None, scale: Any = 0) -> None:
        """P becomes A P Aᵀ − scale x xᵀ, and `half` holds P Aᵀ."""
        for j in self.lanes():
            weights = self.weights(j)
            for i in self.states():
                self.half[i, j] = sum(a * P[i, k] for k, a in weights)
        for i in self.states():
            weights, share = self.weights(i), 0 if x is None else x[i] * scale
            for j in self.lanes():
                product = sum(a * self.half[k, j] for k, a in weights)
                P[i, j] = product if x is None else product - share * x[j]


def forward(structure: Structure, keep: int, builder: Any, *arrays: Buffer) -> None:
    """Take the filtered `means` and `covariance` past these rows, for each series in Y.

    Each row gets the forecast of its y and that forecast's precision. Its gain is P h. The
    history has the filtered state before each row, and after the last.
    """
    *model, means, Y, noise, forecasts, precisions, gains, past_means, past_covariances = arrays
    code, covariance = Algebra(structure, builder, tuple(model), transposed=False), model[-1]
    # The filtered covariance is P − precision p pᵀ. That subtraction waits for the next row, so
    # that the products with A need not wait for the division.
    P, p, precision = code.carried(code.size, symmetric=True), code.carried(), code.variable()

    def write_covariance(out: Buffer, *at: Any) -> None:
        for i in code.states():
            share = p[i] * precision[0]
            for j in code.lanes():
                out[*at, i, j] = P[i, j] - share * p[j]

    def remember(k: Any) -> None:
        if keep == STATES:
            write_covariance(past_covariances, k)
            for c in code.range(Y.shape[0]):
                for j in code.lanes():
                    past_means[k, c, j] = means[c, j]

    for i, j in code.matrix():
        P[i, j] = covariance[i, j]
    for k in code.range(Y.shape[1]):
        remember(k)
        code.move_to(k)
        code.sandwich(P, code.times(p), precision[0])
        for i, j, entry in code.links(DISTURBANCE):
            P[i, j] += code.entry(entry)
        gain = code.vector(lambda j: 0)
        for i, _, entry in code.links(OBSERVATION):
            weight = code.entry(entry)
            for j in code.lanes():
                gain[j] += weight * P[i, j]
        precision[0] = precisions[k] = 1 / (code.sum(lambda j: code.h[j] * gain[j]) + noise[k])
        for j in code.lanes():
            p[j] = gain[j]
            if keep:
                gains[k, j] = gain[j]
        for c in code.range(Y.shape[0]):
            m = code.times(code.vector(lambda j: means[c, j]))
            forecasts[c, k] = forecast = code.sum(lambda j: code.h[j] * m[j])
            error = Y[c, k] - forecast
            for j in code.lanes():
                means[c, j] = m[j] + gain[j] * precision[0] * error
    remember(Y.shape[1])
    write_covariance(covariance)


def backward(structure: Structure, keep: int, builder: Any, *arrays: Buffer) -> None:
    """Take `pulls` and `curvature` back past these rows, from what `forward` kept.

    They are the gradient r and the Hessian −N of the later rows' log density in the filtered
    mean. Each row gets its entries of C⁻¹Y in `duals`, and of −C⁻¹'s diagonal in `bends`.

    To smooth, `forecasts` become the posterior means of h·x, and `out` their variance.
    To differentiate, the curvature is Σ r rᵀ − N instead, and `bends` gain Σ duals². These are
    twice the gradients for the covariance and the noise. That for the table is added to `out`.
    """
    *model, pulls, Y, forecasts, precisions, gains, past_means, past_covariances = arrays[:-3]
    duals, bends, out = arrays[-3:]
    code, curvature = Algebra(structure, builder, tuple(model), transposed=True), model[-1]
    W, z, bend = code.carried(code.size, symmetric=True), code.carried(), code.variable()
    for i, j in code.matrix():
        W[i, j] = curvature[i, j]
    for later in code.range(Y.shape[1]):
        k = Y.shape[1] - 1 - later
        code.move_to(k)
        h, p, precision = code.h, code.vector(lambda j: gains[k, j]), precisions[k]
        Wp = code.vector(lambda j: 0)
        for i in code.states():
            weight = p[i]
            for j in code.lanes():
                Wp[j] += weight * W[i, j]
        pWp, prior = code.sum(lambda j: p[j] * Wp[j]), code.sum(lambda j: h[j] * p[j])
        bend[0] = pWp * (precision * precision) - precision
        for j in code.lanes():
            z[j] = Wp[j] * (0 - precision)
        if keep == GAINS:
            left = 1 - prior * precision
            out[0, k] = left * (prior + left * pWp)

        for c in code.range(Y.shape[0]):
            surprise = (Y[c, k] - forecasts[c, k]) * precision
            ahead = code.sum(lambda j: p[j] * pulls[c, j])
            duals[c, k] = dual = surprise - ahead * precision
            r = code.vector(lambda j: pulls[c, j] + h[j] * dual)
            if keep == GAINS:
                forecasts[c, k] += ahead + prior * dual
            else:
                bend[0] += surprise * (2 * dual - surprise)
                for j in code.lanes():
                    z[j] += pulls[c, j] * surprise
                for i, j, entry in code.links(TRANSITION):
                    out[entry, k] += r[i] * past_means[k, c, j]
                for i, _, entry in code.links(OBSERVATION):
                    if entry != ONE:
                        out[entry, k] += dual * past_means[k + 1, c, i]
            moved = code.times(r)
            for j in code.lanes():
                pulls[c, j] = moved[j]

        bends[k] = bend[0]
        w = code.vector(lambda j: z[j] + 0.5 * bend[0] * h[j])
        for i in code.states():
            h_i, w_i = h[i], w[i]
            for j in code.lanes():
                W[i, j] = W[i, j] + h_i * w[j] + w_i * h[j]
        if keep == STATES:
            for i, j, entry in code.links(DISTURBANCE):
                out[entry, k] += 0.5 * W[i, j]
            for i, _, entry in code.links(OBSERVATION):
                if entry != ONE:
                    Pz = code.sum(lambda s: past_covariances[k + 1, i, s] * z[s])
                    out[entry, k] += Pz - p[i] * precision
        code.sandwich(W)
        if keep == STATES:
            for i, j, entry in code.links(TRANSITION):
                out[entry, k] += code.sum(lambda s: code.half[i, s] * past_covariances[k, j, s])
    for i, j in code.matrix():
        curvature[i, j] = W[i, j]
