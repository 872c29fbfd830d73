"""BayesianLinearRegression's arguments, checked and turned into a prior."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from covary.errors import InputError, choices, listing
from covary.inference.linear_model import Prior
from covary.inference.moments import Moments
from covary.numerics import Array
from covary.numerics.linalg import covariance_root
from covary.tables.features import Features
from covary.tables.frames import row_names
from covary.tables.schema import Input, Table

_MOST_DEGREE = 20
_METHODS = ("average", "ml")


@dataclass(frozen=True)
class LinearSettings:
    degree: int
    features: Callable[[Any], Any] | None
    noise: float | None
    prior_mean: Array | None
    prior_variance: Array | None
    intercept: bool
    standardize: bool
    average: bool

    @classmethod
    def of(cls, model: Any) -> LinearSettings:
        degree, noise, method = model.degree, model.noise, model.hyperparameters
        if not isinstance(degree, Integral) or not 1 <= int(degree) <= _MOST_DEGREE:
            raise InputError(
                f"degree must be a whole number from 1 to {_MOST_DEGREE}, not {degree!r}."
            )
        if not (model.features is None or callable(model.features)):
            raise InputError(
                f"features must be None or a function of X, not {model.features!r}. "
                "To use only some columns, pass only those."
            )
        if not (noise is None or (isinstance(noise, Real) and 0 < float(noise) < np.inf)):
            raise InputError(
                f"noise must be a variance above 0, or None to learn it, not {noise!r}."
            )
        for name in ("fit_intercept", "standardize"):
            if not isinstance(value := getattr(model, name), bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        if not (isinstance(method, str) and method in _METHODS):
            raise InputError(f"hyperparameters cannot be {method!r}. {choices(method, _METHODS)}")
        return cls(
            int(degree),
            model.features,
            None if noise is None else float(noise),
            _numbers("prior_mean", model.prior_mean, 1),
            _numbers("prior_variance", model.prior_variance, 2),
            bool(model.fit_intercept),
            bool(model.standardize),
            method == "average",
        )

    def own_features(self, table: Table) -> tuple[tuple[Input, ...], Array]:
        """What the user's function makes of these rows, as inputs and points."""
        assert self.features
        made = self.features(
            table.copy() if isinstance(table, pd.DataFrame) else table.astype(float)
        )
        try:
            values = np.array(made, dtype=float)
        except TypeError, ValueError:
            raise InputError("The features function must give a table of numbers.") from None
        values = values[:, None] if values.ndim == 1 else values
        if values.ndim != 2 or len(values) != len(table):
            raise InputError(
                f"The features function must give a row of numbers for each of the {len(table)} "
                f"rows. It gave the shape {values.shape}."
            )
        if len(wrong := np.flatnonzero(~np.isfinite(values).all(axis=1))):
            raise InputError(
                f"The features function gave NaN or infinity for {row_names(table, wrong)}. "
                "It must give finite numbers, even for a row with empty cells."
            )
        names = getattr(made, "columns", [f"feature{k}" for k in range(values.shape[1])])
        return tuple(Input(str(name), "number") for name in names), values.T

    def prior(self, features: Features, moments: Moments) -> Prior:
        """For the coefficients of `features`, whose origin need not be the user's."""
        mean, root = np.zeros(features.width), np.ones(features.width)
        if self.prior_mean is not None:
            mean += _fitting("prior_mean", self.prior_mean, features)
        if self.prior_variance is not None:
            root = _root(_fitting("prior_variance", self.prior_variance, features))
        if features.origin is not None and (mean.any() or not self.scales_prior):
            T = replace(features, origin=None).in_terms_of(features)[0].T
            mean, root = T @ mean, T @ (sparse.diags_array(root) if root.ndim == 1 else root)
        if self.scales_prior:
            root = self._standard_root(features, moments)
        return Prior(mean, root, None if self.prior_variance is None else 1.0)

    @property
    def scales_prior(self) -> bool:
        return self.standardize and self.prior_variance is None

    def _standard_root(self, features: Features, moments: Moments) -> Array:
        """Every feature is expected to matter equally, and a constant one not at all."""
        count, products, variance = len(features.numbers), features.products, moments.variance
        size = np.sqrt(variance + moments.mean**2)[:products]
        if self.intercept:
            size[:count] = np.sqrt(variance[:count])
        # A product can be near 0 in every row by chance, so it counts as no less than its factors.
        size = np.maximum(size, features.multiply(size[:count]))
        root = np.ones(features.width)
        root[:products] = 1 / np.where(size > 0, size, np.inf)
        return root


def _numbers(name: str, value: Any, most_axes: int) -> Array | None:
    if value is None:
        return None
    try:
        array = np.array(value, dtype=float)
    except TypeError, ValueError:
        array = np.array(np.nan)
    if array.ndim > most_axes or not np.isfinite(array).all():
        forms = "a number, a vector or a matrix" if most_axes == 2 else "a number or a vector"
        raise InputError(f"{name} must be None, or {forms} of finite values, not {value!r}.")
    return array


def _fitting(name: str, array: Array, features: Features) -> Array:
    if set(array.shape) - {features.width}:
        raise InputError(
            f"{name} has the shape {array.shape}, and there are {features.width} features: "
            f"{listing(features.names)}. Give one number, or one for each, without the intercept."
        )
    return array if array.ndim else np.full(features.width, array)


def _root(variance: Array) -> Array:
    diagonal = variance if variance.ndim == 1 else variance.diagonal()
    if (diagonal < 0).any():
        raise InputError(f"prior_variance holds {diagonal.min():g}. A variance is 0 or more.")
    if variance.ndim == 1:
        return np.sqrt(variance)
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    correlation = variance / scale / scale[:, None]
    root = covariance_root(correlation)
    if not np.allclose(root @ root.T, correlation, rtol=0, atol=1e-7):
        raise InputError(
            "prior_variance is not a covariance matrix: it must be symmetric, with no negative "
            "eigenvalue. For independent coefficients, give a vector of variances."
        )
    return scale[:, None] * root
