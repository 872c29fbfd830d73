"""What the regression estimators share: reading rows, predicting, reporting and saving."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from covary.distributions import Distribution
from covary.errors import InputError, warn
from covary.models import archive, settings
from covary.numerics import Array
from covary.report.summary import Summary
from covary.tables.frames import as_table, as_target, as_variances, row_names
from covary.tables.gaps import Filled, Imputer
from covary.tables.schema import Schema, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Labelled:
    """The rows that have a target."""

    table: Table
    y: Array
    noise: Array | None
    target: str
    dropped: int

    @classmethod
    def read(cls, X: Any, y: Any, noise: Any = None) -> "Labelled":
        table = as_table(X)
        values, name = as_target(y, table)
        kept = ~np.isnan(values)
        if not kept.any():
            raise InputError(
                f"No row has a value for the target {name!r} ({len(kept)} rows in all)."
            )
        noise = None if noise is None else as_variances(noise, table, kept)[kept]
        if dropped := int((~kept).sum()):
            where = row_names(table, np.flatnonzero(~kept))
            warn(f"Left out {dropped:,} of {len(kept):,} rows, where {name!r} is empty: {where}.")
            table = table[kept]
        return cls(table, values[kept], noise, name, dropped)


class Regressor(RegressorMixin, BaseEstimator, ABC):
    schema_: Schema
    imputer_: Imputer
    target_name_: str
    n_dropped_: int

    @abstractmethod
    def predict_dist(self, X: Any, *, latent: bool = False, noise: Any = None) -> Distribution: ...

    @abstractmethod
    def summary(self) -> Summary:
        """What was fitted and how well it predicts. Print it."""

    @abstractmethod
    def plot(self) -> "Figure": ...

    @abstractmethod
    def _state(self) -> archive.Document: ...

    @abstractmethod
    def _restore(self, state: archive.Document) -> None: ...

    def _predict_mean(self, X: Any) -> Array:
        return self.predict_dist(X).mean

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        """The mean of a new observation and, if asked, its spread, which includes the noise."""
        if return_std and return_cov:
            raise InputError("Ask for return_std or return_cov, not both.")
        if not (return_std or return_cov):
            return self._predict_mean(X)
        distribution = self.predict_dist(X)
        return distribution.mean, distribution.std if return_std else distribution.cov

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `covary.load`. An existing file is replaced only on success."""
        check_is_fitted(self)
        shared = {
            "model": next(c.__name__ for c in type(self).__mro__ if "_restore" in vars(c)),
            "settings": settings.describe(self._settings_of_fit),
            "schema": self.schema_.describe(),
            "imputer": vars(self.imputer_),
            "target": self.target_name_,
            "dropped": self.n_dropped_,
        }
        archive.write(path, shared | {"state": self._state()})

    @classmethod
    def _from_document(
        cls, document: archive.Document, functions: dict[str, Callable[..., Any]]
    ) -> Self:
        model = cls(**settings.restore(document["settings"], functions))
        schema, imputer = Schema.restore(document["schema"]), Imputer(**document["imputer"])
        if not imputer.fits(len(schema.numeric)):
            raise ValueError("its record of the columns is not whole")
        model._remember(schema, imputer, str(document["target"]), int(document["dropped"]))
        model._restore(document["state"])
        return model

    def _remember(self, schema: Schema, imputer: Imputer, target: str, dropped: int) -> None:
        self.schema_, self.imputer_ = schema, imputer
        self.target_name_, self.n_dropped_ = target, dropped
        self.n_features_in_ = len(schema.inputs)
        self._settings_of_fit = self.get_params(deep=False)  # set_params may change them later
        self.__dict__.pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    def _read_new(self, X: Any) -> tuple[Table, Filled]:
        """Rows to predict at."""
        check_is_fitted(self)
        table = as_table(X)
        points, grown = self.schema_.read(table, type(self).__name__)
        self.schema_.flag_surprises(points, grown, table)
        return table, self.imputer_.fill(points)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
