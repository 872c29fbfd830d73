"""What a linear model keeps of its rows, and how a batch is added to that."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from covary.distributions import Distribution, Mixture, Normal
from covary.errors import InputError
from covary.inference.linear_model import LinearPosterior
from covary.inference.moments import Moments
from covary.models.linear_settings import LinearSettings
from covary.numerics import Array
from covary.tables.features import Features
from covary.tables.gaps import Filled, Imputer
from covary.tables.schema import Input, Schema, Table

SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Sample:
    """About SAMPLE_ROWS of the rows, evenly spread, and the same however they were batched."""

    keys: np.ndarray
    points: Array  # with their gaps
    own: Array  # what the user's function made of them
    y: Array

    @classmethod
    def of(cls, points: Array, own: Array, y: Array, earlier: FittedLinear | None) -> Sample:
        start = earlier.moments.count if earlier else 0
        positions = np.arange(start, start + len(y)).astype(np.uint32)
        keys = (positions * np.uint32(2654435769)).astype(np.int64)  # Fibonacci hashing
        batches = [*([earlier.sample] if earlier else []), cls(keys, points, own, y)]
        limit = 2**32 * SAMPLE_ROWS // (start + len(y))
        kept = [
            [array[..., rows] for array in vars(batch).values()]
            for batch in batches
            for rows in [np.flatnonzero(batch.keys < limit)]
        ]
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*kept, strict=True)))

    def imputer(self, schema: Schema) -> Imputer:
        points = self.points.copy()
        for k in np.flatnonzero(np.isnan(points).all(axis=1)):  # all of its values were passed over
            points[k] = np.linspace(schema.inputs[k].low, schema.inputs[k].high, len(self.y))
        return Imputer.learn(points, schema.numeric)


@dataclass(frozen=True)
class FittedLinear:
    settings: LinearSettings
    features: Features
    moments: Moments
    sample: Sample
    with_gaps: int  # rows

    @classmethod
    def fit(
        cls,
        settings: LinearSettings,
        schema: Schema,
        table: Table,
        points: Array,
        y: Array,
        earlier: FittedLinear | None = None,
    ) -> tuple[FittedLinear, Imputer]:
        inputs, own = schema.inputs, points[:0]
        if settings.features:
            inputs, own = _own_features(settings, schema, table, earlier)
        features = Features(inputs, settings.degree)
        sample = Sample.of(points, own, y, earlier)
        imputer = sample.imputer(schema)
        filled = imputer.fill(points)
        X, with_gaps = (own, 0) if settings.features else (filled.X, len(filled.rows))
        if settings.degree > 1 and settings.intercept:
            features = replace(features, origin=_mean(X[features.numbers], earlier))
        with np.errstate(over="ignore", invalid="ignore"):
            moments = Moments.of(lambda rows: features(X[:, rows]), y, features.width)
            finite = np.isfinite(moments.variance + moments.mean**2).all()
        if not finite or (not earlier and _would_vanish(X, features, settings.degree)):
            raise InputError(
                f"The features overflow or vanish at degree={settings.degree}. "
                "Lower it, or rescale X."
            )
        if earlier and features.origin is None and features.width == earlier.features.width:
            moments = earlier.moments + moments
        elif earlier:
            moments = earlier.moments.mapped(*features.in_terms_of(earlier.features)) + moments
        with_gaps += earlier.with_gaps if earlier else 0
        return cls(settings, features, moments, sample, with_gaps), imputer

    @cached_property
    def posterior(self) -> LinearPosterior:
        settings = self.settings
        prior = settings.prior(self.features, self.moments)
        return LinearPosterior(
            self.moments, prior, settings.noise, settings.intercept, settings.average
        )

    def inputs(self, schema: Schema, table: Table, filled: Filled) -> Array:
        """What the features are made from."""
        return (
            _own_features(self.settings, schema, table, self)[1]
            if self.settings.features
            else filled.X
        )

    def mean(self, X: Array) -> Array:
        return self.posterior.mean(lambda rows: self.features(X[:, rows]), X.shape[1])

    def predict(self, X: Array, filled: Filled, noise: Array | None) -> list[Normal]:
        """`noise` stands in for the learned one."""
        independent = np.zeros(X.shape[1]) if noise is None else noise.copy()
        if len(filled.rows) and not self.settings.features:
            independent[filled.rows] += filled.effect(self.mean)[1]
        return self.posterior.predict(
            lambda rows: self.features(X[:, rows]),
            X.shape[1],
            self._unseen(X),
            independent,
            latent=noise is not None,
        )

    def leave_one_out(self, imputer: Imputer) -> Distribution:
        """Of the sampled rows. A row's leverage is var f / σ² (Rasmussen & Williams §5.4.2)."""
        y, filled = self.sample.y, imputer.fill(self.sample.points)
        X = self.sample.own if self.settings.features else filled.X
        fits = self.predict(X, replace(filled, rows=filled.rows[:0]), np.zeros(len(y)))
        return Mixture.of(
            [
                Normal.independent_rows(y - (y - f.mean) / rest, noise / rest)
                for f, noise in zip(fits, self.posterior.variances[0], strict=True)
                for rest in [np.maximum(1 - f.var / noise, 1e-14)]
            ]
        )

    def prior_of_f(self, X: Array, strength: float) -> Normal:
        """A flat intercept cannot be drawn, so the draws pass through the mean of the rows."""
        posterior = self.posterior
        design = self.features(X).T - posterior.centre
        root = np.hstack([posterior.prior.whiten(design), self._unseen(X).toarray()])
        mean = posterior.level + design @ posterior.prior.mean
        return Normal.from_root(mean, np.sqrt(strength) * root)

    def _unseen(self, X: Array) -> sparse.csr_array:
        if not self.features.spans:
            return _no_levels(X.shape[1])
        root = self.posterior.prior.root
        return self.features.unseen(X, root if root.ndim == 1 else np.sqrt((root**2).sum(axis=1)))

    @cached_property
    def _to_user(self) -> tuple[sparse.csr_array, Array]:
        T, shift = self.features.in_terms_of(replace(self.features, origin=None))
        return T.T, shift

    @cached_property
    def coefficients(self) -> Array:
        return self._to_user[0] @ self.posterior.weights

    @property
    def intercept(self) -> float:
        posterior = self.posterior
        return float(posterior.level + (self._to_user[1] - posterior.centre) @ posterior.weights)

    def coefficient_posterior(self) -> Distribution:
        A = self._to_user[0].toarray()
        return self.posterior.functionals(A, sparse.csr_array((len(A), 0)))

    def coefficient_prior(self) -> Normal:
        A, prior = self._to_user[0].toarray(), self.posterior.prior
        return Normal.from_root(A @ prior.mean, np.sqrt(self.strength) * prior.whiten(A))

    @property
    def strength(self) -> float:
        return self.posterior.mode[1].item()

    @property
    def prior_variance(self) -> float | Array:
        """In the simplest form that says it all."""
        if (given := self.settings.prior_variance) is not None:
            return given.copy() if given.ndim else given.item()
        if not self.settings.standardize:
            return self.strength
        if self.features.origin is None:
            return self.strength * self.posterior.prior.root**2
        return self.coefficient_prior().cov


def _would_vanish(X: Array, features: Features, degree: int) -> bool:
    """Whether the square of a column's highest power is lost to underflow."""
    spans = np.ptp(X[features.numbers], axis=1) if degree > 1 else np.zeros(0)
    return bool((spans[spans > 0] < 1e-140 ** (1 / degree)).any())


@lru_cache(4)
def _no_levels(rows: int) -> sparse.csr_array:
    """Making even an empty one takes a fifth of a row's prediction."""
    return sparse.csr_array((rows, 0))


def _own_features(
    settings: LinearSettings, schema: Schema, table: Table, earlier: FittedLinear | None
) -> tuple[tuple[Input, ...], Array]:
    table = schema.ordered(table)
    if not schema.named and all(column.kind == "number" for column in schema.inputs):
        table = np.asarray(table)  # as in the fit
    inputs, own = settings.own_features(table)
    if earlier and len(inputs) != len(earlier.features.inputs):
        raise InputError(
            f"The features function gave {len(inputs)} features, and {len(earlier.features.inputs)}"
            " in the fit. It must give the same ones for any rows."
        )
    return earlier.features.inputs if earlier else inputs, own


def _mean(numbers: Array, earlier: FittedLinear | None) -> Array:
    """Of all the rows so far. That of a constant is exact."""
    known = earlier.features.origin if earlier else None
    start = numbers[:, 0] if known is None else known
    count = numbers.shape[1] + (earlier.moments.count if earlier else 0)
    return start + (numbers - start[:, None]).sum(axis=1) / count
