"""The kernel contract, and sums and products of kernels."""

from collections.abc import Callable
from dataclasses import field, replace
from itertools import compress
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np

from covary.errors import InputError
from covary.kernels.columns import Columns, Scales, as_points
from covary.kernels.geometry import Axes, Axis, embed, merged
from covary.kernels.layouts import PAIRS_A_BAND, Band, Diagonal, Layout, PointGradients
from covary.numerics import Array, Indices, Mask
from covary.numerics.memory import require_memory
from covary.numerics.threads import blocks, parallel_map, parallel_sum
from covary.parameters import Fixed, Guess, Parametrised, parameter

Pullback = Callable[[Array, PointGradients | None], Array]

CATALOGUE: dict[str, type[Kernel]] = {}
_DEEPEST = 250
_SHORTEST = 1e-150  # a length scale, below which its inverse square overflows


class Kernel(Parametrised):
    """A covariance function. Call it for a matrix; combine it with + and *."""

    table: Columns | None = field(init=False, default=None)  # set by `bind`

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        CATALOGUE[cls.__name__] = cls

    def __post_init__(self) -> None:
        super().__post_init__()
        depth = 1 + max((getattr(part, "depth", 0) for part in self.parts), default=0)
        self.__dict__["depth"] = depth
        if depth > _DEEPEST:
            raise InputError(f"A kernel may nest {_DEEPEST} deep at most.")

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        """The covariance of each pair in `layout`, and its pullback.

        A and B hold one point a column. The pullback takes the adjoint of the covariances and
        returns the gradient for `values`. Given a pair of arrays shaped like A and B, it adds the
        gradients for the points to them. Neither side writes to the other's arrays.
        """
        raise NotImplementedError

    def block(self, A: Array, rows: slice, B: Array) -> tuple[Array, Pullback]:
        """k(A[:, rows], B) as a matrix, at a cost that A's other points add nothing to."""
        count, width = rows.stop - rows.start, B.shape[1]
        part = A if count == A.shape[1] else A[:, rows].copy()
        values, through_part = self.evaluate(part, B, Band(0, count, width))

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            if not points:
                return through_part(adjoint, None)
            by_part = np.zeros_like(part)
            by_kernel = through_part(adjoint, (by_part, points[1]))
            points[0][:, rows] += by_part
            return by_kernel

        return values.reshape(count, width), pullback

    def bind(self, table: Columns) -> Self:
        """This kernel, ready to be evaluated on these columns."""
        raise NotImplementedError

    def guesses(self, scales: Scales) -> list[Guess]:
        """One for each parameter, in the order of `walk`."""
        raise NotImplementedError

    def axes(self) -> Axes:
        """Along what it varies, and how fast. See `geometry`."""
        raise NotImplementedError

    @property
    def summands(self) -> tuple[Any, ...]:
        """The terms of a sum, or else itself."""
        return (self,)

    @property
    def size(self) -> float:
        """Roughly its variance."""
        variances = (getattr(owner, name) for owner, name in self.walk() if name == "variance")
        return float(sum(np.exp(np.mean(np.log(each))) for each in variances)) or 1.0

    def coordinates(self, X: Array) -> Array:
        """The points, placed so that near ones are highly correlated."""
        return embed(self.axes(), X)

    def matrix(self, A: Array, B: Array) -> Array:
        return self.times(A, B, None)

    def times(self, A: Array, B: Array, M: Array | None) -> Array:
        """k(A, B) M, a band at a time. None stands for the identity."""
        width = B.shape[1]
        if M is None and A.shape[1] * width <= PAIRS_A_BAND:
            return self.block(A, slice(0, A.shape[1]), B)[0]
        out = np.empty((A.shape[1], width if M is None else M.shape[1]))

        def fill(rows: slice) -> None:
            values = self.block(A, rows, B)[0]
            out[rows] = values if M is None else values @ M

        parallel_map(fill, blocks(len(out), PAIRS_A_BAND // max(width, 1)))
        return out

    def form(self, X: Array, A: Array) -> Array:
        """A k(X, X) Aᵀ, from one triangle of the kernel."""

        def half(rows: slice) -> tuple[Array]:
            weights = A[:, rows.start :].T.copy()
            weights[: rows.stop - rows.start] /= 2  # the block on the diagonal comes whole
            return (A[:, rows] @ (self.block(X, rows, X[:, rows.start :].copy())[0] @ weights),)

        n = X.shape[1]
        total = parallel_sum(half, blocks(n, PAIRS_A_BAND // max(n, 512)))[0]
        return total + total.T

    def diagonal(self, A: Array) -> Array:
        return self.evaluate(A, A, Diagonal(A.shape[1]))[0]

    def __call__(self, X1: Any, X2: Any = None) -> Array:
        """The covariance matrix between the rows of X1 and those of X2, or of X1 again."""
        points, table = as_points([X1] if X2 is None else [X1, X2], self.table)
        A, B = points[0], points[-1]
        require_memory(A.shape[1] * B.shape[1], "This covariance matrix", "Ask for fewer rows.")
        return self.bind(table).matrix(A, B)

    def __add__(self, other: Any) -> Kernel:
        return Sum.of(self, other)

    def __radd__(self, other: Any) -> Kernel:
        return self if other == 0 else Sum.of(other, self)  # sum() starts from 0

    def __mul__(self, other: Any) -> Kernel:
        return Product.of(self, other)

    def __rmul__(self, other: Any) -> Kernel:
        return Product.of(other, self)


class OnColumns(Kernel):
    """A kernel on all suitable columns, or on those named."""

    columns: Any = field(default=None, kw_only=True)
    inputs: Indices = field(init=False)  # the positions of its columns, set by `bind`
    categorical: Mask = field(init=False)  # which of those are categories
    listed_last = ("variance", "columns")
    numbers_only: ClassVar[bool] = False  # it takes no categories
    column_count: ClassVar[int] = 0  # it takes exactly this many, unless that is 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.columns is not None:
            many = np.iterable(self.columns) and not isinstance(self.columns, str)
            given: list[Any] = list(self.columns) if many else [self.columns]
            if not given or any(
                type(c) is bool or not isinstance(c, str | Integral) for c in given
            ):
                raise InputError(f"columns must list names or positions, not {self.columns!r}.")
            self.__dict__["columns"] = tuple(
                str(c) if isinstance(c, str) else int(c) for c in given
            )

    def suitable_columns(self, table: Columns) -> list[int]:
        """Those that it takes when none is named."""
        skipped = np.array(table.categorical, dtype=bool) & self.numbers_only
        return np.flatnonzero(~skipped).tolist()

    def bind(self, table: Columns) -> Self:
        named = [table.position(column) for column in self.columns or ()]
        inputs = np.array(named or self.suitable_columns(table), dtype=np.int64)
        if len(set(named)) < len(named):
            raise InputError(f"{self!r} lists a column twice.")
        categorical = np.array(table.categorical, dtype=bool)[inputs]
        count = self.column_count
        if (self.numbers_only and (categorical.any() or not len(inputs))) or (
            count and len(inputs) != count
        ):
            needed = {0: "", 1: "one column of ", 2: "two columns of "}[count]
            raise InputError(
                f"{type(self).__name__} needs {needed}"
                f"{'numbers or dates' if self.numbers_only else 'labels'}. "
                f"Name {'it' if count == 1 else 'them'} with columns=."
            )
        return self.changed(table=table, inputs=inputs, categorical=categorical)

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        """Guesses by name. A parameter that is left out is taken to be about 1."""
        return {"variance": Guess(scales.variance, scales.spread)}

    def guesses(self, scales: Scales) -> list[Guess]:
        suggested = self.suggest(scales)
        return [suggested.get(name, Guess()) for name in self.domains]

    def gradient(self, **by_name: Any) -> Array:
        """Gradients in the order of `values`. A shared parameter sums over its columns."""
        out: list[float] = []
        for name in self.domains:
            part = by_name[name]
            if isinstance(getattr(self, name), float):
                out.append(part if isinstance(part, float) else part.sum())
            else:
                out += part.tolist()
        return np.array(out)


class ColumnKernel(OnColumns):
    """A kernel with a variance, whose lists of values have an entry for each column."""

    variance: Any = parameter(kw_only=True)

    def bind(self, table: Columns) -> Self:
        bound = super().bind(table)
        if np.min(getattr(self, "lengthscale", 1.0)) < _SHORTEST:
            raise InputError(f"{type(self).__name__}'s lengthscale must be above {_SHORTEST}.")
        widened, count = {}, len(bound.inputs)
        for name, domain in self.domains.items():
            value = getattr(self, name)
            if np.ndim(value) and len(value) != count:
                raise InputError(
                    f"{type(self).__name__} has {len(value)} values of {name} for {count} "
                    "columns. Give one for each column, one number for all, or none."
                )
            if domain.per_column and self.params[name].value is None and count > 1:
                widened[name] = np.full(count, value)
        return bound.changed(**widened)

    def axes(self) -> Axes:
        weights = np.broadcast_to(getattr(self, "lengthscale", 1.0) ** -2.0, len(self.inputs))
        columns = zip(self.inputs.tolist(), self.categorical.tolist(), weights, strict=True)
        return {Axis(k, categorical): self.variance * w for k, categorical, w in columns}


class Constant(ColumnKernel):
    """The same covariance, `variance`, between any two rows."""

    variance: Any = parameter()

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        return np.full(layout.size, self.variance), lambda adjoint, _: np.array([adjoint.sum()])

    def axes(self) -> Axes:
        return {}


class Combination(Kernel):
    kernels: tuple[Kernel, ...]
    symbol: ClassVar[str]

    @classmethod
    def of(cls, *operands: Any) -> Self:
        kernels: list[Kernel] = []
        for operand in operands:
            if not isinstance(operand, Kernel | Real):
                raise InputError(f"A kernel combines with kernels and numbers, not {operand!r}.")
            kernel = operand if isinstance(operand, Kernel) else Constant(operand)
            kernels += kernel.kernels if isinstance(kernel, cls) else [kernel]
        tables = {kernel.table for kernel in kernels}
        return cls(tuple(kernels)).changed(table=tables.pop() if len(tables) == 1 else None)

    @property
    def parts(self) -> tuple[Kernel, ...]:
        return self.kernels

    def with_parts(self, parts: list[Kernel]) -> Self:
        return self.changed(kernels=tuple(parts))

    def bind(self, table: Columns) -> Self:
        return self.changed(table=table, kernels=tuple(k.bind(table) for k in self.kernels))

    def __repr__(self) -> str:
        return self.symbol.join(f"({k})" if isinstance(k, Sum) else repr(k) for k in self.kernels)


class Sum(Combination):
    symbol = " + "

    @property
    def summands(self) -> tuple[Any, ...]:
        return self.kernels

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        terms, pullbacks = zip(*(k.evaluate(A, B, layout) for k in self.kernels), strict=True)

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            return np.concatenate([each(adjoint, points) for each in pullbacks])

        return sum(terms[1:], terms[0]), pullback

    def axes(self) -> Axes:
        return merged((kernel.axes(), 1.0) for kernel in self.kernels)

    def guesses(self, scales: Scales) -> list[Guess]:
        # One term may be far smaller than the others.
        share = replace(scales, variance=scales.variance / len(self.kernels), spread=4.0)
        return [guess for kernel in self.kernels for guess in kernel.guesses(share)]


class Product(Combination):
    symbol = " * "

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        factors, pullbacks = zip(*(k.evaluate(A, B, layout) for k in self.kernels), strict=True)
        running = [factors[0]]
        for factor in factors[1:]:
            running.append(running[-1] * factor)

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            gradients = []
            for i in range(len(factors) - 1, 0, -1):
                gradients.append(pullbacks[i](adjoint * running[i - 1], points))
                adjoint = adjoint * factors[i]
            return np.concatenate([pullbacks[0](adjoint, points), *gradients[::-1]])

        return running[-1], pullback

    def axes(self) -> Axes:
        sizes = [factor.size for factor in self.kernels]
        others = np.prod(sizes) / np.array(sizes)
        return merged(zip((kernel.axes() for kernel in self.kernels), others, strict=True))

    def guesses(self, scales: Scales) -> list[Guess]:
        # Only the product of the variances matters: the first that is not held carries the scale.
        held = [isinstance(k.params.get("variance"), Fixed) for k in self.kernels]
        carrier = 0 if all(held) else held.index(False)
        others = np.prod([k.size for k in compress(self.kernels, held)])
        carried = replace(scales, variance=scales.variance / others)
        unit = replace(scales, variance=1.0)
        shares = [carried if i == carrier else unit for i in range(len(held))]
        return [g for k, share in zip(self.kernels, shares, strict=True) for g in k.guesses(share)]


for _abstract in (OnColumns, ColumnKernel, Combination, Sum, Product):
    del CATALOGUE[_abstract.__name__]
