"""Growing a kernel by penalised evidence, a step at a time (after Duvenaud et al. 2013).

Each round looks at the starts of every kernel that is one move away, climbs the most promising,
and takes the best. docs/search.md has the whole method.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from covary import progress
from covary.errors import InputError
from covary.inference.apart import can_be_sent, sent
from covary.inference.beliefs import target_variance
from covary.inference.latent_process import LatentProcess
from covary.inference.objective import Mode, Objective
from covary.inference.process import Process, Rows
from covary.kernels.search import Search
from covary.likelihoods import Gaussian
from covary.numerics import Array, Indices
from covary.numerics.spectrum import likely_periods, prominent_periods
from covary.parameters import Fixed
from covary.selection.grammar import Cycle, Grammar, Term, Terms
from covary.selection.moves import Move, Neighbourhood
from covary.selection.pilots import pilot_rows
from covary.selection.recipe import Recipe
from covary.selection.solver_choice import LEARN_DENSELY
from covary.solvers import Dense, Solver, StateSpace

_ROWS = 600  # on which the candidates are fitted
_SPECTRUM_ROWS = 200_000
_BATCH, _BATCHES = 6, 3  # climbs before the best is taken, and batches before the search ends
_TOLERANCE = 0.2  # nats left to gain, at which a climb stops
_LEAST_GAIN = 0.5  # nats
_MOST_CYCLES = 4


def resolved(process: Process, rows: Rows, recipe: Recipe, solver: Solver | str) -> Process:
    """The process, with the kernel that was found in place of a `Search`, as if it were given."""
    if not isinstance(process.kernel, Search):
        return process
    if not isinstance(process, LatentProcess):
        return search(process, rows, recipe, solver).process.settled()
    if process.likelihood.shift_free:
        raise InputError("kernel='search' takes two classes at most. Choose a kernel, or none.")
    # Another likelihood's first sites stand in for the target.
    sites = process.observations(rows).Y[:, 0]
    stand_in = Rows(rows.X, sites, rows.H, np.zeros(len(rows)))
    found = search(Process(process.kernel, Gaussian()), stand_in, recipe, solver)
    return process.changed(kernel=found.process.kernel.settled())


def search(process: Process, rows: Rows, recipe: Recipe, solver: Solver | str = "auto") -> Mode:
    """The best mode on some of the rows. `solver` is the one that must then take them all."""
    request = process.kernel
    assert isinstance(request, Search) and request.table
    if recipe.method == "fixed":
        raise InputError("kernel='search' learns its kernel, so hyperparameters cannot be 'fixed'.")
    name = solver if isinstance(solver, str) else solver.name
    markov = name == "statespace" or (
        name == "auto" and len(rows) > LEARN_DENSELY and request.table.categorical == (False,)
    )
    some = rows.take(_sample(rows, recipe))
    grammar = Grammar(request.table, some.X)
    return _Search(process, some, rows, grammar, markov, request.candidates).run()


def _sample(rows: Rows, recipe: Recipe) -> Indices:
    if len(rows) <= 1.25 * _ROWS:
        return np.arange(len(rows))
    pilot = pilot_rows(rows, recipe.rng)
    return np.sort(recipe.rng.choice(pilot, min(len(pilot), _ROWS), replace=False))


class _Candidate(NamedTuple):
    score: float
    shape: tuple[object, ...]
    objective: Objective
    theta: Array


@dataclass
class _Search:
    template: Process
    rows: Rows
    all_rows: Rows
    grammar: Grammar
    markov: bool  # only kernels that the state-space solver takes
    budget: int
    climbed: set[tuple[object, ...]] = field(default_factory=set)

    def run(self) -> Mode:
        y = self.template.observations(self.rows).Y[:, 0]
        level = (Term(target_variance(y) + y.mean() ** 2),)
        start = self._candidate(Move([(level, 1.0)]), target_variance(y))
        assert start
        best = start.objective.climb(start.theta, _TOLERANCE)
        while better := self._step(best):
            best = better
        return best

    def _score(self, mode: Mode) -> float:
        return mode.value - self.grammar.penalty(self.grammar.read(mode.process.kernel))

    def _step(self, mode: Mode) -> Mode | None:
        if len(self.climbed) >= self.budget or not np.isfinite(mode.value):
            return None
        near = self._neighbourhood(mode)
        better = self._best(mode, list(near.moves()), _BATCHES)
        return better or self._best(mode, list(near.pairs()), 1)

    def _best(self, mode: Mode, moves: list[Move], batches: int) -> Mode | None:
        """Of the first batch of these moves in which any gains."""
        evidence, noise = mode.objective.evidence, mode.process.likelihood.noise
        found = evidence.each(lambda move: self._candidate(move, noise), moves)
        ranked = sorted(filter(None, found), key=lambda each: (not each.shape[0], -each.score))
        distinct: dict[tuple[object, ...], _Candidate] = {}
        waiting = [each for each in ranked if distinct.setdefault(each.shape, each) is each]
        for _ in range(batches):
            size = min(_BATCH, self.budget - len(self.climbed))
            batch, waiting = waiting[:size], waiting[size:]
            self.climbed |= {each.shape for each in batch}
            progress.report(f"Searching for a kernel: {len(self.climbed)} of {self.budget} tried")
            climbs = [partial(each.objective.climb, each.theta, _TOLERANCE) for each in batch]
            peaks = sent(climbs) if can_be_sent(mode.objective) else evidence.each(call, climbs)
            best = max(peaks, key=self._score, default=mode)
            if self._score(best) > self._score(mode) + _LEAST_GAIN:
                return best
        return None

    def _candidate(self, move: Move, noise: float) -> _Candidate | None:
        """The move at its best start, unless it has been tried or the solver would refuse it."""
        starts = [start for start in move.starts if self.grammar.allows(start[0])]
        if not starts:
            return None
        processes = [self._process(terms, noise * factor) for terms, factor in starts]
        terms = self._tidy(starts[0][0])
        shape = (move.afresh, *self.grammar.shape(terms))
        if shape in self.climbed or (self.markov and not StateSpace.supports(processes[0].kernel)):
            return None
        objective, options = Objective.of(processes[0], self.rows, Dense(), "map"), []
        for process in processes:
            if any(term.line for term in terms):  # an origin is no part of θ
                objective = Objective.of(process, self.rows, Dense(), "map")
            theta = objective.beliefs.clip(objective.evidence.space.theta(process))
            score = objective.value(theta) - self.grammar.penalty(terms)
            options.append(_Candidate(score, shape, objective, theta))
        return max(options, key=lambda option: option.score)

    def _tidy(self, terms: Terms) -> Terms:
        """A constant term adds nothing to a mean that has one."""
        varying = tuple(term for term in terms if term.factors)
        return varying if varying and self.rows.H.shape[1] else terms

    def _process(self, terms: Terms, noise: float) -> Process:
        likelihood = self.template.likelihood
        if not isinstance(likelihood.params["noise"], Fixed):
            likelihood = likelihood.changed(noise=noise)
        kernel = self.grammar.kernel(self._tidy(terms))
        return replace(self.template, kernel=kernel, likelihood=likelihood)

    def _neighbourhood(self, mode: Mode) -> Neighbourhood:
        data, terms = mode.posterior.data, self.grammar.read(mode.process.kernel)
        numeric = ~np.array(self.grammar.table.categorical)
        # The spectrum is that of all the rows, which show periods that a sample cannot.
        many = self.all_rows.take(self.all_rows.sample(_SPECTRUM_ROWS // len(data.X)))
        y = mode.process.observations(many).Y[:, 0]
        residual = y - mode.posterior.moments(many.X, many.H, variance=False)[0]
        varying = np.flatnonzero(np.ptp(data.X, axis=1) > 0).tolist()
        columns = sorted(varying, key=lambda k: -_dependence(many.X[k], residual))
        cycles = self._cycles(terms, [k for k in columns if numeric[k]], many.X, residual, y)
        total = target_variance(data.Y[:, 0])
        noise = max(float(np.median(data.noise)), 1e-8 * total)
        return Neighbourhood(terms, data.X, numeric, columns, cycles, total, noise)

    def _cycles(
        self, terms: Terms, columns: list[int], X: Array, residual: Array, y: Array
    ) -> list[Cycle]:
        """Those of the residuals, and those of the target, which a smooth term may have hidden."""
        found = [
            Cycle(k, period)
            for series in (residual, y)
            for k in columns
            for period in prominent_periods(X[k], series)[:2]
        ]
        for k in columns if len(columns) <= 3 else ():
            found += [Cycle(k, likely_periods(X[k], series, 1)[0]) for series in (y, residual)]
        known, new = [term.cycle for term in terms if term.cycle], []
        for cycle in found:
            count = self.grammar.cycles(cycle)
            others = [self.grammar.cycles(c) for c in known if c.column == cycle.column]
            if count >= 2 and all(abs(count - other) > 1 for other in others):
                known.append(cycle)
                new.append(cycle)
        return new[:_MOST_CYCLES]


def _dependence(x: Array, y: Array) -> float:
    """The variance of y's means in ten bins of x."""
    bins = np.searchsorted(np.quantile(x, np.linspace(0.1, 0.9, 9), method="nearest"), x)
    return float(np.sum(np.bincount(bins, y - y.mean()) ** 2 / np.maximum(np.bincount(bins), 1)))
