"""The path from a table's rows to a GP's posterior, and from there to predictions."""

from dataclasses import dataclass, replace

import numpy as np

from covary.distributions import Distribution, Normal
from covary.distributions.echo import Echo
from covary.errors import InputError
from covary.inference import averaging, nuts
from covary.inference.beliefs import target_variance
from covary.inference.ensemble import Ensemble, Member, Query
from covary.inference.latent_process import LatentProcess
from covary.inference.objective import Mode
from covary.inference.process import Rows
from covary.means import Mean
from covary.models import gap_noise
from covary.models.base import Labelled
from covary.models.specification import Specification
from covary.numerics import Array, Indices
from covary.numerics.threads import own_threads
from covary.selection import kernel_search, latent_choice, solver_choice
from covary.selection.recipe import relearn
from covary.selection.solver_report import SolverReport
from covary.tables.copies import Copies, contradictions, has_copies
from covary.tables.frames import row_names
from covary.tables.gaps import Filled
from covary.tables.schema import Schema, Table

_GAP_TURNS = 2
_MOST_DRAWS, _FLOATS_OF_DRAWS = 128, 2**26
_COPY_VARIANCE = 1e-10  # as a share of the target's: the least noise that is ever learned


@dataclass(frozen=True)
class FittedGP:
    specification: Specification
    mean: Mean
    rows: Rows  # all of them; the ensemble has each set of copies once
    copies: Copies | None
    ensemble: Ensemble
    solver_report: SolverReport
    chains: nuts.Chains | None = None

    @classmethod
    def fit(
        cls,
        specification: Specification,
        schema: Schema,
        labelled: Labelled,
        filled: Filled,
        rng: np.random.Generator,
    ) -> FittedGP:
        X, y = filled.X, labelled.y
        if specification.sampler:
            nuts.libraries()  # say what is missing before any work
        specification = specification.for_rows(labelled)
        specification.check_target(y, labelled.table)
        mean = specification.fit_mean(X, y, schema, specification.given_with(labelled))
        rows = as_rows(specification, mean, schema, labelled, X)
        if not specification.is_exact:
            return cls._approximate(specification, schema, mean, rows, rng)
        rows, copies, mode = learn_exact(specification, schema, labelled, filled, mean, rows, rng)
        chains = _sample(specification, mode, rng)
        rescale = specification.may_rescale and not chains
        mode, report = solver_choice.final_choice(specification.solver, mode, rescale)
        return cls(specification, mean, rows, copies, _ensemble(mode, chains, rng), report, chains)

    @classmethod
    def _approximate(
        cls,
        specification: Specification,
        schema: Schema,
        mean: Mean,
        rows: Rows,
        rng: np.random.Generator,
    ) -> FittedGP:
        process, asked = specification.process(rows, schema), specification.solver
        recipe = specification.recipe(rng)
        process = kernel_search.resolved(process, rows, recipe, asked)
        assert isinstance(process, LatentProcess)
        process, solver = latent_choice.choose(process, len(rows), specification.inference, asked)
        mode, report = latent_choice.learn(recipe, process, rows, solver, isinstance(asked, str))
        chains = _sample(specification, mode, rng)
        ensemble = _ensemble(mode, chains, rng)
        if specification.inference == "mcmc":
            ensemble = ensemble.sampled(rng)
        return cls(specification, mean, rows, None, ensemble, report, chains)

    def extended(self, schema: Schema, labelled: Labelled, filled: Filled) -> FittedGP:
        mode = self.ensemble.mode
        self.specification.check_target(labelled.y, labelled.table)
        more = as_rows(self.specification, self.mean, schema, labelled, filled.X)
        if isinstance(mode.process, LatentProcess):
            rows, inference = self.rows.joined(more), self.specification.inference
            latent_choice.check(mode.process, len(rows), inference, self.ensemble.evidence.solver)
            ensemble = self.ensemble.on(rows, appended=True)
            if inference == "mcmc":
                ensemble = ensemble.sampled(np.random.default_rng(len(rows)))
            return replace(self, rows=rows, ensemble=ensemble)
        if more.known_noise is None and self.usual_noise is not None:
            more = replace(more, known_noise=np.full(len(more), self.usual_noise))
        if len(filled.rows):
            more = replace(more, gap_noise=gap_noise.effect(mode, self.mean, filled)[1])
        rows = self.rows.joined(more)
        _check_noise_free(rows, mode.process.likelihood.noise, labelled.table)
        copies = self.copies and Copies.find(rows.X, rows.y)
        # A new row that contradicts a set of copies makes each of them count again.
        appended = not copies or np.array_equal(copies.original[: len(self.rows)], self.original)
        ensemble = self.ensemble.on(_distinct(rows, copies), appended)
        return replace(self, rows=rows, copies=copies, ensemble=ensemble)

    def query(self, schema: Schema, table: Table, filled: Filled) -> Query:
        H, offset = _prior_mean(self.specification, self.mean, schema, table, filled.X)
        return Query(filled.X, H, offset)

    def predict(
        self,
        schema: Schema,
        table: Table,
        filled: Filled,
        noise: Array | None = None,
        latent: bool = False,
        mean_only: bool = False,
        given: Array | None = None,
    ) -> Distribution:
        shift, variance = gap_noise.effect(self.ensemble.mode, self.mean, filled)
        query = self.query(schema, table, filled)
        known = self.usual_noise if noise is None else noise
        offset = query.offset + shift
        query = replace(query, offset=offset, gap_noise=variance, known_noise=known, given=given)
        fresh = self.ensemble.predict(query, latent, mean_only)
        if latent or noise is not None or not (self.copies and self.copies.chance):
            return fresh
        targets = self.copies.targets(filled.X)
        if not (seen := ~np.isnan(targets)).any():
            return fresh
        width = np.full(len(seen), _COPY_VARIANCE * target_variance(self.rows.y))
        copy = Normal.independent_rows(np.where(seen, targets, fresh.mean), width)
        return Echo(fresh, copy, self.copies.chance * seen)

    def validation(self) -> tuple[Indices, Distribution]:
        """Some of the ensemble's rows, all if that is cheap, and each one's left-out prediction."""
        evidence = self.ensemble.evidence
        positions = evidence.rows.sample(20_000 if evidence.solver.exact else 2000)
        with own_threads:
            return positions, self.ensemble.leave_one_out(positions)

    @property
    def tally(self) -> tuple[int, int, int]:
        """Of the rows: all of them, the copies that do not count, and those with gaps."""
        rows = self.rows
        gaps = 0 if rows.gap_noise is None else int(np.count_nonzero(rows.gap_noise))
        return len(rows), len(rows) - len(self.ensemble.evidence.rows), gaps

    def class_counts(self, classes: int) -> Indices:
        return np.bincount(self.rows.y.astype(np.int64), minlength=classes)

    @property
    def usual_noise(self) -> float | None:
        """Where every row's noise was known, that of a new row is taken to be their median."""
        known = self.rows.known_noise
        return None if known is None or np.isnan(known[0]) else float(np.median(known))

    @property
    def original(self) -> Indices:
        """For each row, its place among those that the ensemble has."""
        return self.copies.original if self.copies else np.arange(len(self.rows))

    def share_out(self, values: Array) -> Array:
        return self.copies.share_out(values) if self.copies else values


def learn_exact(
    specification: Specification,
    schema: Schema,
    labelled: Labelled,
    filled: Filled,
    mean: Mean,
    rows: Rows,
    rng: np.random.Generator,
) -> tuple[Rows, Copies | None, Mode]:
    """The mode under normal noise, and the rows with the noise that their gaps add."""
    X, y = rows.X, rows.y
    if len(filled.rows):
        variance = target_variance(specification.given_warp.forward(y))
        rows = replace(rows, gap_noise=gap_noise.first_guess(filled, variance))
    copies = (
        Copies.find(X, y) if specification.counts_copies_once(rows) and has_copies(X, y) else None
    )
    counted = _distinct(rows, copies)
    process = specification.process(counted, schema)
    _check_noise_free(rows, process.likelihood.noise, labelled.table)
    recipe = specification.recipe(rng)
    process = kernel_search.resolved(process, counted, recipe, specification.solver)
    solver = solver_choice.first_choice(specification.solver, process.kernel, len(counted))
    solver.check(process.kernel, len(counted))

    mode = recipe.learn(process, counted, solver)
    for _ in range(_GAP_TURNS if len(filled.rows) else 0):
        member = Member.at(mode.using(mode.objective.evidence.solver.for_predicting()))
        rows = replace(rows, gap_noise=gap_noise.effect(member, mean, filled)[1])
        mode = relearn(mode, _distinct(rows, copies))
    return rows, copies, mode


def _sample(
    specification: Specification, mode: Mode, rng: np.random.Generator
) -> nuts.Chains | None:
    sampler = specification.sampler
    return nuts.sample(mode, sampler, rng) if sampler and len(mode.theta) else None


def _ensemble(mode: Mode, chains: nuts.Chains | None, rng: np.random.Generator) -> Ensemble:
    evidence, best = mode.objective.evidence, Member.at(mode)
    if not chains:
        return Ensemble(evidence, best, averaging.draw(mode, rng))
    size = mode.process.likelihood.latents * len(evidence.rows) ** 2  # of one draw's factors
    draws = chains.thinned(np.clip(_FLOATS_OF_DRAWS // size, 4, _MOST_DRAWS))
    return replace(Ensemble.at(evidence, mode.theta, draws), mode=best)


def _prior_mean(
    specification: Specification, mean: Mean, schema: Schema, table: Table, X: Array
) -> tuple[Array, Array]:
    """The basis of the mean's unknown part, and the offset."""
    H = mean.basis(X)
    if callable(specification.mean):
        return H, specification.known_mean(schema.ordered(table))
    return H, H @ mean.coefficients


def as_rows(
    specification: Specification, mean: Mean, schema: Schema, labelled: Labelled, X: Array
) -> Rows:
    H, offset = _prior_mean(specification, mean, schema, labelled.table, X)
    return Rows(X, labelled.y, H, offset, labelled.noise, given=specification.given_with(labelled))


def _distinct(rows: Rows, copies: Copies | None) -> Rows:
    return rows.take(copies.distinct) if copies else rows


def _check_noise_free(rows: Rows, noise: float, table: Table) -> None:
    """`table` holds the last of the rows."""
    exact = np.flatnonzero(rows.noise(noise) == 0)
    if len(wrong := exact[contradictions(rows.X[:, exact], rows.y[exact])]):
        where = row_names(table, wrong - (len(rows) - len(table)))
        raise InputError(
            f"The noise is 0, but an earlier row has the same inputs and another target than "
            f"{where}. Let the noise be learned, or average the repeats."
        )
