"""The kernels that a search can reach: sums of terms, each a product of up to three factors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from covary.kernels import (
    RBF,
    CentredPeriodic,
    Constant,
    Kernel,
    Linear,
    Matern,
    Periodic,
    Product,
    Sum,
)
from covary.kernels.centred import periodic_mean
from covary.kernels.columns import Columns
from covary.numerics import Array
from covary.parameters import Fixed

_MOST_LEARNED_CYCLES = 100  # with more, the spectrum places a period better than a climb does
_SINE = 30.0  # a cycle with this length scale is as good as a sine wave
_CALENDAR = (1 / 24, 1.0, 7.0, 365.25 / 12, 365.25)  # days


@dataclass(frozen=True)
class Line:
    column: int
    origin: float


@dataclass(frozen=True)
class Smooth:
    lengthscales: dict[int, float]  # by column
    nu: float = 2.5


@dataclass(frozen=True)
class Cycle:
    column: int
    period: float
    lengthscale: float = 1.0


@dataclass(frozen=True)
class Term:
    """With no factor it is a constant. `size` is its mean variance over the rows."""

    size: float
    line: Line | None = None
    smooth: Smooth | None = None
    cycle: Cycle | None = None

    @property
    def factors(self) -> list[str]:
        return [name for name in ("line", "smooth", "cycle") if getattr(self, name)]

    def scaled(self, lengthscales: dict[int, float]) -> Term:
        return replace(self, smooth=replace(self.smooth or Smooth({}), lengthscales=lengthscales))


Terms = tuple[Term, ...]


@dataclass(frozen=True)
class Grammar:
    """Turns terms into kernels on these points, and back."""

    table: Columns
    X: Array

    def kernel(self, terms: Terms) -> Kernel:
        kernels = [self._product(term) for term in terms]
        return (Sum.of(*kernels) if len(kernels) > 1 else kernels[0]).bind(self.table)

    def _product(self, term: Term) -> Kernel:
        factors: list[tuple[Any, dict[str, Any]]] = []
        if line := term.line:
            factors.append((Linear, {"origin": line.origin} | self._on([line.column])))
        if smooth := term.smooth:
            scales = list(smooth.lengthscales.values())
            settings = self._on(list(smooth.lengthscales))
            settings["lengthscale"] = scales if len(scales) > 1 else scales[0]
            rbf = smooth.nu == np.inf
            factors.append((RBF, settings) if rbf else (Matern, settings | {"nu": smooth.nu}))
        if cycle := term.cycle:
            settings = {"period": self._period(cycle), "lengthscale": min(cycle.lengthscale, _SINE)}
            # In a product, Periodic's constant would stand in for a trend that is no part of it.
            factors.append(
                (CentredPeriodic if factors else Periodic, settings | self._on([cycle.column]))
            )
        if not factors:
            return Constant(term.size)
        variances = [term.size / self._unit_size(term), Fixed(1), Fixed(1)]
        kernels = [k(variance=v, **rest) for (k, rest), v in zip(factors, variances, strict=False)]
        return Product.of(*kernels) if len(kernels) > 1 else kernels[0]

    def _on(self, columns: list[int]) -> dict[str, Any]:
        return {"columns": [self.table.names[k] for k in columns]} if len(self.X) > 1 else {}

    def _unit_size(self, term: Term) -> float:
        """The term's size when its variance is 1."""
        if line := term.line:
            return float(np.mean((self.X[line.column] - line.origin) ** 2))
        if term.cycle and not term.smooth:
            return 1 - periodic_mean(term.cycle.lengthscale)[0]
        return 1.0

    def cycles(self, cycle: Cycle) -> float:
        return float(np.ptp(self.X[cycle.column]) / cycle.period)

    def _period(self, cycle: Cycle) -> Any:
        cycles, origins = self.cycles(cycle), self.table.origins
        if cycles <= _MOST_LEARNED_CYCLES:
            return cycle.period
        dated = cycle.column < len(origins) and origins[cycle.column] != 0
        known = [p for p in _CALENDAR if dated and abs(cycle.period / p - 1) * cycles < 0.25]
        return Fixed(known[0] if known else cycle.period)

    def read(self, kernel: Kernel) -> Terms:
        return tuple(map(self._term, kernel.kernels if isinstance(kernel, Sum) else [kernel]))

    def _term(self, kernel: Any) -> Term:
        factors: Any = kernel.kernels if isinstance(kernel, Product) else [kernel]
        line = smooth = cycle = None
        for k in factors:
            if isinstance(k, Linear):
                line = Line(int(k.inputs[0]), k.origin)
            elif isinstance(k, Periodic):
                cycle = Cycle(int(k.inputs[0]), k.period, k.lengthscale)
            elif isinstance(k, Matern | RBF):
                scales = zip(k.inputs.tolist(), np.ravel(k.lengthscale).tolist(), strict=True)
                smooth = Smooth(dict(scales), getattr(k, "nu", np.inf))
        term = Term(1.0, line, smooth, cycle)
        return replace(term, size=factors[0].variance * self._unit_size(term))

    def allows(self, terms: Terms) -> bool:
        """A line may make a drifting shape grow or shrink, but not pass through zero. The drift
        can do that itself, and the line would only mark where it happened to."""
        return not any(
            self.X[line.column].min() < line.origin < self.X[line.column].max()
            for term in terms
            if (line := term.line) and term.smooth and line.column in term.smooth.lengthscales
        )

    def shape(self, terms: Terms) -> tuple[str, ...]:
        """The same for kernels that differ only in what a climb can change."""

        def of(term: Term) -> str:
            line, smooth, cycle = term.line, term.smooth, term.cycle
            return str([
                line and (line.column, line.origin if smooth or cycle else None),
                smooth and (sorted(smooth.lengthscales), smooth.nu),
                cycle and (cycle.column, round(2 * self.cycles(cycle))),
            ])  # fmt: skip

        return tuple(sorted(map(of, terms)))

    def penalty(self, terms: Terms) -> float:
        """Schwarz's ½ log n for each parameter. A period pays for being picked from about n in each
        column, and a third factor for how much of its work the other two could do."""
        count, cycles = 0, sum(bool(term.cycle) for term in terms)
        for term in terms:
            count += bool(term.factors) + 3 * bool(term.cycle)
            count += len(term.smooth.lengthscales) if term.smooth else 0
            count += bool(term.line) and len(term.factors) > 1  # its origin
            count += 2 * (len(term.factors) == 3)
        return 0.5 * count * np.log(max(self.X.shape[1], 8)) + cycles * np.log(len(self.X))
