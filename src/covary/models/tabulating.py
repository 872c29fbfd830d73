"""Predictions as a data frame."""

from typing import Any

import numpy as np
import pandas as pd

from covary.distributions.outputs import Outputs
from covary.errors import InputError
from covary.models.on_dask import by_partition
from covary.tables.labels import class_name
from covary.tables.names import unique_names

RESULTS = ("mean", "std", "lower", "upper")


class Tabulating:
    """For an estimator with a target."""

    @by_partition
    def predict_table(self, X: Any, level: float = 0.95, **keywords: Any) -> pd.DataFrame:
        """A row of results for each row of X, with X's index.

        Numbers get `mean`, `std`, and the `lower` and `upper` ends of an interval that holds
        `level`. Several outputs get `<output>_mean` and so on. Classes get the likeliest `label`,
        and `p_<class>` for each. `keywords` are those of `predict_dist`, such as `latent`.
        """
        model: Any = self
        if not hasattr(model, "classes_"):
            columns = _numbers(model.predict_dist(X, **keywords), level)
        elif given := [name for name, value in keywords.items() if value is not False]:
            raise InputError(f"A table of classes takes no {given[0]}=. Leave it out.")
        else:
            columns = _classes(model, X)
        return pd.DataFrame(columns, X.index if isinstance(X, pd.Series | pd.DataFrame) else None)


def _numbers(predicted: Any, level: float) -> dict[str, Any]:
    values = predicted.mean, predicted.std, *predicted.interval(level)
    columns = dict(zip(RESULTS, values, strict=True))
    if not isinstance(predicted, Outputs):
        return columns
    return {
        f"{output}_{name}": column[:, k]
        for k, output in enumerate(predicted.names)
        for name, column in columns.items()
    }


def _classes(model: Any, X: Any) -> dict[str, Any]:
    if not hasattr(model, "predict_proba"):
        return {"label": model.predict(X)}
    return class_columns(model.classes_, model.predict_proba(X))


def class_columns(classes: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """The likeliest label, then each class's probability."""
    headers = unique_names([f"p_{class_name(label)}" for label in classes])
    label = pd.Index(classes).array[probabilities.argmax(axis=1)]  # typed, even with no rows
    return {"label": label} | dict(zip(headers, probabilities.T, strict=True))
