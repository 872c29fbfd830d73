"""What the estimators with a target share."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from covary.distributions import Distribution
from covary.errors import InputError, warn
from covary.models import archive
from covary.models.estimator import Estimator
from covary.models.explaining import Explaining
from covary.models.on_dask import by_partition
from covary.models.scoring import Scoring
from covary.models.tabulating import Tabulating
from covary.numerics import Array
from covary.tables.frames import as_fact, as_table, as_target, as_variances, row_names
from covary.tables.gaps import Imputer
from covary.tables.schema import Schema, Table


@dataclass(frozen=True)
class Labelled:
    """The rows that have a target."""

    table: Table
    y: Array
    noise: Array | None
    target: str
    dropped: int
    facts: dict[str, Array] = field(default_factory=dict)  # such as "exposure", for each row

    @classmethod
    def read(cls, X: Any, y: Any, noise: Any = None, **given: Any) -> Labelled:
        table = as_table(X)
        values, name = as_target(y, table)
        kept = ~np.isnan(values)
        if not kept.any():
            raise InputError(
                f"No row has a value for the target {name!r} ({len(kept)} rows in all)."
            )
        noise = None if noise is None else as_variances(noise, table, kept)[kept]
        facts = {k: as_fact(k, v, table, kept)[kept] for k, v in given.items() if v is not None}
        if dropped := int((~kept).sum()):
            where = row_names(table, np.flatnonzero(~kept))
            warn(f"Left out {dropped:,} of {len(kept):,} rows, where {name!r} is empty: {where}.")
            table = table[kept]
        return cls(table, values[kept], noise, name, dropped, facts)


class Supervised(Explaining, Tabulating, Estimator):
    """An estimator with a target."""

    target_name_: str
    n_dropped_: int

    def _document(self) -> archive.Document:
        return super()._document() | {"target": self.target_name_, "dropped": self.n_dropped_}

    @classmethod
    def _from_document(
        cls, document: archive.Document, functions: dict[str, Callable[..., Any]]
    ) -> Self:
        model = super()._from_document(document, functions)
        model.target_name_, model.n_dropped_ = str(document["target"]), int(document["dropped"])
        return model

    def _remember(self, schema: Schema, imputer: Imputer, target: str, dropped: int) -> None:
        self._remember_columns(schema, imputer)
        self.target_name_, self.n_dropped_ = target, dropped


class Regressor(Scoring, RegressorMixin, Supervised):
    @abstractmethod
    def predict_dist(self, X: Any, *, latent: bool = False, noise: Any = None) -> Distribution: ...

    def _predict_mean(self, X: Any) -> Array:
        return self.predict_dist(X).mean

    @by_partition
    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        """The mean of a new observation and, if asked, its spread, which includes the noise."""
        if return_std and return_cov:
            raise InputError("Ask for return_std or return_cov, not both.")
        if not (return_std or return_cov):
            return self._predict_mean(X)
        distribution = self.predict_dist(X)
        return distribution.mean, distribution.std if return_std else distribution.cov
