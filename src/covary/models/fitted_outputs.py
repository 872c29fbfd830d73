"""A GP of several outputs: one GP over the observed cells, with the output as a last input."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from covary.distributions import Distribution, Mixture
from covary.errors import InputError
from covary.inference import averaging
from covary.inference.beliefs import target_variance
from covary.inference.ensemble import Ensemble, Member, Query
from covary.inference.process import Rows
from covary.kernels import Matern, Search
from covary.kernels.columns import Columns
from covary.means import Mean
from covary.models import gap_noise
from covary.models.specification import Specification
from covary.numerics import Array, Indices
from covary.parameters import Fixed, Param
from covary.selection import coregionalisation, solver_choice
from covary.selection.coregionalisation import OutputNoise, OutputProcess, outputs_of
from covary.selection.recipe import relearn
from covary.selection.solver_report import SolverReport
from covary.tables.gaps import Filled
from covary.tables.schema import Schema
from covary.tables.targets import Targets
from covary.warps import Warps


def stacked_columns(schema: Schema, names: tuple[str, ...]) -> Columns:
    inputs, name = schema.columns, "output"
    while name in inputs.names:
        name += "_"
    blank = [()] * (len(inputs.names) - len(inputs.levels))
    return Columns(
        (*inputs.names, name),
        (*inputs.categorical, True),
        inputs.origins,
        (*inputs.ranges, (0, len(names) - 1)),
        (*inputs.levels, *blank, names),
    )


@dataclass(frozen=True)
class Means:
    """Each output has its own."""

    each: tuple[Mean, ...]

    def query(self, points: Array, outputs: Indices) -> Query:
        bases = [mean.basis(points) * (outputs == j)[:, None] for j, mean in enumerate(self.each)]
        H = np.hstack(bases)
        offset = H @ np.concatenate([mean.coefficients for mean in self.each])
        return Query(np.vstack([points, outputs]), H, offset)

    def rows(self, targets: Targets, points: Array, doubt: Array | None) -> Rows:
        sites, outputs = cells = np.nonzero(~np.isnan(targets.Y))
        query = self.query(points.take(sites, axis=1), outputs)
        known, gaps = (None if each is None else each[cells] for each in (targets.noise, doubt))
        return Rows(query.X, targets.Y[cells], query.H, query.offset, known, gaps)

    def gap_effect(self, member: Member, filled: Filled) -> Array:
        """For each cell, how far its row's gaps move the mean, and the variance that they add."""
        effects = np.zeros((2, filled.X.shape[1], len(self.each)))
        for j in range(len(self.each) if len(filled.rows) else 0):

            def latent(points: Array, j: int = j) -> Array:
                query = self.query(points, np.full(points.shape[1], j))
                return member.latent_mean(query.X, query.H) + query.offset

            effects[:, filled.rows, j] = filled.effect(latent)
            effects[0, filled.rows, j] -= latent(filled.X.take(filled.rows, axis=1))
        return effects


@dataclass(frozen=True)
class FittedOutputs:
    specification: Specification
    names: tuple[str, ...]
    means: Means
    seen: Any  # which cells of each row have a value; the ensemble's rows are those, row by row
    ensemble: Ensemble
    solver_report: SolverReport
    chains: None = None  # its hyperparameters are never sampled

    @classmethod
    def fit(
        cls,
        specification: Specification,
        schema: Schema,
        targets: Targets,
        filled: Filled,
        rng: np.random.Generator,
    ) -> FittedOutputs:
        if callable(specification.mean) or isinstance(specification.kernel, Search):
            raise InputError(
                "A mean function and kernel='search' are for one output. Fit each column of y "
                "alone, or choose another mean or kernel."
            )
        _check(specification, targets)
        seen, method = ~np.isnan(targets.Y), specification.method
        columns = [(filled.X[:, s], y[s]) for y, s in zip(targets.Y.T, seen.T, strict=True)]
        means = Means(tuple(specification.fit_mean(X, y, schema) for X, y in columns))
        scales = [target_variance(specification.given_warp.forward(y)) for _, y in columns]
        gaps = len(filled.rows) > 0
        doubt = np.outer(gap_noise.first_guess(filled, 1.0), scales) if gaps else None
        rows = means.rows(targets, filled.X, doubt)

        kernel = coregionalisation.coregionalised(
            specification.kernel or Matern(nu=2.5, variance=Fixed(1)),
            schema.columns,
            stacked_columns(schema, targets.names),
        )
        noise = _noise(specification.noise, rows, scales)
        process = OutputProcess(kernel, noise, Warps(specification.given_warp))
        solver = solver_choice.first_choice(specification.solver, kernel, len(rows))
        solver.check(kernel, len(rows))
        luck = rng.random(len(seen))[np.nonzero(seen)[0]]
        automatic = specification.is_automatic
        mode = coregionalisation.learn(process, rows, solver, method, luck, automatic)
        if gaps:
            member = Member.at(mode.using(mode.objective.evidence.solver.for_predicting()))
            mode = relearn(mode, means.rows(targets, filled.X, means.gap_effect(member, filled)[1]))
        mode, report = solver_choice.final_choice(specification.solver, mode, False)
        ensemble = Ensemble(mode.objective.evidence, Member.at(mode), averaging.draw(mode, rng))
        return cls(specification, targets.names, means, seen, ensemble, report)

    @property
    def rows(self) -> Rows:
        return self.ensemble.evidence.rows

    @property
    def usual_noise(self) -> Array | None:
        """Where the fit's noise was known, each output's median serves for a new row."""
        known = self.rows.known_noise
        return (
            None
            if known is None or np.isnan(known[0])
            else self.ensemble.mode.process.likelihood.noise
        )

    def extended(self, targets: Targets, filled: Filled) -> FittedOutputs:
        _check(self.specification, targets)
        if targets.noise is None and self.usual_noise is not None:
            targets = replace(targets, noise=np.broadcast_to(self.usual_noise, targets.Y.shape))
        doubt = self.means.gap_effect(self.ensemble.mode, filled)[1] if len(filled.rows) else None
        rows = self.rows.joined(self.means.rows(targets, filled.X, doubt))
        seen = np.vstack([self.seen, ~np.isnan(targets.Y)])
        return replace(self, seen=seen, ensemble=self.ensemble.on(rows, appended=True))

    def predict(
        self, filled: Filled, outputs: Indices, noise: Array | None, latent: bool, mean_only: bool
    ) -> Distribution:
        """Of these outputs at each row, row by row."""
        wanted = np.tile(outputs, filled.X.shape[1])
        query = self.means.query(np.repeat(filled.X, len(outputs), axis=1), wanted)
        shift, doubt = self.means.gap_effect(self.ensemble.mode, filled)[:, :, outputs]
        if noise is None and not latent and self.usual_noise is not None:
            noise = np.tile(self.usual_noise, (len(shift), 1))
        known = None if noise is None else noise[:, outputs].ravel()
        query = replace(query, offset=query.offset + shift.ravel(), known_noise=known)

        def predict(member: Member) -> Distribution:
            learned = (
                0.0 if latent or known is not None else member.process.likelihood.noise[wanted]
            )
            noisy = replace(query, gap_noise=doubt.ravel() + learned)
            return member.predict(noisy, known is None, mean_only)

        return Mixture.of(self.ensemble.evidence.each(predict, self.ensemble.members))


def _check(specification: Specification, targets: Targets) -> None:
    for name, y in zip(targets.names, targets.Y.T, strict=True):
        specification.check_target(y, targets.table, f"The target {name!r}")


def _noise(given: Param | None, rows: Rows, scales: list[float]) -> OutputNoise:
    if rows.known_noise is not None:
        outputs = outputs_of(rows.X)
        given = Fixed([np.median(rows.known_noise[outputs == j]) for j in range(len(scales))])
    likelihood = OutputNoise(given, scales=tuple(scales))
    if np.size(likelihood.noise) not in (1, len(scales)):
        raise InputError(f"noise must hold one variance, or one for each of {len(scales)} outputs.")
    return likelihood.changed(noise=likelihood.noise * np.ones(len(scales)))
