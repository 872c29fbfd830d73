"""Rows for the models that have no target, and that deal with empty cells themselves."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from covary.errors import InputError
from covary.models.estimator import Estimator
from covary.numerics import Array
from covary.tables.frames import as_table
from covary.tables.gaps import Imputer
from covary.tables.schema import Schema


def learn_rows(X: Any) -> tuple[Schema, Imputer, Array]:
    """What to remember of the columns, and the points, with NaN for an empty number."""
    if not len(table := as_table(X)):
        raise InputError("X has no rows. Pass at least one.")
    schema, points = Schema.learn(table, mark_gaps=False)
    return schema, Imputer.learn(points, schema.numeric), points


def read_rows(model: Estimator, X: Any) -> Array:
    """New points. A value far from the fit's is no surprise here: it just has a low density."""
    check_is_fitted(model)
    return model.schema_.read(as_table(X), type(model).__name__)[0]
