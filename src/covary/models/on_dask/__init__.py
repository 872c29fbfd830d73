"""The estimators, given Dask frames or arrays. Only then are this package's modules imported."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast


def is_dask(*values: Any) -> bool:
    return any(hasattr(value, "to_delayed") for value in values)


def needs_rows(model: Any) -> bool:
    """Whether it predicts from neighbours that lie on a cluster."""
    return hasattr(getattr(model, "_fitted", None), "whole") and model.solver_ == "vecchia"


def by_partition[Method: Callable[..., Any]](method: Method) -> Method:
    """For a method that answers for each row of X. Given Dask's X, it does so lazily."""

    @wraps(method)
    def dispatch(model: Any, X: Any, *options: Any, **keywords: Any) -> Any:
        if not is_dask(X):
            return method(model, X, *options, **keywords)
        from covary.models.on_dask.predicting import lazily

        return lazily(method.__name__, model, X, *options, **keywords)

    return cast(Method, dispatch)
