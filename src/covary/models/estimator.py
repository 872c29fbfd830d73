"""What every estimator shares: its columns, reading new rows, and its file."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from covary.files import atomic_write
from covary.models import archive, settings
from covary.tables.frames import as_table
from covary.tables.gaps import Filled, Imputer
from covary.tables.schema import Schema, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Estimator(BaseEstimator, ABC):
    schema_: Schema
    imputer_: Imputer

    @abstractmethod
    def summary(self) -> Any:
        """What was fitted, and how well. Print it."""

    @abstractmethod
    def plot(self) -> Figure: ...

    @abstractmethod
    def _state(self) -> archive.Document: ...

    @abstractmethod
    def _restore(self, state: archive.Document) -> None: ...

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `covary.load`. An existing file is replaced only on success."""
        check_is_fitted(self)
        archive.write(path, self._document())

    def report(self, path: str | os.PathLike[str] | None = None, **holding_out: Any) -> str:
        """One HTML page that a colleague can read, also written to `path` if that is given.

        A model with a target is judged by `check`, whose keywords this takes.
        """
        from covary.models.reporting import report

        page = report(self, **holding_out)
        if path is not None:
            with atomic_write(path) as stream:
                stream.write(page.encode())
        return page

    def _repr_html_(self) -> str:
        """For notebooks: once it is fitted, the verdict and the main facts."""
        from covary.report.html import short_form

        return short_form(self.summary()) if hasattr(self, "schema_") else estimator_html_repr(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _document(self) -> archive.Document:
        return {
            "model": next(c.__name__ for c in type(self).__mro__ if "_restore" in vars(c)),
            "settings": settings.describe(self._settings_of_fit),
            "schema": self.schema_.describe(),
            "imputer": vars(self.imputer_),
            "state": self._state(),
        }

    @classmethod
    def _from_document(
        cls, document: archive.Document, functions: dict[str, Callable[..., Any]]
    ) -> Self:
        model = cls(**settings.restore(document["settings"], functions))
        schema, imputer = Schema.restore(document["schema"]), Imputer(**document["imputer"])
        if not imputer.fits(len(schema.numeric)):
            raise ValueError("its record of the columns is not whole")
        model._remember_columns(schema, imputer)
        model._restore(document["state"])
        return model

    def _remember_columns(self, schema: Schema, imputer: Imputer) -> None:
        self.schema_, self.imputer_ = schema, imputer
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
