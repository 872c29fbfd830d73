"""The kernels that are one step from a given one, each with a few places to start climbing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from covary.numerics import Array, Mask
from covary.selection.grammar import Cycle, Line, Smooth, Term, Terms

_MOST_COLUMNS = 8  # that get terms of their own in one round
_IDLE = (3.0, 10.0, 30.0)  # a length scale of this many times its column's range may be dropped
# Where a line that scales a term may cross zero, in ranges from its column's lowest value.
_ORIGINS = (-2, -0.5, -0.15, -0.01, 0.25, 0.5, 0.75, 1.01, 1.15, 1.5, 3)
_SHIFTS = (0.02, 0.05, 0.1, 0.2, 0.4)  # of a line's origin, as shares of its column's range

Start = tuple[Terms, float]  # and the factor by which the noise changes


@dataclass(frozen=True)
class Move:
    starts: list[Start]
    afresh: bool = False  # it starts far from the present fit, so its start says little


@dataclass(frozen=True)
class Neighbourhood:
    terms: Terms
    X: Array
    numeric: Mask
    columns: list[int]  # those that vary, the most promising first
    cycles: list[Cycle]  # that the spectrum suggests
    total: float  # the target's variance
    noise: float

    @cached_property
    def spans(self) -> Array:
        return np.where(self.numeric, np.ptp(self.X, axis=1), 2.0)

    def moves(self) -> Iterator[Move]:
        yield from self._additions()
        for i, term in enumerate(self.terms):
            before, after = self.terms[:i], self.terms[i + 1 :]
            for options in self._changes(term) if term.factors else ():
                yield Move([((*before, *option, *after), 1.0) for option in options])
            if term.factors or before or after:
                rest = (*before, *after) or (Term(self.total),)
                yield Move([(rest, 1.0), (rest, 1 + term.size / self.noise)])

    def pairs(self) -> Iterator[Move]:
        """A term for two columns, which may matter together though neither does alone."""
        columns = sorted(self.columns[:_MOST_COLUMNS])
        for pair in combinations(columns, 2) if len(columns) > 2 else ():
            yield self._added([Term(1, smooth=Smooth(s)) for s in self._scales([*pair], 4)[1:]])

    def _scales(self, columns: list[int], count: int = 5) -> list[dict[int, float]]:
        """From about the range of the data down to the distance between rows."""
        finest = min(self.X.shape[1] ** (-1 / len(columns)), 0.3)
        shares = np.geomspace(np.sqrt(len(columns)), finest, count)
        return [{k: share * self.spans[k] for k in columns} for share in shares]

    def _line(self, column: int, place: float = 0.5) -> Line:
        return Line(column, float(self.X[column].min() + place * self.spans[column]))

    def _added(self, options: list[Term]) -> Move:
        """A new term takes over part of the noise, or part of the signal."""
        sizes = [(0.7 * self.noise, 0.4), (max(0.2 * self.total, 3 * self.noise), 0.7)]
        return Move(
            [((*self.terms, replace(t, size=size)), kept) for t in options for size, kept in sizes]
        )

    def _additions(self) -> Iterator[Move]:
        groups = [[k] for k in self.columns[:_MOST_COLUMNS]]
        for group in [sorted(self.columns)] * (len(self.columns) > 1) + groups:
            for nu in (2.5, 0.5) if len(group) == len(self.columns) <= 3 else (2.5,):
                smooths = [Term(1, smooth=Smooth(each, nu)) for each in self._scales(group)]
                yield replace(self._added(smooths), afresh=len(group) > 1)
        straight = {term.line.column for term in self.terms if term.factors == ["line"]}  # type: ignore[union-attr]
        for (k,) in groups:
            if self.numeric[k] and k not in straight:
                yield self._added([Term(1, line=self._line(k))])
        for cycle in self.cycles:
            yield self._added([Term(1, cycle=replace(cycle, lengthscale=s)) for s in (0.7, 2.0)])
            # A smooth term that has been following the cycle must let go of it.
            relaxed = tuple(self._relaxed(term, cycle) for term in self.terms)
            if relaxed != self.terms:
                sizes = (0.01 * self.total, 0.3 * self.total)
                starts = [(*relaxed, Term(size, cycle=cycle)) for size in sizes]
                yield Move([(start, more) for start in starts for more in (1, 5)], afresh=True)

    def _relaxed(self, term: Term, cycle: Cycle) -> Term:
        scales = term.smooth.lengthscales if term.smooth else {}
        if term.cycle or scales.get(cycle.column, np.inf) >= 3 * cycle.period:
            return term
        return term.scaled(scales | {cycle.column: 3 * cycle.period})

    def _changes(self, term: Term) -> Iterator[list[Terms]]:
        """For each way to change the term, the starts of the terms that take its place."""
        for name in term.factors if len(term.factors) > 1 else ():
            yield self._placings(replace(term, **{name: None}))  # type: ignore[arg-type]
        if term.line and len(term.factors) > 1:
            yield self._placings(term)[1:]
        if smooth := term.smooth:
            yield from self._smooth_changes(term, smooth)
        own = [factor.column for factor in (term.cycle, term.line) if factor]
        for k in dict.fromkeys(own + self.columns[:3]):
            scales = term.smooth.lengthscales if term.smooth else {}
            if k not in scales:
                yield [(term.scaled(scales | {k: s * self.spans[k]}),) for s in (5, 1, 0.2, 0.03)]
            if not term.line and self.numeric[k]:
                lined = [replace(term, line=self._line(k, place)) for place in _ORIGINS]
                yield [(each,) for each in lined]
                if term.cycle and list(scales) == [k]:  # the drift may be no more than growth
                    yield [(replace(each, smooth=None),) for each in lined]
        if cycle := term.cycle:
            for factor in (0.5, 2, 3):
                other = Cycle(cycle.column, cycle.period * factor, cycle.lengthscale / factor)
                if other.period < self.spans[cycle.column] / 2:
                    yield [(replace(term, cycle=other),)]
        for cycle in () if term.cycle else self.cycles:
            relaxed = self._relaxed(term, cycle)
            yield [(replace(relaxed, cycle=replace(cycle, lengthscale=s)),) for s in (1.0, 4.0)]

    def _placings(self, term: Term) -> list[Terms]:
        """The term and, if a line scales it, the same with other origins: a climb moves none."""
        if not (line := term.line) or len(term.factors) == 1:
            return [(term,)]
        shifts = np.outer(_SHIFTS, [-1, 1]).ravel() * self.spans[line.column]
        origins = (line.origin + np.r_[0, shifts]).tolist()
        return [(replace(term, line=Line(line.column, origin)),) for origin in origins]

    def _smooth_changes(self, term: Term, smooth: Smooth) -> Iterator[list[Terms]]:
        scales = smooth.lengthscales
        for nu in sorted({0.5, 1.5, 2.5, np.inf} - {smooth.nu}):
            other = replace(term, smooth=replace(smooth, nu=nu))
            factors = (1, 3, 20) if nu < smooth.nu else (1, 0.5, 0.1)
            yield [(other.scaled({k: f * s for k, s in scales.items()}),) for f in factors]
        for idle in _IDLE:
            kept = {k: s for k, s in scales.items() if s < idle * self.spans[k]}
            if 0 < len(kept) < len(scales):
                yield [(term.scaled(kept),)]
        if term.factors != ["smooth"]:
            return
        # A column leaves the term, and acts alone.
        for k in sorted(scales, key=lambda k: scales[k] / self.spans[k])[:_MOST_COLUMNS]:
            others = {j: s for j, s in scales.items() if j != k}
            rest = (term.scaled(others),) if others else ()
            if self.numeric[k]:
                yield [(*rest, Term(self.total / 2, line=self._line(k)))]
            if others:
                yield [rest]
                yield [(*rest, term.scaled({k: scales[k]}))]
            for cycle in self.cycles:
                if cycle.column == k:
                    yield [(*rest, Term(self.total / 2, cycle=cycle))]
